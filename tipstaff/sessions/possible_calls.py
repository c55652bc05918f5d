"""Lists the calls that a script may make, each with the folder that it may be made in.

`shell_calls.py` gives up on what it does not know. This never does: where a script can go several ways it
gives a call for each, and what only the running shell could tell becomes the mark `TEXT`.
"""

import os
import re
from collections.abc import Collection, Iterator
from itertools import islice, pairwise, product
from typing import Protocol

from msgspec import Struct

from tipstaff.sessions.arguments import TEXT, is_known
from tipstaff.sessions.invocations import script_run_by, without_launchers
from tipstaff.sessions.shell import Command, plain_words, read_shell, sound_script

_DEEPEST = 6
_MOST_WAYS = 64
_MOST_FOLDERS = 256
_MOST_PIECES = 200
_LONGEST_WORD = 4096
_VARIABLE = r"\$(?:(\w+)|\{(\w+)\})"
_HERE = r"\$\(pwd\)|`pwd`"
_TOP = r"(?:\$\(|`)git rev-parse --show-toplevel(?: 2> ?/dev/null)?[)`]"
_TEMPORARY = r"\$\(mktemp\b[^()]*\)|`mktemp\b[^`]*`"
_NOT_THERE_YET = f"{os.devnull}/new"
_EXPANDED = r"(?s)(?:[$`]|\{[^{}]*(?:,|\.\.)|\{\}).*"
_NAMES_GIT = r"(?i)^git[)}`]?$|^[$`].*(?:\b|_)git(?:\b|_)"
"""As `$GIT` and `$(which git)` do."""
_ANY_VALUE = "$@"
_DECLARES = ("export", "local", "declare", "typeset", "readonly")
_FOLDER_OPTIONS = ("-C", "-D", "--chdir", "--directory")


class Folders(Protocol):
    """What must be known of the disk to tell where a command runs."""

    home: str

    def matching(self, pattern: str) -> list[str]:
        """Lists the folder of this name, or else those that it matches as a glob."""

    def top_of(self, folder: str) -> str:
        """Gives the top of the worktree that a folder is in."""


class PossibleCall(Struct, frozen=True):
    words: list[str]
    """The program's name, without its folder, and its arguments."""
    folder: str
    """If it cannot be told, the last one that could, followed by `TEXT`."""
    variables: dict[str, str]
    """Those of git that the script may have set."""


class _Shell(Struct):
    span: tuple[int, int]
    folders: list[str]
    values: dict[str, list[str]]
    """Every value that each variable has been given."""
    earlier: list[list[str]] = []
    """The folders before each `cd` or `pushd` that no `popd` has undone."""
    if_chain_broke: list[str] = []
    """Where the shell still is if a `cd` in the present chain of `&&` was skipped or failed."""


def possible_calls(text: str, folder: str, disk: Folders, programs: Collection[str]) -> list[PossibleCall]:
    """Gives these programs' calls in order. Those in blocks come again at the end, as they may run later."""
    follower = _Follower(disk, programs)
    follower.script(text, _Shell(Command([]).shell, [folder], {"HOME": [disk.home]}), 0)
    return follower.calls


def moved(folder: str, target: str) -> str:
    """Gives the folder that a `cd` leads to."""
    if not is_known(target):
        return folder if folder.endswith(TEXT) else folder + TEXT
    return folder if folder.endswith(TEXT) and not os.path.isabs(target) else os.path.join(folder, target)


def _distinct(*lists: list[str]) -> list[str]:
    return list(dict.fromkeys(it for each in lists for it in each))


class _Follower:
    def __init__(self, disk: Folders, programs: Collection[str]) -> None:
        self.calls: list[PossibleCall] = []
        self._disk, self._programs = disk, programs
        self._has_removed = False

    def script(self, text: str, outer: _Shell, depth: int) -> None:
        script = read_shell(text)
        shells = [outer]
        for name, words in script.counters:
            self._assign(outer, name, words or [_ANY_VALUE])
        visited, piped = list(outer.folders), ""
        for command in script.commands:
            shell = self._enter(shells, command)
            if not self._is_builtin(shell, command):
                self._call(shell, command.words, command.given_text or piped * command.is_piped, depth)
            visited = _distinct(visited, shell.folders)
            printed = [it for it in command.words[1:] if not re.fullmatch("-[neE]+", it)]
            piped = command.given_text or (" ".join(printed) if command.words[:1] == ["echo"] else "")
        for command in script.commands:
            if command.is_in_block and command.shell == outer.span:
                self._call(outer, command.words, command.given_text, depth)
        if depth < _DEEPEST:
            for piece in islice(_overlooked(text), _MOST_PIECES):
                self.script(piece, _Shell(outer.span, visited, dict(outer.values)), _DEEPEST)

    def _enter(self, shells: list[_Shell], command: Command) -> _Shell:
        """Leaves the subshells that have ended, and gives the one that runs this command."""
        start, end = command.shell
        while len(shells) > 1 and not shells[-1].span[0] <= start <= end <= shells[-1].span[1]:
            shells.pop()
        shell = shells[-1]
        if shell.span != command.shell:
            folders = _distinct(shell.folders, [] if command.joiner == "&&" else shell.if_chain_broke)
            shells.append(_Shell(command.shell, folders, dict(shell.values), list(shell.earlier)))
        elif command.joiner != "&&" and not command.is_piped:
            shell.folders, shell.if_chain_broke = _distinct(shell.folders, shell.if_chain_broke), []
        return shells[-1]

    def _is_builtin(self, shell: _Shell, command: Command) -> bool:
        """Carries out a command if it changes the shell's folder or its variables, and says whether so."""
        assignments, words = without_launchers(command.words)
        program, *arguments = words or [""]
        for assignment in arguments if program in _DECLARES else assignments:
            name, equals, value = assignment.partition("=")
            if equals:
                self._assign(shell, name, [_ANY_VALUE if value.startswith("(") else value])
        if program in ("read", "mapfile", "readarray"):
            for name in arguments:
                self._assign(shell, name, [_ANY_VALUE])
        elif program in ("cd", "pushd", "popd"):
            self._change_folder(shell, command, program, arguments)
        else:
            return not program or program in _DECLARES
        return True

    def _change_folder(self, shell: _Shell, command: Command, program: str, arguments: list[str]) -> None:
        before = shell.folders
        target = next((it for it in arguments if not re.fullmatch("-[LP]+|--", it)), "~")
        may_fail = False
        if program == "popd" or target == "-":
            shell.folders = shell.earlier.pop() if shell.earlier else [moved(it, TEXT) for it in before]
        else:
            shell.earlier.append(before)
            wanted = [moved(it, to) for it in before for to in self._values(shell, target, it)]
            found = [self._disk.matching(it) if is_known(it) else [it] for it in wanted]
            may_fail = self._has_removed or not all(found)
            # One that is not there may be made by the script, and lead on to one that is.
            places = [each or [os.path.normpath(it)] for it, each in zip(wanted, found, strict=True)]
            shell.folders = _distinct(*places)
            if len(shell.folders) > _MOST_FOLDERS:
                shell.folders = [moved(before[-1], TEXT)]
        if command.joiner == "||":
            shell.folders = _distinct(shell.folders, before)
        elif may_fail or command.joiner or command.is_in_block or command.is_piped:
            shell.if_chain_broke = _distinct(shell.if_chain_broke, before)

    def _assign(self, shell: _Shell, name: str, words: list[str]) -> None:
        values = [
            it for word in words for folder in shell.folders for it in self._values(shell, word, folder)
        ]
        shell.values[name] = _distinct(shell.values.get(name, []), values)

    def _values(self, shell: _Shell, word: str, folder: str) -> list[str]:
        """Gives what a word may be expanded to."""
        if word == "~" or word.startswith("~/"):
            word = "${HOME}" + word[1:]
        word = re.sub(_TOP, lambda _: self._disk.top_of(folder) if is_known(folder) else TEXT, word)
        word = re.sub(_TEMPORARY, _NOT_THERE_YET, re.sub(_HERE, "${PWD}", word))
        values = shell.values | {"PWD": [folder]}
        parts = re.split(_VARIABLE, word)
        choices = [[parts[0]]]
        for bare, braced, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            choices += [values.get(bare or braced) or [TEXT], [text]]
        # Quotes are gone by now, so what looks like an expansion is taken for one.
        ways = [re.sub(_EXPANDED, TEXT, "".join(it)) for it in islice(product(*choices), _MOST_WAYS + 1)]
        ways = [it if len(it) <= _LONGEST_WORD else TEXT for it in ways]
        return [*ways[:-1], TEXT] if len(ways) > _MOST_WAYS else ways

    def _call(self, shell: _Shell, written: list[str], given: str, depth: int) -> None:
        _, words = without_launchers(written)
        if not words:
            return
        launchers = written[: -len(words)]
        words = _with_operands_of_xargs(launchers, words)
        if re.search(_NAMES_GIT, words[0]):
            words = ["git", *words[1:]]
        self._has_removed |= words[0] in ("mv", "rm") or {"worktree", "remove"} <= {*words}
        folders = shell.folders
        for option, target in pairwise(part for it in launchers for part in it.split("=", 1)):
            if option in _FOLDER_OPTIONS:
                folders = [moved(it, to) for it in folders for to in self._values(shell, target, it)]
        if depth < _DEEPEST and (text := script_run_by(words, given)):
            self.script(text, _Shell(Command([]).shell, folders, dict(shell.values)), depth + 1)
        elif depth < _DEEPEST and (inner := _run_for_each(words)):
            places = [moved(it, TEXT) for it in folders] if "-execdir" in words else folders
            self._call(_Shell(shell.span, places, shell.values), inner, "", depth + 1)
        elif words[0] in self._programs:
            variables = {name: it[-1] for name, it in shell.values.items() if name.startswith("GIT_")}
            for folder in folders:
                self.calls += [PossibleCall(it, folder, variables) for it in self._ways(shell, words, folder)]

    def _ways(self, shell: _Shell, words: list[str], folder: str) -> list[list[str]]:
        """Gives each list of words that a command may be expanded to."""
        choices = [[words[:1]]]
        for word in words[1:]:
            values = self._values(shell, word, folder)
            choices.append(
                [[it] for it in values] + [it.split() for it in values if it != word and " " in it]
            )
        ways = list(islice(product(*choices), _MOST_WAYS + 1))
        if len(ways) > _MOST_WAYS:
            ways = [tuple(it[0] if len(it) == 1 else [TEXT] for it in choices)]
        return [[word for fields in way for word in fields] for way in ways]


def _with_operands_of_xargs(launchers: list[str], words: list[str]) -> list[str]:
    if not any(os.path.basename(it) == "xargs" for it in launchers):
        return words
    if mark := re.search(r"\s(?:-[0rt]*I ?|--replace=)(\S+)", " ".join(launchers)):
        return [it.replace(mark[1], _ANY_VALUE) for it in words]
    return [*words, _ANY_VALUE]


def _run_for_each(words: list[str]) -> list[str]:
    """Gives the command that `find` or `parallel` runs for each of its inputs."""
    if words[0] == "find":
        start = next((at + 1 for at, it in enumerate(words) if it in ("-exec", "-execdir")), len(words))
        end = next((at for at, it in enumerate(words) if at > start and it in (";", "+")), len(words))
        return words[start:end]
    if words[0] == "parallel" and "git" in words:
        return [*words[words.index("git") :], _ANY_VALUE]
    return []


def _overlooked(text: str) -> Iterator[str]:
    """Gives the pieces of a script that may run, though they are not among its parsed commands."""
    if plain_words(text) is not None:
        return
    if sound := sound_script(text):
        for document in sound.expanded_documents.values():
            for found in re.finditer(r"(?s)\\.|\$\(([^()]*)\)|`([^`]*)`", document):
                yield from filter(None, found.groups())
    else:
        yield from (it[0] for it in re.finditer(r"\bgit[ \t][^\n;&|)`]*", text.replace("\\\n", "")))
