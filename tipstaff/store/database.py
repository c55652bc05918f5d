"""What the store needs of a database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, Protocol

from tipstaff.errors import Unavailable

SCHEMA_VERSION = 1


def schema(serial_key: str, binary: str, bytewise: str = "") -> list[str]:
    """Gives the statements that make the tables. `summaries` spares `doctor` folding all of `events`."""
    return [
        f"""CREATE TABLE tipstaff_events (
            seq {serial_key}, namespace TEXT NOT NULL, identity {binary} NOT NULL,
            stream TEXT{bytewise} NOT NULL, micros BIGINT NOT NULL, body TEXT NOT NULL)""",
        "CREATE UNIQUE INDEX tipstaff_events_identity ON tipstaff_events (namespace, identity)",
        "CREATE INDEX tipstaff_events_stream ON tipstaff_events (namespace, stream, micros, seq)",
        f"""CREATE TABLE tipstaff_summaries (
            namespace TEXT NOT NULL, kind TEXT NOT NULL, name TEXT{bytewise} NOT NULL,
            summary {binary} NOT NULL, PRIMARY KEY (namespace, kind, name))""",
        "CREATE TABLE tipstaff_versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
        f"INSERT INTO tipstaff_versions VALUES ('schema', {SCHEMA_VERSION})",
    ]


class StoreFailure(Unavailable):
    """The store cannot be read or written. It ends a cycle, where a failing source does not."""


def damaged(location: str, cause: str) -> StoreFailure:
    fix = "restore it from a backup, or move it aside and import an export; a new store forgets act's budget"
    return StoreFailure(f"the store {location} is damaged: {cause}", fix=fix)


class Database(Protocol):
    """Statements use `?` for parameters. Every failure is a `StoreFailure` that shows no password."""

    location: str
    namespace: str

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def stream(self, statement: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Does as `rows`, without holding them all in memory."""

    def change(self, statement: str, rows: Sequence[Sequence[Any]]) -> int:
        """Runs the statement once for each row, and counts what it changed."""

    def writing(self) -> AbstractContextManager[None]:
        """Opens a transaction that no other writer of this namespace overlaps. It may be nested."""

    def take_cycle_lock(self) -> bool:
        """Takes the lock, unless another `act` has it. It is freed on `close`, or when its holder dies."""

    def now(self) -> datetime:
        """Reads the one clock that every user of this store shares."""

    def verify(self) -> None:
        """Looks for damage that a read might not come across."""

    def close(self) -> None: ...
