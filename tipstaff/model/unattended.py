"""Tasks that a tracker has in review, with neither a reviewer nor a pull request behind that status."""

from collections.abc import Iterator
from datetime import datetime

from tipstaff.model.copies import shared_name
from tipstaff.model.finding import Finding
from tipstaff.model.policy import Policy
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted, few
from tipstaff.model.work import Task, Work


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
