"""What each agent's logs hold about this repository."""

import os
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.agents.protocol import LoggedAgent
from tipstaff.adapters.agents.source import AgentLogs
from tipstaff.adapters.agents.turns import TurnBatch
from tipstaff.adapters.agents.usage import SessionLogs
from tipstaff.model.finding import Finding
from tipstaff.model.times import moment_of
from tipstaff.model.wording import counted, few
from tipstaff.records.attribution import attribution_of
from tipstaff.records.sources import session_sources
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.workspace.context import Context, Record


class OurLogs(Struct):
    agent: LoggedAgent
    batches: list[TurnBatch]
    sessions: dict[str, SessionLogs]


class LogSource(Struct):
    name: str
    location: str
    records: int = 0
    """Model turns in this repository."""
    as_of: datetime | None = None
    """The time of the last of them."""
    failure: bool = False


@Record
def our_logs(context: Context) -> dict[str, OurLogs]:
    """By agent."""
    found = {}
    for state in session_sources(context):
        if isinstance(source := state.source, AgentLogs):
            attribution, usage = attribution_of(context), source.usage
            found[state.name] = OurLogs(source.agent, attribution.ours(usage.batches), usage.sessions)
            damaged = [
                f"{os.fsdecode(path)}:{row}"
                for path, row, folders in sorted(usage.damaged)
                if not folders or any(map(attribution.checkouts.holds, folders))
            ]
            if damaged:
                context.note(_damaged_lines(state.name, damaged))
    return found


def log_sources(context: Context) -> list[LogSource]:
    """Each agent whose logs were found, or should have been."""
    sources, unknown = [], {log.source for log in unknown_logs(context)}
    for state in session_sources(context):
        reading, logs = state.reading, our_logs(context).get(state.name)
        source = LogSource(state.name, reading.location if reading else "")
        source.failure = not (reading and reading.complete) or state.name in unknown
        if logs and logs.batches:
            source.records = sum(batch.replies for batch in logs.batches)
            source.as_of = moment_of(max(batch.last_at for batch in logs.batches))
        sources.append(source)
    return sources


def _damaged_lines(name: str, lines: list[str]) -> Finding:
    """Not an error: an agent that is killed leaves such a line, and nobody can mend it."""
    return Finding(
        level="INFO",
        category="sources",
        kind="log_lines_unreadable",
        subject=name,
        message=f"left out {counted(len(lines), 'log line')} without readable usage or time: {few(lines)}",
        reproduce="tipstaff usage",
        evidence={"lines": lines},
    )
