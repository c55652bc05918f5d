"""Which reviews are unattended, overdue, or given to the fleet. The rules and `act` must agree."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.model.copies import shared_name
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.policy import Policy
from tipstaff.model.times import EPOCH, format_age, format_time
from tipstaff.model.wording import counted, few
from tipstaff.model.work import Review, Task, Work


def fleet_reviews(work: Work, task: Task) -> list[Review]:
    return [review for review in task.pending_reviews if work.is_fleet_agent(review.reviewer)]


def towards_redeploy(work: Work, task: Task) -> int:
    """What was assigned before a redeploy, or before a person stepped in, says nothing of today's fleet."""
    since = max(work.redeployed_at or EPOCH, work.reversals.get(("pause_fleet", FLEET), EPOCH))
    return sum(
        review.requested_at > since and not work.restarted_since(task, review.requested_at)
        for review in fleet_reviews(work, task)
    )


def reviews_by_attendance(work: Work) -> tuple[list[Task], list[Task]]:
    """The tasks in review that have somebody behind them, and those that do not, and so cannot be stuck."""
    with_pull = {pull.task for pull in work.pull_requests if pull.state == "open"}
    attended: list[Task] = []
    unattended: list[Task] = []
    for task in work.in_review:
        is_attended = task.reviews or task.id in with_pull or work.vouched(task.source).reviews
        (attended if is_attended else unattended).append(task)
    return attended, unattended


def unattended_warnings(work: Work, policy: Policy, now: datetime) -> Iterator[Finding]:
    """One for each tracker, about those that have waited longer than a person may take."""
    allowed = policy.minutes("judgement.human_review_minutes")
    late: dict[str, dict[str, tuple[datetime, str]]] = {}
    for task in reviews_by_attendance(work)[1]:
        since = task.state_since or task.updated_at
        if since and now - since > allowed and not task.published_at:
            name = shared_name(task.id, task.title, task.path)
            late.setdefault(task.source, {}).setdefault(name, (since, task.id))
    for source, entries in late.items():
        oldest_first = sorted(entries.values(), key=lambda entry: entry[0])
        since, ids = oldest_first[0][0], [task_id for _, task_id in oldest_first]
        yield Finding(
            level="WARN",
            kind="stuck_reviewing",
            subject=work.tracker_paths.get(source, source),
            message=f"has {counted(len(ids), 'task')} marked for review with no reviewer or pull request, "
            f"the oldest for {format_age(now - since)}: {few(ids)}",
            fix="look each over, and close it or hand it back",
            evidence={
                "tasks": ids,
                "state": "reviewing",
                "since": format_time(since),
                "age_minutes": int((now - since).total_seconds() // 60),
                "limit_minutes": allowed.total_seconds() / 60,
                "reviewers": [],
                "waits_for_person": True,
                "published": False,
                "title": "",
            },
        )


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
