"""The history of a base: the order in which its commits arrived, what each changed, and the reverts."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.commits import FileChanges, Version, commit_fields, file_changes, file_renames, graph, walk
from tipstaff.git.log import from_timestamp
from tipstaff.git.reverts import Revert, plain_subject, read_revert


class HistoryStep(Struct, gc=False):
    """A commit of the base."""

    id: str
    position: int
    at: datetime
    subject: str
    files: FileChanges
    """Before and after, against its first parent. Empty if the clone lacks the trees."""
    reverts: list[str]
    stated_revert: Revert | None
    """What its message says that it reverts. That may be a commit which the base never had."""

    @property
    def says_revert(self) -> bool:
        return bool(self.reverts or self.stated_revert)

    @property
    def names_a_commit(self) -> bool:
        return bool(
            self.reverts
            or (self.stated_revert and (self.stated_revert.commits or self.stated_revert.subject))
        )


class FileStep(NamedTuple):
    """What a commit of the line did to one file."""

    step: HistoryStep
    path: str
    """The file's name afterwards."""
    before: Version
    after: Version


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
        self.steps: dict[str, HistoryStep] = {}
        self._read_from = len(self._order)
        self._touching: dict[str, list[HistoryStep]] = {}
        self._reverts: list[HistoryStep] = []
        self._left_at: dict[str, str] = {}
        self._renames: dict[str, dict[str, str]] | None = None

    def on_line(self, commit: str) -> bool:
        """Tells whether the commit is one of the base's first parents."""
        return commit in self.entered and self.line[self.entered[commit]] == commit

    def left_line_at(self, commit: str) -> str:
        """Gives the last commit of the line that this one has, or itself if there is none."""
        if commit not in self._left_at:
            _, on_line = walk(self.parents, commit, lambda other: not self.on_line(other))
            self._left_at[commit] = max(on_line, key=self.position.__getitem__, default=commit)
        return self._left_at[commit]

    def entry(self, commit: str) -> HistoryStep:
        """Gives the commit of the line with which this one became part of the base."""
        return self.steps[self.line[self.entered[commit]]]

    def follow(self, path: str, after: int) -> Iterator[FileStep]:
        """Yields what the line did to a file past this position, under whatever names it gave it."""
        steps = iter(self.touching(path, after))
        while step := next(steps, None):
            before, version = step.files[path]
            if not version and (moved := self.renames(step).get(path)):
                path, version = moved, step.files[moved][1]
                steps = iter(self.touching(path, step.position))
            yield FileStep(step, path, before, version)

    def names(self, path: str, after: int) -> list[str]:
        """Lists a file's names past this position. The present one comes last."""
        return [path, *(it.path for it in self.follow(path, after))]

    def renames(self, step: HistoryStep) -> dict[str, str]:
        """Gives the new path of each file that a commit of the line renamed."""
        if self._renames is None:
            moving = (it.id for it in self.steps.values() if self.on_line(it.id) and _may_rename(it.files))
            self._renames = self._read_renames(list(moving))
        return self._renames.get(step.id, {})

    def _read_renames(self, commits: list[str]) -> dict[str, dict[str, str]]:
        pairs = [(commit, self.parents[commit][0]) for commit in commits]
        try:
            return file_renames(self._git_dir, pairs)
        except Unavailable:
            # This clone lacks a file's content, which only the search for edited ones needs.
            if len(commits) == 1:
                return file_renames(self._git_dir, pairs, only_exact=True)
            half = len(commits) // 2
            return self._read_renames(commits[:half]) | self._read_renames(commits[half:])

    def touching(self, path: str, after: int) -> list[HistoryStep]:
        """Lists the commits of the line past this position that changed the file, oldest first."""
        return _past(self._touching.get(path, []), after)

    def times_changed(self, path: str) -> int:
        return len(self._touching.get(path, ()))

    def reverts(self, after: int) -> list[HistoryStep]:
        """Lists the reverts past this position that have not been reverted in their turn."""
        return _past(self._reverts, after)

    def read_from(self, commits: list[str]) -> None:
        """Fills in `steps`, from the oldest of these commits on."""
        start = min(map(self.position.__getitem__, commits), default=self._read_from)
        if start >= self._read_from:
            return
        self._read_from, wanted = start, self._order[start:]
        changes: dict[str, FileChanges] = {}
        with suppress(Unavailable):
            changes = file_changes(
                self._git_dir, ((it, self.parents[it][0]) for it in wanted if self.parents[it])
            )
        self.steps, self._touching, self._renames = {}, {}, None
        by_subject: dict[str, str] = {}
        by_effect: dict[int, str] = {}
        for commit, at, subject, body in commit_fields(self._git_dir, wanted, "%H", "%ct", "%s", "%b"):
            files = changes.get(commit, {})
            stated_revert = read_revert(subject, body)
            reverts = self._named(stated_revert.commits) if stated_revert else []
            if stated_revert and not reverts and stated_revert.subject in by_subject:
                reverts = [by_subject[stated_revert.subject]]
            if files and len(self.parents[commit]) == 1:
                inverse = by_effect.get(hash(frozenset((path, *it[::-1]) for path, it in files.items())))
                reverts += [inverse] if inverse else []
            by_effect[hash(frozenset((path, *it) for path, it in files.items()))] = commit
            by_subject[plain_subject(subject)] = commit
            step = HistoryStep(
                commit,
                self.position[commit],
                from_timestamp(int(at or 0)),
                subject,
                files,
                reverts,
                stated_revert,
            )
            self.steps[commit] = step
            if self.on_line(commit):
                for path in files:
                    self._touching.setdefault(path, []).append(step)
        self._reverts = self._standing([step for step in self.steps.values() if step.says_revert])

    def _named(self, names: tuple[str, ...]) -> list[str]:
        named = []
        for name in names:
            short = (commit for commit in self.steps if commit.startswith(name))
            named += [name] if name in self.parents else list(short)
        return named

    def _standing(self, reverts: list[HistoryStep]) -> list[HistoryStep]:
        """Drops the reverts that a later one has reverted."""
        standing, undone = [], set()
        for step in reversed(reverts):
            if step.id not in undone:
                standing.append(step)
                undone.update(step.reverts)
        return standing[::-1]


def _may_rename(files: FileChanges) -> bool:
    return any(not before for before, _ in files.values()) and any(not after for _, after in files.values())


def _past(steps: list[HistoryStep], position: int) -> list[HistoryStep]:
    return steps[bisect_right(steps, position, key=lambda step: step.position) :]
