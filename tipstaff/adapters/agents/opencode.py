"""opencode. Its sessions are in one database, or exported as documents; both are read as the same rows."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from tipstaff.adapters.agents import opencode_database
from tipstaff.adapters.agents.documents import document_rows
from tipstaff.adapters.agents.protocol import (
    Agent,
    Count,
    Reader,
    SpendReader,
    Stamp,
    Turn,
    decode_row,
    text_at,
)
from tipstaff.sessions.task_claims import claims_in_call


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


class State(Struct, gc=False):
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
    state: State | None = None
    tokens: _Tokens | None = None


class _Row(Struct, gc=False):
    info: _Info
    parts: list[_Part] = []


ROW = msgspec.json.Decoder(_Row)


def read_header(reader: Reader, session: _Info) -> None:
    reader.session, reader.actor = (session.parent, session.id) if session.parent else (session.id, "")
    reader.folder = session.directory or ""


class Spend(SpendReader):
    def read(self, row: bytes) -> Iterable[Turn]:
        entry = decode_row(row, ROW)
        info = entry.info
        self.at = info.time.created * 1000 or self.at
        self.started_at = self.started_at or self.at
        if not info.role:
            read_header(self, info)
        if info.role != "assistant":
            return ()
        self.folder = (info.path.cwd if isinstance(info.path, _Path) else None) or self.folder
        calls = [part for part in entry.parts if part.type == "tool"]
        for call in calls:
            given = call.state.input if call.state and isinstance(call.state.input, dict) else {}
            self.claims += claims_in_call(call.tool, text_at(given, "command"), given, self.at)
        # A message's counts are those of its last step. Most messages have only one.
        steps = [part.tokens for part in entry.parts if part.type == "step-finish" and part.tokens]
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


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    if path.endswith(".db"):
        return opencode_database.sessions_in(path)
    # A home holds the user's keys in such a file, which must not even be opened.
    return {path: stamp} if path.endswith(".json") and not path.endswith("auth.json") else {}


def _rows_of(path: str) -> Iterable[bytes]:
    return opencode_database.rows_of(path) if opencode_database.is_session(path) else document_rows(path)


AGENT = Agent(
    name="opencode",
    title="opencode",
    passed_over=("storage", "snapshot", "worktree", "repos", "bin", "log", "tool-output"),
    logs_in=_logs_in,
    rows_of=_rows_of,
    recognises=lambda row: isinstance(row.get("info"), dict),
    spend=Spend,
)
