"""The embedded database."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from tipstaff.formats.files import open_privately, tighten
from tipstaff.store.database import StoreFailure, damaged, schema

_WAIT_SECONDS = 900
"""For another writer, which may be importing millions of events."""
_VERIFIED_UP_TO_BYTES = 32 << 20
"""A larger store would make every `doctor` slow; its damage shows on the pages that are read."""


class Sqlite:
    # A file serves one repository, and renaming the namespace must not hand out a fresh budget.
    namespace = "default"

    def __init__(self, path: str, *, write: bool) -> None:
        self.location = path
        self._lock: int | None = None
        with self._translated():
            if not os.path.lexists(path):
                _create(path)
            # A copy from a backup may be open to others. SQLite gives new side files the database's mode.
            for ending in ("", "-wal", "-shm"):
                tighten(path + ending)
            # With no way to write beside it and no log to replay, nobody can be changing it.
            frozen = not os.access(os.path.dirname(path), os.W_OK) and not os.path.exists(f"{path}-wal")
            # Not `urllib`, whose import the guard would pay for at every call.
            quoted = "".join(f"%{byte:02x}" for byte in os.fsencode(path))
            address = f"file:{quoted}?{'immutable=1' if frozen else 'mode=rw'}"
            self._connection = sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS, isolation_level=None)
            self._connection.execute("PRAGMA cache_size = -65536" if write else "PRAGMA query_only = ON")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or str(error).startswith(
                ("no such", "Could")
            ):
                raise damaged(self.location, str(error)) from None
            raise StoreFailure(f"the store {self.location} cannot be used: {error}") from None

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._translated():
            return self._connection.execute(statement, parameters).fetchall()

    def stream(self, statement: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        with self._translated():
            yield from self._connection.execute(statement, parameters)

    def change(self, statement: str, rows: Sequence[Sequence[Any]]) -> int:
        with self._translated():
            return self._connection.executemany(statement, rows).rowcount

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise

    def take_cycle_lock(self) -> bool:
        with self._translated():
            if self._lock is None:
                self._lock = open_privately(os.path.join(os.path.dirname(self.location), "act.lock"))
            with suppress(BlockingIOError):
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
        return False

    def now(self) -> datetime:
        return datetime.now(UTC)

    def verify(self) -> None:
        if os.path.getsize(self.location) <= _VERIFIED_UP_TO_BYTES:
            verdict = self.rows("PRAGMA quick_check(1)")[0][0]
            if verdict != "ok":
                raise damaged(self.location, verdict.splitlines()[-1])

    def close(self) -> None:
        self._connection.close()
        if self._lock is not None:
            os.close(self._lock)


def _create(path: str) -> None:
    """Builds it aside and links it into place, so that a file without tables can only mean damage."""
    draft = f"{path}.{os.urandom(4).hex()}.new"
    os.close(open_privately(draft))
    connection = sqlite3.connect(draft)
    try:
        connection.executescript(f"BEGIN; {'; '.join(schema('INTEGER PRIMARY KEY', 'BLOB'))}; COMMIT;")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        connection.close()
        os.unlink(draft)
