"""The steps of one log, read on from where the last reading stopped."""

import os

import msgspec
from msgspec import Struct, field

from tipstaff.adapters.agents.harmless.steps import keep_no_text, keep_only_harmless
from tipstaff.adapters.agents.protocol import Stamp
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.adapters.agents.scanning import Bookmark, resume, scan, stamp_of
from tipstaff.adapters.agents.step_reader import StepReader
from tipstaff.model.session import Step
from tipstaff.workspace.registry import resolve


class Transcript(Struct, array_like=True):
    """Keep it, and hand it back to read only what is new. Steps may be dropped from its start meanwhile."""

    bookmark: Bookmark = field(default_factory=Bookmark)
    session: str = ""
    folder: str = ""
    steps: list[Step] = []


def step_reader_of(agent: str) -> type[StepReader]:
    reader: type[StepReader] = resolve(f"{__package__}.{agent}_steps:Steps")
    return reader


def read_steps(
    agent: str,
    path: str,
    earlier: Transcript | None = None,
    stamp: Stamp | None = None,
    *,
    with_text: bool = True,
) -> Transcript:
    """Reads a log's steps, with only what is harmless of their commands and paths, or with none of either.

    OSError or ParseError if the log cannot be read. Damaged rows are passed over.
    """
    stamp = stamp or stamp_of(os.stat(path))
    if earlier and earlier.bookmark.stamp == stamp:
        return earlier
    mark, reader = resume(path, stamp, earlier.bookmark if earlier else None, step_reader_of(agent))
    steps = reader.steps = list(earlier.steps) if earlier and mark.offset else []
    known = len(steps)
    scan(AGENTS[agent], path, mark, reader, reader.read)
    if with_text:
        keep_only_harmless(steps[known:], reader.folder, steps[:known])
    else:
        keep_no_text(steps[known:])
    reader.steps = []
    mark.reader = msgspec.msgpack.encode(reader)
    return Transcript(mark, reader.session, reader.folder, steps)


def read_whole_calls(agent: str, path: str, offset: int = 0) -> list[Step]:
    """Reads the calls from an offset on, with their whole commands and paths. These must never be stored.

    OSError or ParseError if the log cannot be read. A row that the offset cuts is passed over.
    """
    reader = step_reader_of(agent)()
    scan(AGENTS[agent], path, Bookmark(offset=offset), reader, reader.read)
    return [step for step in reader.steps if step.number]
