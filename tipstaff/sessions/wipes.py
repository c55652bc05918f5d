"""Finds the wipes in a command line: the calls that may discard work, and the folder of each.

A save is made before the whole line runs. So where earlier commands of the line move work about, a wipe is
widened to where that work is now. A save too many costs little, and a miss loses work.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.sessions.arguments import TEXT, is_known
from tipstaff.sessions.git_calls import KEEPS_WORK, split_git_call
from tipstaff.sessions.git_options import git_options
from tipstaff.sessions.git_wipes import (
    EVERY_FILE,
    Abort,
    BranchLoss,
    Clean,
    Departure,
    Loss,
    Overwrite,
    StashLoss,
    WorktreeLoss,
    is_gits_own,
    losses_of,
    options_of,
)
from tipstaff.sessions.possible_calls import Folders, PossibleCall, moved, possible_calls

_DEEPEST_ALIAS = 5
_PROGRAMS = ("git", "cp", "mv", "rm", "sed")
_TALKS_TO_A_REMOTE = {"fetch", "pull", "push", "remote"}
_COMBINES = {"am", "cherry-pick", "merge", "pull", "rebase", "revert"}
_MOVES_REFERENCES = {*_COMBINES, "branch", "commit", "fetch", "remote", "tag", "update-ref"}
_UNSTAGES = {"read-tree", "reset", "restore", "rm", "update-index"}
_WRITES_FILES = {*_COMBINES, "checkout", "clean", "read-tree", "reset", "restore", "rm", "stash", "switch"}
_ANYTHING: tuple[Loss, ...] = (EVERY_FILE, StashLoss(), BranchLoss(TEXT))


class Surroundings(Folders, Protocol):
    def alias(self, folder: str, name: str) -> str:
        """Gives what git's settings there say that a verb stands for, or nothing."""

    def submodules(self, folder: str) -> list[str]:
        """Lists the folders of those that are checked out, at any depth."""


class Wipe(Struct, frozen=True):
    reason: str
    """Fixed words, such as `git reset --hard`."""
    folder: str
    """If it cannot be told, the last one that could, followed by `TEXT`."""
    loss: Loss


class Wipes(Struct):
    found: list[Wipe] = []
    pushes: bool = False
    """Whether the line may also take commits off any branch of a remote."""
    fetches: bool = False
    """Whether it may learn that a remote's branch has gone or was rewritten."""


def wipes_in(line: str, folder: str, surroundings: Surroundings) -> Wipes:
    reader = _LineReader(surroundings)
    reader.read(line, folder, 0)
    found = list(dict.fromkeys(reader.found))
    return Wipes(found, "push" in reader.verbs, not reader.verbs.isdisjoint(_TALKS_TO_A_REMOTE))


class _LineReader:
    def __init__(self, surroundings: Surroundings) -> None:
        self.found: list[Wipe] = []
        self.verbs: set[str] = set()
        self._surroundings = surroundings
        self._aliases: dict[str, str] = {}
        self._earlier = _EarlierCommands()

    def read(self, script: str, folder: str, depth: int) -> None:
        for call in possible_calls(script, folder, self._surroundings, _PROGRAMS):
            program, *arguments = call.words
            if program == "git":
                self._git(call, depth)
            elif program == "rm" and (options := git_options(arguments, "-r/-R/--recursive")).has("-r"):
                # Most folders that a variable names are scratch, and not worth a look at every worktree.
                paths = [
                    it for it in options.all_operands if is_known(it[:1]) or "worktree" in script.lower()
                ]
                self.found += [Wipe("rm -r", call.folder, WorktreeLoss(it, True)) for it in paths if it]
            if program != "git":
                self._earlier.note_file_tool(program, arguments)

    def _git(self, call: PossibleCall, depth: int) -> None:
        before, verb, arguments = split_git_call(call.words[1:])
        if {"-h", "--help", "--version"} & {*before}:
            return
        settings = {
            key.lower(): value
            for option, setting in pairwise(before)
            for key, _, value in [setting.partition("=")]
            if option == "-c"
        }
        if verb == "config":
            self._aliases |= {
                it.lower(): value for it, value in pairwise(arguments) if it.startswith("alias.")
            }
        if verb == "clean" and "clean.requireforce" in settings:
            arguments = ["-i", *arguments]  # Like that setting, it stands for one `-f`.
        if "submodule.recurse" in settings:
            arguments = ["--recurse-submodules", *arguments]
        for folder in self._folders_of(call, before):
            if not is_known(verb):
                self.found += [Wipe("git", folder, it) for it in _ANYTHING]
            elif verb in KEEPS_WORK or is_gits_own(verb):
                for reason, loss in losses_of(verb, arguments):
                    self.found += [Wipe(reason, folder, it) for it in self._earlier.widened(loss)]
                    self.found += [Wipe(reason, *it) for it in self._earlier.carried_into(loss)]
                if verb == "submodule" and "foreach" in arguments and depth < _DEEPEST_ALIAS:
                    self._in_each_submodule(folder, arguments[arguments.index("foreach") + 1 :], depth)
                self._earlier.note_git(folder, verb, arguments)
            elif verb and depth < _DEEPEST_ALIAS:
                key, known = f"alias.{verb.lower()}", folder.removesuffix(TEXT)
                alias = settings.get(key) or self._aliases.get(key) or self._surroundings.alias(known, verb)
                self._alias(alias, folder, arguments, depth)
        self.verbs.add(verb)

    def _alias(self, alias: str, folder: str, arguments: list[str], depth: int) -> None:
        rest = " ".join(shlex.quote(it) if is_known(it) else "$@" for it in arguments)
        if alias.startswith("!"):
            top = self._surroundings.top_of(folder) if is_known(folder) else folder
            self.read(f"{alias[1:]} {rest}", top, depth + 1)
        elif alias:
            self.read(f"git {alias if is_known(alias) else '$@'} {rest}", folder, depth + 1)

    def _in_each_submodule(self, folder: str, words: list[str], depth: int) -> None:
        words = [it for it in words if it not in ("--recursive", "--quiet", "--")]
        script = words[0] if len(words) == 1 else shlex.join(words)
        for submodule in self._surroundings.submodules(folder.removesuffix(TEXT)):
            self.read(script, submodule, depth + 1)

    def _folders_of(self, call: PossibleCall, before: list[str]) -> list[str]:
        """Gives the folder that git moves to, and those that it is told to work on from there."""
        folder = call.folder
        named = [call.variables.get(it, "") for it in ("GIT_WORK_TREE", "GIT_DIR")]
        for option, value in pairwise(part for it in before for part in it.split("=", it.startswith("--"))):
            if option == "-C":
                folder = moved(folder, value)
            elif option in ("--work-tree", "--git-dir"):
                named.append(value)
        others = [moved(folder, it.rstrip("/").removesuffix(".git")) for it in named if it]
        found = ([it] if not is_known(it) else self._surroundings.matching(it) for it in (folder, *others))
        return [it for each in found for it in each]


class _EarlierCommands:
    """What the commands so far may have done. All of it is taken to concern every folder."""

    def __init__(self) -> None:
        self._verbs: set[str] = set()
        self._stages_untracked = self._stages_ignored = self._renames = self._edits_ignore_rules = False
        self._has_moved_references = self._unstashes = self._has_overwritten = False
        self._staged_from: list[str] = []
        self._revisions: list[str] = []
        self._switched_to: list[str] = []
        self._stashed: list[tuple[str, Loss]] = []
        self._committed_in: list[str] = []

    def note_file_tool(self, program: str, arguments: list[str]) -> None:
        self._renames |= program == "mv"
        self._has_overwritten = True
        self._edits_ignore_rules |= any(re.search(r"\.gitignore|info/exclude", it) for it in arguments)

    def note_git(self, folder: str, verb: str, arguments: list[str]) -> None:
        options = options_of(verb, arguments)
        first = "".join(options.operands[:1])
        self._verbs.add(verb)
        self._renames |= verb == "mv"
        if verb in ("add", "update-index"):
            added = git_options(arguments, "-f/--force -u/--update")
            self._stages_untracked |= not added.has("-u")
            self._stages_ignored |= added.has("-f")
        elif verb == "commit":
            self._committed_in.append(folder)
        elif verb == "stash" and first in ("pop", "branch"):
            self._unstashes = True
        elif verb == "stash" and first not in ("apply", "clear", "drop", "list", "show"):
            untracked = options.has("-u", "-a") or self._stages_untracked
            ignored = options.has("-a") or self._stages_ignored
            self._stashed.append((folder, replace(EVERY_FILE, untracked=untracked, ignored=ignored)))
        for _, loss in losses_of(verb, arguments):
            if isinstance(loss, Departure):
                self._switched_to.append(loss.target)
            elif isinstance(loss, Overwrite):
                self._has_overwritten |= loss.edits
                self._revisions += [loss.source] if loss.source else []
                self._staged_from += [loss.source] if loss.source and loss.staged and not loss.edits else []
            self._has_moved_references |= isinstance(loss, BranchLoss | Departure)
        if verb in ("checkout", "switch") and options.has("-b", "-B", "-c", "-C", "-d", "--orphan"):
            self._switched_to.append("HEAD")
            self._has_moved_references = True
        elif verb in ("merge", "rebase"):
            self._revisions += options.operands
            self._switched_to += options.operands[1:] if verb == "rebase" else []
        self._has_moved_references |= verb in _MOVES_REFERENCES

    def widened(self, loss: Loss) -> Iterator[Loss]:
        """Gives a loss as it must be read against the repository as it is before the line."""
        match loss:
            case Overwrite():
                yield from self._overwrites(loss)
            case Abort() if self._verbs & _COMBINES:
                yield from (loss, self._overwrite(Overwrite(edits=True, staged=True)))
            case Clean():
                revisions = ("HEAD", *self._revisions) if self._verbs & _WRITES_FILES else ()
                yield replace(loss, ignore_rules_of=(TEXT,) if self._edits_ignore_rules else revisions)
                if self._renames:
                    yield EVERY_FILE
                elif self._verbs & _UNSTAGES:
                    yield Overwrite(edits=True, staged=True, paths=loss.paths)
            case BranchLoss():
                yield from self._branch_losses(loss)
            case StashLoss() if "stash" in self._verbs:
                yield StashLoss()  # The numbers have shifted.
            case _:
                yield loss
        if self._unstashes and (isinstance(loss, Clean | WorktreeLoss) or getattr(loss, "edits", False)):
            yield StashLoss()

    def carried_into(self, loss: Loss) -> Iterator[tuple[str, Loss]]:
        """Gives the uncommitted work, with its folder, that has by then been put into what is lost."""
        if isinstance(loss, StashLoss) or self._unstashes:
            yield from self._stashed
        if isinstance(loss, BranchLoss) and not loss.keeps_files:
            work = self._overwrite(Overwrite(edits=True, staged=True))
            yield from ((folder, work) for folder in self._committed_in)

    def _overwrites(self, loss: Overwrite) -> Iterator[Overwrite]:
        if loss.staged and self._has_overwritten:
            loss = replace(loss, edits=True)  # What is staged may no longer be on disk too.
        yield self._overwrite(loss)
        if loss.edits:
            # A file that is now ignored is tracked by then, if one of these revisions has it.
            yield from (replace(loss, source=it) for it in self._staged_from)

    def _overwrite(self, loss: Overwrite) -> Overwrite:
        if loss.source not in ("", "HEAD") and self._has_moved_references:
            loss = replace(loss, is_source_sure=False)
        if not loss.edits:
            return loss
        if self._renames:
            return replace(EVERY_FILE, source=loss.source, is_source_sure=False)
        return replace(
            loss,
            staged=loss.staged or bool(self._verbs & {*_UNSTAGES, "add", "commit", "stash"}),
            untracked=loss.untracked or self._stages_untracked,
            ignored=loss.ignored or self._stages_ignored,
        )

    def _branch_losses(self, loss: BranchLoss) -> Iterator[Loss]:
        if loss.target and self._has_moved_references:
            loss = replace(loss, target=TEXT)
        if self._switched_to or "worktree" in self._verbs:
            loss = replace(loss, may_be_checked_out=True)
        yield loss
        if loss.name == "HEAD":
            yield from (replace(loss, name=name) for name in self._switched_to)
