"""The record `unknown_logs`: this repository's recent logs whose format tipstaff does not know."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from tipstaff.adapters.agents.index import at_least_turns, log_index
from tipstaff.adapters.agents.logs import Log, in_any_folder, read_log
from tipstaff.adapters.agents.source import AgentLogs, checkouts_of, reads_steps
from tipstaff.adapters.agents.unknown_format import Outline, Unknown, examine
from tipstaff.errors import ParseError, Skip
from tipstaff.formats.digests import quick_digest
from tipstaff.model.finding import Finding
from tipstaff.model.times import microseconds
from tipstaff.model.unknown_logs import UnknownLog
from tipstaff.model.wording import counted
from tipstaff.records.sources import session_sources
from tipstaff.workspace.context import Context, Record


@Record
def unknown_logs(context: Context) -> list[UnknownLog]:
    """Lists them by source, the latest first. A run that reads no steps finds only those that hide spend."""
    return _unknown(context, with_commands=True) if reads_steps(context) else logs_hiding_spend(context)


@Record
def logs_hiding_spend(context: Context) -> list[UnknownLog]:
    """Lists those that the turns alone give away. No sound log's steps are read for it."""
    return [log for log in _unknown(context, with_commands=False) if log.hides_spend]


@Record
def load_unknown_logs(context: Context) -> list[UnknownLog]:
    if not session_sources(context):
        raise Skip("no agent's logs were found")
    return unknown_logs(context)


def notes_on_unknown_logs(context: Context) -> list[Finding]:
    """Warns, for a command that runs no rule, that what it shows may be too little."""
    logs, notes = unknown_logs(context), []
    for source, count in Counter(log.source for log in logs).items():
        hides_spend = any(log.hides_spend for log in logs if log.source == source)
        missed = "some spend is not counted" if hides_spend else "some commands are not checked"
        note = Finding(
            level="WARN",
            category="sources",
            kind="unknown_log_format",
            subject=source,
            message=f"the format of {counted(count, 'recent log')} is not known, so {missed}",
            fix="see tipstaff doctor --rule tipstaff.unknown-log-format",
        )
        notes.append(note)
    return notes


def _unknown(context: Context, with_commands: bool) -> list[UnknownLog]:
    sources = [state.source for state in session_sources(context) if isinstance(state.source, AgentLogs)]
    return [log for source in sources for log in _unknown_in(context, source, with_commands)]


def _unknown_in(context: Context, source: AgentLogs, with_commands: bool) -> Iterator[UnknownLog]:
    since = microseconds(context.now - context.policy.minutes("judgement.recent_session_minutes"))
    is_ours = checkouts_of(context).holds
    recent = {
        path: it
        for path, it in source.outlines.items()
        if it.stamp[2] >= since * 1000
        and (with_commands or it.doubts_spend)
        and (not it.folder or is_ours(it.folder))
    }
    with_tokens = {it.session for it in source.outlines.values() if it.has_tokens}
    found = _examined(context, source, recent, with_commands)
    for path in sorted(found, key=lambda path: (-recent[path].stamp[2], path)):
        unknown = found[path]
        is_side_file = not unknown.has_known_rows and recent[path].session in with_tokens
        # A copy of an old log is written now, and is as old as its rows.
        if not is_side_file and not 0 < unknown.last_at < since:
            name = os.fsdecode(path).removesuffix("#")
            yield UnknownLog(source.name, name, unknown.cause, unknown.hides_spend)


def _examined(
    context: Context, source: AgentLogs, logs: dict[bytes, Outline], with_commands: bool
) -> dict[bytes, Unknown]:
    """Examines each log once for each state that it is in."""
    if not logs:
        return {}
    agent, entry = source.agent, f"unknown-{'logs' if with_commands else 'spend'}-{source.name}"
    # Some may be other projects' logs, whose names must not be kept here.
    keys = {path: quick_digest(ascii((path, it.stamp)).encode()) for path, it in logs.items()}
    before = context.cache.load(entry, dict[str, Unknown | None]) or {}
    known = {key: before[key] for key in keys.values() if key in before}
    changed = {path: it.stamp for path, it in logs.items() if keys[path] not in known}
    indexed: dict[bytes, Log] = {}
    if with_commands:
        with suppress(Exception):  # The rules on sessions report a crash on the steps.
            indexed, _ = log_index(context).with_steps(agent, changed)
    for path, stamp in changed.items():
        name = os.fsdecode(path)
        read = partial(read_log, agent, name, stamp, None, in_any_folder)
        # It has just been read, so on an error it was deleted or is being replaced.
        with suppress(OSError, ParseError):
            log = indexed.get(path) or at_least_turns(read, agent, path, stamp)
            known[keys[path]] = examine(agent, name, log, checkouts_of(context).holds)
    if known != before:
        context.cache.save(entry, known)
    return {path: unknown for path, key in keys.items() if (unknown := known.get(key))}
