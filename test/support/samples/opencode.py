import json
import sqlite3
from contextlib import closing

_TABLES = """
    CREATE TABLE session (id, parent_id, directory, time_created);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, data);
"""
_AT = 1_780_000_000_000


def sample(repo, home):
    path = repo.write(home / ".local/share/opencode/opencode.db", b"")
    message = {"role": "assistant", "time": {"created": _AT}, "tokens": {"input": 10, "output": 5}}
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(_TABLES)
        database.execute("INSERT INTO session VALUES ('s1', NULL, ?, ?)", [str(repo.root), _AT])
        database.execute("INSERT INTO message VALUES ('m1', 's1', ?, ?, ?)", [_AT, _AT, json.dumps(message)])
    yield path
