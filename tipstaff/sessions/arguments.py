"""Reads a program's arguments, parts of which may not be known until the shell has expanded them.

Each such part is one of three characters, and a script that holds one of them is not understood.
"""

import re

NAMES = "\1"
"""Any number of names of files or commits, or numbers. None of them is an option."""
TEXT = "\2"
"""Any text, within one word."""
ANYTHING = "\3"
"""Any text, which may be split into further words."""


def is_known(word: str) -> bool:
    return NAMES not in word and TEXT not in word and ANYTHING not in word


def may_be_any_option(word: str) -> bool:
    """Says whether an expansion could make an option of a word, or choose which option it is."""
    name = word.lstrip(NAMES).partition("=")[0]
    return ANYTHING in word or name.startswith(TEXT) or (name.startswith("-") and not is_known(name))


def lacks_options(arguments: list[str], *options: str) -> bool:
    """Says whether none of these is given, in a cluster, shortened or by an expansion.

    It is for a program with very many options, of which few do more than read.
    """
    letters = {it[1] for it in options if len(it) == 2}
    for before, word in zip(["", *arguments], arguments, strict=False):
        name = word.lstrip(NAMES).partition("=")[0]
        # After an option, `--` may be its value.
        if word == "--" and not re.fullmatch("-[A-Za-z]+", before):
            break
        if name.startswith("--"):
            is_given = name != "--" and any(it.startswith(name) for it in options)
        else:
            is_given = name.startswith("-") and not letters.isdisjoint(name)
        if is_given or may_be_any_option(word):
            return False
    return True


def parse_arguments(
    arguments: list[str], known: str, *, options_first: bool = False
) -> tuple[list[tuple[str, str]], list[str]] | None:
    """Gives the options with their values, and the operands. Gives None if any option is not a known one.

    `known` lists them in full. `=` after one says that it takes a value, and `?` that one may be attached.
    """
    kinds = {it.rstrip("=?"): it[-1] for it in known.split()}
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    waiting = arguments[::-1]
    while waiting:
        word = waiting.pop()
        if may_be_any_option(word):
            return None
        if word == "--":
            break
        if word == "-" or not word.lstrip(NAMES).startswith("-"):
            operands.append(word)
            if options_first:
                break
            continue
        name, equals, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if name not in kinds:
            return None
        if kinds[name] == "=" and not (value or equals) and waiting:
            value = waiting.pop()
            if ANYTHING in value:
                return None
        elif kinds[name] not in "=?" and value:
            if equals or value.startswith("-"):
                return None
            waiting.append(f"-{value}")  # The rest of a cluster.
            value = ""
        options.append((name, value))
    return options, operands + waiting[::-1]
