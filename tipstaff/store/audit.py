"""The audit record: `judgement.*` events, and the entries that they add up to."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from tipstaff.formats.text import comparable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.events import BY_AGENT, Event, time_of
from tipstaff.model.finding import VERB_NAMES
from tipstaff.model.policy import Policy
from tipstaff.model.times import format_time, parse_time
from tipstaff.model.work import LIVE
from tipstaff.store.opening import run_store, skip_if_offline, store_exists, store_url
from tipstaff.store.redating import first_dated
from tipstaff.store.rows import CLOCKS_DIFFER_BY, FAR_AHEAD, INTENT, LAPSED, RESULT, REVERSED
from tipstaff.system.programs import without_program_output
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.store.store import Store

CYCLE = "judgement.cycle"
GOOD_CYCLE = "judgement.cycle_ended"
REHEARSAL = "judgement.rehearsal"
"""As `CYCLE`, for one that only kept its plans."""
PLAN = "judgement.plan"

_INTENT_FIELDS = (
    *("cycle", "action", "target", "kind", "subject", "rule", "reason", "actor", "source"),
    *("evidence", "details", "reverses", "by_person", "undo"),
)
_REPEATED_FIELDS = ("cycle", "action", "target", "kind", "actor", "evidence")
"""In the result too, so that it can be read alone."""
_STATUSES = ("done", "failed", "noop", "unknown")


def write_intent(store: "Store", entry: AuditEntry) -> None:
    fields = _fields_of(entry, _INTENT_FIELDS)
    entry.at = time_of(store.record(INTENT, id=f"{entry.id}.intent", action_id=entry.id, **fields))


def write_result(store: "Store", entry: AuditEntry, status: str, error: str = "") -> None:
    fields = _fields_of(entry, (*_REPEATED_FIELDS, "details")) | {
        "status": status,
        "error": _as_utf8(without_program_output(error)) or None,
    }
    # With an id that could be foreseen, an import might take its place first.
    event = store.record(RESULT, id=f"{entry.id}.result.{os.urandom(4).hex()}", action_id=entry.id, **fields)
    entry.status, entry.error, entry.finished_at = status, error, time_of(event)


def write_reversal(store: "Store", entry: AuditEntry, since: datetime, by: str) -> None:
    fields = _fields_of(entry, ("action", "target", "kind"))
    store.record(REVERSED, action_id=entry.id, since=format_time(since, "microseconds"), by=by, **fields)


def write_plan(store: "Store", entry: AuditEntry) -> None:
    fields = _fields_of(entry, (*_INTENT_FIELDS, "status")) | {
        "error": _as_utf8(without_program_output(entry.error))
    }
    store.record(PLAN, action_id=entry.id, **fields)


def read_plans(store: "Store") -> list[AuditEntry]:
    """Reads what rehearsals would have done. None of it counts, holds anything or can be undone."""
    events = store.named(PLAN)
    plans = _intents(events, imported=False)
    for event in events:
        if plan := plans.get(str(event.get("action_id"))):
            plan.status = event["status"] if event.get("status") in ("withheld", "deferred") else "planned"
            plan.error, plan.rehearsed = str(event.get("error") or ""), True
    return list(plans.values())


def write_lapse(store: "Store", entry: AuditEntry) -> None:
    store.record(LAPSED, action_id=entry.id, **_fields_of(entry, ("action", "target", "kind")))


def _fields_of(entry: AuditEntry, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: _as_utf8(msgspec.to_builtins(getattr(entry, name), str_keys=True)) for name in names}


def _as_utf8(value: Any) -> Any:
    """Escapes the bytes that are not UTF-8, which a path may hold and JSON may not."""
    if isinstance(value, dict):
        return {_as_utf8(key): _as_utf8(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_utf8(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def read_audit(store: "Store", since: datetime | None = None) -> list[AuditEntry]:
    """Reads the entries, oldest first, but for malformed ones. An import says nothing of our own actions."""
    own = _intents(store.named(INTENT, since), imported=False)
    imported = _intents(store.events(f"imported/{INTENT}", since), imported=True)
    imported = {name: entry for name, entry in imported.items() if name not in own}
    if imported:
        _add_results(imported, store.events(f"imported/{RESULT}", since))
    _add_results(own, store.named(RESULT, since))
    entries = {
        part.id: part
        for entry in sorted([*imported.values(), *own.values()], key=lambda entry: entry.at)
        if _is_sound(entry)
        for part in (entry, *_holds_kept_by(entry))
    }
    deploying = {e.cycle for e in own.values() if (e.action, e.status) == ("redeploy", "pending")}
    for entry in entries.values():
        entry.awaits_redeploy = entry.action == "pause_fleet" and entry.cycle in deploying
        if (earlier := entries.get(entry.reverses)) and (earlier.imported or not entry.imported):
            entry.reversed_entry_at = earlier.at
            if entry.is_whole and not earlier.reversed_at:
                earlier.reversed_at = entry.finished_at
                earlier.reversed_by = "person" if entry.by_person else "agent" if entry.undo else "act"
    _add_reversals(entries, store.named(REVERSED, since))
    _add_lapses(entries, store.named(LAPSED, since))
    if imported:
        theirs = {name: entry for name, entry in entries.items() if entry.imported}
        _add_reversals(theirs, store.events(f"imported/{REVERSED}", since))
        _add_lapses(theirs, store.events(f"imported/{LAPSED}", since))
    return list(entries.values())


def _intents(events: list[Event], imported: bool) -> dict[str, AuditEntry]:
    entries = {}
    for event in events:
        fields: dict[str, Any] = {name: event[name] for name in (*_INTENT_FIELDS, BY_AGENT) if name in event}
        with suppress(msgspec.ValidationError):
            entry = msgspec.convert(fields | {"id": event.get("action_id"), "at": time_of(event)}, AuditEntry)
            entry.undo, entry.imported = entry.undo or entry.by_person, imported
            entry.misdated = first_dated(event) - entry.at > (CLOCKS_DIFFER_BY if imported else FAR_AHEAD)
            entry.error = "it was imported without a result, and is never carried out" if imported else ""
            entries[entry.id] = entry
    return entries


def _add_results(entries: dict[str, AuditEntry], events: list[Event]) -> None:
    for event in events:
        if (entry := entries.get(str(event.get("action_id")))) and event.get("status") in _STATUSES:
            entry.status, entry.error = event["status"], str(event.get("error") or "")
            entry.finished_at = time_of(event)
            entry.details = details if isinstance(details := event.get("details"), dict) else entry.details
    for entry in entries.values():
        _add_facts_from_evidence(entry)


def _add_reversals(entries: dict[str, AuditEntry], events: list[Event]) -> None:
    for event in events:
        if (entry := entries.get(str(event.get("action_id")))) and not entry.reversed_at:
            entry.reversed_at = time_of(event)
            entry.reversed_by = "agent" if event.get("by") == "agent" else "person"
            with suppress(ValueError):
                entry.reversed_at = min(time_of(event), parse_time(str(event.get("since"))))


def _add_lapses(entries: dict[str, AuditEntry], events: list[Event]) -> None:
    for event in events:
        if entry := entries.get(str(event.get("action_id"))):
            entry.lapsed = True


def _is_sound(entry: AuditEntry) -> bool:
    """Tells whether it could be released or undone. The first release stored imports beside its own."""
    try:
        facts = entry.facts
    except msgspec.ValidationError:
        return False
    is_named = re.fullmatch("#[0-9]{1,16}" if entry.action.endswith("_pr") else r"[^\0]+", entry.target)
    members = [*(facts.agents or ()), *(facts.projects or ()), *(facts.tasks or ()), *(facts.kept or ())]
    states = {facts.state, *(member[2] for member in members if member[2:])}
    return (
        entry.action in VERB_NAMES
        and is_named is not None
        and states <= LIVE | {""}
        and not any("\0" in word for word in (entry.id, entry.kind, facts.tag, *(m[0] for m in members)))
    )


def _add_facts_from_evidence(entry: AuditEntry) -> None:
    """Adds the two facts that the first release left to the finding's kind and evidence."""
    if (entry.action, entry.kind) == ("pause_fleet", "excessive_reviewing_population"):
        entry.details = {"for_stalls": True} | entry.details
    elif (entry.action, entry.kind) == ("stop_task", "failed_dependency_deadlock"):
        entry.details = {"awaited": entry.evidence.get("dependencies", [])} | entry.details


def _holds_kept_by(resume: AuditEntry) -> list[AuditEntry]:
    """Gives a hold for each agent that stays held after a redeploy, so that each can be released alone."""
    if not resume.is_whole:
        return []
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
        for number, (agent, source) in enumerate(resume.members("kept"), 1)
    ]


def was_done_here(entry: AuditEntry, folders: Iterable[str]) -> bool:
    """Says whether the action changed one of these checkouts. Another machine's may have the same path."""
    is_this_machine = not store_url() or entry.host == os.uname().nodename
    return is_this_machine and entry.facts.checkout in map(comparable, folders)


def cycle_gap(policy: Policy) -> timedelta:
    """Says how long after one cycle another counts as later."""
    cycle = policy.minutes("act.cycle_minutes")
    return cycle - min(policy.minutes("act.jitter_minutes"), cycle / 10)


@Record
def cycle_event(context: Context) -> str:
    """Names the event that this run's kind of cycle leaves. No rehearsal brings a real pause nearer."""
    return CYCLE


def previous_cycle(context: Context) -> tuple[datetime, list[str]] | None:
    """Gives the time of the last cycle that is earlier than now, and the reviews that were stalled in it."""
    event = run_store(context).last_named(cycle_event(context), context.now - cycle_gap(context.policy))
    stalled = event.get("stalled") if event else None
    return (time_of(event), list(map(str, stalled))) if event and isinstance(stalled, list) else None


@Record
def load_audit(context: Context) -> list[AuditEntry]:
    skip_if_offline(context)
    return read_audit(run_store(context)) if store_exists(context) else []
