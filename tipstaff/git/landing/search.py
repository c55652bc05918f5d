"""The search through a base's history for one tip: how far it has landed, and whether that still stands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from tipstaff.git.commits import Version, walk
from tipstaff.git.landing.arrivals import SoughtChange
from tipstaff.git.landing.history import HistoryStep
from tipstaff.git.landing.later_history import LaterHistory
from tipstaff.git.landing.progress import LandedPoint, Progress
from tipstaff.git.landing.results import CarriedCommit, SearchResult
from tipstaff.git.landing.tip_context import TipContext
from tipstaff.git.merging import FileEdit
from tipstaff.model.branches import Commit, Landing
from tipstaff.model.wording import counted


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


CHANGES_NOTHING = "its commits change nothing"
_UNRELATED = "it shares no history with the base"
_BY_CONTENT = "squashed, rebased or picked"


class TipSearch:
    def __init__(self, context: TipContext) -> None:
        own, forks = context.own, context.forks
        self._history, self._merger = context.history, context.merger
        self._loss_finder, self._progress = context.loss_finder, context.progress
        self._own, self._forks, self._changes = own, forks, context.changes
        self._later_history, self._replaced_versions = LaterHistory(context), ReplacedVersions(context)
        self._later: Mapping[str, Version] = {}
        self._tip = next(reversed(own))
        self._watched: set[str] = set()
        fork = forks.fork(self._tip)
        self._found = Landing("unlanded", fork=forks.in_base(fork), commits=tuple(reversed(own)), start=fork)

    def merged(self, later: Mapping[str, Version]) -> SearchResult:
        """Answers for a tip that is an ancestor of the base. `later` has what its branch changed since."""
        self._later = later
        arrival = self._history.entry(self._tip)
        sought = self._progress.whole(self._tip)
        # The branch that was merged may have been one that was built on this, and had dropped its work.
        if self._loss_finder.has_withdrawn(sought.edits, self._tip, arrival.id):
            return self._left_out(LandedPoint(self._tip, arrival))
        if self._loss_finder.was_resolved_away(sought.edits, arrival):
            return self._left_out(LandedPoint(self._tip, arrival))
        return self._arrived_whole(
            LandedPoint(self._tip, arrival, self._landed_before_merging_base(sought)), "merged"
        )

    def _landed_before_merging_base(self, whole: SoughtChange) -> LandedPoint | None:
        """Finds what had been picked or squashed before the branch merged the base in, which hides it."""
        point, shown = None, {edit.path for edit in whole.edits}
        merged_into = (it.parents[0] for it in self._own.values() if len(it.parents) > 1)
        for before in (it for it in merged_into if it in self._own and self._forks.fork(it)):
            sought = self._progress.whole(before)
            if hidden := [edit for edit in sought.edits if edit.path not in shown]:
                arrival = self._progress.arrival(sought._replace(edits=hidden))
                point = LandedPoint(before, arrival, point) if isinstance(arrival, HistoryStep) else point
        return point

    def by_content(self) -> SearchResult:
        """Answers for a tip that is no ancestor of the base, by what it contains."""
        if not self._found.fork:
            return self._with_remainder(None)
        sought = self._progress.whole(self._tip)
        arrival = self._progress.arrival(sought) if sought.edits else None
        if isinstance(arrival, HistoryStep):
            unchanged = self._replaced_versions.unchanged(sought)
            self._watched |= unchanged
            if not self._replaced_versions.may_have_landed(sought, unchanged, arrival):
                return self._arrived_whole(LandedPoint(self._tip, arrival), _BY_CONTENT)
        elif arrival:
            self._watched |= arrival.names
        point = self._last_point(self._own)
        if isinstance(arrival, HistoryStep) and not (point or self._progress.lacks_merged(self._tip)):
            point = LandedPoint(self._tip, arrival)
        if not (point and point.commit == self._tip):
            return self._with_remainder(point)
        if kept := self._replaced_versions.landed_reworked(sought, point):
            self._watched.update(*(self._history.names(it, point.arrival.position) for it in kept))
            return self._with_remainder(point.before, kept)
        return self._arrived_whole(point, _BY_CONTENT)

    def carried(self, carried: Sequence[CarriedCommit]) -> SearchResult | None:
        """Answers for a tip of which another branch took some along. None if that had dropped it all."""
        kept = [it for it in carried if not self._was_dropped(it)]
        if not kept:
            return None
        for it in kept:
            self._progress.by_commit[it.commit] = Progress(
                LandedPoint(it.commit, self._history.entry(it.arrival))
            )
        below = self._ancestors(it.commit for it in kept)
        point = self._last_point([it for it in self._own if it not in below])
        if not (point and point.commit == self._tip):
            return self._with_remainder(point)
        if kept[0].commit != self._tip:
            return self._arrived_whole(point, _BY_CONTENT)
        if self._was_reverted_with_carrier(kept[0], point.arrival):
            return self._taken_out(point, kept[0].reverted_by)
        if self._loss_finder.has_withdrawn(self._edits(self._tip), self._tip, point.arrival.id):
            return self._left_out(point)
        return self._arrived_whole(point, "carried by another branch")

    def _was_reverted_with_carrier(self, carried: CarriedCommit, arrival: HistoryStep) -> bool:
        """Tells whether the carrier was reverted since, in a file where it had reworked this one's edit."""
        merger, at = self._merger, self._forks.named_at(self._found.start)
        revert = self._history.steps.get(carried.reverted_by)
        if revert is None or revert.position < arrival.position:
            return False
        return any(
            not revert.files.keys().isdisjoint(self._history.names(edit.path, at))
            and not merger.holds_edit(merger.version(carried.carrier, edit.path), edit)
            for edit in self._edits(self._tip)
        )

    def _edits(self, commit: str) -> Sequence[FileEdit]:
        return self._progress.whole(commit).edits if self._forks.fork(commit) else ()

    def _was_dropped(self, carried: CarriedCommit) -> bool:
        edits = self._edits(carried.commit)
        shares = self._loss_finder.withdrawn(edits, carried.commit, carried.carrier)
        return bool(edits) and all(share == 1 for share in shares)

    def _last_point(self, commits: Iterable[str]) -> LandedPoint | None:
        self._progress.walk(commits)
        progress = self._progress.by_commit
        for missing in {progress[it].missing for it in self._own if it in progress}:
            if missing:
                self._watched |= missing.names
        return progress[self._tip].point

    def _ancestors(self, commits: Iterable[str]) -> set[str]:
        """Gives these commits, and those of the tip's own that come before them."""
        parents = {"": tuple(commits)} | {it.id: it.parents for it in self._own.values()}
        return set(walk(parents, "", parents.__contains__)[0][1:])

    def _with_remainder(self, point: LandedPoint | None, removed: Iterable[str] = ()) -> SearchResult:
        """Answers for a tip that has landed only up to a point, or not at all."""
        # Merging the base in after a revert keeps the reverted work, which is not new work for that.
        only_merges = all(len(self._own[it].parents) > 1 for it in self._remainder(point, True))
        answer = self._arrived_whole(point, _BY_CONTENT) if point and only_merges else None
        if answer and answer.landing.reverted_by:
            return answer
        undone, points = None, _commits_and_arrivals(point)
        while point and (status := self._later_history.status_by_named_reverts(point)).revert:
            undone = point.arrival, status.revert
            self._watched |= status.watched
            point = next((it for it in point.chain() if it.arrival.id != undone[0].id), None)
        remainder = self._remainder(point, is_undone=undone is not None)
        found = replace(self._found, remainder=remainder)
        if point is None and not found.fork:
            return SearchResult(replace(found, reason=_UNRELATED), watched=frozenset(self._changed_by_tip()))
        touched = frozenset(path for it in remainder for path in self._changes.get(it, ()))
        merged = self._progress.by_commit.get(self._tip, Progress()).merged
        sought = self._progress.since(point, self._tip, touched, merged)
        files = {edit.path for edit in sought.edits}.union(removed)
        if len(remainder) < len(self._own):
            files = files & touched or files
        found = replace(found, files=tuple(sorted(files)), start=sought.start)
        if point:
            found = partly_landed(replace(found, fork=found.fork or point.arrival.id), point.arrival)
            self._watched |= set(sorted(point.arrival.files)[:1])
        elif undone:
            found = partly_reverted(found, undone[0].id, undone[1].id)
        elif not files and not self._forks.edits(self._tip):
            # An agent may open its pull request with an empty commit, before it starts.
            found = replace(found, reason=CHANGES_NOTHING)
        return SearchResult(found, points, frozenset(self._watched), answer.landed if answer else ())

    def _changed_by_tip(self) -> list[str]:
        parents = self._own[self._tip].parents
        return list(self._merger.diff(parents[0], self._tip)) if parents else []

    def _remainder(self, point: LandedPoint | None, is_undone: bool) -> tuple[str, ...]:
        """Lists the commits after the point, less the landed ones of other branches that it merged."""
        points = [point.commit] if point else []
        if not is_undone:
            progress = self._progress.by_commit
            reached = ((it, progress[it].point) for it in self._own if it in progress)
            points += [commit for commit, last in reached if last and last.commit == commit != self._tip]
        landed = self._ancestors(points) if points else ()
        return tuple(it for it in reversed(self._own) if it not in landed)

    def _arrived_whole(self, point: LandedPoint, how: str) -> SearchResult:
        """Answers for a tip that has arrived whole, by what the base has done since."""
        status = self._later_history.status(point, self._later)
        self._watched |= status.watched
        if status.revert:
            return self._taken_out(point, status.revert.id)
        how = how if status.arrival is point.arrival else "applied again"
        found = replace(self._found, state="landed", reason=how, files=self._later_history.files(point))
        found = _with_arrival(found, status.arrival)
        return SearchResult(found, _commits_and_arrivals(point), frozenset(self._watched), status.landed)

    def _left_out(self, point: LandedPoint) -> SearchResult:
        """Answers for a tip whose commits arrived without some of their change."""
        sought = self._progress.whole(self._tip)
        again = self._progress.arrival(sought, point.arrival)
        if isinstance(again, HistoryStep):
            return self._arrived_whole(LandedPoint(self._tip, again), "applied again")
        self._watched |= again.names
        return self._taken_out(point, point.arrival.id)

    def _taken_out(self, point: LandedPoint, revert: str) -> SearchResult:
        found = taken_out(replace(self._found, files=self._later_history.files(point)), revert)
        return SearchResult(found, _commits_and_arrivals(point), frozenset(self._watched))


def taken_out(found: Landing, revert: str) -> Landing:
    reason = f"it landed, and was taken out: {revert[:8]} reverted it, or a part of it"
    return replace(found, state="unlanded", reason=reason, reverted_by=revert, remainder=found.commits)


def partly_landed(found: Landing, arrival: HistoryStep) -> Landing:
    reason = f"landed as {arrival.id[:8]}, with {counted(len(found.remainder), 'commit')} since"
    return _with_arrival(replace(found, reason=reason), arrival)


def partly_reverted(found: Landing, arrival: str, revert: str) -> Landing:
    return replace(found, reason=f"a part landed as {arrival[:8]}, and {revert[:8]} reverted it")


def _commits_and_arrivals(point: LandedPoint | None) -> tuple[tuple[str, str], ...]:
    return tuple((it.commit, it.arrival.id) for it in reversed(point.chain())) if point else ()


def _with_arrival(found: Landing, arrival: HistoryStep) -> Landing:
    return replace(found, landed_as=arrival.id, landed_at=arrival.at)
