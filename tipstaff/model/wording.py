"""Helpers for the text of findings."""

import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

_FEW = 3
LOG_COMMAND = r"(##(?:vso)?)\["
"""GitHub's and Azure's runners obey this anywhere in a line of a log."""


def few(names: Iterable[Any], describe: Callable[[Any], str] = str) -> str:
    """Writes a list as `a, b, c and 4 more`. Only those that are shown are described."""
    listed = list(names)
    shown = ", ".join(map(describe, listed[:_FEW]))
    return shown if len(listed) <= _FEW else f"{shown} and {len(listed) - _FEW:,} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Writes a count as `1 task` or `1,200 tasks`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def with_fix(message: str, fix: str) -> str:
    return f"{message}  fix: {fix}" if fix else message


def command(program: str, *operands: object) -> str:
    """Writes a command to paste. `program` is our own text; operands are quoted, and never read as flags."""
    words = [str(operand) for operand in operands]
    guard = ["--"] if any(word.startswith("-") for word in words) else []
    return " ".join([program, *guard, *map(_quoted, words)])


def shell_words(*words: str) -> str:
    """Quotes words for pasting, where the caller has seen to the flags."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if word.isascii() and word.replace("-", "").replace(".", "").isalnum():
        return word
    if printable(word) == word:
        quoted = shlex.quote(word)
        # zsh takes `=name` for the path of a program.
        return f"'{word}'" if quoted.startswith("=") else quoted
    # Spelt out for the shell, so that the command is the same once it has been printed.
    content = re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", word).encode(errors="surrogateescape")
    return "$'" + re.sub(rb"[^\w ./-]", lambda byte: b"\\x%02x" % byte[0][0], content).decode() + "'"


def printable(text: str) -> str:
    """Puts the text on one line, with control and direction characters spelt out."""
    if "##" in text:
        text = re.sub(LOG_COMMAND, r"\1\\x5b", text)
    if text.isprintable():
        return text
    return "".join(character if _is_harmless(character) else ascii(character)[1:-1] for character in text)


def _is_harmless(character: str) -> bool:
    # The no-break space and the joiners belong in ordinary words and emoji.
    return character.isprintable() or character in "\u00a0\u200c\u200d\u3000"
