from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import (
    IN_REVIEW,
    Comparison,
    Finding,
    Policy,
    Standing,
    Work,
    format_age,
    format_time,
    standings,
)


def idle_pull_request(
    work: Work, comparisons: dict[int, Comparison], policy: Policy, now: datetime
) -> Iterator[Finding]:
    limit = policy.minutes("judgement.human_review_minutes")
    for standing in standings(work, comparisons):
        pull, task = standing.pull, standing.task
        times = (
            pull.opened_at,
            pull.pushed_at,
            pull.reopened_at,
            pull.updated_at,
            *(a.at for a in task.attempts),
        )
        since = max(filter(None, times))
        if now - since > limit and _awaits_nobody(standing) and not _is_reported_elsewhere(standing):
            yield Finding(
                kind="idle_pull_request",
                subject=pull.subject,
                title=task.title or pull.title,
                message=f"passes its checks, but nobody was asked to review it, and it has been idle for"
                f" {format_age(now - since)} (the limit is {format_age(limit)})",
                fix=f"ask someone to review {pull.subject}, or merge it",
                evidence=standing.evidence
                | {"since": format_time(since), "limit_minutes": limit.total_seconds() / 60},
                cost=task.tokens,
            )


def _awaits_nobody(standing: Standing) -> bool:
    pull = standing.pull
    # A ledger keeps reviews with the task. A forge's are named after their own pull request.
    of_task = (review for review in standing.task.reviews if not review.id.startswith("#"))
    asked = pull.reviews or any(not r.outcome or r.requested_at >= pull.opened_at for r in of_task)
    return bool(pull.checks_passed) and not (asked or pull.approved or pull.draft)


def _is_reported_elsewhere(standing: Standing) -> bool:
    task = standing.task
    is_in_review = task.state in IN_REVIEW and not task.published_at and not task.reviews
    return bool(
        standing.orphaned or standing.unlanded or standing.kept or is_in_review or task.state == "stopped"
    )
