from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from tipstaff.api import (
    IN_REVIEW,
    NO_STEPS,
    Comparison,
    Finding,
    IdlePull,
    Policy,
    PullStep,
    Standing,
    Work,
    few,
    format_age,
    format_time,
    pull_step,
    standings,
)

_MOST_LISTED = 20
"""Of those with no task. Agents in the cloud leave hundreds, which are one heap."""


def idle_pull_request(
    work: Work,
    comparisons: dict[int, Comparison],
    policy: Policy,
    now: datetime,
    pull_steps: Mapping[int, PullStep] = NO_STEPS,
    idle_pulls: Sequence[IdlePull] = (),
) -> Iterator[Finding]:
    limit = policy.minutes("judgement.human_review_minutes")
    for standing in standings(work, comparisons):
        pull, task = standing.pull, standing.task
        since = max([pull.last_sign_at, *(attempt.at for attempt in task.attempts)])
        if now - since <= limit or _is_reported_elsewhere(standing):
            continue
        step = pull_steps.get(pull.number) or pull_step(pull)
        idle = _idle_for(now - since, limit)
        if step.needs_work:
            message, fix = f"{idle}, and {step.advice}", step.fix
        elif _awaits_nobody(standing) and step.cause not in ("held", "queue"):
            message = f"passes its checks, but nobody was asked to review it, and it {idle}"
            by_hand = f"ask someone to review {pull.subject}, or merge it"
            fix = step.command if step.next == "land" and step.command else by_hand
            if step.obstacle:
                message, fix = f"{message}; in this clone, {step.obstacle}", step.command
            elif step.is_stacked:
                message, fix = f"{message}; it {step.why}", f"ask someone to review {pull.subject}"
        else:
            continue
        yield Finding(
            kind="idle_pull_request",
            subject=pull.subject,
            title=task.title or pull.title,
            message=message,
            fix=fix,
            evidence=standing.evidence | _evidence(step, since, limit),
            cost=task.tokens,
            yields_to=_same_cause(step, task.id),
        )
    if len(idle_pulls) > _MOST_LISTED:
        yield _heap(idle_pulls, limit, now)
    else:
        yield from (_without_task(it.step, it.since, limit, now) for it in idle_pulls)


def _idle_for(age: timedelta, limit: timedelta) -> str:
    return f"has been idle for {format_age(age)} (the limit is {format_age(limit)})"


def _evidence(step: PullStep, since: datetime, limit: timedelta) -> dict[str, object]:
    return {"since": format_time(since), "limit_minutes": limit.total_seconds() / 60, "next": step.next}


def _without_task(step: PullStep, since: datetime, limit: timedelta, now: datetime) -> Finding:
    pull = step.pull
    return Finding(
        kind="idle_pull_request",
        subject=pull.subject,
        title=pull.title,
        message=f"{_idle_for(now - since, limit)}, and {step.advice}",
        fix=step.fix,
        evidence={"number": pull.number, "branch": pull.branch, "url": pull.url, "task": None}
        | _evidence(step, since, limit),
        yields_to=_same_cause(step),
    )


def _heap(heap: Sequence[IdlePull], limit: timedelta, now: datetime) -> Finding:
    steps = {it.step.pull.subject: it.step.next for it in reversed(heap)}
    return Finding(
        kind="idle_pull_request",
        subject="#*",
        message=f"{len(heap):,} agents' pull requests need rebasing or mending, and have been idle for"
        f" {format_age(now - heap[-1].since)} to {format_age(now - heap[0].since)}: {few(steps)}",
        fix="rebase or mend those that you want, and close the others; see tipstaff branches",
        evidence={"pull_requests": steps, "limit_minutes": limit.total_seconds() / 60},
    )


def _same_cause(step: PullStep, task_id: str = "") -> tuple[tuple[str, str], ...]:
    """Names the findings that would give the same advice."""
    if not step.needs_work:
        return ()
    kinds = ["abandoned_claim", "stuck_reviewing"]
    if step.cause == "changes":
        kinds += ["review_rejection_loop", "too_many_gates"]
    of_branch = {"conflict": "conflicts_with_base", "red": "tests_failing"}.get(step.cause)
    found = [(kind, task_id or step.pull.subject) for kind in kinds]
    if of_branch and not step.pull.fork:
        found.append((of_branch, step.pull.branch))
    return tuple(found)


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
