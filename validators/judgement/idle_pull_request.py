from collections.abc import Iterator, Mapping
from datetime import datetime

from tipstaff.api import (
    IN_REVIEW,
    NO_STEPS,
    Comparison,
    Finding,
    Policy,
    PullStep,
    Standing,
    Work,
    format_age,
    format_time,
    pull_step,
    standings,
)


def idle_pull_request(
    work: Work,
    comparisons: dict[int, Comparison],
    policy: Policy,
    now: datetime,
    pull_steps: Mapping[int, PullStep] = NO_STEPS,
) -> Iterator[Finding]:
    limit = policy.minutes("judgement.human_review_minutes")
    for standing in standings(work, comparisons):
        pull, task = standing.pull, standing.task
        since = max([pull.last_sign_at, *(attempt.at for attempt in task.attempts)])
        if now - since <= limit or _is_reported_elsewhere(standing):
            continue
        step = pull_steps.get(pull.number) or pull_step(pull)
        idle = f"has been idle for {format_age(now - since)} (the limit is {format_age(limit)})"
        if step.needs_work:
            message, fix = f"{idle}, and {step.advice}", step.fix
        elif _awaits_nobody(standing) and step.cause not in ("held", "queue"):
            message = f"passes its checks, but nobody was asked to review it, and it {idle}"
            by_hand = f"ask someone to review {pull.subject}, or merge it"
            fix = step.command if step.next == "land" and step.command else by_hand
        else:
            continue
        yield Finding(
            kind="idle_pull_request",
            subject=pull.subject,
            title=task.title or pull.title,
            message=message,
            fix=fix,
            evidence=standing.evidence
            | {"since": format_time(since), "limit_minutes": limit.total_seconds() / 60, "next": step.next},
            cost=task.tokens,
            yields_to=_same_cause(step, task.id),
        )


def _same_cause(step: PullStep, task_id: str) -> tuple[tuple[str, str], ...]:
    """Names the findings that would give the same advice."""
    if not step.needs_work:
        return ()
    kinds = ["abandoned_claim", "stuck_reviewing"]
    if step.cause == "changes":
        kinds += ["review_rejection_loop", "too_many_gates"]
    of_branch = {"conflict": "conflicts_with_base", "red": "tests_failing"}.get(step.cause)
    found = [(kind, task_id) for kind in kinds]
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
