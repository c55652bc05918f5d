"""The last point up to which a branch has landed, and what it has changed since.

Each commit is measured from the last one that landed. Measured from the fork, a commit that removes
what an earlier one added would look like no work at all.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tipstaff.git.commits import FileChanges, Parents, Version
from tipstaff.git.landing.arrivals import ArrivalFinder, NotArrived, SoughtChange
from tipstaff.git.landing.forks import Forks
from tipstaff.git.landing.history import BaseHistory, HistoryStep
from tipstaff.git.merging import FileEdit, Merger


class LandedPoint(NamedTuple):
    """A commit up to which a branch has landed."""

    commit: str
    arrival: HistoryStep
    before: "LandedPoint | None" = None

    def chain(self) -> list["LandedPoint"]:
        """Lists it and the points before it, newest first."""
        points = [self]
        while points[-1].before:
            points.append(points[-1].before)
        return points


class Progress(NamedTuple):
    """How far a branch had landed at one of its commits."""

    point: LandedPoint | None = None
    touched: frozenset[str] = frozenset()
    """The files that its commits have changed since, apart from merges."""
    missing: NotArrived | None = None
    merged: frozenset[tuple[str, Version]] = frozenset()
    """The landed version of each file that a branch which it merged had changed again."""


class ProgressFinder:
    """Finds for each of a branch's commits how far it had landed by then."""

    def __init__(
        self,
        history: BaseHistory,
        merger: Merger,
        forks: Forks,
        parents: Parents,
        changes: Mapping[str, FileChanges],
        ignored: tuple[str, ...],
    ) -> None:
        self._history, self._merger, self._forks = history, merger, forks
        self._parents, self._changes, self._ignored = parents, changes, ignored
        self._arrivals = ArrivalFinder(history, merger)
        self.by_commit: dict[str, Progress] = {}

    def walk(self, commits: Iterable[str]) -> None:
        """Fills in `by_commit` for these commits, whose parents must come before them."""
        for commit in commits:
            if commit not in self.by_commit:
                self.by_commit[commit] = self._next(commit)

    def whole(self, commit: str) -> SoughtChange:
        """Gives all that a commit has changed since its fork."""
        fork = self._forks.fork(commit)
        return self._sought(fork, commit, self._forks.edits(commit), self._forks.named_at(fork))

    def since(
        self,
        point: LandedPoint | None,
        commit: str,
        touched: frozenset[str],
        merged: Iterable[tuple[str, Version]],
    ) -> SoughtChange:
        """Gives what a commit has changed since a point, and since those of the branches that it merged."""
        sought = self._since(point, commit, touched)
        shown = {edit.path for edit in sought.edits}
        hidden = (FileEdit(path, was, self._merger.version(commit, path), path) for path, was in merged)
        undoing = sorted((it for it in hidden if it.path not in shown and it.old != it.new), key=str)
        return self._sought(sought.start, commit, [*sought.edits, *undoing], sought.named_at)

    def lacks_merged(self, commit: str) -> bool:
        """Tells whether the base lacks a follow-up on a branch that this commit has merged."""
        _, _, missing, merged = self.by_commit[commit]
        return missing is not None and any(path == missing.path for path, _ in merged)

    def _since(self, point: LandedPoint | None, commit: str, touched: frozenset[str]) -> SoughtChange:
        if point is None or self.has_taken_in(commit, point):
            return self.whole(commit)
        edits = self._merger.diff(point.commit, commit)
        own = [edit for edit in edits.values() if edit.path in touched]
        fork = self._forks.fork(commit)
        if fork and len(own) < len(edits):
            # What a merge brought from the base is not the branch's, but what it did in passing is.
            own += [it for it in self._forks.edits(commit) if it.path in edits and it.path not in touched]
        return self._sought(point.commit, commit, own, self._forks.named_at(fork))

    def has_taken_in(self, commit: str, point: LandedPoint) -> bool:
        """Tells whether the branch had merged the base's copy of that point by then."""
        return self._forks.position(self._forks.fork(commit)) >= point.arrival.position

    def arrival(self, sought: SoughtChange, since: HistoryStep | None = None) -> HistoryStep | NotArrived:
        """Finds when the base came to hold a change, from this commit on, or else from its fork."""
        return self._arrivals.first(sought, since or self._forks.entry(sought.tip))

    def _sought(self, start: str, tip: str, edits: Iterable[FileEdit], named_at: int) -> SoughtChange:
        return SoughtChange(
            start, tip, [it for it in edits if not it.path.startswith(self._ignored)], named_at
        )

    def _next(self, commit: str) -> Progress:
        earlier = [self.by_commit.get(parent, Progress()) for parent in self._parents[commit]] or [Progress()]
        point, missing = earlier[0].point, earlier[0].missing
        changes = self._changes.get(commit, {})
        touched = frozenset(changes).union(*(it.touched for it in earlier))
        merged = earlier[0].merged.union(*map(self._landed_versions, earlier[1:]))
        if not (point or self._forks.fork(commit)):
            return Progress(None, touched)
        may_differ = len(earlier) > 1 or not all(after for _, after in changes.values())
        if missing and missing.is_never_held and missing.path not in changes and not may_differ:
            return Progress(point, touched, missing, merged)
        sought = self.since(point, commit, touched, merged)
        if not sought.edits:
            return Progress(LandedPoint(commit, point.arrival, point)) if point else Progress(None, touched)
        found = self.arrival(sought, point.arrival if point and sought.start == point.commit else None)
        if isinstance(found, NotArrived):
            return Progress(point, touched, found, merged)
        return Progress(LandedPoint(commit, found, point))

    def _landed_versions(self, other: Progress) -> frozenset[tuple[str, Version]]:
        if not (point := other.point):
            return other.merged
        return other.merged.union((path, self._merger.version(point.commit, path)) for path in other.touched)
