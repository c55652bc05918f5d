from collections.abc import Iterator, Mapping

from tipstaff.api import (
    NO_STEPS,
    Comparison,
    Finding,
    Intervention,
    PullStep,
    Standing,
    Work,
    pull_step,
    standings,
)


def orphaned_pull_request(
    work: Work, comparisons: dict[int, Comparison], pull_steps: Mapping[int, PullStep] = NO_STEPS
) -> Iterator[Finding]:
    for standing in standings(work, comparisons):
        pull, task, merged = standing.pull, standing.task, standing.merged_sibling
        if standing.orphaned or (standing.doubted and standing.doubted.state == "merged"):
            cause = _cause(standing)
            yield Finding(
                kind="orphaned_pull_request",
                subject=pull.subject,
                title=task.title or pull.title,
                level=None if standing.orphaned else "WARN",
                message=f"is still open, but {cause}"
                + (f"; {standing.why_closing_loses_work}" if standing.why_closing_loses_work else ""),
                fix=_fix(standing, pull_steps.get(pull.number) or pull_step(pull)),
                evidence=standing.evidence | {"superseded_by": merged.number if merged else None},
                licenses=() if pull.reopened_at else (Intervention("close_pr", pull.subject),),
            )


def _cause(standing: Standing) -> str:
    task, landing = standing.task, standing.landing
    if landing and standing.landed:
        return f"its change has landed on {standing.pull.base} as {landing.landed_as[:8]}"
    if merged := standing.merged_sibling:
        return f"its task {task.id} landed as {merged.subject}" + (
            f": {standing.proof}" if standing.proof else ""
        )
    if standing.doubted and not standing.orphaned:
        return f"{standing.doubted.subject} of its task {task.id} has merged"
    return f"its task {task.id} is {task.state}"


def _action(step: PullStep, name: str) -> str:
    if step.cause == "stack":
        return f"land {step.pull.base} before {name}"
    return step.in_words(name) if step.needs_work or step.is_stacked or step.obstacle else f"merge {name}"


def _fix(standing: Standing, step: PullStep) -> str:
    pull, task = standing.pull, standing.task
    if standing.why_closing_loses_work:
        return f"see whether {pull.base} has its work; if not, {_action(step, pull.subject)}"
    is_spare = standing.landed or standing.merged_sibling or task.published_at or task.state == "cancelled"
    if pull.checks_passed and not is_spare:
        return (
            f"nothing of {task.id} is published, and {pull.subject} passes its checks: {_action(step, 'it')}"
        )
    return f"close {pull.subject}, and open no replacement"
