"""Keeps the harmless words of one simple command: its program, subcommands, options' names and paths."""

import re
from collections.abc import Iterator

from tipstaff.adapters.agents.harmless import vocabulary
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.model.masking import names_a_secret
from tipstaff.model.session import LEFT_OUT

_PLAIN_PROGRAM = r"[a-z]{1,14}(?:[-_][a-z]{1,14}){0,3}(?:\.(?:sh|py|js|ts|rb))?"
_PLAIN_OPTION = r"--[a-z]{1,14}(?:-[a-z]{1,14}){0,5}"
_PLAIN_VARIABLE = r"[A-Z]{1,14}(?:_[A-Z][A-Z\d]{0,13}){0,6}"
_FLAGS = r"-[A-Za-z]{2,4}"
_COUNT = r"[-+]?\d{1,3}"
_MOST_SUBCOMMANDS = 3
_PRINTERS = ("echo", "printf")
_BEFORE_A_CREDENTIAL = ("login", "-p")


def known_program(word: str) -> str:
    """Gives the vocabulary's name for a program, without folder and version, or nothing."""
    name = word.rpartition("/")[2]
    name = (
        name
        if name in vocabulary.PROGRAMS
        else re.sub(r"(?<=^python)[23](?:\.\d\d?)?$|(?<=^pip)3$", "", name)
    )
    return name if name in vocabulary.PROGRAMS else ""


def harmless_program(word: str, paths: RepositoryPaths, may_be_unknown: bool) -> str:
    folder, slash, name = word.rpartition("/")
    if slash and paths.holds(word):
        return paths.shortened(word)
    if not known_program(name) and not (may_be_unknown and re.fullmatch(_PLAIN_PROGRAM, name)):
        return LEFT_OUT
    if folder in (".", ".venv/bin", "node_modules/.bin") or not slash:
        return word
    return name if known_program(name) else LEFT_OUT


def harmless_assignment(word: str) -> str:
    name = word.partition("=")[0]
    if word in vocabulary.PHRASES:
        return word
    return f"{name}={LEFT_OUT}" if re.fullmatch(_PLAIN_VARIABLE, name) else LEFT_OUT


def harmless_path(word: str, paths: RepositoryPaths) -> str:
    if word in vocabulary.PHRASES:
        return word
    if word.endswith("/...") and paths.holds(word.removesuffix("...")):
        return paths.shortened(word)  # Go's packages below a folder.
    path, colons, _ = word.partition("::")
    return paths.shortened(path) + (colons and colons + LEFT_OUT) if paths.holds(path) else LEFT_OUT


def harmless_arguments(program: str, words: list[str], paths: RepositoryPaths) -> Iterator[str]:
    """Gives what stands for each word. `program` is the vocabulary's name, and empty for an unknown one."""
    reader = _Arguments(program, paths)
    for word in words:
        if launched := reader.launched(word):
            yield harmless_program(word, paths, may_be_unknown=False)
            reader = _Arguments(launched, paths)
        else:
            yield reader.take(word)


class _Arguments:
    """One program's arguments, from left to right. What a word may be depends on those before it."""

    def __init__(self, program: str, paths: RepositoryPaths) -> None:
        self._program, self._paths = program, paths
        self._previous = ""
        self._has_subcommand = False
        self._has_operand = False
        self._subcommands_left = _MOST_SUBCOMMANDS if program in vocabulary.WITH_SUBCOMMANDS else 0

    def launched(self, word: str) -> str:
        """Gives the program that the word starts, as `pytest` in `uv run pytest`, or nothing."""
        if self._program not in vocabulary.LAUNCHERS or self._has_operand or self._awaits_secret():
            return ""
        is_subcommand = self._subcommands_left and word in vocabulary.SUBCOMMANDS
        return "" if is_subcommand or word in vocabulary.PHRASES else known_program(word)

    def take(self, word: str) -> str:
        if self._program in _PRINTERS:
            kept = word if word in ("-n", "-e") else LEFT_OUT
        elif self._awaits_secret():
            kept = LEFT_OUT
        elif self._program in vocabulary.WITH_COUNTS and re.fullmatch(_COUNT, word):
            kept = word
        elif word.startswith("-") and word not in vocabulary.PHRASES:
            kept = self._option(word)
        else:
            kept = self._operand(word)
        self._previous = word
        return kept

    def _follows_option(self) -> bool:
        return self._previous.startswith("-") and "=" not in self._previous

    def _awaits_secret(self) -> bool:
        """Says whether the word before announces a secret, which may look like anything."""
        previous = self._previous
        if self._follows_option():
            is_switch = previous.endswith("-stdin") or previous.startswith("--no-")
            return not is_switch and names_a_secret(previous)
        # `gh auth` and `gh secret` go on with a subcommand.
        return previous.isalpha() and not self._subcommands_left and names_a_secret(previous)

    def _option(self, word: str) -> str:
        name, equals, value = word.partition("=")
        dashes = "--" if name.startswith("--") else "-"
        is_known = all(part in vocabulary.OPTION_WORDS for part in name.removeprefix(dashes).split("-"))
        if dashes == "--":
            # After another option, it may be that one's value.
            if not (is_known or (re.fullmatch(_PLAIN_OPTION, name) and not self._follows_option())):
                return LEFT_OUT
        elif not (is_known or (self._program in vocabulary.BUNDLING_FLAGS and re.fullmatch(_FLAGS, name))):
            if not (word[1].isascii() and word[1].isalpha()) or (len(name) > 2 and self._follows_option()):
                return f"-{LEFT_OUT}"
            if len(name) > 2:
                return word[:2] + LEFT_OUT
        if not equals:
            return name
        return f"{name}={LEFT_OUT if names_a_secret(name) else harmless_path(value, self._paths)}"

    def _operand(self, word: str) -> str:
        if self._is_subcommand(word):
            self._has_subcommand = True
            self._subcommands_left = 0 if word in _BEFORE_A_CREDENTIAL else self._subcommands_left - 1
            return word
        if self._program == "env" and "=" in word:
            return harmless_assignment(word)
        if not self._follows_option():
            self._has_operand, self._subcommands_left = True, 0
        if self._program == "git" and word in vocabulary.GIT_NAMES:
            return word
        return harmless_path(word, self._paths)

    def _is_subcommand(self, word: str) -> bool:
        if not self._subcommands_left:
            return False
        if self._follows_option() and (self._has_subcommand or self._previous in _BEFORE_A_CREDENTIAL):
            return False
        return all(part in vocabulary.SUBCOMMANDS for part in re.split("[-:_]", word))
