"""Whole sessions' steps, and which agent wrote a log."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from tipstaff.adapters.agents import opencode_database
from tipstaff.adapters.agents.catching_up import catch_up
from tipstaff.adapters.agents.documents import document_rows, is_document
from tipstaff.adapters.agents.log_index import entry_name
from tipstaff.adapters.agents.log_steps import Transcript, read_steps
from tipstaff.adapters.agents.protocol import Agent, Stamp, decode_row
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.adapters.agents.scanning import stamp_of
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.text import encoding_of
from tipstaff.model.session import Session, Step
from tipstaff.model.times import EPOCH
from tipstaff.workspace.cache import Cache

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_SQLITE = b"SQLite format 3\0"
_ROWS_TO_TELL_BY = 200


def read_transcripts(
    agent: str, stamps: dict[bytes, Stamp], cache: Cache, repository: str
) -> tuple[dict[bytes, Transcript], list[str]]:
    """These logs' steps, and the logs that could not be read. The cache forgets the repository's others."""
    entry = f"{entry_name(agent, [repository])}-steps"
    earlier = cache.load(entry, dict[bytes, Transcript]) or {}
    transcripts, failures = catch_up(
        agent, stamps, earlier, lambda path, stamp, last: read_steps(agent, path, last, stamp), Transcript
    )
    if earlier.keys() != transcripts.keys() or any(
        it is not earlier[path] for path, it in transcripts.items()
    ):
        cache.save(entry, transcripts)
    return transcripts, failures


def joined(transcripts: Iterable[Transcript]) -> list[Step]:
    """One session's steps. Its main log comes first, and a subagent's own log outranks the copies in that."""
    by_log = [transcript.steps for transcript in transcripts if transcript.steps]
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


def agent_of(path: str) -> Agent:
    """Told from the content. ParseError if it is no agent's."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ParseError("is not a regular file")
    if not (start := _start_of(path)):
        raise ParseError("is empty")
    if start == _SQLITE:
        return AGENTS["opencode"]
    for row in islice(_first_rows(path, start), _ROWS_TO_TELL_BY):
        with suppress(ValueError):
            fields = decode_row(row, _OBJECT)
            if agent := next((agent for agent in AGENTS.values() if agent.recognises(fields)), None):
                return agent
    titles = [agent.title for agent in AGENTS.values()]
    raise ParseError(f"is not a transcript of {', '.join(titles[:-1])} or {titles[-1]}")


def _start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(len(_SQLITE))


def _first_rows(path: str, start: bytes) -> Iterable[bytes]:
    if (compressed := AGENTS["codex"].rows_of(path)) is not None:
        yield from compressed
    elif is_document(path):
        yield document_rows(path)[0]
    else:
        with open(path, encoding=encoding_of(start), errors="replace") as file:
            yield from (line.encode() for line in iter(lambda: file.readline(limits.LINE_BYTES), ""))


def read_transcript(path: str, damaged: list[int] | None = None) -> list[Session]:
    """The sessions in a file of any agent, with their steps and without their spend.

    The numbers of the rows that could not be read are added to `damaged`.
    """
    agent = agent_of(path)
    stamp = stamp_of(os.stat(path))
    by_session: dict[str, list[Transcript]] = {}
    logs = opencode_database.sessions_in(path) if _start_of(path) == _SQLITE else {path: stamp}
    for log, log_stamp in logs.items():
        transcript = read_steps(agent.name, log, None, log_stamp)
        by_session.setdefault(transcript.session, []).append(transcript)
        if damaged is not None:
            damaged += [row for row, _ in transcript.bookmark.damaged]
    return [_session(agent, path, transcripts) for transcripts in by_session.values()]


def _session(agent: Agent, path: str, transcripts: list[Transcript]) -> Session:
    steps = joined(transcripts)
    times = [step.at for step in steps if step.at != EPOCH]
    return Session(
        id=transcripts[0].session or os.path.basename(path),
        agent=agent.name,
        started_at=min(times, default=EPOCH),
        last_at=max(times, default=EPOCH),
        paths=(path,),
        folder=transcripts[0].folder,
        calls=sum(step.number > 0 for step in steps),
        steps=tuple(steps),
    )
