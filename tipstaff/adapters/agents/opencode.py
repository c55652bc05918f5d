"""opencode. Its sessions are in one database, or exported as documents; both are read as the same rows."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct, field

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Stamp, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.rows import Count, canonical, document_rows, text_at
from tipstaff.errors import ParseError
from tipstaff.model.session import DELEGATE, EDIT, OTHER, READ, RUN, SEARCH, Step
from tipstaff.model.times import moment_of
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_USUAL_MESSAGE_BYTES = 5000
_ACTIONS = {
    "bash": RUN,
    **dict.fromkeys(("edit", "multiedit", "write"), EDIT),
    "read": READ,
    **dict.fromkeys(("grep", "glob", "list", "codesearch", "websearch"), SEARCH),
    "task": DELEGATE,
}
_INTERRUPTIONS = ("Tool execution aborted", "The user rejected permission", "The user dismissed")


class _Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count = 0
    cache: _Cache = field(default_factory=_Cache)


class _Time(Struct, gc=False):
    created: Annotated[int, Meta(ge=0, le=10**14)] = 0


class _Path(Struct, gc=False):
    cwd: str | None = None


class _Info(Struct, gc=False):
    """About a message, or without a role about the session."""

    id: str = ""
    role: str = ""
    parent: str | None = field(default=None, name="parentID")
    model_id: str | None = field(default=None, name="modelID")
    directory: str | None = None
    path: _Path | str | None = None
    time: _Time = field(default_factory=_Time)
    tokens: _Tokens | None = None
    summary: Any = None


class _State(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Any = None


class _Part(Struct, gc=False):
    type: str = ""
    text: str | None = None
    synthetic: bool | None = None
    tool: str = ""
    state: _State | None = None
    tokens: _Tokens | None = None


class _Row(Struct, gc=False):
    info: _Info
    parts: list[_Part] = []


class Turns(TurnReader):
    def begin(self, path: str) -> None:
        """Takes nothing, since the name of an export or a database is not the session's."""

    def read(self, row: _Row, line: bytes) -> Iterable[Turn]:
        info = row.info
        self.at = info.time.created * 1000 or self.at
        self.started_at = self.started_at or self.at
        if not info.role:
            self.session, self.actor = (info.parent, info.id) if info.parent else (info.id, "")
            self.folder = info.directory or ""
        if info.role != "assistant":
            return ()
        self.folder = (info.path.cwd if isinstance(info.path, _Path) else None) or self.folder
        calls = [part for part in row.parts if part.type == "tool"]
        for call in calls:
            given = call.state.input if call.state and isinstance(call.state.input, dict) else {}
            self.claims += claims_in_call(call.tool, text_at(given, "command"), given, self.at)
        # A message's counts are those of its last step. Most messages have only one.
        steps = [part.tokens for part in row.parts if part.type == "step-finish" and part.tokens]
        counts = steps if len(steps) > 1 else [info.tokens or next(iter(steps), _Tokens())]
        turns = [self._turn(info, number, tokens) for number, tokens in enumerate(counts)]
        turns[0].calls = len(calls)
        return turns

    def _turn(self, info: _Info, number: int, tokens: _Tokens) -> Turn:
        given, written, read = tokens.input or 0, tokens.cache.write or 0, tokens.cache.read or 0
        output = tokens.output or 0
        # Older versions count reasoning within the output, which their total shows.
        output += 0 if tokens.total == given + written + read + output else tokens.reasoning or 0
        identity = f"{self.actor or self.session} {info.id} {self.at} {number}"
        copy = f"{self.at} {number} {given} {output} {read}"
        return Turn(identity, info.model_id or "", given, written, output, read, replay_id=copy)


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    if patch := text_at(given, "patchText"):
        return patches.patch_step(patch)
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "filePath") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "oldString"), text_at(given, "newString", "content")) if path else ("", "")
    identity = canonical(given, ("description", "timeout"))
    return call_step(tool, action, identity, command, (path,) if path else (), old, new)


class Steps(StepReader):
    def read(self, row: _Row, log: TurnReader) -> None:
        info = row.info
        self.actor, self.at = log.actor, moment_of(info.time.created * 1000)
        self.reply += info.role == "assistant"
        said = []
        for part in row.parts:
            if part.type == "compaction":
                self.add_compaction()
            elif part.type == "tool" and part.state:
                self._read_call(part.tool, part.state)
            elif part.type == "text" and not part.synthetic and info.role == "user":
                said.append(part.text or "")
            elif part.type == "text" and not part.synthetic and info.summary is not True:
                self.add_answer(part.text or "")
        self.add_prompt("\n".join(said))

    def _read_call(self, tool: str, state: _State) -> None:
        call_id = str(self.calls)
        given = self.unknown_arguments() if state.input is None else state.input
        self.add_call(call_id, _step_of_call(tool, given))
        if state.status == "error":
            error = str(state.error).removeprefix("Error: ")
            self.finish(call_id, error, True, error.startswith(_INTERRUPTIONS))
        elif state.status == "completed":
            failed = isinstance(state.metadata, dict) and bool(state.metadata.get("exit"))
            self.finish(call_id, state.output if isinstance(state.output, str) else "", failed)


def _is_in_database(log: str) -> bool:
    return "#" in log and os.path.isfile(log.rpartition("#")[0]) and not os.path.exists(log)


@contextmanager
def _opened(path: str) -> Iterator[sqlite3.Connection]:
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
    """Lists the sessions in a database. Each is one log, named `PATH#SESSION`."""
    times = "CAST(total(time_updated) AS INTEGER), CAST(coalesce(max(time_updated), 0) AS INTEGER)"
    with _opened(path) as database:
        found = database.execute(f"SELECT session_id, count(*), {times} FROM message GROUP BY 1").fetchall()
    return {
        f"{path}#{name.decode(errors='replace')}": (0, count * _USUAL_MESSAGE_BYTES, last * 10**6, changes)
        for name, count, changes, last in found
        if isinstance(name, bytes)
    }


def _database_rows(log: str) -> Iterator[bytes]:
    """Gives the rows as an export has them: the session, then each message with its parts."""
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


def _header(database: sqlite3.Connection, session: str) -> dict[str, Any]:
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


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    if path.endswith(".db"):
        return sessions_in(path)
    # A home holds the user's keys in such a file, which must not even be opened.
    return {path: stamp} if path.endswith(".json") and not path.endswith("auth.json") else {}


def _rows_of(path: str) -> Iterable[bytes]:
    return _database_rows(path) if _is_in_database(path) else document_rows(path)


AGENT = LoggedAgent(
    name="opencode",
    title="opencode",
    home=Home("~/.local/share/opencode", "XDG_DATA_HOME", ("opencode.db",), "opencode"),
    passed_over=("storage", "snapshot", "worktree", "repos", "bin", "log", "tool-output"),
    logs_in=_logs_in,
    rows_of=_rows_of,
    recognises=lambda row: isinstance(row.get("info"), dict),
    row=_Row,
    turns=Turns,
    steps=Steps,
)
