"""Whether a later version of one file restores what was there before an edit."""

from tipstaff.git.base_history import FileStep
from tipstaff.git.by_products import is_incidental
from tipstaff.git.commits import Version
from tipstaff.git.hunks import Hunk
from tipstaff.git.merging import Edit, Merger


class Undoing:
    def __init__(self, merger: Merger) -> None:
        self._merger, self._differ = merger, merger.differ

    def may_take_back(self, edit: Edit, it: FileStep) -> bool:
        """A quick test, which does not ask where in the file the lines are."""
        is_plain = it.after == edit.old or not it.before or _restores_mode(edit, it.before, it.after)
        return is_plain or self._may_undo(edit, it.before, it.after)

    def _may_undo(self, edit: Edit, before: Version, after: Version) -> bool:
        has_hunks = edit.old and edit.new and before and after and before != after
        return bool(has_hunks) and self._differ.may_undo((edit.old, edit.new), (before, after))

    def hunks(self, edit: Edit, it: FileStep) -> list[Hunk]:
        made = self._differ.hunks(edit.old, edit.new)
        return [hunk for hunk in self._differ.hunks(it.before, it.after) if any(map(hunk.undoes, made))]

    def share(self, edit: Edit, loss: FileStep) -> float:
        """Gives how much of an edit a commit takes back, by lines."""
        is_whole = loss.after == edit.old or not (loss.before and loss.after)
        if is_whole or _restores_mode(edit, loss.before, loss.after):
            return 1
        ours, theirs = map(set, self._differ.lines(edit.old, edit.new))
        added, removed = self._differ.lines(loss.before, loss.after)
        lost = ours.intersection(removed) | theirs.intersection(added)
        # To drop an import that has become needless takes nothing back, unless imports are all there is.
        has_more = not all(map(is_incidental, ours | theirs))
        return sum(not (has_more and is_incidental(line)) for line in lost) / max(len(ours) + len(theirs), 1)

    def undoes(self, edit: Edit, it: FileStep) -> bool:
        return edit.old != edit.new and (self.only_undoes(edit, it) or self.takes_back(edit, it))

    def takes_back(self, edit: Edit, it: FileStep) -> bool:
        if it.after and not (edit.new or it.before):
            # A removed file is back, with what the base had changed in it meanwhile.
            return it.after == edit.old or self._differ.is_alike(edit.old, it.after)
        return self.restored(edit, it.before, it.after) > 0

    def restored(self, edit: Edit, before: Version, after: Version) -> float:
        """Gives the share of an edit's hunks that went back to what they were. A file or mode is all."""
        if after == edit.old or _restores_mode(edit, before, after):
            return before != after
        # The quick test spares nearly every comparison, but the same lines may have gone from another place.
        if not self._may_undo(edit, before, after):
            return 0
        hunks = self._differ.hunks
        was_changed, still_changed = hunks(edit.old, before), hunks(edit.old, after)

        def is_restored(hunk: Hunk) -> bool:
            if not (beside := hunk.among(still_changed)):
                return True
            # A commit that restores it may change the next line too.
            return not any(it.keeps_out(hunk) for it in beside) and any(
                it.undoes(hunk) for it in hunks(before, after)
            )

        made = hunks(edit.old, edit.new)
        return sum(bool(it.among(was_changed)) and is_restored(it) for it in made) / len(made)

    def only_undoes(self, edit: Edit, it: FileStep) -> bool:
        """Tells whether a commit removes only lines that the edit added, and adds only the others."""
        if it.after == edit.old or not it.after:
            return it.before != it.after == edit.old
        added, removed = self._differ.lines(it.before, it.after)
        # Most commits add a line that the file never had, which shows without a look at the edit.
        if not (added or removed) or (added and max(added, key=len) not in self._merger.content(edit.old)):
            return False
        ours, theirs = self._differ.lines(edit.old, edit.new)
        return set(added) <= set(theirs) and set(removed) <= set(ours)


def _restores_mode(edit: Edit, before: Version, after: Version) -> bool:
    if not (edit.old and edit.new and before and after):
        return False
    return after[1] == edit.old[1] != edit.new[1] == before[1]
