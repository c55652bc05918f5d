"""The review queue, for people and for scripts."""

from datetime import datetime
from typing import Any

from tipstaff.errors import ParseError
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import read_outbox
from tipstaff.knowledge.record_file import parse_record
from tipstaff.model.knowledge import Candidate, KnowledgeRecord, ReviewQueue, Unreadable, id_in_name
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted
from tipstaff.workspace.context import Context

_CAP = "knowledge.candidates_max_files"
_AGE = "knowledge.candidate_max_age_minutes"


def outbox_remark(queue: ReviewQueue) -> str:
    return f"; in the outbox, {queue.outbox.counts}" if queue.outbox.files else ""


def waited(candidate: Candidate, now: datetime) -> str:
    return format_age(now - candidate.queued_at) if candidate.queued_at else "unknown"


def is_over_cap(context: Context, queue: ReviewQueue) -> bool:
    return bool(len(queue.candidates) > context.policy[_CAP])


def too_old(context: Context, queue: ReviewQueue) -> int:
    limit = context.policy.minutes(_AGE)
    return sum(candidate.has_waited_over(limit, context.now) for candidate in queue.candidates)


def queue_warnings(context: Context, queue: ReviewQueue) -> list[str]:
    warnings = []
    if is_over_cap(context, queue):
        size = counted(len(queue.candidates), "candidate")
        warnings.append(f"the queue is over its cap: {size}, and the cap is {context.policy[_CAP]:,}")
    if late := too_old(context, queue):
        limit = format_age(context.policy.minutes(_AGE))
        warnings.append(f"the queue is too old: {counted(late, 'candidate')} waiting longer than {limit}")
    return warnings


def outbox_candidates(context: Context) -> tuple[dict[str, KnowledgeRecord], list[Unreadable]]:
    """Those of every worktree by path, and the files among them that cannot be read."""
    waiting, unreadable = {}, []
    for path in read_outbox(context.repo).candidates:
        try:
            record = parse_record(Folder(context.repo.root).read(path))
        except ParseError as error:
            unreadable.append(Unreadable(path, error.line, error.cause))
            continue
        if record and record.status == "candidate":
            waiting[path] = record
    return waiting, unreadable


def describe_record(path: str, record: KnowledgeRecord) -> dict[str, Any]:
    return {
        "id": id_in_name(path),
        "path": path,
        "title": record.title,
        "class": record.record_class,
        "status": record.status,
        "date": record.date and record.date.date().isoformat(),
    }


def describe(context: Context, candidate: Candidate) -> dict[str, Any]:
    queued = candidate.queued_at
    return describe_record(candidate.path, candidate.record) | {
        "queued_at": queued and format_time(queued),
        "age_minutes": queued and max(0, int((context.now - queued).total_seconds() // 60)),
        "age_source": candidate.age_source,
        "too_old": candidate.has_waited_over(context.policy.minutes(_AGE), context.now),
    }
