"""The history of a base: the order in which its commits arrived, what each changed, and the reverts."""

import os
import re
from bisect import bisect_right
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.commits import ask_about, graph, log, walk
from tipstaff.git.log import moment

_NAMED = re.compile(r"(?i)\breverts?(?: commit)? ([0-9a-f]{7,64})\b")
_QUOTED = re.compile(r'(?i)revert "(.*)"|revert(?:\(.*?\))?!?: *(.*)')
_SAYS_REVERT = re.compile(r"(?i)\b(revert|roll(ed|ing)? ?(it )?back|back(ed|ing)? ?(it )?out\b|undo)")
_NUMBER = re.compile(r"( \(#\d+\))+$")

Version = tuple[str, int] | None
"""A file's blob and mode; None where there is no file."""


class Step(Struct, gc=False):
    """A commit of the base."""

    id: str
    position: int
    at: datetime
    subject: str
    files: dict[str, tuple[Version, Version]]
    """Before and after, against its first parent. Empty if the clone lacks the trees."""
    says_revert: bool
    reverts: list[str]


def plain_subject(subject: str) -> str:
    """Without the number that a forge adds to a squash."""
    return _NUMBER.sub("", subject)


class BaseHistory:
    def __init__(self, git_dir: str, tip: str) -> None:
        self._git_dir = git_dir
        self.tip = tip
        self.parents = graph(git_dir, [tip])
        self.line = [tip]
        """The first parents, oldest first: the states that the base itself went through."""
        while parents := self.parents[self.line[-1]]:
            self.line.append(parents[0])
        self.line.reverse()
        self.entered: dict[str, int] = {}
        """For each commit, where on the line it became part of the base."""
        for index, commit in enumerate(self.line):
            brought, _ = walk(self.parents, commit, lambda other: other not in self.entered)
            self.entered.update(dict.fromkeys(brought, index))
        self._order = sorted(self.parents, key=self.entered.__getitem__)
        self.position = {commit: position for position, commit in enumerate(self._order)}
        self.steps: dict[str, Step] = {}
        self._read_from = len(self._order)
        self._touching: dict[str, list[Step]] = {}
        self._reverts: list[Step] = []

    def on_line(self, commit: str) -> bool:
        return commit in self.entered and self.line[self.entered[commit]] == commit

    def touching(self, path: str, after: int) -> list[Step]:
        """The commits of the line past this position that changed the file, oldest first."""
        return _past(self._touching.get(path, []), after)

    def reverts(self, after: int) -> list[Step]:
        """The reverts past this position that have not been reverted in their turn."""
        return _past(self._reverts, after)

    def read_from(self, commits: list[str]) -> None:
        """Fills in `steps`, from the oldest of these commits on."""
        start = min(map(self.position.__getitem__, commits), default=self._read_from)
        if start >= self._read_from:
            return
        self._read_from, wanted = start, self._order[start:]
        changes = self._changes(wanted)
        self.steps, self._touching = {}, {}
        by_subject: dict[str, str] = {}
        by_effect: dict[int, str] = {}
        for commit, at, subject, body in log(self._git_dir, wanted, "%H", "%ct", "%s", "%b"):
            files = changes.get(commit, {})
            reverts = self._named(f"{subject}\n{body}")
            if not reverts and (quoted := _QUOTED.fullmatch(plain_subject(subject))):
                reverts = list(filter(None, [by_subject.get(plain_subject(quoted[1] or quoted[2] or ""))]))
            if files and len(self.parents[commit]) == 1:
                inverse = by_effect.get(hash(frozenset((path, *it[::-1]) for path, it in files.items())))
                reverts += [inverse] if inverse else []
            by_effect[hash(frozenset((path, *it) for path, it in files.items()))] = commit
            by_subject[plain_subject(subject)] = commit
            says_revert = bool(reverts or _SAYS_REVERT.search(subject))
            step = Step(
                commit, self.position[commit], moment(int(at or 0)), subject, files, says_revert, reverts
            )
            self.steps[commit] = step
            for path in files if self.on_line(commit) else ():
                self._touching.setdefault(path, []).append(step)
        self._reverts = self._standing([step for step in self.steps.values() if step.says_revert])

    def _named(self, message: str) -> list[str]:
        named = []
        for name in _NAMED.findall(message):
            short = (commit for commit in self.steps if commit.startswith(name))
            named += [name] if name in self.parents else list(short)
        return named

    def _standing(self, reverts: list[Step]) -> list[Step]:
        standing, undone = [], set()
        for step in reversed(reverts):
            if step.id not in undone:
                standing.append(step)
                undone.update(step.reverts)
        return standing[::-1]

    def _changes(self, commits: list[str]) -> dict[str, dict[str, tuple[Version, Version]]]:
        pairs = (f"{commit} {self.parents[commit][0]}" for commit in commits if self.parents[commit])
        options = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--stdin")
        listing = b""
        with suppress(Unavailable):
            listing = ask_about(self._git_dir, "diff-tree", *options, lines=pairs)
        changes: dict[str, dict[str, tuple[Version, Version]]] = {}
        files: dict[str, tuple[Version, Version]] = {}
        fields = iter(os.fsdecode(listing).split("\0")[:-1])
        for field in fields:
            if field.startswith(":"):
                old_mode, new_mode, old, new, _ = field[1:].split(" ")
                files[next(fields)] = (_version(old, old_mode), _version(new, new_mode))
            else:
                files = changes[field] = {}
        return changes


def _version(blob: str, mode: str) -> Version:
    return None if mode == "000000" else (blob, int(mode, 8))


def _past(steps: list[Step], position: int) -> list[Step]:
    return steps[bisect_right(steps, position, key=lambda step: step.position) :]
