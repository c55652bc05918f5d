"""Gives each session of opencode's database as the rows that an export of it would have.

opencode 2 copies the sessions of opencode 1 into tables of its own, under the same ids, and leaves the old
tables. Either version may then go on with a session, so both sets are read, and each message once.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from heapq import merge
from operator import itemgetter
from typing import Any
from urllib.parse import quote

import msgspec

from tipstaff.adapters.agents.protocol import Stamp
from tipstaff.adapters.agents.rows import UnknownFormat
from tipstaff.errors import ParseError

_SQLITE = b"SQLite format 3\0"
_USUAL_MESSAGE_BYTES = 5000
_LAYOUTS = {
    "message": {
        "message": {"id", "session_id", "time_created", "time_updated", "data"},
        "part": {"id", "message_id", "data"},
    },
    "session_message": {
        "session_message": {"id", "session_id", "type", "seq", "time_created", "time_updated", "data"},
        "session_v2": {"id", "directory"},
    },
}
"""By each version's table of messages: the tables and columns that reading it takes."""
_KNOWN_TABLES = ("session", "session_part", *(table for tables in _LAYOUTS.values() for table in tables))
_WRITTEN_TOGETHER_MILLISECONDS = 60_000


def is_database(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def is_in_database(log: str) -> bool:
    return "#" in log and os.path.isfile(log.rpartition("#")[0]) and not os.path.exists(log)


@contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
    """Opens one state of the database, however opencode writes to it meanwhile."""
    path = os.path.realpath(path)
    # Even a reader would leave a write-ahead log behind, so where there is none it asks for no locks.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(
            sqlite3.connect(f"file:{quote(os.fsencode(path))}?{mode}", uri=True, timeout=2)
        ) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise ParseError(f"is not a database of opencode that can be read ({error})") from None


def sessions_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    """Lists a database's sessions. Each is one log, named `PATH#SESSION`; unknown tables are `PATH#`."""
    times = "CAST(total(time_updated) AS INTEGER), CAST(coalesce(max(time_updated), 0) AS INTEGER)"
    with _opened(path) as database:
        readable = _readable(database)
        tables = " UNION ALL ".join(f"SELECT session_id, time_updated FROM {table}" for table in readable)
        query = f"SELECT session_id, count(*), {times} FROM ({tables}) GROUP BY 1"
        found = database.execute(query).fetchall() if readable else []
        # A request for a title changes the session's total, and no message.
        headers = _rows(database, "SELECT * FROM session_v2") if "session_message" in readable else ()
        totals = {row["id"]: zlib.crc32(ascii(_about(row)).encode()) for row in headers}
        logs: dict[str, Stamp] = {
            f"{path}#{name}": (totals.get(name, 0), count * _USUAL_MESSAGE_BYTES, last * 10**6, changes)
            for name, count, changes, last in found
            if name and isinstance(name, str)
        }
        if _has_unknown_sessions(database, readable, max((row[3] for row in found), default=0)):
            pending = f"{os.path.realpath(path)}-wal"
            written = max(stamp[2], os.stat(pending).st_mtime_ns if os.path.exists(pending) else 0)
            logs[f"{path}#"] = stamp[0], 0, written, stamp[3]
    return logs


def _tables(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _readable(database: sqlite3.Connection) -> list[str]:
    """Names the tables of messages that are laid out as we expect."""

    def columns(table: str) -> set[str]:
        return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}

    return [
        messages
        for messages, tables in _LAYOUTS.items()
        if all(needed <= columns(table) for table, needed in tables.items())
    ]


def _has_unknown_sessions(database: sqlite3.Connection, readable: list[str], last_known: int) -> bool:
    """Says whether no table is known, or another has gone on counting tokens after the known ones stopped."""
    tables = _tables(database)
    if not readable:
        return bool(tables)
    known = [it for it in _KNOWN_TABLES if "session_message" in readable or not it.startswith("session_")]
    for table in tables:
        if table in known or not ("session" in table or "message" in table):
            continue
        name = table.replace('"', '""')
        try:
            rows = list(_rows(database, f'SELECT * FROM "{name}" ORDER BY rowid DESC LIMIT 5'))
        except sqlite3.OperationalError:
            continue  # It has no rowid, or is an index for searching.
        for row in rows:
            times = [it for column, it in row.items() if "time" in column and isinstance(it, int)]
            is_later = max(times, default=0) > last_known + _WRITTEN_TOGETHER_MILLISECONDS * bool(last_known)
            if is_later and any("token" in column or '"tokens"' in str(it) for column, it in row.items()):
                return True
    return False


def _rows(database: sqlite3.Connection, query: str, *values: str) -> Iterator[dict[str, Any]]:
    found = database.execute(query, values)
    names = [column[0] for column in found.description]
    return (dict(zip(names, row, strict=True)) for row in found)


def database_rows(log: str) -> Iterator[bytes]:
    """Gives the session, and then each of its messages."""
    path, _, session = log.rpartition("#")
    if not session:
        raise UnknownFormat("its tables are not recognised")
    with _opened(path) as database:
        readable = _readable(database)
        yield msgspec.json.encode({"info": _header(database, session)})
        old = _old_messages(database, session) if "message" in readable else ()
        new = _new_messages(database, session, bool(old)) if "session_message" in readable else ()
        yield from (row for _, row in merge(old, new, key=itemgetter(0)))


def _old_messages(database: sqlite3.Connection, session: str) -> Iterator[tuple[int, bytes]]:
    query = """SELECT id, CAST(coalesce(time_created, 0) AS INTEGER), CAST(data AS BLOB) FROM message
        WHERE session_id = ? ORDER BY time_created, id"""
    of_parts = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
    for name, created, data in database.execute(query, (session,)):
        parts = b",".join(part for (part,) in database.execute(of_parts, (name,)) if part)
        yield created, b'{"info":%b,"parts":[%b]}' % (_joined({"id": name}, data), parts)


def _new_messages(database: sqlite3.Connection, session: str, has_old: bool) -> Iterator[tuple[int, bytes]]:
    not_copied = "AND id NOT IN (SELECT id FROM message WHERE session_id = :session)" if has_old else ""
    query = f"""SELECT id, type, CAST(coalesce(time_created, 0) AS INTEGER), CAST(data AS BLOB)
        FROM session_message WHERE session_id = :session {not_copied} ORDER BY seq"""
    for name, kind, created, data in database.execute(query, {"session": session}):
        yield created, _joined({"id": name, "type": kind}, data)


def _joined(columns: dict[str, Any], data: bytes | None) -> bytes:
    """Puts a message's columns into its JSON, which is not decoded for that."""
    rest = (data or b"").lstrip()[1:]
    return msgspec.json.encode(columns)[:-1] + (b"" if rest.strip() == b"}" else b",") + rest


def _header(database: sqlite3.Connection, session: str) -> dict[str, Any]:
    """Describes a session. A subagent's parent is the session at the top, however deep it was started."""
    tables = [table for table in ("session_v2", "session") if table in _tables(database)]

    def row_of(name: str) -> dict[str, Any]:
        rows = (row for it in tables for row in _rows(database, f"SELECT * FROM {it} WHERE id = ?", name))
        return next(rows, {})

    row = row_of(session)
    header, passed = {"id": session, **_about(row)}, {session}
    while (parent := row.get("parent_id")) and parent not in passed:
        passed.add(parent)
        header["parentID"], row = parent, row_of(parent)
    return header


def _about(row: dict[str, Any]) -> dict[str, Any]:
    about = {"time": {"created": row.get("time_created") or 0}}
    if "fork_session_id" not in row:
        return about | {"directory": row.get("directory")}
    tokens = {name: row.get(f"tokens_{name}") for name in ("input", "output", "reasoning")}
    cache = {name: row.get(f"tokens_cache_{name}") for name in ("read", "write")}
    return about | {
        "location": {"directory": row.get("directory")},
        "fork": row["fork_session_id"],
        "tokens": tokens | {"cache": cache},
    }
