"""Whole sessions' steps, and which agent wrote a log."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from tipstaff.adapters.agents import codex, opencode
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.logs import Log, in_any_folder, read_log
from tipstaff.adapters.agents.opencode_database import is_database, sessions_in
from tipstaff.adapters.agents.protocol import LoggedAgent
from tipstaff.adapters.agents.registry import AGENT_NAMES, agent_named
from tipstaff.adapters.agents.rows import decode_row, document_rows, is_document
from tipstaff.adapters.agents.unknown_format import examine
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import encoding_of
from tipstaff.model.session import Session, Step
from tipstaff.model.times import EPOCH
from tipstaff.model.unknown_logs import UnknownLog

_START_BYTES = 16
_ROWS_TO_TELL_BY = 200


def steps_of_session(logs: Iterable[Log]) -> list[Step]:
    """Joins a session's steps. The main log comes first; a subagent's own log outranks the copies there."""
    by_log = [steps for log in logs if (steps := log.steps())]
    # A log that is one subagent's goes under that one's id, and a main log under none.
    owners = [steps[0].actor if steps[0].actor == steps[-1].actor else "" for steps in by_log]
    apart = set(owners) - {""}
    merged: dict[str, list[Step]] = {}
    for owner, steps in zip(owners, by_log, strict=True):
        own = steps if owner else [step for step in steps if step.actor not in apart]
        # Two homes, or a converted log, may hold one conversation twice.
        taken = {(step.at, step.kind, step.call) for step in merged.setdefault(owner, [])}
        merged[owner] += [it for it in own if (it.at, it.kind, it.call) not in taken] if taken else own
    return [step for steps in merged.values() for step in steps]


def agent_of(path: str) -> LoggedAgent:
    """Tells the agent from the content. Raises ParseError if it is no agent's."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ParseError("is not a regular file")
    if not (start := _start_of(path)):
        raise ParseError("is empty")
    agents = list(map(agent_named, AGENT_NAMES))
    if is_database(path):
        return opencode.AGENT
    for row in islice(_first_rows(path, start), _ROWS_TO_TELL_BY):
        with suppress(ValueError):
            fields = decode_row(row, dict[str, Any])
            if agent := next((agent for agent in agents if agent.recognises(fields)), None):
                return agent
    titles = [agent.title for agent in agents]
    raise ParseError(f"is not a transcript of {', '.join(titles[:-1])} or {titles[-1]}")


def _start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_START_BYTES)


def _first_rows(path: str, start: bytes) -> Iterable[bytes]:
    if (compressed := codex.AGENT.rows_of(path)) is not None:
        yield from compressed
    elif is_document(path):
        yield document_rows(path)[0]
    else:
        with open(path, encoding=encoding_of(start), errors="replace") as file:
            yield from (line.encode() for line in iter(lambda: file.readline(limits.LINE_BYTES), ""))


def read_transcript(
    path: str, damaged: list[int] | None = None, unknown: list[UnknownLog] | None = None
) -> list[Session]:
    """Reads the sessions in a file of any agent, with their steps and without their spend.

    The numbers of the rows that could not be read are added to `damaged`, and each log whose format is not
    known to `unknown`.
    """
    agent = agent_of(path)
    stamp = stamp_of(os.stat(path))
    by_session: dict[str, list[Log]] = {}
    stamps = sessions_in(path, stamp) if is_database(path) else {path: stamp}
    for name, log_stamp in stamps.items():
        log = read_log(agent, name, log_stamp, None, in_any_folder)
        by_session.setdefault(log.session, []).append(log)
        if damaged is not None:
            damaged += [row.number for row in log.damaged]
        if unknown is not None and (found := examine(agent, name, log, None)):
            unknown.append(UnknownLog(agent.name, name.removesuffix("#"), found.cause, found.hides_spend))
    return [_session(agent, path, logs) for logs in by_session.values()]


def _session(agent: LoggedAgent, path: str, logs: list[Log]) -> Session:
    steps = steps_of_session(logs)
    times = [step.at for step in steps if step.at != EPOCH]
    return Session(
        id=logs[0].session or os.path.basename(path),
        agent=agent.name,
        started_at=min(times, default=EPOCH),
        last_at=max(times, default=EPOCH),
        paths=(path,),
        folder=logs[0].first_folder,
        calls=sum(step.number > 0 for step in steps),
        steps=tuple(steps),
    )
