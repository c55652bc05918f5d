"""Rejections of work that had passed, whether a source recorded both or tipstaff's own commands did."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from tipstaff.model.wording import command
from tipstaff.model.work import Task, Work


class Rejection(Struct, kw_only=True, gc=False):
    review: str
    """The id of the review, or the `attempt` of the verdict."""
    attempt: int
    at: datetime
    reviewer: str
    gate: str
    by_person: bool = False
    pushed: bool = True
    """False only where a source says so. Work that reached a reviewer needs no remote."""
    recorded: bool = False
    """Whether an orchestrator or a forge recorded both the evidence and the review."""
    verified: bool = False
    """Whether `verify` had passed the work before it was rejected."""

    @property
    def may_license(self) -> bool:
        """Tells whether `act` may go by it. A verdict from before `verify` was set up must stop nothing."""
        return self.recorded or self.verified


class RejectedWork(Struct):
    subject: str
    """A live task's id. With no task: a branch, or `#N` for a fork's pull request."""
    rejections: list[Rejection]
    task: Task | None = None
    last_evidence_at: datetime | None = None

    @property
    def where_to_look(self) -> str:
        if self.task:
            return f"see {command('tipstaff tasks show', self.task.id)}"
        return "on its branch, see tipstaff context"


class Rejections(Struct):
    """The record `rejections`."""

    work: Work
    """Empty where there is no source of tasks."""
    rejected: list[RejectedWork]


def recorded_rejections(work: Work, task: Task) -> Iterator[Rejection]:
    """Yields the task's rejections of attempts that its own source had seen pass."""
    for review in task.reviews:
        if review.outcome == "rejected" and (evidence := task.evidence_before(review)) and evidence.passed:
            yield Rejection(
                review=review.id,
                attempt=review.attempt,
                at=review.decided_at or review.requested_at,
                reviewer=review.reviewer,
                gate=review.gate,
                by_person=work.is_person(review.reviewer),
                pushed=evidence.pushed,
                recorded=True,
            )


def recorded_for(work: Work, task: Task) -> RejectedWork:
    """Gives what the task's own source says of its rejections."""
    last_evidence_at = max((attempt.at for attempt in task.attempts), default=None)
    return RejectedWork(task.id, list(recorded_rejections(work, task)), task, last_evidence_at)
