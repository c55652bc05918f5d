"""opencode's database. Each session in it is one log, named `PATH#SESSION`."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

import msgspec

from tipstaff.adapters.agents.protocol import Stamp
from tipstaff.errors import ParseError

_USUAL_MESSAGE_BYTES = 5000


def is_session(log: str) -> bool:
    return "#" in log and os.path.isfile(log.rpartition("#")[0]) and not os.path.exists(log)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    import sqlite3

    # Even a reader would leave a write-ahead log behind, so where there is none it asks for no locks.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(
            sqlite3.connect(f"file:{quote(os.fsencode(path))}?{mode}", uri=True, timeout=2)
        ) as database:
            database.text_factory = bytes
            yield database
    except sqlite3.Error as error:
        raise ParseError(f"is not a database of opencode that can be read ({error})") from None


def sessions_in(path: str) -> dict[str, Stamp]:
    query = "SELECT session_id, count(*), CAST(total(time_updated) AS INTEGER) FROM message GROUP BY 1"
    with _opened(path) as database:
        found = database.execute(query).fetchall()
    return {
        f"{path}#{name.decode(errors='replace')}": (0, count * _USUAL_MESSAGE_BYTES, changes, 0)
        for name, count, changes in found
        if isinstance(name, bytes)
    }


def rows_of(log: str) -> Iterator[bytes]:
    """As an export has them: the session, then each message with its parts."""
    path, _, session = log.rpartition("#")
    with _opened(path) as database:
        yield msgspec.json.encode({"info": _header(database, session)})
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for name, data in database.execute(query, (session,)):
            message = name.decode(errors="replace")
            parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (message,))
            listed = b",".join(part for (part,) in parts if isinstance(part, bytes))
            # The table keeps the id apart from the rest.
            info = b'{"id":%b,%b' % (msgspec.json.encode(message), (data or b"").lstrip()[1:])
            yield b'{"info":%b,"parts":[%b]}' % (info, listed)


def _header(database: Any, session: str) -> dict[str, Any]:
    """A subagent's parent is given as the session at the top, however deep it was started."""
    header: dict[str, Any] = {"id": session}
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'session'").fetchone():
        return header
    name, passed = session, set()
    while name not in passed:
        passed.add(name)
        found = database.execute("SELECT * FROM session WHERE id = ?", (name,))
        row = {
            column[0]: value.decode(errors="replace") if isinstance(value, bytes) else value
            for column, value in zip(found.description, found.fetchone() or (), strict=False)
        }
        if name == session:
            header |= {"directory": row.get("directory"), "time": {"created": row.get("time_created") or 0}}
        if row.get("parent_id"):
            name = header["parentID"] = row["parent_id"]
    return header
