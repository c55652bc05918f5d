"""Made-up databases of opencode 2."""

import json
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

from support.agent_logs import START

_TABLES = """
    CREATE TABLE IF NOT EXISTS session_v2 (
        id, parent_id, fork_session_id, directory, time_created, tokens_input, tokens_output
    );
    CREATE TABLE IF NOT EXISTS session_message (id, session_id, type, seq, time_created, time_updated, data);
"""
_serial = count()


def milliseconds(at):
    return int(START.timestamp() + at) * 1000


def message(kind, at, **data):
    return {"type": kind, "time": {"created": milliseconds(at)}, **data}


def answer(at, *content, provider="openai", **tokens):
    model = {"id": "gpt-5.4", "providerID": provider}
    return message("assistant", at, model=model, content=content, tokens=tokens)


def tool(name, given, *output, **state):
    content = [{"type": "text", "text": text} for text in output]
    state = {"status": "completed", "input": given, "content": content} | state
    return {"type": "tool", "name": name, "state": state}


def add_session(path, folder, name, *messages, at=0, total=0, parent=None, fork_of=None):
    """`total` is the input that the session's own row counts."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_TABLES)
        header = name, parent, fork_of, str(folder), milliseconds(at), total
        database.execute("INSERT INTO session_v2 VALUES (?, ?, ?, ?, ?, ?, 0)", header)
        add_messages(database, name, *messages)


def add_messages(database, session, *messages):
    for data in map(dict, messages):
        number, created = next(_serial), data["time"]["created"]
        row = data.pop("id", f"new_{number}"), session, data.pop("type"), number, created, created
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, json.dumps(data)))
