"""The fleet's database. Its clock and its locks are the ones that every host shares."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from tipstaff.errors import BadInput, Unavailable
from tipstaff.store.database import StoreFailure, damaged, schema

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError:
    raise Unavailable(
        "TIPSTAFF_STORE needs psycopg, which is not installed", fix="install tipstaff with its postgres extra"
    ) from None

# A host that vanishes must neither hang a cycle nor keep the cycle's lock for hours.
_KEEPALIVES = {"keepalives_idle": "60", "keepalives_interval": "10", "keepalives_count": "6"}
_TABLES = ("tipstaff_events", "tipstaff_summaries", "tipstaff_versions")


class Postgres:
    def __init__(self, url: str, namespace: str, *, write: bool) -> None:
        self.namespace = namespace
        scheme, _, rest = url.partition("://")
        settings = _settings(f"{scheme.lower()}://{rest}")
        self._secrets = [str(settings[name]) for name in ("password", "sslpassword") if settings.get(name)]
        port = f":{settings['port']}" if settings.get("port") else ""
        self.location = f"postgresql://{settings.get('host', '')}{port}/{settings.get('dbname', '')}"
        patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or "10"}
        with self._translated():
            address = make_conninfo(**_KEEPALIVES | patience | settings | {"client_encoding": "utf8"})
            self._connection = psycopg.connect(address, autocommit=True)
            self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            self._connection.execute(
                "; ".join(f"SET tcp_{key} = {it}" for key, it in _KEEPALIVES.items()).encode()
            )
            if not self._has_tables():
                self._create(write)

    def _has_tables(self) -> bool:
        ((found,),) = self.rows(
            "SELECT count(*) FROM pg_tables"
            " WHERE tablename = ANY(?) AND schemaname = ANY(current_schemas(false))",
            (list(_TABLES),),
        )
        if 0 < found < len(_TABLES):
            raise damaged(self.location, "some of its tables are missing")
        return bool(found)

    def _create(self, write: bool) -> None:
        """Makes the tables. A reader makes nothing that lasts: it gets empty ones of its own."""
        with self._connection.transaction():
            self.rows("SELECT pg_advisory_xact_lock(?)", (_lock_key("schema"),))
            if self._has_tables():
                return
            lasting = "CREATE TABLE" if write else "CREATE TEMPORARY TABLE"
            for statement in schema("BIGSERIAL PRIMARY KEY", "BYTEA", ' COLLATE "C"'):
                self._connection.execute(statement.replace("CREATE TABLE", lasting).encode())

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = " ".join(str(error).split("\n")[0].split())
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            raise StoreFailure(f"the store {self.location} cannot be used: {cause}") from None

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._translated():
            return self._connection.execute(_native(statement), parameters, binary=True).fetchall()

    def stream(self, statement: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        with self._translated(), self._connection.transaction(), self._connection.cursor("stream") as cursor:
            cursor.itersize = 5000
            yield from cursor.execute(_native(statement), parameters)

    def change(self, statement: str, rows: Sequence[Sequence[Any]]) -> int:
        with self._translated(), self._connection.cursor() as cursor:
            cursor.executemany(_native(statement), rows)
            return cursor.rowcount

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._translated(), self._connection.transaction():
            self.rows("SELECT pg_advisory_xact_lock(?)", (_lock_key(f"write {self.namespace}"),))
            yield

    def take_cycle_lock(self) -> bool:
        return bool(
            self.rows("SELECT pg_try_advisory_lock(?)", (_lock_key(f"cycle {self.namespace}"),))[0][0]
        )

    def now(self) -> datetime:
        moment: datetime = self.rows("SELECT clock_timestamp()")[0][0]
        return moment.astimezone(UTC)

    def verify(self) -> None:
        """The server looks after its own pages."""

    def close(self) -> None:
        with suppress(psycopg.Error):
            self._connection.close()


def _settings(url: str) -> dict[str, Any]:
    """Parses the URL. One that is split in the wrong place would show part of its password as a host."""
    with suppress(psycopg.Error, UnicodeError):
        settings = conninfo_to_dict(url)
        shown = "".join(str(settings.get(name, "")) for name in ("host", "dbname"))
        if "@" not in shown and re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
            return settings
    raise BadInput(
        "TIPSTAFF_STORE is not a valid PostgreSQL URL", fix="percent-encode @, / and % in its password"
    )


def _native(statement: str) -> bytes:
    return statement.replace("?", "%s").encode()


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"tipstaff {name}".encode()).digest()[:8], signed=True)
