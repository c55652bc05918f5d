"""The first state of a base that holds a change: merging the change into it would change nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tipstaff.git.commits import Version
from tipstaff.git.landing.history import BaseHistory, Step
from tipstaff.git.merging import Edit, Merger


class Question(NamedTuple):
    """A change, file by file and without renames."""

    start: str
    tip: str
    edits: Sequence[Edit]
    named_at: int
    """The position at which the base knew the files by these names."""


class Missing(NamedTuple):
    """Why a change has not arrived: the base holds this file's edit at no state that could have the rest."""

    path: str
    names: frozenset[str]
    """The file's names in the base. The answer stands until a commit changes one of them."""
    is_never_held: bool
    """Whether no state holds that edit, whatever the rest of the change is."""


class Arrivals:
    def __init__(self, history: BaseHistory, merger: Merger) -> None:
        self._history = history
        self._merger = merger

    def first(self, question: Question, since: Step) -> Step | Missing:
        """Finds the first commit of the line, from this one on, that holds every edit."""
        history = self._history
        # The file that changes least often settles the question soonest.
        edits = sorted(question.edits, key=lambda edit: history.times_changed(edit.path))
        at, agreeing, index = since, 0, 0
        while agreeing < len(edits):
            edit = edits[index % len(edits)]
            if (step := self._first_holding(question, edit, at)) is None:
                return Missing(edit.path, frozenset(history.names(edit.path, question.named_at)), at is since)
            at, agreeing, index = step, (agreeing + 1 if step is at else 1), index + 1
        return at

    def _first_holding(self, question: Question, edit: Edit, since: Step) -> Step | None:
        moves = list(self._moves(question, edit))
        found = [next(self._holding(question, edit, since, moves), None)]
        if moves and edit.new:
            # A squash may also have put the file back under its old name.
            found.append(next(self._holding(question, edit, since, []), None))
        return min(filter(None, found), key=lambda step: step.position, default=None)

    def _moves(self, question: Question, edit: Edit) -> Iterator[tuple[Step, str]]:
        """Yields the base's renames of a file, other than one that the change makes too."""
        path = edit.path
        for step, name, _, _ in self._history.follow(path, question.named_at) if edit.old else ():
            if name != path:
                if not edit.new and any(other.path == name for other in question.edits):
                    return
                yield step, name
                path = name

    def _holding(
        self, question: Question, edit: Edit, since: Step, moves: list[tuple[Step, str]]
    ) -> Iterator[Step]:
        history = self._history
        path = [edit.path, *(name for step, name in moves if step.position <= since.position)][-1]
        before = since.files[path][0] if path in since.files else None
        if self._holds(question, edit, before, self._merger.version(since.id, path)):
            yield since
        elif moves:
            later = history.follow(path, since.position)
            yield from (it.step for it in later if self._holds(question, edit, it.before, it.after))
        else:
            steps = history.touching(path, since.position)
            yield from (it for it in steps if self._holds(question, edit, *it.files[path]))

    def _holds(self, question: Question, edit: Edit, before: Version, version: Version) -> bool:
        merger = self._merger
        if edit.old:
            return merger.holds_edit(version, edit, before)
        if version == edit.new or not merger.may_hold(version, edit):
            return version == edit.new
        return merger.three_way(self._before_its_rename(question, edit), version, edit.new) == "same"

    def _before_its_rename(self, question: Question, edit: Edit) -> Version:
        """Gives what a file that seems new was under its old name."""
        removed = {other.path: other.old for other in question.edits if not other.new}
        renames = self._merger.renames(question.start, question.tip, True) if removed else {}
        return next((removed.get(old) for old, new in renames.items() if new == edit.path), None)
