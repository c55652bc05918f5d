"""The audit record: `judgement.*` events, and the entries that they add up to."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from tipstaff.model.audit import AuditEntry
from tipstaff.model.events import time_of
from tipstaff.model.policy import Policy
from tipstaff.model.times import parse_time
from tipstaff.store.opening import run_store, skip_if_offline, store_exists
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.store.store import Store

INTENT = "judgement.intent"
RESULT = "judgement.result"
REVERSED = "judgement.reversed"
"""A person reversed an action behind our back, and a cycle noticed."""
CYCLE = "judgement.cycle"
GOOD_CYCLE = "judgement.cycle_ended"

_INTENT_FIELDS = (
    *("cycle", "action", "target", "kind", "subject", "rule", "reason", "actor", "source"),
    *("evidence", "details", "reverses", "by_person"),
)
_REPEATED_FIELDS = ("cycle", "action", "target", "kind", "actor", "evidence")
"""In the result too, so that it can be read alone."""


def write_intent(store: "Store", entry: AuditEntry) -> None:
    fields = {name: msgspec.to_builtins(getattr(entry, name), str_keys=True) for name in _INTENT_FIELDS}
    entry.at = time_of(store.record(INTENT, id=f"{entry.id}.intent", action_id=entry.id, **fields))


def write_result(store: "Store", entry: AuditEntry, status: str, error: str = "") -> None:
    fields = {name: msgspec.to_builtins(getattr(entry, name), str_keys=True) for name in _REPEATED_FIELDS}
    fields |= {"status": status, "error": error or None, "details": entry.details}
    event = store.record(RESULT, id=f"{entry.id}.result", action_id=entry.id, **fields)
    entry.status, entry.error, entry.finished_at = status, error, time_of(event)


def read_audit(store: "Store", since: datetime | None = None) -> list[AuditEntry]:
    """Oldest first. Another tool's `judgement.*` events are kept in the store, and mean nothing here."""
    entries: dict[str, AuditEntry] = {}
    for event in store.named(INTENT, since):
        fields: dict[str, Any] = {name: event[name] for name in _INTENT_FIELDS if name in event}
        try:
            entry = msgspec.convert(fields | {"id": event.get("action_id"), "at": time_of(event)}, AuditEntry)
        except msgspec.ValidationError:
            continue
        entries[entry.id] = entry
    for event in store.named(RESULT, since):
        if finished := entries.get(str(event.get("action_id"))):
            finished.status, finished.error = str(event.get("status")), str(event.get("error", ""))
            finished.finished_at = time_of(event)
            finished.details = (
                details if isinstance(details := event.get("details"), dict) else finished.details
            )
    for entry in entries.values():
        _add_facts_from_evidence(entry)
    entries = {part.id: part for entry in entries.values() for part in (entry, *_holds_kept_by(entry))}
    for entry in entries.values():
        if not (earlier := entries.get(entry.reverses)):
            continue
        entry.reversed_entry_at = earlier.at
        if entry.status == "done":
            earlier.reversed_at = earlier.reversed_at or entry.finished_at
            earlier.reversed_by = earlier.reversed_by or ("person" if entry.by_person else "act")
    for event in store.named(REVERSED, since):
        if (earlier := entries.get(str(event.get("action_id")))) and not earlier.reversed_at:
            earlier.reversed_at, earlier.reversed_by = time_of(event), "person"
            with suppress(ValueError):
                earlier.reversed_at = min(time_of(event), parse_time(str(event.get("since"))))
    return list(entries.values())


def _add_facts_from_evidence(entry: AuditEntry) -> None:
    """The first release left these two facts to the finding's kind and evidence."""
    if (entry.action, entry.kind) == ("pause_fleet", "excessive_reviewing_population"):
        entry.details = {"for_stalls": True} | entry.details
    elif (entry.action, entry.kind) == ("stop_task", "failed_dependency_deadlock"):
        entry.details = {"awaited": entry.evidence.get("dependencies", [])} | entry.details


def _holds_kept_by(resume: AuditEntry) -> list[AuditEntry]:
    """The agents that stay held after a redeploy, each as a hold that can be released by itself."""
    return [
        replace(
            resume,
            id=f"{resume.id}-{number}",
            action="hold_agent",
            target=agent,
            source=source,
            subject="",
            reason="it had a part in the defect",
            details={"tag": resume.facts.tag, "read": resume.facts.read},
            reverses="",
            part_of=resume.reverses,
        )
        for number, (agent, source) in enumerate(resume.members("kept") if resume.status == "done" else (), 1)
    ]


def cycle_gap(policy: Policy) -> timedelta:
    """How long after one cycle another counts as later."""
    cycle = policy.minutes("act.cycle_minutes")
    return cycle - min(policy.minutes("act.jitter_minutes"), cycle / 10)


def previous_cycle(store: "Store", policy: Policy, now: datetime) -> tuple[datetime, list[str]] | None:
    """When the last cycle that is earlier than now ran, and the reviews that were stalled in it."""
    event = store.last_named(CYCLE, now - cycle_gap(policy))
    stalled = event.get("stalled") if event else None
    return (time_of(event), list(map(str, stalled))) if event and isinstance(stalled, list) else None


@Record
def load_audit(context: Context) -> list[AuditEntry]:
    skip_if_offline(context)
    return read_audit(run_store(context)) if store_exists(context) else []
