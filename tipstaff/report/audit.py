"""An audit entry, as people and programs are shown it."""

from typing import Any

from tipstaff.model.audit import PARTS, AuditEntry
from tipstaff.model.times import format_time


def standing(entry: AuditEntry) -> str:
    return f"{entry.status}, reversed by {entry.reversed_by}" if entry.reversed_at else entry.status


def entry_as_object(entry: AuditEntry) -> dict[str, Any]:
    names = (
        "id",
        "cycle",
        "action",
        "target",
        "kind",
        "reason",
        "status",
        "actor",
        "rule",
        "subject",
        "evidence",
    )
    return {name: getattr(entry, name) for name in names} | {
        "ts": format_time(entry.at),
        "error": entry.error or None,
        "reverses": entry.reverses or None,
        "reversed_by": entry.reversed_by or None,
        **{part: [member[0] for member in entry.members(part)] for part in PARTS if part in entry.details},
    }
