"""Whether a part of a change was taken back, by what commits do and whatever they say.

To rewrite work, to move it or to tidy it is to build on it. This weighs each commit as a whole.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

from tipstaff.git.commits import Version
from tipstaff.git.hunks import Hunk
from tipstaff.git.landing.history import BaseHistory, FileStep, HistoryStep
from tipstaff.git.landing.incidental import is_by_product, is_incidental
from tipstaff.git.merging import FileEdit, Merger

_MOST_FOR_EACH_LOSS = 5
"""A commit that changes more files or hunks than this is about something else. What it drops is rework."""
_MOST_REWORKED = 1 / 4
"""A branch that carries another and drops less of it than this has reworked it."""
_LEAST_SHARE = 1 / 50
"""To drop less of a change than this is to tidy it."""

_EditAndStep = tuple[FileEdit, FileStep]


class LossFinder:
    """Tells which commits of the base take a part of a change back."""

    def __init__(self, history: BaseHistory, merger: Merger, is_strict: bool) -> None:
        """With `is_strict`, every loss counts, however small it is and however large its commit."""
        self._history, self._merger, self._differ, self._is_strict = history, merger, merger.differ, is_strict
        self._undo = _UndoDetector(merger)
        self._added_by = lru_cache(16)(self._added_by)  # type: ignore[method-assign]

    def first_loss(
        self,
        edits: Sequence[tuple[FileEdit, int]],
        after: int,
        later: Mapping[str, Version] = {},
        is_part: bool = False,
    ) -> FileStep | None:
        """Finds the first thing that the line took back past a position, and has not put back since.

        Each edit comes with a position at which its file had that name. `later` has the branch's last
        version of files that it changed again: what it has given up itself is no loss.
        """
        # A release uses up the notes for a change log, and a lock file is made anew.
        edits = [it for it in edits if not is_by_product(it[0].path)] or edits
        by_position: dict[int, list[_EditAndStep]] = {}
        added = {edit.path for edit, _ in edits if not edit.old or edit.old_path != edit.path}
        for edit, named_at in edits:
            if edit.old == edit.new:
                continue
            for it in self._file_history(edit, named_at, added):
                if it.step.position > after and it.after != edit.new:
                    by_position.setdefault(it.step.position, []).append((edit, it))
        for _, touches in sorted(by_position.items()):
            for edit, loss in self._losses(touches[0][1].step, touches, len(edits), is_part):
                if edit.path in later:
                    last = edit._replace(new=later[edit.path])
                    if not self._undo.undoes(last, loss) or self._was_put_back(last, loss, added):
                        continue
                if not self._was_put_back(edit, loss, added) and (
                    loss.step.says_revert or not self._was_moved(edit, loss)
                ):
                    return loss
        return None

    def was_resolved_away(self, edits: Sequence[FileEdit], merge: HistoryStep) -> bool:
        """Tells whether a merge settled its conflicts by leaving some of these edits out."""
        parents = self._history.parents[merge.id]
        if len(parents) < 2:
            return False
        merger, lost = self._merger, 0
        edits = [it for it in edits if not is_by_product(it.path)] or edits
        for edit in edits:
            before, after = merger.version(parents[0], edit.path), merger.version(merge.id, edit.path)
            lost += bool(
                before
                and before != edit.old
                and (self._is_strict or before == after)
                and self._differ.lacks_hunk(edit.old, edit.new, before, after)
                and merger.three_way(edit.old, before, edit.new) == "conflict"
            )
        return lost > 0 and (self._is_strict or lost * _MOST_FOR_EACH_LOSS >= len(edits))

    def has_withdrawn(self, edits: Sequence[FileEdit], tip: str, carrier: str) -> bool:
        """Tells whether a commit that took a tip along lacks much of its change; if strict, any of it."""
        changed = [it for it in edits if self._merger.version(carrier, it.path) != it.new]
        shares = self.withdrawn(changed, tip, carrier)
        if self._is_strict:
            return any(shares)
        kept = accumulate((1 - share for share in shares), initial=float(len(edits) - len(changed)))
        return bool(changed) and all(it <= len(edits) * (1 - _MOST_REWORKED) for it in kept)

    def withdrawn(self, edits: Iterable[FileEdit], tip: str, carrier: str) -> Iterator[float]:
        """Yields for each edit of a tip how much of it a commit that is built on it lacks."""
        merger = self._merger
        for edit in edits:
            version = merger.version(carrier, edit.path)
            if edit.new and not version and (moved := merger.renames(tip, carrier, True).get(edit.path)):
                version = merger.version(carrier, moved)
            yield self._undo.restored(edit, edit.new, version)

    def _file_history(self, edit: FileEdit, after: int, added: Container[str]) -> Iterator[FileStep]:
        for it in self._history.follow(edit.path, after):
            if not edit.new and it.path in added:
                # The rename has landed. What matters of the old name is whether it comes back.
                yield from self._file_history(edit, it.step.position, added)
                return
            yield it

    def _losses(
        self, step: HistoryStep, touches: list[_EditAndStep], files: int, is_part: bool
    ) -> list[_EditAndStep]:
        """Picks the files in which one commit takes something back from a change to so many `files`."""
        if step.says_revert:
            return [it for it in touches if self._undo.undoes(*it)]
        restored = [(edit, it) for edit, it in touches if it.before != it.after == edit.old]
        if len(restored) * 2 > files and not is_part:
            return restored
        if not self._is_strict and len(touches) < files * _LEAST_SHARE:
            return []
        # No rework leaves a file just as it was before. It may well delete a new one.
        losses = self._partial_losses(step, touches) or [(edit, it) for edit, it in restored if edit.old]
        shares = (self._undo.share(*it) for it in losses)
        return losses if self._is_strict or sum(shares) >= files * _LEAST_SHARE else []

    def _partial_losses(self, step: HistoryStep, touches: list[_EditAndStep]) -> list[_EditAndStep]:
        if self._is_strict:
            return [it for it in touches if self._undo.undoes(*it)]
        is_confined = step.files.keys() == {it.path for _, it in touches}
        if is_confined and all(self._undo.only_undoes(*it) for it in touches):
            return touches
        fewest = len(step.files) / _MOST_FOR_EACH_LOSS
        suspects: list[_EditAndStep] = []
        for done, (edit, it) in enumerate(touches):
            if len(suspects) + len(touches) - done < fewest:
                return []
            if self._undo.may_take_back(edit, it):
                suspects.append((edit, it))
        if not self._is_main_purpose(step, suspects):
            return []
        # Where the lines were is the costly question, so it comes last.
        losses = [it for it in suspects if self._undo.takes_back(*it)]
        return losses if losses == suspects or self._is_main_purpose(step, losses) else []

    def _is_main_purpose(self, step: HistoryStep, losses: list[_EditAndStep]) -> bool:
        """Tells whether these are enough of a commit's files and hunks to be what it was made for."""
        if len(losses) * _MOST_FOR_EACH_LOSS < len(step.files):
            return False
        most = sum(max(len(self._undo.hunks(*it)), 1) for it in losses) * _MOST_FOR_EACH_LOSS
        counts = (max(len(self._differ.hunks(*versions)), 1) for versions in step.files.values())
        return all(count <= most for count in accumulate(counts))

    def _was_put_back(self, edit: FileEdit, loss: FileStep, added_files: Container[str]) -> bool:
        """Tells whether a later commit of the line restored what was lost."""
        steps = list(self._history.follow(loss.path, loss.step.position))
        if not edit.new and any(it.path in added_files for it in steps):
            return True  # The branch renamed the file, and so has the base, once more.
        later = [it.after for it in steps]
        if not later or loss.before in later or edit.new in later:
            return bool(later)
        ours, theirs = self._differ.lines(edit.old, edit.new)
        added, removed = self._differ.lines(loss.before, loss.after)
        gone, returned = set(removed).intersection(ours), set(added).intersection(theirs)
        if not (gone or returned) or not set(ours).symmetric_difference(theirs):
            return any(self._merger.three_way(edit.old, it, edit.new) == "same" for it in later)
        then = self._merger.content(loss.after)
        for now in (self._merger.content(version) for version in later if version):
            if all(now.count(line) > then.count(line) for line in gone) and (
                gone or all(now.count(line) < then.count(line) for line in returned)
            ):
                return True
        return False

    def _was_moved(self, edit: FileEdit, loss: FileStep) -> bool:
        """Tells whether most of what a commit took from here is text that it added elsewhere."""
        ours = set(self._differ.lines(edit.old, edit.new)[0])
        gone = _phrases(line for line in self._differ.lines(loss.before, loss.after)[1] if line in ours)
        return bool(gone) and len(gone & self._added_by(loss.step.id)) * 2 > len(gone)

    def _added_by(self, commit: str) -> set[int]:
        versions = self._history.steps[commit].files.values()
        return _phrases(
            line for before, after in versions if after for line in self._differ.lines(before, after)[0]
        )


class _UndoDetector:
    """Tells whether a later version of one file restores what was there before an edit."""

    def __init__(self, merger: Merger) -> None:
        self._merger, self._differ = merger, merger.differ

    def may_take_back(self, edit: FileEdit, it: FileStep) -> bool:
        """Tells quickly whether a commit may undo the edit, without asking where the lines are."""
        is_plain = it.after == edit.old or not it.before or _restores_mode(edit, it.before, it.after)
        return is_plain or self._may_undo(edit, it.before, it.after)

    def _may_undo(self, edit: FileEdit, before: Version, after: Version) -> bool:
        has_hunks = edit.old and edit.new and before and after and before != after
        return bool(has_hunks) and self._differ.may_undo((edit.old, edit.new), (before, after))

    def hunks(self, edit: FileEdit, it: FileStep) -> list[Hunk]:
        made = self._differ.hunks(edit.old, edit.new)
        return [hunk for hunk in self._differ.hunks(it.before, it.after) if any(map(hunk.undoes, made))]

    def share(self, edit: FileEdit, loss: FileStep) -> float:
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

    def undoes(self, edit: FileEdit, it: FileStep) -> bool:
        return edit.old != edit.new and (self.only_undoes(edit, it) or self.takes_back(edit, it))

    def takes_back(self, edit: FileEdit, it: FileStep) -> bool:
        if it.after and not (edit.new or it.before):
            # A removed file is back, with what the base had changed in it meanwhile.
            return it.after == edit.old or self._differ.is_alike(edit.old, it.after)
        return self.restored(edit, it.before, it.after) > 0

    def restored(self, edit: FileEdit, before: Version, after: Version) -> float:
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

    def only_undoes(self, edit: FileEdit, it: FileStep) -> bool:
        """Tells whether a commit removes only lines that the edit added, and adds only the others."""
        if it.after == edit.old or not it.after:
            return it.before != it.after == edit.old
        added, removed = self._differ.lines(it.before, it.after)
        # Most commits add a line that the file never had, which shows without a look at the edit.
        if not (added or removed) or (added and max(added, key=len) not in self._merger.content(edit.old)):
            return False
        ours, theirs = self._differ.lines(edit.old, edit.new)
        return set(added) <= set(theirs) and set(removed) <= set(ours)


def _restores_mode(edit: FileEdit, before: Version, after: Version) -> bool:
    if not (edit.old and edit.new and before and after):
        return False
    return after[1] == edit.old[1] != edit.new[1] == before[1]


def _phrases(lines: Iterable[bytes]) -> set[int]:
    """Gives a number for each three words in a row."""
    words = b" ".join(lines).split()
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))
