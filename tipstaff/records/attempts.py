"""Joins the verdicts and the results of `verify` on one piece of work with what its source recorded.

An attempt is one content, however often it was tested or judged. Nothing here is written to the ledger.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from tipstaff.judge.families import HUMAN
from tipstaff.model.branch_verdicts import REVIEW_OUTCOMES, BranchVerdict
from tipstaff.model.rejections import Rejection
from tipstaff.model.times import EPOCH
from tipstaff.model.verification import VerifyResult
from tipstaff.model.work import Review, Task, Work
from tipstaff.records.branch_verdicts import CommitContent, content_of
from tipstaff.records.local_evidence import PullChecks, Results


class Attempts:
    """`task` holds the source's attempts and reviews. For a branch with no task, it is only a holder."""

    def __init__(
        self,
        work: Work,
        task: Task,
        verdicts: list[BranchVerdict],
        results: Results,
        checks: PullChecks,
        contents: Mapping[str, CommitContent],
    ) -> None:
        self._work, self._task, self._results, self._checks = work, task, results, checks
        self._contents = contents
        self._commits = {it.number: it.commit for it in task.attempts if it.commit}
        self._reviews = [it for it in task.reviews if it.outcome in ("approved", "rejected")]
        self._numbers = {self._content(commit): number for number, commit in self._commits.items()}
        """By content: its attempt."""
        self._stand_ins = self._results_for_reviews()
        """By attempt: the result that is its evidence, where its source recorded none."""
        for number, result in self._stand_ins.items():
            for tree in filter(None, (result.branch_tree or result.tree, result.tree_with_outputs)):
                self._numbers.setdefault(tree, number)
        self._number(verdicts)
        self._verdicts = list(self._not_recorded_as_reviews(self._standing(verdicts)))

    def rejections(self) -> list[Rejection]:
        """Lists the rejections of passing work that the source's own records do not show."""
        since = max(self._last_acceptance(), self._work.reversals.get(("stop_task", self._task.id), EPOCH))
        return [*self._of_reviews(since), *self._of_verdicts(since)]

    def _content(self, commit: str) -> str:
        return content_of(self._contents, commit)

    def _judged(self, verdict: BranchVerdict) -> str:
        return self._content(verdict.commit) or verdict.attempt

    def _attempt_of(self, verdict: BranchVerdict) -> int:
        return self._numbers[self._judged(verdict)]

    def _results_for_reviews(self) -> dict[int, VerifyResult]:
        """Gives an attempt that has no evidence the task's last result since the attempt before it."""
        found, previous = {}, EPOCH
        recorded = {it.number for it in self._task.attempts}
        first_decisions: dict[int, datetime] = {}
        for review in sorted(self._reviews, key=_decided_at):
            first_decisions.setdefault(review.attempt, _decided_at(review))
        for number, decided_at in first_decisions.items():
            results = [] if number in recorded else self._results.by_task.get(self._task.id, [])
            if since_previous := [it for it in results if previous < it.at <= decided_at]:
                found[number] = since_previous[-1]
            previous = decided_at
        return found

    def _number(self, verdicts: list[BranchVerdict]) -> None:
        """Gives each judged content the source's attempt that it was, or else a new one.

        An orchestrator names no commit, so its attempt is the one that it recorded around the verdict.
        """
        starts = [(it.number, it.at) for it in self._task.attempts]
        starts += [(it.attempt, it.requested_at) for it in self._task.reviews]
        highest = max((number for number, _ in starts), default=0)
        taken = {*self._numbers.values(), *self._commits}
        firsts: dict[str, BranchVerdict] = {}
        for verdict in verdicts:
            firsts.setdefault(self._judged(verdict), verdict)
        times = [EPOCH, *(it.at for it in firsts.values()), None]
        for place, (content, verdict) in enumerate(firsts.items()):
            if content in self._numbers:
                continue
            since, until = self._made_at(verdict.commit, times[place] or EPOCH), times[place + 2]
            free = sorted(
                (at, n) for n, at in starts if n not in taken and since <= at and (not until or at < until)
            )
            before = [it for it in free if it[0] <= verdict.at]
            number = before[-1][1] if before else free[0][1] if free else highest + 1
            self._numbers[content], highest = number, max(highest, number)
            taken.add(number)

    def _made_at(self, commit: str, otherwise: datetime) -> datetime:
        return self._contents[commit].made_at if commit in self._contents else otherwise

    def _standing(self, verdicts: list[BranchVerdict]) -> Iterable[BranchVerdict]:
        """Picks one verdict for each attempt and gate. To ask again until it passes undoes no rejection."""
        found: dict[tuple[int, str], BranchVerdict] = {}
        for verdict in verdicts:
            key = self._attempt_of(verdict), verdict.gate
            overrules = verdict.rejects or verdict.last_resort or _is_a_persons(verdict)
            if overrules or key not in found or not found[key].rejects:
                found[key] = verdict
        return found.values()

    def _not_recorded_as_reviews(self, verdicts: Iterable[BranchVerdict]) -> Iterator[BranchVerdict]:
        """Leaves out each verdict that whoever ran the judge may have recorded as a review too."""
        unmatched = list(self._reviews)
        for verdict in verdicts:
            if twin := next((it for it in unmatched if self._may_repeat(it, verdict)), None):
                unmatched.remove(twin)
            else:
                yield verdict

    def _may_repeat(self, review: Review, verdict: BranchVerdict) -> bool:
        if (review.attempt, review.outcome) != (self._attempt_of(verdict), REVIEW_OUTCOMES[verdict.outcome]):
            return False
        # An orchestrator may call the judge anything.
        follows = review.attempt not in self._commits and verdict.at <= _decided_at(review)
        return (
            follows or review.reviewer in (verdict.judge, verdict.judge_model) or review.gate == verdict.gate
        )

    def _last_acceptance(self) -> datetime:
        """Tells when an attempt was last approved by all who decided on it. That ends a loop."""
        decisions = defaultdict(list)
        for review in self._reviews:
            decisions[review.attempt].append((_decided_at(review), review.outcome == "rejected"))
        for verdict in self._verdicts:
            decisions[self._attempt_of(verdict)].append((verdict.at, verdict.rejects))
        accepted = (max(made)[0] for made in decisions.values() if not any(rejects for _, rejects in made))
        return max(accepted, default=EPOCH)

    def _of_reviews(self, since: datetime) -> Iterator[Rejection]:
        for review in self._reviews:
            evidence, at = self._task.evidence_before(review), _decided_at(review)
            if review.outcome != "rejected" or at < since or (evidence and evidence.passed):
                continue
            commit = self._commits.get(review.attempt, "")
            result = self._result(commit, at) if commit else self._stand_ins.get(review.attempt)
            # A forge's attempt has not passed if its checks failed, but also if it has none.
            if result and result.passes and self._checks.of(commit, at, at) is not False:
                yield Rejection(
                    review=review.id,
                    attempt=review.attempt,
                    at=at,
                    reviewer=review.reviewer,
                    gate=review.gate,
                    by_person=self._work.is_person(review.reviewer),
                    verified=result.at <= at,
                )

    def _of_verdicts(self, since: datetime) -> Iterator[Rejection]:
        for verdict in self._verdicts:
            if not verdict.rejects or verdict.at < since or verdict.checks_passed is False:
                continue
            result = self._result(verdict.commit, verdict.at)
            if result.passes if result else self._passed_elsewhere(verdict):
                yield Rejection(
                    review=verdict.attempt,
                    attempt=self._attempt_of(verdict),
                    at=verdict.at,
                    reviewer=verdict.judge,
                    gate=verdict.gate,
                    by_person=_is_a_persons(verdict),
                    verified=result is not None and result.at <= verdict.at,
                )

    def _result(self, commit: str, at: datetime) -> VerifyResult | None:
        return self._results.on(self._content(commit), at) or self._results.on(commit, at)

    def _passed_elsewhere(self, verdict: BranchVerdict) -> bool:
        """Tells whether the work passed by an orchestrator's word, or by a pull request's checks."""
        number = self._attempt_of(verdict)
        if recorded := [it for it in self._task.attempts if it.number == number and not it.commit]:
            return ([it for it in recorded if it.at <= verdict.at] or recorded)[-1].passed
        since = self._made_at(verdict.commit, verdict.at)
        return bool(verdict.checks_passed or self._checks.of(verdict.commit, since, verdict.at))


def _is_a_persons(verdict: BranchVerdict) -> bool:
    return verdict.judge.lower() == HUMAN


def _decided_at(review: Review) -> datetime:
    return review.decided_at or review.requested_at
