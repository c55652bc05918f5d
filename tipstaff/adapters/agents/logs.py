"""Finds an agent's logs, and reads the turns and steps of one in a single pass."""

import os
import stat
from collections.abc import Callable, Iterable
from itertools import count, repeat, takewhile

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.harmless.steps import keep_only_harmless
from tipstaff.adapters.agents.incremental import Bookmark, lines_after, only_grew, stamp_of
from tipstaff.adapters.agents.protocol import LoggedAgent, Stamp, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.adapters.agents.rows import UnknownFormat, decode_row
from tipstaff.adapters.agents.turns import INPUT, KEY, TurnBatch, TurnOrigin, TurnRow, merged
from tipstaff.errors import ParseError
from tipstaff.formats.digests import digest_as_integer
from tipstaff.model.session import PENDING, PROMPT, Step
from tipstaff.sessions.task_claims import TaskClaim

WantsSteps = Callable[[str], bool]
"""Says, of the folder in which a log begins, whether its steps are wanted."""


_STEPS_A_CHUNK = 200


class StepChunk(Struct, array_like=True):
    """Steps in a row. The guard unpacks only the last chunks, so a long session costs it little more."""

    packed: bytes
    last_call: int
    has_prompt: bool

    @classmethod
    def of(cls, steps: list[Step]) -> "StepChunk":
        has_prompt = any(step.kind == PROMPT for step in steps)
        return cls(msgspec.msgpack.encode(steps), max(step.number for step in steps), has_prompt)

    def steps(self) -> list[Step]:
        return msgspec.msgpack.decode(self.packed, type=list[Step])


class DamagedRow(Struct, array_like=True):
    number: int
    folder: str
    """Empty if that was not yet known."""
    held_usage: bool


class Log(Struct, array_like=True):
    """What was read of one log. No turn is in it twice, and its steps keep only harmless words."""

    bookmark: Bookmark
    batches: list[TurnBatch]
    session: str
    actor: str
    first_folder: str
    started_at: int
    copied_until: int
    ancestors: tuple[str, ...]
    claims: list[TaskClaim]
    damaged: list[DamagedRow]
    step_chunks: list[StepChunk] | None
    """None if the steps were not read."""
    ends_in_running_call: bool
    last_paid_reply: int
    """The number of the last reply that had tokens, as the steps give it."""
    unknown_format: str = ""
    """Why not even its rows could be found."""

    def steps(self) -> list[Step]:
        return [step for chunk in self.step_chunks or () for step in chunk.steps()]

    def without_steps(self) -> "Log":
        bookmark = msgspec.structs.replace(self.bookmark, step_reader=b"")
        return msgspec.structs.replace(self, bookmark=bookmark, step_chunks=None)


def list_logs(agent: LoggedAgent, places: Iterable[str], failures: list[str]) -> dict[str, Stamp]:
    """Lists the logs in these files and folders. Each that cannot be looked at is added to `failures`."""
    stamps: dict[str, Stamp] = {}
    pending, visited = list(places), set()
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                stamps |= agent.logs_in(path, stamp_of(status))
            elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in visited:
                visited.add((status.st_dev, status.st_ino))
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in entries if entry.name not in agent.passed_over]
        except FileNotFoundError:
            continue
        except (OSError, ParseError) as error:
            failures.append(failure(path, error))
    return stamps


def failure(path: str, error: OSError | ParseError) -> str:
    return f"{path}: {error.cause if isinstance(error, ParseError) else error.strerror}"


def read_log(
    agent: LoggedAgent,
    path: str,
    stamp: Stamp,
    earlier: Log | None = None,
    wants_steps: WantsSteps | None = None,
) -> Log:
    """Reads what was appended since `earlier`, or else the whole log. Raises OSError or ParseError.

    The steps are read if `earlier` has them. Without `earlier`, `wants_steps` decides.
    """
    if earlier and earlier.step_chunks is not None:
        wants_steps = in_any_folder
    if earlier and only_grew(path, earlier.bookmark, stamp):
        reading = _Reading.resumed(agent, earlier, stamp)
    else:
        reading = _Reading.begun(agent, path, Bookmark(stamp), wants_steps)
    known = len(reading.steps.steps) if reading.steps else 0
    try:
        reading.read_on(path)
    except UnknownFormat as error:
        return msgspec.structs.replace(reading.as_log(), unknown_format=error.cause)
    if reading.steps:
        steps = reading.steps.steps
        keep_only_harmless(steps[known:], reading.turns.first_folder, steps[:known])
    return reading.as_log()


def in_any_folder(folder: str) -> bool:
    return True


def read_whole_calls(agent: str, path: str) -> list[Step]:
    """Reads a log's calls with their whole commands and paths. These must never be stored."""
    reading = _Reading.begun(agent_named(agent), path, Bookmark(), in_any_folder)
    reading.read_on(path)
    return [step for step in reading.steps.steps if step.number] if reading.steps else []


class _Reading(Struct):
    """One pass over the lines after a bookmark."""

    agent: LoggedAgent
    mark: Bookmark
    turns: TurnReader
    steps: StepReader | None
    wants_steps: WantsSteps | None = None
    """Asked once, as soon as the log names a folder."""
    damaged: list[DamagedRow] = []
    rows: dict[int, tuple[TurnOrigin, TurnRow]] = {}
    """The turns of this pass, by key."""
    earlier_batches: list[TurnBatch] = []
    earlier_turns: dict[int, tuple[TurnBatch, int]] = {}
    """Where each of their turns stands, by key."""
    closed_chunks: list[StepChunk] = []
    """The earlier steps that this pass cannot change."""
    last_paid_reply: int = 0

    @classmethod
    def begun(
        cls, agent: LoggedAgent, path: str, mark: Bookmark, wants_steps: WantsSteps | None
    ) -> "_Reading":
        turns = agent.turns()
        turns.begin(os.fsencode(path).decode(errors="replace"))
        return cls(agent, mark, turns, agent.steps() if wants_steps else None, wants_steps)

    @classmethod
    def resumed(cls, agent: LoggedAgent, earlier: Log, stamp: Stamp) -> "_Reading":
        mark = msgspec.structs.replace(earlier.bookmark, stamp=stamp)
        turns = msgspec.msgpack.decode(mark.turn_reader, type=agent.turns)
        reading = cls(agent, mark, turns, None, damaged=[*earlier.damaged], earlier_batches=earlier.batches)
        reading.last_paid_reply = earlier.last_paid_reply
        for batch in earlier.batches:
            reading.earlier_turns.update(zip(batch.column(KEY), zip(repeat(batch), count()), strict=False))
        if (chunks := earlier.step_chunks) is not None:
            steps = reading.steps = msgspec.msgpack.decode(mark.step_reader, type=agent.steps)
            oldest_pending = min(steps.pending.values(), default=steps.calls + 1)
            reading.closed_chunks = list(takewhile(lambda it: it.last_call < oldest_pending, chunks[:-1]))
            steps.steps = [step for chunk in chunks[len(reading.closed_chunks) :] for step in chunk.steps()]
        return reading

    def read_on(self, path: str) -> None:
        agent, turns, mark = self.agent, self.turns, self.mark
        for line in lines_after(agent, path, mark):
            mark.rows += 1
            if line is None:
                self.damaged.append(DamagedRow(mark.rows, turns.folder, True))
            elif not turns.skim(line):
                self._read(line, has_turns=True)
            elif self.steps and not agent.is_noise(line):
                self._read(line, has_turns=False)

    def _read(self, line: bytes, has_turns: bool) -> None:
        turns, is_paid = self.turns, False
        try:
            row = decode_row(line, self.agent.row)
            if has_turns:
                for turn in turns.read(row, line):
                    self._keep(turn)
                    if self.steps and (turn.input or turn.output or turn.cache_read or turn.cache_write):
                        is_paid = True
                has_turns = False
            turns.first_folder = turns.first_folder or turns.folder
            if self.wants_steps and turns.first_folder:
                self.steps = self.steps if self.wants_steps(turns.first_folder) else None
                self.wants_steps = None
            if self.steps:
                self.steps.folder, self.steps.branch = turns.folder or turns.first_folder, turns.branch
                self.steps.read(row, turns)
                if is_paid and self.steps.reply > self.last_paid_reply:
                    self.last_paid_reply = self.steps.reply
        except ValueError:
            if line.strip():
                held_usage = has_turns and self.agent.holds_usage(line)
                self.damaged.append(DamagedRow(self.mark.rows, turns.folder, held_usage))

    def _keep(self, turn: Turn) -> None:
        turns, key = self.turns, digest_as_integer(turn.id)
        row = (
            key,
            digest_as_integer(turn.replay_id) if turn.replay_id else 0,
            turns.at,
            turn.input,
            turn.cache_write,
            turn.long_cache_write,
            turn.output,
            turn.cache_read,
            turn.calls,
        )
        if known := self.rows.get(key):
            self.rows[key] = known[0], merged(known[1], row, self.agent.last_wins)
        elif earlier := self.earlier_turns.get(key):
            batch, position = earlier
            self.rows[key] = batch.origin, merged(batch.row(position), row, self.agent.last_wins)
        elif any(row[INPUT:]):
            origin = TurnOrigin(
                turns.session,
                turn.model,
                tier=turn.tier,
                folder=turns.folder,
                branch=turns.branch,
                commit=turns.commit,
                in_subagent=bool(turns.actor),
            )
            self.rows[key] = origin, row

    def as_log(self) -> Log:
        turns, steps, chunks = self.turns, self.steps.steps if self.steps else [], None
        self.mark.turn_reader = msgspec.msgpack.encode(turns)
        if self.steps:
            starts = range(0, len(steps), _STEPS_A_CHUNK)
            chunks = self.closed_chunks + [StepChunk.of(steps[at : at + _STEPS_A_CHUNK]) for at in starts]
            self.mark.step_reader = msgspec.msgpack.encode(msgspec.structs.replace(self.steps, steps=[]))
        by_origin: dict[TurnOrigin, list[TurnRow]] = {}
        for origin, row in self.rows.values():
            by_origin.setdefault(origin, []).append(row)
        batches = [
            batch.with_rows(by_origin.pop(batch.origin)) if batch.origin in by_origin else batch
            for batch in self.earlier_batches
        ]
        return Log(
            self.mark,
            batches + [TurnBatch.of(origin, rows) for origin, rows in by_origin.items()],
            turns.session,
            turns.actor,
            turns.first_folder,
            turns.started_at,
            turns.copied_until,
            turns.ancestors,
            turns.claims,
            self.damaged,
            chunks,
            any(step.outcome == PENDING for step in steps[-1:]),
            self.last_paid_reply,
        )
