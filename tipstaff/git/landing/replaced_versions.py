"""What a branch once had and took out again. Its whole change hides that, though the base may have it."""

from collections.abc import Iterator
from itertools import takewhile

from tipstaff.git.commits import Version
from tipstaff.git.landing.arrivals import SoughtChange
from tipstaff.git.landing.history import HistoryStep
from tipstaff.git.landing.progress import LandedPoint
from tipstaff.git.landing.tip_context import TipContext
from tipstaff.model.branches import Commit


class ReplacedVersions:
    def __init__(self, context: TipContext) -> None:
        self._history, self._merger, self._differ = context.history, context.merger, context.merger.differ
        self._own, self._changes = context.own, context.changes

    def unchanged(self, whole: SoughtChange) -> set[str]:
        """Picks the files that its commits changed, and that it leaves as it found them."""
        return {path for _, path, _, _ in self._replaced(whole)}.difference(it.path for it in whole.edits)

    def may_have_landed(self, whole: SoughtChange, unchanged: set[str], arrival: HistoryStep) -> bool:
        """Tells whether the base may have got an earlier version, though it holds the whole change."""
        shown = {edit.path for edit in whole.edits}
        # Merging the base in hides a part that had landed by then.
        has_merged = any(len(it.parents) > 1 for it in self._own.values())
        if has_merged and not all(shown.issuperset(self._changes.get(it, ())) for it in self._own):
            return True
        for commit, path, then, final in self._replaced(whole):
            # A rebase brings in the commits after the one that happens to complete the change.
            for it in self._history.follow(path, arrival.position):
                if it.step.subject == commit.subject or (path in unchanged and it.after == then):
                    return True
            if self._merger.three_way(then, self._merger.version(arrival.id, path), final) != "same":
                return True
        return False

    def landed_reworked(self, whole: SoughtChange, point: LandedPoint) -> set[str]:
        """Picks the unchanged files in which the arrival brought a reworked form of an earlier version."""
        arrival, before = point.arrival, point.before
        # Once it has merged the arrival in, its files differ from their earlier versions for that reason.
        is_taken_in = arrival.position <= whole.named_at
        candidates = self.unchanged(whole).intersection(() if is_taken_in else arrival.files)
        # What it made and undid before an earlier point is no follow-up to that.
        settled = before.commit if before else whole.tip
        earlier = set(takewhile(settled.__ne__, self._own)) if before else set()
        return {
            path
            for commit, path, then, final in self._replaced(whole)
            if path in candidates
            and not (commit.id in earlier and self._merger.version(settled, path) == final)
            and self._reworks(final, then, *arrival.files[path])
            and not any(it.after == final for it in self._history.follow(path, arrival.position))
        }

    def _reworks(self, final: Version, then: Version, before: Version, after: Version) -> bool:
        if not final:
            return self._differ.is_alike(then, after)
        hunks = self._differ.hunks
        made = [it for it in hunks(final, after) if it not in hunks(final, before)]
        return any(it.among(made) for it in hunks(final, then))

    def _replaced(self, whole: SoughtChange) -> Iterator[tuple[Commit, str, Version, Version]]:
        """Yields each version that a commit made and the tip no longer has, with the tip's."""
        if len(self._own) < 2:
            return
        last = {edit.path: edit.new for edit in whole.edits}
        for commit in self._own.values():
            for path, (_, then) in self._changes.get(commit.id, {}).items():
                if path not in last:
                    last[path] = self._merger.version(whole.tip, path)
                if then != last[path]:
                    yield commit, path, then, last[path]
