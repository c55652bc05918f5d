"""The first state of a base that holds a change: merging the change into it would change nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tipstaff.git.commits import Version
from tipstaff.git.landing.history import BaseHistory, HistoryStep
from tipstaff.git.merging import FileEdit, Merger


class SoughtChange(NamedTuple):
    """A change, file by file and without renames."""

    start: str
    tip: str
    edits: Sequence[FileEdit]
    named_at: int
    """The position at which the base knew the files by these names."""


class NotArrived(NamedTuple):
    """Why a change has not arrived: the base holds this file's edit at no state that could have the rest."""

    path: str
    names: frozenset[str]
    """The file's names in the base. The answer stands until a commit changes one of them."""
    is_never_held: bool
    """Whether no state holds that edit, whatever the rest of the change is."""


class ArrivalFinder:
    """Walks the line, file by file, to the first commit that holds a whole change."""

    def __init__(self, history: BaseHistory, merger: Merger) -> None:
        self._history = history
        self._merger = merger

    def first(self, sought: SoughtChange, since: HistoryStep) -> HistoryStep | NotArrived:
        """Finds the first commit of the line, from this one on, that holds every edit."""
        history = self._history
        # The file that changes least often settles the question soonest.
        edits = sorted(sought.edits, key=lambda edit: history.times_changed(edit.path))
        at, agreeing, index = since, 0, 0
        while agreeing < len(edits):
            edit = edits[index % len(edits)]
            if (step := self._first_holding(sought, edit, at)) is None:
                return NotArrived(
                    edit.path, frozenset(history.names(edit.path, sought.named_at)), at is since
                )
            at, agreeing, index = step, (agreeing + 1 if step is at else 1), index + 1
        return at

    def _first_holding(self, sought: SoughtChange, edit: FileEdit, since: HistoryStep) -> HistoryStep | None:
        moves = list(self._moves(sought, edit))
        found = [next(self._holding(sought, edit, since, moves), None)]
        if moves and edit.new:
            # A squash may also have put the file back under its old name.
            found.append(next(self._holding(sought, edit, since, []), None))
        return min(filter(None, found), key=lambda step: step.position, default=None)

    def _moves(self, sought: SoughtChange, edit: FileEdit) -> Iterator[tuple[HistoryStep, str]]:
        """Yields the base's renames of a file, other than one that the change makes too."""
        if not edit.old:
            return
        path = edit.path
        for step, name, _, _ in self._history.follow(path, sought.named_at):
            if name != path:
                if not edit.new and any(other.path == name for other in sought.edits):
                    return
                yield step, name
                path = name

    def _holding(
        self, sought: SoughtChange, edit: FileEdit, since: HistoryStep, moves: list[tuple[HistoryStep, str]]
    ) -> Iterator[HistoryStep]:
        history = self._history
        path = [edit.path, *(name for step, name in moves if step.position <= since.position)][-1]
        before = since.files[path][0] if path in since.files else None
        if self._holds(sought, edit, before, self._merger.version(since.id, path)):
            yield since
        elif moves:
            later = history.follow(path, since.position)
            yield from (it.step for it in later if self._holds(sought, edit, it.before, it.after))
        else:
            steps = history.touching(path, since.position)
            yield from (it for it in steps if self._holds(sought, edit, *it.files[path]))

    def _holds(self, sought: SoughtChange, edit: FileEdit, before: Version, version: Version) -> bool:
        merger = self._merger
        if edit.old:
            return merger.holds_edit(version, edit, before)
        if version == edit.new or not merger.may_hold(version, edit):
            return version == edit.new
        return merger.three_way(self._before_its_rename(sought, edit), version, edit.new) == "same"

    def _before_its_rename(self, sought: SoughtChange, edit: FileEdit) -> Version:
        """Gives what a file that seems new was under its old name."""
        removed = {other.path: other.old for other in sought.edits if not other.new}
        renames = self._merger.renames(sought.start, sought.tip, True) if removed else {}
        return next((removed.get(old) for old, new in renames.items() if new == edit.path), None)
