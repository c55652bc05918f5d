"""Masks whatever looks like a secret, in text for a person's terminal.

It goes by names and shapes, so it can miss one. Text that is stored or sent must not rest on it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise

from tipstaff.model import secret_patterns
from tipstaff.model.session import LEFT_OUT, LONGEST_COMMAND

HIDDEN = "***"
_EXAMINED = 2000
_REFERENCE = r"""["']?(?:\$[A-Z_]+|\$\{\w+\}|\{[a-z_]+\})["']?"""
"""A variable or a placeholder only says where the secret comes from."""

Span = tuple[int, int]
_compiled = cache(re.compile)


def masked(text: str) -> str:
    """Gives any text, of any number of lines, with `***` for each password, token and key."""
    return with_spans_replaced(text, _spans(text), lambda _: HIDDEN)


def masked_arguments(arguments: Sequence[str], hide: Callable[[str, str], str]) -> list[str]:
    """Masks a program's arguments. `hide` gets an argument and a secret in it, and gives a stand-in."""
    # On this line each argument is one word, so an option's value is found whole, whatever it holds.
    line = " ".join(re.sub(r"""[\s"'\\;&|<>`]""", "_", argument) for argument in arguments)
    across, start, shown = _spans(line), 0, []
    for previous, argument in pairwise(["", *arguments]):
        end = start + len(argument)
        spans = [(max(a, start) - start, min(b, end) - start) for a, b in across if a < end and b > start]
        # The script after `sh -c` is no single word.
        is_script = " " in argument and (len(arguments) == 1 or re.fullmatch("-[a-z]*c", previous))
        spans = [*_spans(argument), *([] if is_script else spans)]
        shown.append(with_spans_replaced(argument, spans, partial(hide, argument)))
        start = end + 1
    return shown


def shown_command(command: str) -> str:
    """Gives a command's first line, masked and cut short. The other lines may be a file's content."""
    text = command.strip()[:_EXAMINED].replace("\\\n", " ")
    line, _, rest = masked(text).partition("\n")
    if not line.isprintable():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
    is_cut = rest or len(line) > LONGEST_COMMAND
    return line[: LONGEST_COMMAND - 1].rstrip() + LEFT_OUT if is_cut else line


def names_a_secret(name: str) -> bool:
    """Says whether an option, a variable or a key of this name would hold a secret."""
    return bool(_compiled(secret_patterns.SECRET_WORD).search(name))


def holds_a_token(text: str) -> bool:
    """Says whether the text holds a token of a well-known issuer, or a long random word."""
    return any(_found(secret_patterns.TOKENS, text))


def command_spans(text: str) -> Iterator[Span]:
    """Yields where the commands in a text take a secret: after an option, as an operand or from a pipe."""
    text = text.replace("\\\n", "  ")
    yield from _found(secret_patterns.IN_ANY_COMMAND, text)
    for programs, patterns in secret_patterns.AFTER_PROGRAM.items():
        for line in _compiled(rf"(?i)(?<![\w-])(?:{programs})(?![\w-])(.*)").finditer(text):
            yield from ((line.start(1) + a, line.start(1) + b) for a, b in _found(patterns, line[1]))


def _spans(text: str) -> list[Span]:
    text = text.replace("\\\n", "  ")
    spans = [*_found((*secret_patterns.ANYWHERE, *secret_patterns.TOKENS), text), *command_spans(text)]
    return [(start, end) for start, end in spans if not _compiled(_REFERENCE).fullmatch(text, start, end)]


def _found(patterns: Iterable[str], text: str) -> Iterator[Span]:
    for pattern in patterns:
        for match in _compiled(pattern).finditer(text):
            if match["secret"]:
                yield match.span("secret")


def with_spans_replaced(text: str, spans: Iterable[Span], hide: Callable[[str], str]) -> str:
    """Puts what `hide` gives in place of each span. Spans that touch count as one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    pieces: list[str] = []
    position = 0
    for start, end in merged:
        pieces += text[position:start], hide(text[start:end])
        position = end
    return "".join(pieces) + text[position:]
