"""The review queue, for people and for scripts."""

from datetime import datetime
from typing import Any

from tipstaff.model.knowledge import Candidate, ReviewQueue, id_in_name
from tipstaff.model.times import format_age, format_time


def outbox_remark(queue: ReviewQueue) -> str:
    return f"; in the outbox, {queue.outbox.counts}" if queue.outbox.files else ""


def waited(candidate: Candidate, now: datetime) -> str:
    return format_age(now - candidate.queued_at) if candidate.queued_at else "unknown"


def describe(candidate: Candidate, now: datetime) -> dict[str, Any]:
    queued, record = candidate.queued_at, candidate.record
    return {
        "id": id_in_name(candidate.path),
        "path": candidate.path,
        "title": record.title,
        "class": record.record_class,
        "status": record.status,
        "date": record.date and record.date.date().isoformat(),
        "queued_at": queued and format_time(queued),
        "age_minutes": queued and max(0, int((now - queued).total_seconds() // 60)),
        "age_source": candidate.age_source,
    }
