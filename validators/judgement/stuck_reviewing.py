from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import (
    Finding,
    Intervention,
    Overdue,
    Policy,
    Work,
    command,
    few,
    format_age,
    format_time,
    overdue_reviews,
    unattended_warnings,
)


def stuck_reviewing(work: Work, policy: Policy, now: datetime) -> Iterator[Finding]:
    yield from unattended_warnings(work, policy, now)
    for late in overdue_reviews(work, policy, now):
        task = late.task
        reviewers = sorted({review.reviewer for review in task.pending_reviews})
        awaited = f"waiting for {few(reviewers)}" if reviewers else "with no review pending"
        advice = "remind the reviewer" if late.waits_for_person else "finish or restart the review"
        yield Finding(
            kind="stuck_reviewing",
            subject=task.id,
            title=task.title,
            message=f"in review for {format_age(now - late.since)}, {awaited}"
            f" (the limit is {format_age(late.allowed)})"
            + ("; its time is from git history" if task.time_source == "git" else ""),
            fix=f"{advice}; see {command('tipstaff tasks show', task.id)}",
            evidence={
                "title": task.title,
                "state": task.state,
                "since": format_time(late.since),
                "age_minutes": int((now - late.since).total_seconds() // 60),
                "limit_minutes": late.allowed.total_seconds() / 60,
                "reviewers": reviewers,
                "waits_for_person": late.waits_for_person,
                "published": False,
            },
            licenses=() if late.waits_for_person else tuple(_licenses(work, late, reviewers, now)),
            cost=task.tokens,
            symptom=True,
        )


def _licenses(work: Work, late: Overdue, reviewers: list[str], now: datetime) -> Iterator[Intervention]:
    yield Intervention("stop_task", late.task.id)
    for reviewer in reviewers:
        reviewers_part = work.counted_for(reviewer, late.task)
        if reviewers_part and now - (reviewers_part.state_since or late.since) > late.allowed:
            yield Intervention("hold_agent", reviewer)
