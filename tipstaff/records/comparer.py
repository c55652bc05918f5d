"""Compares the pull requests that are meant for one base, by their commits."""

import re

from tipstaff.errors import Unavailable
from tipstaff.git.comparing import relation
from tipstaff.git.landing import Base
from tipstaff.git.merging import reading_objects
from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison, Relation
from tipstaff.model.work import PullRequest
from tipstaff.records.pull_commits import Place


class Comparer:
    def __init__(
        self, git_dir: str, base: str, places: dict[int, Place], bookkeeping: tuple[str, ...]
    ) -> None:
        self._places = places
        self._bookkeeping = bookkeeping
        heads = {
            number: place.head for number, place in places.items() if place.head and place.git_dir == git_dir
        }
        try:
            self._base = Base(git_dir, base)
            landings = self._base.landings(list(heads.values()))
        except Unavailable as error:
            landings = dict.fromkeys(heads.values(), Landing("unknown", error.message))
        self._landings = {number: landings[head] for number, head in heads.items()}

    def compare(self, pull: PullRequest, others: list[PullRequest]) -> Comparison:
        landing, stale = self._landings[pull.number], self._places[pull.number].stale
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
            held = theirs and other.state == "open" and ours.commits and ours.commits[0] in theirs.commits
            subjects = (self._base.commits[it].subject for it in (theirs.commits if theirs and held else ()))
            if held and not any(subject.lower().startswith("revert") for subject in subjects):
                return Relation("contained", is_below=True)
            raise Unavailable(ours.reason)
        if not (ours.fork and ours.files):
            return Relation("other")
        if other.state == "merged":
            return self._to_merged(pull, ours, other, theirs)
        if theirs is None or theirs.state == "unknown":
            place = self._places[other.number]
            raise Unavailable(
                theirs.reason if theirs else place.obstacle or f"this clone lacks the branch {other.branch}"
            )
        if theirs.state == "landed":
            return self._to_merged(pull, ours, other, theirs)
        return relation(self._base, ours, theirs, self._bookkeeping) if theirs.files else Relation("other")

    def _to_merged(
        self, pull: PullRequest, ours: Landing, other: PullRequest, theirs: Landing | None
    ) -> Relation:
        base = self._base
        if stale := self._places[pull.number].stale:
            raise Unavailable(stale)
        if ours.reverted_by or (theirs and theirs.reverted_by):
            return Relation("other")
        # Once the other has merged, it is the base that is kept.
        if base.merger.merge(base.merger.change(ours.fork, ours.commits[0]), base.history.tip) != "conflict":
            return Relation("other")
        if theirs and theirs.files:
            return relation(base, ours, theirs, self._bookkeeping)
        stand_ins = self._commits_that_may_be(other, ours)
        found = (relation(base, ours, stand_in, self._bookkeeping) for stand_in in stand_ins)
        return next((it for it in found if it.kind == "rival"), Relation("other"))

    def _commits_that_may_be(self, merged: PullRequest, ours: Landing) -> list[Landing]:
        """A merged branch is often deleted. What is left of it is a commit of the base since our fork."""
        history = self._base.history
        steps = [history.steps[commit] for commit in history.line[history.entered[ours.fork] + 1 :]]
        name = re.compile(
            rf"#{merged.number}\b|(?<!\w){re.escape(merged.task or merged.branch)}(?!\w)", re.IGNORECASE
        )
        named = [step for step in steps if name.search(step.subject)]
        undone = {
            commit
            for step in history.reverts(history.position[ours.fork])
            for commit in (step.id, *step.reverts)
        }
        return [
            Landing("landed", fork=history.parents[step.id][0], commits=(step.id,), landed_as=step.id)
            for step in named or steps
            if step.id not in undone and not step.files.keys().isdisjoint(ours.files)
        ]
