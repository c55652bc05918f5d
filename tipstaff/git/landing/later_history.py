"""What a base has done to a branch's work since it arrived: kept it, taken it out, or applied it again."""

from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from tipstaff.git.commits import Version
from tipstaff.git.landing.arrivals import Missing, Question
from tipstaff.git.landing.history import FileStep, Step
from tipstaff.git.landing.named_reverts import Arrived, named_revert
from tipstaff.git.landing.progress import Point
from tipstaff.git.landing.results import Landed
from tipstaff.git.landing.tip_context import Inquiry
from tipstaff.git.merging import Edit


class Fate(NamedTuple):
    arrival: Step
    """The last one, if the work was reverted and applied again."""
    revert: Step | None = None
    watched: frozenset[str] = frozenset()
    """A commit that changes one of these files may change it."""
    landed: tuple[Landed, ...] = ()


class _FollowUp(NamedTuple):
    edit: Edit
    named_at: int
    landed_at: int


class Aftermath:
    def __init__(self, inquiry: Inquiry) -> None:
        self._history, self._merger, self._taking_back = inquiry.history, inquiry.merger, inquiry.taking_back
        self._own, self._forks = inquiry.own, inquiry.forks
        self._changes, self._points = inquiry.changes, inquiry.points

    def files(self, point: Point) -> tuple[str, ...]:
        return tuple(sorted({edit.path for question in self._questions(point) for edit in question.edits}))

    def fate(self, point: Point, later: Mapping[str, Version]) -> Fate:
        """Goes by what commits say and do. `later` has the files that the branch changed again."""
        history, questions = self._history, self._questions(point)
        first = min(it.arrival.position for it in point.chain())
        if len(questions) > 1:
            later = self._changed_again(point, questions) | dict(later)
        # A file that is new, or that was removed, has no earlier names in the base.
        edits = [
            (self._with_origin(one, it), one.named_at if it.old and it.new else first)
            for one in questions
            for it in one.edits
        ]
        trails = [history.names(edit.path, at) for edit, at in edits]
        names = {name for trail in trails if trail[0] not in later for name in trail}
        named = self.by_name(point, names) if names or not later else Fate(point.arrival)
        follow_ups = list(self._follow_ups(point))
        first_loss = self._taking_back.first_loss
        losses = [first_loss(edits, first, later)]
        losses += [first_loss([(it, at)], landed_at, is_part=True) for it, at, landed_at in follow_ups]
        undone = [named] if named.revert else []
        if undone := undone + [self._lost(named.arrival, loss) for loss in losses if loss]:
            return min(undone, key=lambda it: it.revert.position if it.revert else 0)
        landed = [Landed(trail[-1], it.old, it.new) for (it, _), trail in zip(edits, trails, strict=True)]
        landed += [Landed(history.names(it.path, at)[-1], it.old, it.new, True) for it, at, _ in follow_ups]
        return Fate(named.arrival, landed=tuple(landed))

    def by_name(self, point: Point, names: Collection[str] = ()) -> Fate:
        """Goes by reverts that name the arrival; given the files' `names`, by those of any part."""
        arrival = point.arrival
        while revert := self._named_revert(Point(point.commit, arrival, point), names):
            again = self._arrival_again(self._questions(point), revert)
            if isinstance(again, Missing):
                return Fate(arrival, revert, again.names.union(revert.files))
            arrival = again
        return Fate(arrival)

    def _with_origin(self, question: Question, edit: Edit) -> Edit:
        """The lines of a file that it only moved are not its work."""
        renames = {} if edit.old else self._merger.renames(question.start, question.tip, True)
        origin = next((old for old, new in renames.items() if new == edit.path), None)
        return (
            edit._replace(old=self._merger.version(question.start, origin), old_path=origin)
            if origin
            else edit
        )

    def _lost(self, arrival: Step, loss: FileStep) -> Fate:
        return Fate(arrival, loss.step, frozenset(self._history.names(loss.path, loss.step.position)))

    def _questions(self, point: Point) -> list[Question]:
        """Gives the whole change, in a part for each time that the branch took its own landing in."""
        ends = [point.commit]
        for earlier in point.chain()[1:]:
            if self._points.has_taken_in(ends[-1], earlier):
                ends.append(earlier.commit)
        return [self._points.whole(commit) for commit in ends if self._forks.fork(commit)]

    def _changed_again(self, point: Point, questions: list[Question]) -> dict[str, Version]:
        paths = [edit.path for question in questions for edit in question.edits]
        return {path: self._merger.version(point.commit, path) for path in paths if paths.count(path) > 1}

    def _follow_ups(self, point: Point) -> Iterator[_FollowUp]:
        """Yields the edits by which the branch replaced a version of its own that had landed.

        The whole change does not show them: it is empty if a file was added and then removed.
        """
        history, version, until = self._history, self._merger.version, point.arrival.position
        versions: dict[str, dict[Version, tuple[str, Version]]] = {}
        for commit in self._own:
            for path, (was, now) in self._changes.get(commit, {}).items():
                versions.setdefault(path, {})[now] = commit, was
        for path, made in versions.items():
            for then, (commit, was) in made.items() if len(made) > 1 else ():
                fork = self._forks.fork(commit)
                at = self._forks.named_at(fork)
                steps = takewhile(lambda it: it.step.position <= until, history.follow(path, at))
                # Each of its versions can have been replaced by one commit of the base.
                replacing = list(steps)[1:][-len(made) :]
                if fork and replacing and then != (final := version(point.commit, path)):
                    earlier = Edit(path, was, then, path)
                    held = (it.step for it in replacing if self._merger.holds_edit(it.before, earlier))
                    if step := next(held, None):
                        yield _FollowUp(Edit(path, then, final, path), at, step.position)

    def _arrival_again(self, questions: list[Question], revert: Step) -> Step | Missing:
        found: Step | Missing = self._history.entry(revert.id)
        if not any(question.edits for question in questions):
            return Missing("", frozenset(), True)
        names = self._history.names
        # What the revert left alone may have been reworked, and need not come again.
        undone = [
            one._replace(edits=[it for it in one.edits if revert.files.keys() & names(it.path, one.named_at)])
            for one in questions
        ]
        for question in reversed(undone if any(it.edits for it in undone) else questions):
            if isinstance(found, Step):
                found = self._points.arrival(question, found)
        return found

    def _named_revert(self, point: Point, names: Collection[str]) -> Step | None:
        forked_at = self._forks.position(self._forks.fork(next(iter(self._own))))
        if names:
            change = Arrived(list(self._own.values()), names, forked_at, [it.arrival for it in point.chain()])
        else:
            change = Arrived([], (), forked_at, [point.arrival])
        return named_revert(self._history, change, point.arrival)
