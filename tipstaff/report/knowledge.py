"""The reviewed records, the review queue, and what a derive wrote, as lines, tables and JSON."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tipstaff.knowledge.queue_update import QueueUpdate
from tipstaff.model.knowledge import CURATED, Candidate, KnowledgeRecord, Outbox, ReviewQueue, id_in_name
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted
from tipstaff.report.blocks import Block, Table
from tipstaff.views.review_queue import QueueStatus

_WOULD = {"written": "write", "updated": "update", "carried": "carry", "dropped": "drop"}


def update_lines(update: QueueUpdate, outbox: Outbox, git_add: str, dry_run: bool = False) -> Iterator[str]:
    if update.episode:
        yield f"episode {update.episode}: {update.episode_was}"
    for change in update.changes:
        action = f"would {_WOULD[change.action]}" if dry_run else change.action
        remark = " (it is in a tree already)" if change.action == "dropped" else ""
        yield f"{action} {change.path}{remark}"
    if not update.changes and update.episode_was in ("", "ended"):
        yield "nothing new to derive"
    if outbox.files and not dry_run:
        yield f"outbox: {outbox.counts}; records leave it at the next derive off the trunk"
    if git_add:
        yield git_add


def update_as_object(update: QueueUpdate, outbox: Outbox, git_add: str, dry_run: bool) -> dict[str, Any]:
    return {
        "episode": update.episode or None,
        "dry_run": dry_run,
        "changes": update.changes,
        "outbox": outbox_as_object(outbox),
        "git_add": git_add or None,
    }


def queue_table(status: QueueStatus) -> Iterator[Block]:
    rows = [
        (
            id_in_name(it.path),
            waited(it, status.now),
            it.age_source or "",
            it.record.record_class,
            it.record.title,
        )
        for it in status.queue.candidates
    ]
    if rows:
        yield Table(("ID", "WAITING", "AGE FROM", "CLASS", "TITLE"), rows)
    yield f"{counted(len(rows), 'candidate')} to review{outbox_remark(status.queue)}"
    yield from queue_warnings(status)


def queue_warnings(status: QueueStatus) -> Iterator[str]:
    if status.is_over_cap:
        size = counted(len(status.queue.candidates), "candidate")
        yield f"the queue is over its cap: {size}, and the cap is {status.cap:,}"
    if late := status.too_old:
        limit = format_age(status.longest_wait)
        yield f"the queue is too old: {counted(late, 'candidate')} waiting longer than {limit}"


def outbox_lines(waiting: dict[str, KnowledgeRecord]) -> Iterator[str]:
    if not waiting:
        yield "no candidate waits in the outbox"
        return
    yield "waiting in the outbox, until `tipstaff derive` runs off the trunk:"
    for path, record in waiting.items():
        yield f"  {record.record_class}: {record.title} ({id_in_name(path)})"


def curated_table(found: dict[str, KnowledgeRecord], total: int, searched: bool) -> Iterator[Block]:
    if found:
        rows = [(id_in_name(path), record.record_class, record.title) for path, record in found.items()]
        yield Table(("ID", "CLASS", "TITLE"), rows)
    if total:
        yield f"{f'{len(found):,} of ' if searched else ''}{counted(total, 'reviewed record')} in {CURATED}"
    else:
        yield "no reviewed records yet; `tipstaff knowledge review` goes through the candidates"


def candidate_lines(
    candidate: Candidate, description: str, body: str, place: str, now: datetime
) -> Iterator[str]:
    """Renders a candidate in full, for a person who is to decide on it."""
    record = candidate.record
    yield f"{place} {id_in_name(candidate.path)}  {record.record_class}, waiting {waited(candidate, now)}"
    parts = [text for text in (record.title, description) if text not in body] + [body]
    parts += [f"cites: {', '.join(record.references)}"] if record.references else []
    for line in "\n\n".join(parts).split("\n"):
        yield f"    {line.expandtabs(4)}".rstrip()


def outbox_remark(queue: ReviewQueue) -> str:
    return f"; in the outbox, {queue.outbox.counts}" if queue.outbox.files else ""


def waited(candidate: Candidate, now: datetime) -> str:
    return format_age(now - candidate.queued_at) if candidate.queued_at else "unknown"


def outbox_as_object(outbox: Outbox) -> dict[str, int]:
    return {"sessions": len(outbox.sessions), "candidates": len(outbox.candidates)}


def record_as_object(path: str, record: KnowledgeRecord) -> dict[str, Any]:
    return {
        "id": id_in_name(path),
        "path": path,
        "title": record.title,
        "class": record.record_class,
        "status": record.status,
        "date": record.date and record.date.date().isoformat(),
    }


def candidate_as_object(candidate: Candidate, status: QueueStatus) -> dict[str, Any]:
    queued = candidate.queued_at
    return record_as_object(candidate.path, candidate.record) | {
        "queued_at": queued and format_time(queued),
        "age_minutes": queued and max(0, int((status.now - queued).total_seconds() // 60)),
        "age_source": candidate.age_source,
        "too_old": status.is_too_old(candidate),
    }
