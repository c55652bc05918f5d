"""All that one agent's logs say was spent. Each turn counts once, in the log that it was first written to."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from tipstaff.adapters.agents.logs import Log
from tipstaff.adapters.agents.protocol import LoggedAgent, Stamp
from tipstaff.adapters.agents.turns import AT, CALLS, INPUT, KEY, REPLAY_KEY, TurnBatch, TurnRow, merged
from tipstaff.sessions.task_claims import TaskClaim

_BURST = 1_000_000
"""Microseconds within which a fork writes out the history that it takes over."""


class SessionLogs(Struct, array_like=True):
    logs: list[tuple[bytes, Stamp]] = []
    """The main one first. Paths are bytes, since they need not be UTF-8."""
    started_at: int = 0
    replayed_until: int = 0
    """Steps up to this time are another session's, which this one was forked from."""
    claims: list[TaskClaim] = []


class AgentUsage(Struct, array_like=True):
    batches: list[TurnBatch] = []
    sessions: dict[str, SessionLogs] = {}
    damaged: list[tuple[bytes, int, list[str]]] = []
    """Each row that could not be read: its log, its number, and the folders that it may be about."""


def usage_of(agent: LoggedAgent, logs: dict[bytes, Log]) -> AgentUsage:
    batches, replayed = deduplicate_turns(logs, agent.last_wins)
    usage = AgentUsage(batches)
    for path in sorted(logs, key=lambda path: (bool(logs[path].actor), logs[path].started_at, path)):
        log = logs[path]
        session = usage.sessions.setdefault(
            log.session, SessionLogs([], log.started_at, replayed.get(log.session, 0))
        )
        session.logs.append((path, log.bookmark.stamp))
        session.claims = sorted(
            {*session.claims, *log.claims}, key=lambda claim: (claim[0], claim[2], claim[1])
        )
        folders = sorted({batch.origin.folder for batch in log.batches})
        lost = (row for row in log.damaged if row.held_usage)
        usage.damaged += [(path, row.number, [row.folder] if row.folder else folders) for row in lost]
    return usage


def deduplicate_turns(logs: dict[bytes, Log], last_wins: bool) -> tuple[list[TurnBatch], dict[str, int]]:
    """Gives the batches, and for each session that replays another's history, the time at which that ends."""
    ordered = [logs[path] for path in sorted(logs, key=lambda path: (*_seniority(logs[path]), path))]
    replayed: dict[str, int] = {}
    batches = list(_without_replays(ordered, replayed))
    return _each_once(batches, last_wins, replayed), replayed


def _seniority(log: Log) -> tuple[bool, bool, int, int]:
    """Ranks a log. A subagent's own log knows its folder better than the copy in its parent's does."""
    last_at = max([batch.last_at for batch in log.batches], default=0)
    return bool(log.ancestors), not log.actor, max(log.started_at, log.copied_until), last_at


def _each_once(batches: list[TurnBatch], last_wins: bool, replayed: dict[str, int]) -> list[TurnBatch]:
    seen: set[int] = set()
    repeated: set[int] = set()
    for batch in batches:
        keys = batch.column(KEY)
        repeated |= seen.intersection(keys)
        seen.update(keys)
    del seen
    counted = []
    shared: list[tuple[TurnBatch, list[TurnRow]]] = []
    originals: dict[int, tuple[TurnBatch, list[TurnRow], int]] = {}
    for batch in batches:
        if repeated.isdisjoint(batch.column(KEY)):
            counted.append(batch)
            continue
        own: list[TurnRow] = []
        shared.append((batch, own))
        for row in batch.rows():
            if original := originals.get(row[KEY]):
                first, rows, position = original
                rows[position] = merged(rows[position], row, last_wins)
                if first.origin.session != batch.origin.session:
                    _note_replay(replayed, batch, row)
                continue
            if row[KEY] in repeated:
                originals[row[KEY]] = batch, own, len(own)
            own.append(row)
    return counted + [TurnBatch.of(batch.origin, rows) for batch, rows in shared if rows]


def _note_replay(replayed: dict[str, int], batch: TurnBatch, row: TurnRow) -> None:
    if not batch.origin.in_subagent:
        replayed[batch.origin.session] = max(replayed.get(batch.origin.session, 0), row[AT])


def _without_replays(logs: list[Log], replayed: dict[str, int]) -> Iterator[TurnBatch]:
    """Drops the copies of turns that are known only by how they look, within each fork's family."""
    by_name: dict[str, list[Log]] = {}
    first_forks: dict[str, Log] = {}
    first_to_open: dict[object, Log] = {}
    for log in logs:
        by_name.setdefault(log.actor or log.session, []).append(log)
    for log in logs:
        parents = [
            *_unnamed_parents(log, first_to_open),
            *(it for name in log.ancestors for it in by_name.get(name, ())),
        ]
        history = {key for parent in parents for key in _history(parent, log, log.started_at)}
        # Where a parent's log is gone, the first fork's copy of it is the one that counts.
        for name in set(log.ancestors) - by_name.keys():
            first = first_forks.setdefault(name, log)
            history.update(_history(first, log, first.started_at + _BURST))
        for batch in log.batches:
            if history.isdisjoint(batch.column(REPLAY_KEY) if history else ()):
                yield batch
                continue
            for row in batch.rows():
                if row[REPLAY_KEY] in history:
                    _note_replay(replayed, batch, row)
            if own := [row for row in batch.rows() if row[REPLAY_KEY] not in history]:
                yield TurnBatch.of(batch.origin, own)


def _history(relative: Log, fork: Log, until: int) -> Iterator[int]:
    """Gives what the relative had done by then. Its later turns only look like the fork's."""
    if (relative.session, relative.actor) == (fork.session, fork.actor):
        return
    is_dated = relative.started_at < fork.started_at
    for batch in relative.batches:
        for row in batch.rows():
            if row[REPLAY_KEY] and (row[AT] <= until or not is_dated):
                yield row[REPLAY_KEY]


def _unnamed_parents(log: Log, first_to_open: dict[object, Log]) -> Iterator[Log]:
    """Finds the parents that a fork does not name.

    It opens as they did, with turns from before its own start or in one burst.
    """
    batches = [batch for batch in log.batches if batch.column(REPLAY_KEY)[0]]
    paid = [row for batch in batches for row in islice(filter(_is_paid, batch.rows()), 2)]
    opening = sorted(paid, key=lambda row: row[AT])[:2]
    if not opening:
        return
    parents = []
    first = first_to_open.setdefault((opening[0][REPLAY_KEY], opening[0][AT]), log)
    if opening[0][AT] < log.started_at:
        parents.append(first)
    both_turns = frozenset(row[REPLAY_KEY] for row in opening)
    if abs(opening[-1][AT] - log.started_at) < _BURST:
        parents.append(first_to_open.get(both_turns, log))
    elif len(opening) == 2:
        first_to_open.setdefault(both_turns, log)
    yield from (parent for parent in parents if parent.started_at < log.started_at and not log.ancestors)


def _is_paid(row: TurnRow) -> bool:
    return any(row[INPUT:CALLS])
