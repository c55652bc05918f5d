"""An audit entry, as people and programs are shown it."""

from typing import Any

from tipstaff.model.audit import PARTS, AuditEntry
from tipstaff.model.times import format_time


def standing(entry: AuditEntry) -> str:
    if entry.rehearsed:
        return "would have" if entry.status == "planned" else f"would have {entry.status}"
    remarks = [entry.status]
    if entry.by_agent:
        remarks.append(f"run by {entry.by_agent}")
    if entry.reversed_at:
        remarks.append(f"reversed by {entry.reversed_by}")
    elif entry.lapsed:
        remarks.append("task finished since")
    return ", ".join(remarks)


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
        "by_agent": entry.by_agent or None,
        "rehearsed": entry.rehearsed,
        **{part: [member[0] for member in entry.members(part)] for part in PARTS if part in entry.details},
    }
