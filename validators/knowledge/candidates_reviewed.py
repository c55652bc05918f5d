from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import (
    CANDIDATES,
    LEDGER,
    OUTBOX,
    Candidate,
    Finding,
    Outbox,
    Policy,
    ReviewQueue,
    Skip,
    command,
    counted,
    few,
    format_age,
    format_time,
)

CAP = "knowledge.candidates_max_files"
AGE = "knowledge.candidate_max_age_minutes"
LISTING = "tipstaff knowledge candidates"
REVIEW = "tipstaff knowledge review"


def knowledge_accumulation(review_queue: ReviewQueue, policy: Policy, now: datetime) -> Iterator[Finding]:
    queue = review_queue
    if not (queue.has_folder or queue.candidates or queue.outbox.files):
        raise Skip(f"no review queue; `tipstaff knowledge note`, then `derive`, fills {CANDIDATES}")
    if queue.has_folder and policy.path:
        yield from (_key_missing(key, policy) for key in (CAP, AGE) if not policy.declares(key))
    if len(queue.candidates) > policy[CAP]:
        yield _over_cap(queue.candidates, policy[CAP])
    yield from _too_old(queue.candidates, policy, now)
    if queue.untracked:
        yield _untracked(queue)
    if queue.outbox.files:
        yield _outbox(queue.outbox)
    if damaged := [f"{line.path}:{line.line}: {line.cause}" for line in queue.damaged_ledger_lines]:
        message = f"{counted(len(damaged), 'line')} could not be read, and gave no age: {few(damaged)}"
        yield Finding(
            level="INFO", kind="ledger_damaged", subject=LEDGER, message=message, evidence={"lines": damaged}
        )


def _key_missing(key: str, policy: Policy) -> Finding:
    return Finding(
        kind="policy_key_missing",
        subject=key,
        message=f"{policy.path} does not declare {key}; the shipped {policy[key]} is used",
        fix=f"under `knowledge:` in {policy.path}, add `{key.partition('.')[2]}: {policy[key]}`",
        reproduce="tipstaff policy show",
        evidence={"key": key, "policy": policy.path},
        paths=(policy.path,),
    )


def _over_cap(candidates: list[Candidate], cap: int) -> Finding:
    paths = [candidate.path for candidate in candidates]
    return Finding(
        kind="candidates_over_cap",
        subject=CANDIDATES,
        message=f"{few(paths)}: {counted(len(paths), 'candidate')} in the queue, over the cap of {cap:,}",
        fix=REVIEW,
        reproduce=LISTING,
        evidence={"count": len(paths), "cap": cap, "paths": paths},
        paths=tuple(paths),
    )


def _too_old(candidates: list[Candidate], policy: Policy, now: datetime) -> Iterator[Finding]:
    limit = policy.minutes(AGE)
    late = [(c, c.queued_at) for c in candidates if c.queued_at and c.has_waited_over(limit, now)]
    if not late:
        return
    names = few(late, lambda it: f"{it[0].path} ({format_age(now - it[1])}, by {it[0].age_source})")
    entries = [
        {"path": candidate.path, "age_source": candidate.age_source, "queued_at": format_time(queued)}
        for candidate, queued in late
    ]
    yield Finding(
        kind="candidate_too_old",
        subject=CANDIDATES,
        message=f"{names}: {counted(len(late), 'candidate')} waiting longer than {format_age(limit)}",
        fix=REVIEW,
        reproduce=LISTING,
        evidence={"count": len(late), "max_age_minutes": policy[AGE], "candidates": entries},
        paths=tuple(candidate.path for candidate, _ in late),
    )


def _untracked(queue: ReviewQueue) -> Finding:
    waiting = {candidate.path for candidate in queue.candidates}
    paths = [path for path in queue.untracked if path in waiting]
    decided = [path for path in queue.untracked if path not in waiting]
    counts = [counted(len(paths), "candidate")] if paths else []
    counts += [counted(len(decided), "decided record")] if decided else []
    add, status = command("git add", queue.pathspec), command("git status --porcelain", queue.pathspec)
    if queue.ignored:
        add, status = command("git add --force", f"{queue.pathspec}/*.md"), f"{status} --ignored"
    return Finding(
        kind="candidate_untracked",
        subject=CANDIDATES,
        message=f"{few(paths or decided)}: {' and '.join(counts)} that git "
        + ("ignores or does not track" if queue.ignored else "does not track"),
        fix=f"{add} && tipstaff derive",
        reproduce=status,
        evidence={"count": len(paths), "paths": paths, "decided": decided},
        paths=tuple(queue.untracked),
    )


def _outbox(outbox: Outbox) -> Finding:
    return Finding(
        level="INFO",
        category="clone",
        kind="outbox",
        subject=OUTBOX,
        message=f"{outbox.counts} wait in the outbox",
        fix="off the trunk, run: tipstaff derive",
        reproduce="tipstaff context",
        evidence={
            "sessions": len(outbox.sessions),
            "candidates": len(outbox.candidates),
            "paths": outbox.files,
        },
    )
