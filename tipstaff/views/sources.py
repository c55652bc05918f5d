"""What each source gave, for `tipstaff sources`."""

from datetime import UTC, datetime

from msgspec import Struct

from tipstaff.model.wording import counted
from tipstaff.records.judges import verdict_sources
from tipstaff.records.logs import log_sources
from tipstaff.records.sources import SourceState, read_sources
from tipstaff.records.unknown_logs import notes_on_unknown_logs
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context


class SourceNote(Struct):
    level: str
    message: str
    fix: str = ""


class SourceRow(Struct):
    source: str
    status: str
    """`ok`, `partial`, `skipped` or `failed`."""
    location: str = ""
    records: int = 0
    counts: dict[str, int] = {}
    """The records by kind."""
    unreadable: int = 0
    as_of: datetime | None = None
    age_minutes: int | None = None
    notes: list[SourceNote] = []


def source_rows(context: Context) -> list[SourceRow]:
    states = read_sources(context)
    if any(state.reading and state.reading.add_details for state in states):
        # Part of such a source is read only as the sources are joined, and can fail there.
        work_or_empty(context)
    rows = [_row(state) for state in states]
    for log in log_sources(context):
        status = "ok" if not log.failure else "partial" if log.records else "failed"
        rows.append(SourceRow(log.name, status, log.location, counts={"turns": log.records}, as_of=log.as_of))
    for state in verdict_sources(context):
        verdicts = {"verdicts": len(state.reading.verdicts) if state.reading else 0}
        status, location = "failed" if state.failure else "ok", getattr(state.source, "location", "")
        rows.append(SourceRow(state.name, status, location, counts=verdicts))
    for row in rows:
        row.records = sum(row.counts.values())
        if row.as_of:
            row.as_of = row.as_of.astimezone(UTC).replace(microsecond=0)
            row.age_minutes = max(0, int((context.now - row.as_of).total_seconds() // 60))
    by_name = {row.source: row for row in rows}
    for note in (*context.notes, *notes_on_unknown_logs(context)):
        name = note.evidence.get("source") or note.subject
        if name not in by_name:
            by_name[name] = SourceRow(name, "failed" if note.level == "ERROR" else "ok")
        by_name[name].notes.append(SourceNote(str(note.level), note.message, note.fix))
    return list(by_name.values())


def _row(state: SourceState) -> SourceRow:
    reading = state.reading
    if reading is None:
        return SourceRow(state.name, "skipped" if state.skipped else "failed")
    held = {
        "tasks": reading.tasks,
        "pull_requests": reading.pull_requests or (),
        "agents": reading.agents,
        "projects": reading.projects,
    }
    counts = {kind: len(records) for kind, records in held.items() if records}
    status = "ok" if reading.complete else "partial" if counts else "failed"
    row = SourceRow(
        state.name, status, reading.location, counts=counts or {"records": 0}, as_of=reading.as_of
    )
    if reading.broken:
        row.unreadable = len(reading.broken)
        message = f"{counted(row.unreadable, 'line or file', 'lines or files')} could not be read"
        row.notes.append(SourceNote("WARN", message, "tipstaff doctor --rule tipstaff.unreadable-task"))
    return row
