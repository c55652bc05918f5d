from collections.abc import Iterator

from tipstaff.api import (
    CLAIMED,
    IN_FLIGHT,
    Finding,
    Intervention,
    Policy,
    Skip,
    Spend,
    Task,
    Work,
    command,
    few,
)

_LIMIT = "judgement.high_tokens"


def high_token_without_publication(work: Work, policy: Policy) -> Iterator[Finding]:
    if not (work.has_spend_source or work.unread_spend):
        raise Skip("no spend to read: run a coding agent here, or record usage.recorded events")
    threshold = policy[_LIMIT]
    for task in work.live:
        if not task.spend or task.tokens < threshold:
            continue
        spend = _with_nothing_to_show(work, task, policy)
        if (tokens := sum(entry.tokens for entry in spend)) < threshold:
            continue
        firm = _is_firm(spend, policy)
        cache_reads = sum(entry.cache_read_tokens for entry in spend)
        look = command("tipstaff tasks show", task.id)
        yield Finding(
            kind="high_token_without_publication",
            subject=task.id,
            title=task.title,
            level=None if firm else "WARN",
            message=f"{tokens:,} tokens spent{_since(work, task, spend)}"
            + f"{'' if firm else ', by the token logs,'} and nothing published"
            + (f" ({cache_reads:,} cache reads apart)" if cache_reads else ""),
            fix=f"publish what it has, or stop it; see {look}"
            if firm
            else f"see {look}; {_LIMIT} in the policy sets what is too much here",
            evidence={
                "title": task.title,
                "state": task.state,
                "owner": task.owner,
                "tokens": tokens,
                "cache_read_tokens": cache_reads,
                "threshold": threshold,
                "published": task.published_at is not None,
            },
            licenses=tuple(_licenses(work, task, policy)) if firm else (),
            cost=tokens,
            symptom=True,
        )
    if work.unread_spend:
        raise Skip(f"not checked in full: {few(work.unread_spend)} could not be read")


def _with_nothing_to_show(work: Work, task: Task, policy: Policy) -> list[Spend]:
    """Gives the spend that no publication, and no commit, accounts for."""
    spend = list(task.spend)
    if published_at := work.delivered_at(task):
        is_running = task.state in CLAIMED
        # A ledger may report a run's cost after its publication. Only a new start makes that new spend.
        restarted = task.state_since is not None and task.state_since > published_at
        spend = [it for it in spend if is_running and it.at > published_at and (restarted or it.from_logs)]
    if not policy.declares(_LIMIT) and (committed_at := work.last_commits.get(task.id)):
        spend = [it for it in spend if it.at > committed_at or not it.from_logs]
    return spend


def _since(work: Work, task: Task, counted: list[Spend]) -> str:
    if work.delivered_at(task):
        return " since its last publication"
    return " since its last commit" if len(counted) < len(task.spend) else ""


def _is_firm(spend: list[Spend], policy: Policy) -> bool:
    """Tells whether the spend proves the limit passed.

    One healthy conversation can pass the shipped limit, so logs count only against one's own.
    """
    logs_count = policy.declares(_LIMIT)
    return sum(entry.tokens for entry in spend if logs_count or not entry.from_logs) >= int(policy[_LIMIT])


def _licenses(work: Work, task: Task, policy: Policy) -> Iterator[Intervention]:
    # A task that has published is stopped only against a limit that a person chose.
    if work.delivered_at(task) and not policy.declares(_LIMIT):
        return
    yield Intervention("stop_task", task.id)
    if task.state not in IN_FLIGHT:
        return
    # Spend that names nobody is the owner's.
    for worker in sorted({name for entry in task.spend if (name := entry.agent or task.owner)}):
        if counted := work.counted_for(worker, task):
            spend = _with_nothing_to_show(work, counted, policy)
            if _is_firm([entry for entry in spend if (entry.agent or task.owner) == worker], policy):
                yield Intervention("hold_agent", worker)
