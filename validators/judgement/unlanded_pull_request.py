from collections.abc import Iterator, Mapping
from datetime import datetime

from tipstaff.api import (
    NO_STEPS,
    Comparison,
    Finding,
    Intervention,
    Policy,
    PullStep,
    Work,
    format_age,
    pull_step,
    standings,
)


def unlanded_pull_request(
    work: Work,
    comparisons: dict[int, Comparison],
    policy: Policy,
    now: datetime,
    pull_steps: Mapping[int, PullStep] = NO_STEPS,
) -> Iterator[Finding]:
    for standing in standings(work, comparisons):
        pull, task = standing.pull, standing.task
        if not standing.unlanded or task.state == "stopped":
            continue
        since = max(pull.opened_at, task.state_since or task.updated_at or pull.opened_at)
        if task.state == "completed" and now - since <= policy.minutes("judgement.human_review_minutes"):
            continue
        may_stop = task.state == "blocked" and not work.restarted_since(task, since)
        step = pull_steps.get(pull.number) or pull_step(pull)
        yield Finding(
            kind="unlanded_pull_request",
            subject=pull.subject,
            title=task.title or pull.title,
            message=f"holds work that has not landed; its task {task.id} is {task.state}"
            f" ({format_age(now - since)}); it {step.advice}",
            fix=step.fix,
            evidence=standing.evidence | {"published": False, "next": step.next},
            licenses=(Intervention("stop_task", task.id),) if may_stop else (),
            cost=task.tokens,
        )
    yield from _merged_off_trunk(work, policy, now)


def _merged_off_trunk(work: Work, policy: Policy, now: datetime) -> Iterator[Finding]:
    """Reports work that was merged into a work branch, and that no open pull request takes further."""
    for task_id, pulls in work.off_trunk.items():
        task = work.tasks[task_id]
        for pull in pulls:
            off, at = pull.off_trunk, pull.merged_at or pull.opened_at
            if not off or off.carried_by or not off.is_sure or task.state == "cancelled":
                continue
            # What the task has published since may be this work, done again.
            if task.published_at and task.published_at > at:
                continue
            if not off.left_by and now - at <= policy.minutes("judgement.human_review_minutes"):
                continue
            why = f"#{off.left_by} did not take it there" if off.left_by else "no pull request takes it there"
            yield Finding(
                kind="unlanded_pull_request",
                subject=pull.subject,
                title=task.title or pull.title,
                message=f"{pull.whereabouts}: {why}; its task {task.id} is {task.state}",
                fix=off.advice,
                evidence={
                    "task": task.id,
                    "title": task.title,
                    "state": task.state,
                    "number": pull.number,
                    "branch": pull.branch,
                    "base": pull.base,
                    "url": pull.url,
                    "published": False,
                    "merged_into": off.branch,
                },
                stands_for=(("abandoned_claim", task.id),),
                cost=task.tokens,
            )
