"""Which reviews are unattended, overdue, or given to the fleet. The rules and `act` must agree."""

from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.model.finding import FLEET
from tipstaff.model.policy import Policy
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Review, Task, Work


class Overdue(Struct):
    task: Task
    since: datetime
    allowed: timedelta
    waits_for_person: bool


def reviews_by_attendance(work: Work) -> tuple[list[Task], list[Task]]:
    """Splits the tasks in review into those with a reviewer or a pull request, and those with neither.

    The latter cannot be stuck.
    """
    with_pull = {pull.task for pull in work.pull_requests if pull.state == "open"}
    attended: list[Task] = []
    unattended: list[Task] = []
    for task in work.in_review:
        is_attended = task.reviews or task.id in with_pull or work.vouched(task.source).reviews
        (attended if is_attended else unattended).append(task)
    return attended, unattended


def overdue_reviews(work: Work, policy: Policy, now: datetime) -> list[Overdue]:
    """Lists the attended reviews that have waited too long, oldest first."""
    for_agent = policy.minutes("judgement.stuck_minutes")
    for_person = policy.minutes("judgement.human_review_minutes")
    overdue = []
    for task in reviews_by_attendance(work)[0]:
        if work.delivered_at(task):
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


def fleet_reviews(work: Work, task: Task) -> list[Review]:
    return [review for review in task.pending_reviews if work.is_fleet_agent(review.reviewer)]


def towards_redeploy(work: Work, task: Task) -> int:
    """Counts the task's fleet reviews that were assigned since a redeploy, or since a person stepped in."""
    since = max(work.redeployed_at or EPOCH, work.reversals.get(("pause_fleet", FLEET), EPOCH))
    return sum(
        review.requested_at > since and not work.restarted_since(task, review.requested_at)
        for review in fleet_reviews(work, task)
    )
