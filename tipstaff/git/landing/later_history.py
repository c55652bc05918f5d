"""What a base has done to a branch's work since it arrived: kept it, taken it out, or applied it again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from tipstaff.git.commits import Version
from tipstaff.git.landing.arrivals import NotArrived, SoughtChange
from tipstaff.git.landing.history import BaseHistory, FileStep, HistoryStep
from tipstaff.git.landing.progress import LandedPoint
from tipstaff.git.landing.results import LandedEdit
from tipstaff.git.landing.tip_context import TipContext
from tipstaff.git.merging import FileEdit
from tipstaff.git.reverts import plain_subject
from tipstaff.model.branches import Commit


class ArrivedChange(NamedTuple):
    """A change that the base has come to hold."""

    commits: Sequence[Commit]
    files: Collection[str]
    """Under every name that the base has given them. Empty if they are not known."""
    forked_at: int
    arrivals: Sequence[HistoryStep]
    """Newest first."""


def named_revert(history: BaseHistory, change: ArrivedChange, after: HistoryStep) -> HistoryStep | None:
    """Finds the first revert past a commit that names a part of the change, and still stands."""
    if not (reverts := history.reverts(after.position)):
        return None
    own = {it.id for it in change.commits} | {it.id for it in change.arrivals}
    subjects = {plain_subject(commit.subject) for commit in change.commits}

    def is_part(commit: str) -> bool:
        # A rebase gives each commit a new id.
        copy = history.steps.get(commit)
        return commit in own or (
            copy is not None
            and change.forked_at < copy.position < change.arrivals[0].position
            and plain_subject(copy.subject) in subjects
            and not copy.files.keys().isdisjoint(change.files)
        )

    def names_own_commit(revert: HistoryStep) -> bool:
        stated_revert = revert.stated_revert
        if not (stated_revert and revert.files and change.files) or revert.reverts:
            return False
        return any(
            it.startswith(stated_revert.commits) for it in own
        ) or stated_revert.subject in subjects - {""}

    def takes_back(revert: HistoryStep) -> bool:
        # One squash may bring in several branches, and be reverted for some files only.
        is_apart = revert.files and change.files and revert.files.keys().isdisjoint(change.files)
        return not is_apart and (any(map(is_part, revert.reverts)) or names_own_commit(revert))

    return next(filter(takes_back, reverts), None)


def possible_revert(history: BaseHistory, commits: Sequence[str], arrival: HistoryStep) -> HistoryStep | None:
    """Finds a commit that may have taken a change back, where the files' contents cannot be read."""
    for path, (before, _) in arrival.files.items():
        for step in history.touching(path, arrival.position):
            if step.files[path][1] == before:
                return step
    changed = {
        path for it in (arrival.id, *commits) if it in history.steps for path in history.steps[it].files
    }
    unnamed = (it for it in history.reverts(arrival.position) if not it.reverts)
    return next((it for it in unnamed if not (it.files and changed.isdisjoint(it.files))), None)


class WorkStatus(NamedTuple):
    """Whether work that has arrived still stands."""

    arrival: HistoryStep
    """The last one, if the work was reverted and applied again."""
    revert: HistoryStep | None = None
    watched: frozenset[str] = frozenset()
    """A commit that changes one of these files may change it."""
    landed: tuple[LandedEdit, ...] = ()


class _FollowUp(NamedTuple):
    edit: FileEdit
    named_at: int
    landed_at: int


class LaterHistory:
    def __init__(self, context: TipContext) -> None:
        self._history, self._merger, self._loss_finder = context.history, context.merger, context.loss_finder
        self._own, self._forks = context.own, context.forks
        self._changes, self._progress = context.changes, context.progress

    def files(self, point: LandedPoint) -> tuple[str, ...]:
        return tuple(sorted({edit.path for sought in self._parts(point) for edit in sought.edits}))

    def status(self, point: LandedPoint, later: Mapping[str, Version]) -> WorkStatus:
        """Tells whether the landed work still stands, by what later commits say and do.

        `later` has the files that the branch changed again.
        """
        history, parts = self._history, self._parts(point)
        first = min(it.arrival.position for it in point.chain())
        if len(parts) > 1:
            later = self._changed_again(point, parts) | dict(later)
        # A file that is new, or that was removed, has no earlier names in the base.
        edits = [
            (self._with_old_name(one, it), one.named_at if it.old and it.new else first)
            for one in parts
            for it in one.edits
        ]
        name_lists = [history.names(edit.path, at) for edit, at in edits]
        names = {name for file_names in name_lists if file_names[0] not in later for name in file_names}
        named = (
            self.status_by_named_reverts(point, names) if names or not later else WorkStatus(point.arrival)
        )
        follow_ups = list(self._follow_ups(point))
        first_loss = self._loss_finder.first_loss
        losses = [first_loss(edits, first, later)]
        losses += [first_loss([(it, at)], landed_at, is_part=True) for it, at, landed_at in follow_ups]
        undone = [named] if named.revert else []
        if undone := undone + [self._reverted_by(named.arrival, loss) for loss in losses if loss]:
            return min(undone, key=lambda it: it.revert.position if it.revert else 0)
        landed = [
            LandedEdit(file_names[-1], it.old, it.new)
            for (it, _), file_names in zip(edits, name_lists, strict=True)
        ]
        landed += [
            LandedEdit(history.names(it.path, at)[-1], it.old, it.new, True) for it, at, _ in follow_ups
        ]
        return WorkStatus(named.arrival, landed=tuple(landed))

    def status_by_named_reverts(self, point: LandedPoint, names: Collection[str] = ()) -> WorkStatus:
        """Tells whether it stands, by reverts that name the arrival, or with `names` any part."""
        arrival = point.arrival
        while revert := self._named_revert(LandedPoint(point.commit, arrival, point), names):
            again = self._arrival_again(self._parts(point), revert)
            if isinstance(again, NotArrived):
                return WorkStatus(arrival, revert, again.names.union(revert.files))
            arrival = again
        return WorkStatus(arrival)

    def _with_old_name(self, sought: SoughtChange, edit: FileEdit) -> FileEdit:
        """Measures a moved file from its old version, since the lines that it only moved are not its work."""
        renames = {} if edit.old else self._merger.renames(sought.start, sought.tip, True)
        origin = next((old for old, new in renames.items() if new == edit.path), None)
        return (
            edit._replace(old=self._merger.version(sought.start, origin), old_path=origin) if origin else edit
        )

    def _reverted_by(self, arrival: HistoryStep, loss: FileStep) -> WorkStatus:
        return WorkStatus(arrival, loss.step, frozenset(self._history.names(loss.path, loss.step.position)))

    def _parts(self, point: LandedPoint) -> list[SoughtChange]:
        """Gives the whole change, in a part for each time that the branch took its own landing in."""
        ends = [point.commit]
        for earlier in point.chain()[1:]:
            if self._progress.has_taken_in(ends[-1], earlier):
                ends.append(earlier.commit)
        return [self._progress.whole(commit) for commit in ends if self._forks.fork(commit)]

    def _changed_again(self, point: LandedPoint, parts: list[SoughtChange]) -> dict[str, Version]:
        paths = [edit.path for sought in parts for edit in sought.edits]
        return {path: self._merger.version(point.commit, path) for path in paths if paths.count(path) > 1}

    def _follow_ups(self, point: LandedPoint) -> Iterator[_FollowUp]:
        """Yields the edits by which the branch replaced a version of its own that had landed.

        The whole change does not show them: it is empty if a file was added and then removed.
        """
        history, version, until = self._history, self._merger.version, point.arrival.position
        versions: dict[str, dict[Version, tuple[str, Version]]] = {}
        for commit in self._own:
            for path, (was, now) in self._changes.get(commit, {}).items():
                versions.setdefault(path, {})[now] = commit, was
        for path, made in versions.items():
            if len(made) < 2:
                continue
            for then, (commit, was) in made.items():
                fork = self._forks.fork(commit)
                at = self._forks.named_at(fork)
                steps = takewhile(lambda it: it.step.position <= until, history.follow(path, at))
                # Each of its versions can have been replaced by one commit of the base.
                replacing = list(steps)[1:][-len(made) :]
                if fork and replacing and then != (final := version(point.commit, path)):
                    earlier = FileEdit(path, was, then, path)
                    held = (it.step for it in replacing if self._merger.holds_edit(it.before, earlier))
                    if step := next(held, None):
                        yield _FollowUp(FileEdit(path, then, final, path), at, step.position)

    def _arrival_again(self, parts: list[SoughtChange], revert: HistoryStep) -> HistoryStep | NotArrived:
        """Finds when the base came to hold the work again after a revert."""
        found: HistoryStep | NotArrived = self._history.entry(revert.id)
        if not any(sought.edits for sought in parts):
            return NotArrived("", frozenset(), True)
        names = self._history.names
        # What the revert left alone may have been reworked, and need not come again.
        undone = [
            one._replace(edits=[it for it in one.edits if revert.files.keys() & names(it.path, one.named_at)])
            for one in parts
        ]
        for sought in reversed(undone if any(it.edits for it in undone) else parts):
            if isinstance(found, HistoryStep):
                found = self._progress.arrival(sought, found)
        return found

    def _named_revert(self, point: LandedPoint, names: Collection[str]) -> HistoryStep | None:
        forked_at = self._forks.position(self._forks.fork(next(iter(self._own))))
        if names:
            change = ArrivedChange(
                list(self._own.values()), names, forked_at, [it.arrival for it in point.chain()]
            )
        else:
            change = ArrivedChange([], (), forked_at, [point.arrival])
        return named_revert(self._history, change, point.arrival)
