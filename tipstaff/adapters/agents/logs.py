"""Finds an agent's logs, and reads the spend in one."""

import os
import stat
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Agent, Stamp
from tipstaff.adapters.agents.scanning import Bookmark, resume, scan, stamp_of
from tipstaff.adapters.agents.turns import INPUT, KEY, TurnBatch, TurnOrigin, TurnRow, merged
from tipstaff.errors import ParseError
from tipstaff.formats.digests import digest_as_integer


class Log(Struct, array_like=True):
    """What one log says was spent. No turn is in it twice."""

    bookmark: Bookmark
    batches: list[TurnBatch]
    session: str
    actor: str
    started_at: int
    copied_until: int
    ancestors: tuple[str, ...]
    claims: list[tuple[int, str, bool]]


def list_logs(agent: Agent, places: Iterable[str], failures: list[str]) -> dict[str, Stamp]:
    """The logs in these files and folders. Each that cannot be looked at is added to `failures`."""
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


def read_log(agent: Agent, path: str, stamp: Stamp, earlier: Log | None = None) -> Log:
    """Only what was appended since `earlier` is read. OSError or ParseError if the log cannot be."""
    mark, reader = resume(path, stamp, earlier.bookmark if earlier else None, agent.spend)
    turns: dict[int, tuple[TurnOrigin, TurnRow]] = {}
    keys: dict[str, int] = {}
    for batch in earlier.batches if earlier and mark.offset else ():
        turns.update((row[KEY], (batch.origin, row)) for row in batch.rows())

    def keep(line: bytes) -> None:
        for turn in reader.read(line):
            key = keys.get(turn.id) or keys.setdefault(turn.id, digest_as_integer(turn.id))
            row = (
                key,
                digest_as_integer(turn.replay_id) if turn.replay_id else 0,
                reader.at,
                turn.input,
                turn.cache_write,
                turn.long_cache_write,
                turn.output,
                turn.cache_read,
                turn.calls,
            )
            if known := turns.get(key):
                turns[key] = known[0], merged(known[1], row, agent.last_wins)
            elif any(row[INPUT:]):
                where = reader.folder, reader.branch, reader.commit, bool(reader.actor)
                turns[key] = TurnOrigin(reader.session, turn.model, turn.fast, *where), row

    scan(agent, path, mark, reader, keep)
    mark.reader = msgspec.msgpack.encode(reader)
    by_place: dict[TurnOrigin, list[TurnRow]] = {}
    for place, row in turns.values():
        by_place.setdefault(place, []).append(row)
    batches = [TurnBatch.of(place, rows) for place, rows in by_place.items()]
    times = reader.started_at, reader.copied_until
    return Log(mark, batches, reader.session, reader.actor, *times, reader.ancestors, reader.claims)
