"""Compares the pull requests that are meant for one base, by their commits."""

from collections.abc import Iterator

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.git.landing.base import BaseBranch
from tipstaff.git.landing.rivals import relation
from tipstaff.git.merging import reading_objects
from tipstaff.git.reverts import read_revert
from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison, Relation
from tipstaff.model.work import PullRequest
from tipstaff.records.merged_pulls import says_it_merged
from tipstaff.records.pull_commits import PullLocation


class Comparer:
    def __init__(
        self, git_dir: str, base: str, locations: dict[int, PullLocation], tracker_folders: tuple[str, ...]
    ) -> None:
        self._git_dir = git_dir
        self._locations = locations
        self._tracker_folders = tracker_folders
        heads = {
            number: location.head
            for number, location in locations.items()
            if location.head and location.git_dir == git_dir
        }
        try:
            self._base = BaseBranch(git_dir, base, is_strict=True)
            landings = self._base.landings(list(heads.values()))
        except Unavailable as error:
            landings = dict.fromkeys(heads.values(), Landing("unknown", error.message))
        self._landings = {number: landings[head] for number, head in heads.items()}

    def compare(self, pull: PullRequest, others: list[PullRequest]) -> Comparison:
        landing, stale = self._landings[pull.number], self._locations[pull.number].stale
        if stale and landing.state == "landed":
            landing = Landing("unknown", stale)
        if landing.state in ("landed", "empty"):
            return Comparison(landing, {other.number: Relation("other") for other in others})
        relations = {}
        for other in others:
            try:
                with reading_objects():
                    relations[other.number] = self._relation(pull, landing, other)
            except Unavailable as error:
                relations[other.number] = Relation("unknown", reason=error.message)
        return Comparison(landing, relations)

    def _relation(self, pull: PullRequest, ours: Landing, other: PullRequest) -> Relation:
        theirs = self._landings.get(other.number)
        if ours.state == "unknown":
            # All that the git program can show: the other has these very commits.
            if theirs and other.state == "open" and ours.commits and ours.commits[0] in theirs.commits:
                subjects = (self._base.commits[it].subject for it in theirs.commits)
                if not any(map(read_revert, subjects)):
                    return Relation("contained", is_below=True)
            raise Unavailable(ours.reason)
        if not (ours.fork and ours.files):
            return Relation("other")
        if other.state == "merged":
            return self._to_merged(pull, ours, other, theirs)
        if theirs is None or theirs.state == "unknown":
            location = self._locations[other.number]
            raise Unavailable(
                theirs.reason
                if theirs
                else location.obstacle or f"this clone lacks the branch {other.branch}"
            )
        if theirs.state == "landed":
            return self._to_merged(pull, ours, other, theirs)
        return self._between(ours, theirs) if theirs.files else Relation("other")

    def _to_merged(
        self, pull: PullRequest, ours: Landing, other: PullRequest, theirs: Landing | None
    ) -> Relation:
        base = self._base
        if stale := self._locations[pull.number].stale:
            raise Unavailable(stale)
        if ours.reverted_by or (theirs and theirs.reverted_by):
            return Relation("other")
        # Once the other has merged, it is the base that is kept.
        if base.merger.merge(base.merger.change(ours.start, ours.commits[0]), base.history.tip) != "conflict":
            return Relation("other")
        if part := _landed_part(theirs):
            return self._between(ours, part)
        found = (self._between(ours, commit) for commit in self._commits_that_merged(other, ours))
        return next((it for it in found if it.kind == "rival"), Relation("other"))

    def _between(self, ours: Landing, theirs: Landing) -> Relation:
        return relation(self._git_dir, self._base, ours, theirs, self._tracker_folders)

    def _commits_that_merged(self, merged: PullRequest, ours: Landing) -> Iterator[Landing]:
        """Yields the base's commits since our fork that say they merged it. Its branch is often deleted."""
        history = self._base.history
        reverts = history.reverts(history.position[ours.fork])
        undone = {commit for step in reverts for commit in step.reverts}
        for commit in history.line[history.entered[ours.fork] + 1 :]:
            if commit not in undone and says_it_merged(history.steps[commit].subject, merged):
                parent = history.parents[commit][0]
                yield Landing("landed", fork=parent, commits=(commit,), landed_as=commit, start=parent)


def _landed_part(landing: Landing | None) -> Landing | None:
    """Gives what the base has of a merged branch, which may have been worked on since."""
    if landing and landing.state == "landed" and landing.files:
        return replace(landing, start=landing.fork)
    if landing and landing.landed_as and landing.start in landing.commits:
        earlier = (it for it in landing.commits if it != landing.start and it not in landing.remainder)
        return replace(landing, commits=(landing.start, *earlier), start=landing.fork)
    return None
