"""The work ledger: an append-only list of events, on either database."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, islice, starmap
from sys import intern
from typing import Any, Self, TypeVar

import msgspec

from tipstaff.errors import Unavailable
from tipstaff.model.events import BY_AGENT, Event, new_event, readable_event, time_of
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Agent, Project, PullRequest, Task
from tipstaff.store.database import SCHEMA_VERSION, Database, damaged
from tipstaff.store.fold import SUMMARY_VERSION, fold_agents, fold_projects, fold_pull_request, fold_task
from tipstaff.store.redating import mark_of, redated
from tipstaff.store.rows import (
    FAR_AHEAD,
    MICROSECOND,
    REDATED,
    Row,
    can_be_redated,
    micros_of,
    row_of,
    stream_of,
)
from tipstaff.system.environment import calling_agent

T = TypeVar("T")

_BATCH = 500
_SUMMARISED = ("task", "pr")
_RECENT_ARRIVALS = 2000


def batches(items: Iterable[T], size: int = _BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._namespace = database.namespace
        found = self._version("schema")
        if found != SCHEMA_VERSION:
            message = (
                f"the store {database.location} has format {found}, and this tipstaff reads {SCHEMA_VERSION}"
            )
            raise Unavailable(message, fix="upgrade tipstaff")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def record(self, name: str, /, **fields: Any) -> Event:
        """Appends one of our own events, at the store's time and after every event of its stream."""
        with self.database.writing():
            self.redate(stream_of({"event": name, **fields}))
            event = new_event(name, self.database.now(), **fields | {BY_AGENT: calling_agent()})
            self.append([row_of(event)])
        return event

    def redate(self, stream: str, only: Callable[[Event], bool] | None = None) -> None:
        """Has the stream's events that are dated in the future read as of this moment, from now on."""
        statement = "SELECT 1 FROM tipstaff_events WHERE namespace = ? AND stream = ? AND micros > ? LIMIT 1"
        with self.database.writing():
            now = self.database.now()
            if not (
                can_be_redated(stream)
                and self.database.rows(statement, (self._namespace, stream, micros_of(now)))
            ):
                return
            ahead = {mark_of(e) for e in self._stored(stream) if time_of(e) > now and (not only or only(e))}
            if ahead:
                self.append([row_of(new_event(REDATED, now, stream=stream, events=sorted(ahead)))])

    def redate_all(self, only: Callable[[Event], bool] | None = None) -> None:
        statement = "SELECT DISTINCT stream FROM tipstaff_events WHERE namespace = ? AND micros > ?"
        with self.database.writing():
            now = self.database.now()
            streams = self.database.rows(statement, (self._namespace, micros_of(now)))
            if streams and not self._clock_is_far_behind(now):
                for (stream,) in streams:
                    self.redate(stream, only)

    def _clock_is_far_behind(self, now: datetime) -> bool:
        """Tells whether every event lies far ahead, in which case it is our own clock that is wrong."""
        statement = "SELECT 1 FROM tipstaff_events WHERE namespace = ? AND micros < ? LIMIT 1"
        return not self.database.rows(statement, (self._namespace, micros_of(now + FAR_AHEAD)))

    def arrived_dated_after(self, moment: datetime) -> dict[str, datetime]:
        """Gives each stream's furthest such time among the latest arrivals. A whole scan would be slow."""
        # The `||` keeps the planner on the primary key.
        statement = (
            "SELECT stream, max(micros) FROM (SELECT stream, micros FROM tipstaff_events"
            " WHERE namespace || '' = ? ORDER BY seq DESC LIMIT ?) AS recent WHERE micros > ? GROUP BY stream"
        )
        rows = self.database.rows(statement, (self._namespace, _RECENT_ARRIVALS, micros_of(moment)))
        return {stream: EPOCH + micros * MICROSECOND for stream, micros in rows}

    def append(self, rows: Iterable[Row]) -> int:
        """Adds all of the rows or none. Returns how many were new."""
        added = 0
        touched: set[str] = set()
        with self.database.writing():
            for batch in batches(rows):
                new = self.database.change(
                    "INSERT INTO tipstaff_events (namespace, identity, stream, micros, body)"
                    " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                    [(self._namespace, *row) for row in batch],
                )
                added += new
                touched.update(row[1] for row in batch if new)
            if added:
                self._summarise(touched)
        return added

    def holding(self, identities: Iterable[bytes]) -> set[bytes]:
        """Returns those of the identities that the store has."""
        found: set[bytes] = set()
        for batch in batches(identities):
            slots = ", ".join("?" * len(batch))
            statement = f"SELECT identity FROM tipstaff_events WHERE namespace = ? AND identity IN ({slots})"
            found.update(bytes(it) for (it,) in self.database.rows(statement, (self._namespace, *batch)))
        return found

    def events(self, stream: str, since: datetime | None = None) -> list[Event]:
        """Reads one stream, in order of time and then of arrival."""
        return list(filter(None, map(readable_event, self._stored(stream, since))))

    def _stored(self, stream: str, since: datetime | None = None) -> list[Event]:
        earliest = micros_of(since) if since else -(1 << 62)
        rows = self.database.rows(
            "SELECT body FROM tipstaff_events WHERE namespace = ? AND stream = ? AND micros >= ?"
            " ORDER BY micros, seq",
            (self._namespace, stream, earliest),
        )
        return redated([self._decode(body) for (body,) in rows])

    def named(self, name: str, since: datetime | None = None) -> list[Event]:
        """Reads the `judge.*` or `judgement.*` events of one name."""
        return self.events(f"event/{name}", since)

    def last_named(self, name: str, until: datetime) -> Event | None:
        rows = self.database.rows(
            "SELECT body FROM tipstaff_events WHERE namespace = ? AND stream = ? AND micros <= ?"
            " ORDER BY micros DESC, seq DESC LIMIT 1",
            (self._namespace, f"event/{name}", micros_of(until)),
        )
        return readable_event(self._decode(rows[0][0])) if rows else None

    def export(self) -> Iterator[str]:
        statement = "SELECT body FROM tipstaff_events WHERE namespace = ? ORDER BY micros, seq"
        return (body for (body,) in self.database.stream(statement, (self._namespace,)))

    def latest(self) -> datetime | None:
        """Gives the time of the event that arrived last."""
        # The `||` keeps the planner on the primary key, where it stops at the first row.
        statement = "SELECT micros FROM tipstaff_events WHERE namespace || '' = ? ORDER BY seq DESC LIMIT 1"
        rows = self.database.rows(statement, (self._namespace,))
        return EPOCH + rows[0][0] * MICROSECOND if rows else None

    def tasks(self) -> list[Task]:
        tasks = []
        for task in self._summaries("task", Task):
            # Rules go through all the tasks many times, which is far quicker where these words are shared.
            task.source, task.state, task.join = intern(task.source), intern(task.state), intern(task.join)
            tasks.append(task)
        return tasks

    def pull_requests(self) -> list[PullRequest]:
        return list(self._summaries("pr", PullRequest))

    def agents(self) -> dict[str, Agent]:
        return fold_agents(self.events("agent"))

    def projects(self) -> dict[str, Project]:
        return fold_projects(self.events("project"))

    def task(self, task_id: str) -> Task | None:
        return fold_task(task_id, self.events(f"task/{task_id}"))

    def pull_request(self, number: int) -> PullRequest | None:
        return fold_pull_request(number, self.events(f"pr/{number}"))

    def _summaries(self, kind: str, shape: type[T]) -> Iterator[T]:
        if not self._summaries_are_current():
            # Written by another release. A reader changes nothing, so it folds for itself.
            streams = [stream for stream in self._streams() if stream.startswith(f"{kind}/")]
            yield from (record for _, record in self._fold(streams) if isinstance(record, shape))
            return
        statement = "SELECT summary FROM tipstaff_summaries WHERE namespace = ? AND kind = ? ORDER BY name"
        decode = msgspec.msgpack.Decoder(shape).decode
        try:
            yield from starmap(decode, self.database.stream(statement, (self._namespace, kind)))
        except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
            raise damaged(self.database.location, str(error)) from None

    def _summarise(self, streams: Iterable[str]) -> None:
        if not self._summaries_are_current():
            streams = self._streams()
            self.database.change("DELETE FROM tipstaff_summaries WHERE namespace = ?", [(self._namespace,)])
            self.database.change(
                "INSERT INTO tipstaff_versions VALUES (?, ?)"
                " ON CONFLICT (name) DO UPDATE SET version = excluded.version",
                [(f"summaries/{self._namespace}", SUMMARY_VERSION)],
            )
        wanted = sorted(stream for stream in streams if stream.partition("/")[0] in _SUMMARISED)
        for batch in batches(self._fold(wanted)):
            self.database.change(
                "INSERT INTO tipstaff_summaries VALUES (?, ?, ?, ?)"
                " ON CONFLICT (namespace, kind, name) DO UPDATE SET summary = excluded.summary",
                [
                    (self._namespace, *stream.split("/", 1), msgspec.msgpack.encode(it))
                    for stream, it in batch
                ],
            )

    def _fold(self, streams: Sequence[str]) -> Iterator[tuple[str, Task | PullRequest]]:
        for batch in batches(streams):
            slots = ", ".join("?" * len(batch))
            rows = self.database.rows(
                "SELECT stream, body FROM tipstaff_events"
                f" WHERE namespace = ? AND stream IN ({slots}) ORDER BY stream, micros, seq",
                (self._namespace, *batch),
            )
            for stream, group in groupby(rows, key=lambda row: str(row[0])):
                kind, _, name = stream.partition("/")
                events = filter(None, map(readable_event, redated([self._decode(body) for _, body in group])))
                record = fold_task(name, events) if kind == "task" else fold_pull_request(int(name), events)
                if record:
                    yield stream, record

    def _streams(self) -> list[str]:
        statement = "SELECT DISTINCT stream FROM tipstaff_events WHERE namespace = ? ORDER BY stream"
        return [stream for (stream,) in self.database.rows(statement, (self._namespace,))]

    def _summaries_are_current(self) -> bool:
        return self._version(f"summaries/{self._namespace}") == SUMMARY_VERSION

    def _version(self, name: str) -> int | None:
        rows = self.database.rows("SELECT version FROM tipstaff_versions WHERE name = ?", (name,))
        return int(rows[0][0]) if rows else None

    def _decode(self, body: str) -> Event:
        try:
            return msgspec.json.decode(body, type=Event)
        except (msgspec.DecodeError, TypeError) as error:
            raise damaged(self.database.location, str(error)) from None
