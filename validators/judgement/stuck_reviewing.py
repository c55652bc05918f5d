from collections.abc import Iterator, Mapping
from datetime import datetime

from tipstaff.api import (
    NO_STEPS,
    Finding,
    Intervention,
    Overdue,
    Policy,
    PullStep,
    Work,
    command,
    counted,
    few,
    format_age,
    format_time,
    overdue_reviews,
    reviews_by_attendance,
    shared_name,
    steps_by_task,
)


def stuck_reviewing(
    work: Work, policy: Policy, now: datetime, pull_steps: Mapping[int, PullStep] = NO_STEPS
) -> Iterator[Finding]:
    yield from _unattended(work, policy, now)
    steps = steps_by_task(pull_steps)
    for late in overdue_reviews(work, policy, now):
        task = late.task
        reviewers = sorted({review.reviewer for review in task.pending_reviews})
        awaited = f"waiting for {few(reviewers)}" if reviewers else "with no review pending"
        remark, fix = _advice(late, steps.get(task.id))
        yield Finding(
            kind="stuck_reviewing",
            subject=task.id,
            title=task.title,
            message=f"in review for {format_age(now - late.since)}, {awaited}"
            f" (the limit is {format_age(late.allowed)})"
            + ("; its time is from git history" if task.time_source == "git" else "")
            + remark,
            fix=fix,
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


def _advice(late: Overdue, step: PullStep | None) -> tuple[str, str]:
    """Gives what the message adds about the task's open pull request, and the fix."""
    # A ledger or a hub keeps its reviews with the task, and merges when it has done with them.
    if step and (step.needs_work or (step.pull.host and not late.task.pending_reviews)):
        return f"; {step.summary}", step.fix
    if step:
        advice = "remind the reviewer" if late.waits_for_person else "finish the review"
        if not (step.is_stacked or step.obstacle):
            advice += f", then merge {step.pull.subject}"
    else:
        advice = "remind the reviewer" if late.waits_for_person else "finish or restart the review"
    return "", f"{advice}; see {command('tipstaff tasks show', late.task.id)}"


def _licenses(work: Work, late: Overdue, reviewers: list[str], now: datetime) -> Iterator[Intervention]:
    yield Intervention("stop_task", late.task.id)
    for reviewer in reviewers:
        reviewers_part = work.counted_for(reviewer, late.task)
        if reviewers_part and now - (reviewers_part.state_since or late.since) > late.allowed:
            yield Intervention("hold_agent", reviewer)


def _unattended(work: Work, policy: Policy, now: datetime) -> Iterator[Finding]:
    """Warns once for each tracker of the reviews that nobody has, after as long as a person may take."""
    allowed = policy.minutes("judgement.human_review_minutes")
    late: dict[str, dict[str, tuple[datetime, str]]] = {}
    for task in reviews_by_attendance(work)[1]:
        since = task.state_since or task.updated_at
        if since and now - since > allowed and not work.delivered_at(task):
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
