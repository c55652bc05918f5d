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
