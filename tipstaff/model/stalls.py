"""Which reviews have waited too long. The rules and `act` must agree on it."""

from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.model.policy import Policy
from tipstaff.model.unattended import reviews_by_attendance
from tipstaff.model.work import Task, Work


class Overdue(Struct):
    task: Task
    since: datetime
    allowed: timedelta
    waits_for_person: bool


def overdue_reviews(work: Work, policy: Policy, now: datetime) -> list[Overdue]:
    """Oldest first."""
    for_agent = policy.minutes("judgement.stuck_minutes")
    for_person = policy.minutes("judgement.human_review_minutes")
    overdue = []
    for task in reviews_by_attendance(work)[0]:
        if task.published_at:
            continue
        pending = task.pending_reviews
        if any(work.is_virtual(r.reviewer) and (r.verifying_until or now) > now for r in pending):
            continue
        waits_for_person = any(work.is_person(review.reviewer) for review in pending)
        allowed = for_person if waits_for_person else for_agent
        since = task.state_since or task.updated_at
        if since and now - since > allowed:
            overdue.append(Overdue(task, since, allowed, waits_for_person))
    return sorted(overdue, key=lambda review: review.since)


def stalled_tasks(work: Work, policy: Policy, now: datetime) -> list[str]:
    return [late.task.id for late in overdue_reviews(work, policy, now) if not late.waits_for_person]


def meets_thresholds(stalled: int, unfinished: int, policy: Policy) -> bool:
    # By division: 0.1 * 30 is a little more than 3.
    return bool(
        stalled >= policy["judgement.stalled_reviews"]
        and stalled / unfinished >= policy["judgement.stalled_fraction"]
    )
