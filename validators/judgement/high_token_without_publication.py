from collections.abc import Iterator

from tipstaff.api import IN_FLIGHT, Finding, Intervention, Policy, Skip, Task, Work, command


def high_token_without_publication(work: Work, policy: Policy) -> Iterator[Finding]:
    if not work.has_spend_source:
        raise Skip("no spend to read: run Claude Code or Codex here, or record usage.recorded events")
    threshold = policy["judgement.high_tokens"]
    for task in work.live:
        if task.published_at or not task.spend or (tokens := task.tokens) < threshold:
            continue
        firm = _firm_tokens(task, policy) >= threshold
        cache_reads = task.cache_read_tokens
        look = command("tipstaff tasks show", task.id)
        yield Finding(
            kind="high_token_without_publication",
            subject=task.id,
            title=task.title,
            level=None if firm else "WARN",
            message=f"{tokens:,} tokens spent{'' if firm else ', by the token logs,'} and nothing published"
            + (f" ({cache_reads:,} cache reads apart)" if cache_reads else ""),
            fix=f"publish what it has, or stop it; see {look}"
            if firm
            else f"see {look}; judgement.high_tokens in the policy sets what is too much here",
            evidence={
                "title": task.title,
                "state": task.state,
                "owner": task.owner,
                "tokens": tokens,
                "cache_read_tokens": cache_reads,
                "threshold": threshold,
                "published": False,
            },
            licenses=tuple(_licenses(work, task, policy)) if firm else (),
            cost=tokens,
            symptom=True,
        )


def _firm_tokens(task: Task, policy: Policy) -> int:
    """One healthy conversation can pass the shipped threshold, so logs count only against one's own."""
    logs_count = policy.declares("judgement.high_tokens")
    return sum(entry.tokens for entry in task.spend if logs_count or not entry.from_logs)


def _licenses(work: Work, task: Task, policy: Policy) -> Iterator[Intervention]:
    yield Intervention("stop_task", task.id)
    owners_part = work.counted_for(task.owner, task) if task.state in IN_FLIGHT else None
    if task.owner and owners_part and _firm_tokens(owners_part, policy) >= policy["judgement.high_tokens"]:
        yield Intervention("hold_agent", task.owner)
