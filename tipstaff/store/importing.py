"""Takes events from outside into the store: a file's lines, all of them or none, or a single one."""

import marshal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from tipstaff.errors import ParseError, suggestion
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.model.events import (
    BY_AGENT,
    FIELDS,
    Event,
    lets_work_go_on,
    new_event,
    time_of,
    typed_event,
    unread_fields,
)
from tipstaff.store.rows import AUDIT_EVENTS, Row, former_identities, row_of, stream_of, whole_identity
from tipstaff.store.store import Store, batches
from tipstaff.system.environment import calling_agent
from tipstaff.system.progress import progress

_NEAR_MISS = 0.85


_Line = tuple[Row, bytes, list[bytes]]
"""A line's row, its identity with `by_agent` counted, and the others that it may be stored under."""


class CheckedLines:
    """Checked rows, kept on disk: the store is not locked while a slow pipe is read."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self.count = 0
        self.warnings: list[str] = []
        self._names = set(FIELDS)
        self._agent = calling_agent()
        self.lifts_by_agent = False
        self._unread: set[str] = set()
        self._has_other_identities = False
        self._with_agent: set[bytes] = set()

    def read(self, stream: IO[bytes]) -> None:
        with progress("checking events") as advance:
            for batch in batches(self._line(number, line) for number, line in numbered_lines(stream)):
                packed = marshal.dumps(batch)
                self._spool.write(len(packed).to_bytes(8) + packed)
                self.count += len(batch)
                advance(len(batch))

    def _line(self, number: int, line: bytes) -> _Line:
        try:
            event = typed_event(parse_object(line, number))
        except ValueError as error:
            raise ParseError(str(error), number) from None
        if event["event"] not in self._names:
            self._names.add(event["event"])
            if warning := misspelling(event["event"]):
                self.warnings.append(f"line {number}: {warning}")
        for field, cause in unread_fields(event):
            if field not in self._unread:
                self._unread.add(field)
                self.warnings.append(f"line {number}: {cause}; such a value is kept, and no rule reads it")
        whole = whole_identity(event) if BY_AGENT in event else b""
        former = former_identities(event)
        self._has_other_identities |= bool(former)
        if self._agent and lets_work_go_on(event):
            event[BY_AGENT], self.lifts_by_agent = self._agent, True
        row = row_of(event, imported=True)
        if whole:
            self._with_agent.add(row[0])
        return row, whole or row[0], former

    def new_to(self, store: Store) -> Iterator[Row]:
        """Yields the rows, but for those that the store holds under another identity."""
        twins, stored = self._twins(), self._stored_otherwise(store)
        with progress("storing events", self.count) as advance:
            for batch in self._batches():
                for row, whole, former in batch:
                    if row[0] in twins:
                        yield whole, *row[1:]
                    elif stored.isdisjoint(former):
                        yield row
                advance(len(batch))

    def _twins(self) -> set[bytes]:
        """Returns the identities of lines that differ only in `by_agent`. The first release kept them all."""
        if not self._with_agent:
            return set()
        first: dict[bytes, bytes] = {}
        twins = set()
        for batch in self._batches():
            for row, whole, _ in batch:
                if row[0] in self._with_agent and first.setdefault(row[0], whole) != whole:
                    twins.add(row[0])
        return twins

    def _stored_otherwise(self, store: Store) -> set[bytes]:
        if not self._has_other_identities:
            return set()
        return store.holding(it for batch in self._batches() for _, _, former in batch for it in former)

    def _batches(self) -> Iterator[list[_Line]]:
        self._spool.seek(0)
        while size := int.from_bytes(self._spool.read(8)):
            yield marshal.loads(self._spool.read(size))


def add_lines(store: Store, lines: CheckedLines) -> int:
    """Stores the lines, and returns how many were new."""
    with store.database.writing():
        added = store.append(lines.new_to(store))
        _redate_imported_audit(store)
    return added


def add_event(store: Store, name: str, fields: dict[str, Any]) -> Event:
    """Stores one event. Without a time of its own, it comes after all that is there, and so it decides."""
    with store.database.writing():
        event = new_event(name, store.database.now(), **fields)
        if "ts" not in fields:
            if _lifts_something(store, event):
                # What another task or agent did until now must not count against the fresh start.
                store.redate_all()
            store.redate(stream_of(event))
            event = new_event(name, store.database.now(), **fields)
        if agent := calling_agent():
            event |= {"actor": event.get("actor", agent), BY_AGENT: agent}
        store.append([row_of(event, imported=True)])
        if event["event"] in AUDIT_EVENTS:
            _redate_imported_audit(store)
    return event


def is_outranked(store: Store, event: Event) -> bool:
    """Tells whether an event that is dated in the future will be read after this one, and may undo it."""
    moment = max(time_of(event), store.database.now())
    return any(time_of(other) > moment for other in store.events(stream_of(event))[-1:])


def _lifts_something(store: Store, event: Event) -> bool:
    if not lets_work_go_on(event):
        return False
    if event["event"] != "task.state":
        return True
    task = store.task(event["task"])
    return task is not None and task.state == "stopped"


def _redate_imported_audit(store: Store) -> None:
    """Redates it, since an intent that is dated in the future would spend budget once its time had come."""
    for name in AUDIT_EVENTS:
        store.redate(f"imported/{name}")


def misspelling(name: str) -> str:
    """Warns of an unknown name that is nearly one of ours. Any unknown event is kept."""
    hint = "" if name in FIELDS or name.startswith("judgement.") else suggestion(name, FIELDS, _NEAR_MISS)
    return hint and f"no rule reads the event {name}{hint}"


@contextmanager
def checked_lines(stream: IO[bytes]) -> Iterator[CheckedLines]:
    with tempfile.TemporaryFile() as spool:
        lines = CheckedLines(spool)
        lines.read(stream)
        yield lines
