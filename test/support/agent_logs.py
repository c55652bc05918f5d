"""Rows with the shapes that the four agents write. Times are seconds after `START`."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from tipstaff.views.usage import usage_rows

START = datetime(2026, 6, 1, 10, tzinfo=UTC)
_serial = count(1)


def time(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def write(path, *rows):
    """Appends the rows as JSON lines."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    return path


class Claude:
    def __init__(self, folder, session="s1", branch="main", model="claude-sonnet-4-6", **more):
        self.common = {"cwd": str(folder), "sessionId": session, "gitBranch": branch, **more}
        self.model = model

    def answer(self, tokens=0, at=0, content=(), usage=(), id=None, **more):
        name = f"{next(_serial):022}"
        counts = {"input_tokens": tokens, **dict(usage)}
        message = {
            "id": id or f"msg_01{name}",
            "model": self.model,
            "content": list(content),
            "usage": counts,
        }
        row = {"type": "assistant", "message": message, "requestId": f"req_{name}", "timestamp": time(at)}
        return self.common | row | more

    def user(self, content, at=0, **more):
        row = {"type": "user", "message": {"role": "user", "content": content}, "timestamp": time(at)}
        return self.common | row | more

    def call(self, tool, given, output="", failed=False, tokens=1, at=0):
        """The call and its result."""
        name = f"toolu_{next(_serial)}"
        result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
        use = {"type": "tool_use", "id": name, "name": tool, "input": given}
        return self.answer(tokens, at, [use]), self.user([result], at)

    def run(self, command, *result, **more):
        return self.call("Bash", {"command": command}, *result, **more)

    def progress(self, row, subagent="a1"):
        inner = {key: row[key] for key in ("type", "message", "requestId", "timestamp") if key in row}
        return self.common | {"type": "progress", "data": {"message": inner, "agentId": subagent}}


def codex(kind, at=0, **payload):
    return {"timestamp": time(at), "type": kind, "payload": payload}


def codex_header(folder, name="t1", at=0, branch="main", commit=None, **more):
    git = {"branch": branch, "commit_hash": commit}
    return codex("session_meta", at, id=name, cwd=str(folder), git=git, **more)


def codex_record(tokens, at=10, name=None, model="gpt-5.4", **more):
    name = name or f"resp_{next(_serial)}"
    return codex(
        "token_usage_record", at, response_id=name, model=model, usage={"input_tokens": tokens}, **more
    )


def codex_totals(total, last, at=10, limit="codex"):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return codex("event_msg", at, type="token_count", info=info, rate_limits={"limit_id": limit})


def codex_call(tool, given, output, at=10):
    name = f"call_{next(_serial)}"
    return (
        codex(
            "response_item", at, type="function_call", name=tool, arguments=json.dumps(given), call_id=name
        ),
        codex("response_item", at, type="function_call_output", output=output, call_id=name),
    )


def codex_settings(at=0, **settings):
    return codex("event_msg", at, type="thread_settings_applied", thread_settings=settings)


def codex_item(kind, at=10, **fields):
    """A call that a script made."""
    item = {"type": kind, "id": f"exec-{next(_serial)}", "status": "completed", **fields}
    return codex("event_msg", at, type="item_completed", item=item)


def codex_ran(command, output="", code=0, at=10):
    result = {"aggregated_output": output, "exit_code": code, "status": "failed" if code else "completed"}
    return codex_item("CommandExecution", at, command=["/bin/bash", "-lc", command], process_id="1", **result)


def codex_script(*items, source="…", ending="completed", printed=(), at=10):
    """One reply in code mode: the script, the items of its calls, and its result."""
    name = f"call_{next(_serial)}"
    parts = [f"Script {ending}\nWall time 0.{next(_serial)} seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": part} for part in parts]
    return (
        codex("response_item", at, type="custom_tool_call", name="exec", input=source, call_id=name),
        *items,
        codex("response_item", at, type="custom_tool_call_output", output=output, call_id=name),
        codex("event_msg", at, type="token_count"),
    )


def gemini_answer(name, at=10, calls=(), content="", **tokens):
    message = {
        "id": name,
        "timestamp": time(at),
        "type": "gemini",
        "model": "gemini-2.5-pro",
        "content": content,
    }
    return message | {"tokens": tokens, "toolCalls": list(calls)}


def gemini_run(name, command, output=None):
    call = {"id": name, "name": "run_shell_command", "args": {"command": command}, "status": "scheduled"}
    result = [{"functionResponse": {"id": name, "response": {"output": output}}}]
    return call if output is None else call | {"status": "success", "result": result}


def opencode_answer(at=10, parts=(), **tokens):
    created = int(START.timestamp() + at) * 1000
    info = {"role": "assistant", "modelID": "gpt-5.4", "time": {"created": created}, "tokens": tokens}
    return {"info": info, "parts": [*parts, {"type": "step-finish", "tokens": tokens}]}


def opencode_session(path, folder, name, *messages, at=0, parent=None):
    """Adds a session to the database."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created);"
            "CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, time_updated, data);"
            "CREATE TABLE IF NOT EXISTS part (id, message_id, data);"
        )
        began = int(START.timestamp() + at) * 1000
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?)", (name, parent, str(folder), began))
        for message in messages:
            key, created = f"msg_{next(_serial):06}", message["info"]["time"]["created"]
            row = key, name, created, created, json.dumps(message["info"])
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
            for part in message["parts"]:
                database.execute("INSERT INTO part VALUES (?, ?, ?)", (next(_serial), key, json.dumps(part)))


def spent(repo, by="task", **bounds):
    """Tokens by the key of `usage --by`."""
    return {row.key: row.tokens for row in usage_rows(repo.context(), by, **bounds)}
