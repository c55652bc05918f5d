from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from tipstaff.api import Branch, Finding, Policy, PullRequest, ReadyWork, few, format_age, format_time


def ready_to_land(ready_work: list[ReadyWork], policy: Policy, now: datetime) -> Iterator[Finding]:
    limit = policy.minutes("judgement.human_review_minutes")
    for ready in ready_work:
        pull, branch, task = ready.pull, ready.branch, ready.task
        waited = f"has waited for {format_age(now - ready.since)} (the limit is {format_age(limit)})"
        if pull:
            title, message = pull.title, _about_pull(ready, pull, waited)
        elif branch:
            title, message = branch.remainder[0].subject, _about_branch(ready, branch, waited)
        fix = ready.command or f"merge {ready.subject}"
        if ready.lands_after:
            message += f"; it collides with {few(ready.lands_after)}"
            fix = f"land {few(ready.lands_after)} first, and then rebase this one; see tipstaff branches"
        elif ready.lands_before:
            message += f"; {few(ready.lands_before)} will then need a rebase"
        # A ledger or a hub runs its own reviews, and one that has stalled there is the cause.
        in_review = (("stuck_reviewing", task.id),) if task else ()
        yield Finding(
            kind="ready_to_land",
            subject=ready.subject,
            title=task.title if task and task.title else title,
            message=message,
            fix=fix,
            evidence=_evidence(ready, limit),
            cost=task.tokens if task else 0,
            stands_for=(*_lesser_findings(ready), *in_review),
            yields_to=in_review if ready.is_orchestrated else (),
        )


def _about_pull(ready: ReadyWork, pull: PullRequest, waited: str) -> str:
    facts = ["is approved"] if pull.approved else []
    if pull.checks_passed:
        facts.append("passes its checks")
    elif ready.tested:
        facts.append(ready.tested.account)
    awaited = sorted({review.reviewer for review in pull.reviews if review.outcome is None})
    message = f"{', '.join(facts)}, merges cleanly into {pull.base}, and {waited}"
    if awaited and not pull.approved:
        message += f"; it awaits a review by {few(awaited)}"
    elif not pull.approved:
        message += "; nobody has approved it"
    return message + _about_task(ready) + f"; {ready.obstacle}" * bool(ready.obstacle)


def _about_branch(ready: ReadyWork, branch: Branch, waited: str) -> str:
    clauses = [f"merges cleanly into {branch.base}, and {waited}{_about_task(ready)}"]
    if ready.tested and ready.tested.by:
        clauses.append(f"its tests {'are ' if ready.tested.state == 'stale' else ''}{ready.tested.account}")
    else:
        clauses.append("no run of its tests is known")
    if not branch.pushed:
        clauses.append("this is the only copy" + (" of its last commits" if branch.remotes else ""))
    if branch.remotes:
        clauses.append(
            "it has no pull request" if ready.pull_requests_read else "pull requests were not read"
        )
    return "; ".join(filter(None, [*clauses, ready.obstacle]))


def _about_task(ready: ReadyWork) -> str:
    task = ready.task
    return f"; its task {task.id} is marked done" if task and task.state == "completed" else ""


def _lesser_findings(ready: ReadyWork) -> Iterator[tuple[str, str]]:
    """Yields the findings that would only say that this work is idle, or repeat what it collides with."""
    if ready.pull:
        yield "idle_pull_request", ready.pull.subject
        yield "unlanded_pull_request", ready.pull.subject
    if ready.branch:
        yield "stranded_work", ready.branch.name
        if ready.is_only_collision:
            yield "colliding_work", ready.branch.name
    if ready.task:
        yield "abandoned_claim", ready.task.id


def _evidence(ready: ReadyWork, limit: timedelta) -> dict[str, Any]:
    pull, branch, task, tested = ready.pull, ready.branch, ready.task, ready.tested
    return {
        "branch": pull.branch if pull else ready.subject,
        "base": pull.base if pull else branch and branch.base,
        "number": pull.number if pull else None,
        "url": pull.url if pull else None,
        "approved": pull.approved if pull else None,
        "checks_passed": pull.checks_passed if pull else None,
        "task": task.id if task else None,
        "state": task.state if task else None,
        "tested": tested.state if tested else "never",
        "tested_by": tested.by if tested else None,
        "only_copy": branch is not None and not (pull or branch.pushed),
        "pull_requests_read": ready.pull_requests_read,
        "since": format_time(ready.since),
        "limit_minutes": limit.total_seconds() / 60,
    }
