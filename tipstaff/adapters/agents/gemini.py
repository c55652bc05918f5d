"""Gemini CLI. A message is written again whenever it changes, and the last copy stands."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from tipstaff.adapters.agents.documents import document_rows, is_document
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
from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode
from tipstaff.sessions.task_claims import claims_in_call


class _Tokens(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str | None = None
    result: Any = None


class Row(Struct, rename="camel", gc=False):
    """A header, a message, or an update to the header."""

    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    model: str | None = None
    content: Any = None
    tokens: _Tokens | None = None
    tool_calls: list[Call] | None = None
    messages: "list[Row] | None" = None
    update: "Row | None" = field(default=None, name="$set")

    def all_messages(self) -> "list[Row]":
        return [self] if self.type else (self.update or self).messages or []


ROW = msgspec.json.Decoder(Row)


def _place(path: str) -> tuple[str, str]:
    """The folder that the log's project is in, and for a subagent's log the session above it."""
    project, _, below = path.rpartition(f"{os.sep}chats{os.sep}")
    folder = ""
    with suppress(OSError, ParseError):
        folder = decode(read_bytes(os.path.join(project, ".project_root"))).strip() if project else ""
    return folder, os.path.dirname(below) if project else ""


def read_header(reader: Reader, header: Row) -> None:
    if not header.session_id:
        return
    if reader.actor:
        reader.actor = header.session_id
    else:
        reader.session = header.session_id
    # Older versions name the project only by the SHA-256 of its folder.
    reader.folder = reader.folder or f"sha256:{header.project_hash}"
    reader.set_time(header.start_time)


def begin(reader: Reader, path: str) -> None:
    reader.folder, parent = _place(path)
    name = os.path.basename(path).partition(".")[0]
    reader.session, reader.actor = (parent, name) if parent else (name, "")


class Spend(SpendReader):
    last_message: tuple[str, int] = ("", 0)
    """Its id, and when it was first written."""

    def begin(self, path: str) -> None:
        begin(self, path)

    def read(self, row: bytes) -> Iterator[Turn]:
        try:
            entry = decode_row(row, ROW)
        except ValueError:
            if b'"tokens"' in row:
                raise
            return
        read_header(self, entry)
        for message in entry.all_messages():
            if message.type == "gemini" and (message.tokens or message.tool_calls):
                yield self._turn(message, message.tokens or _Tokens())

    def _turn(self, message: Row, tokens: _Tokens) -> Turn:
        self.set_time(message.timestamp)
        if not message.id or self.last_message[0] != message.id:
            self.last_message = message.id or "", self.at
        calls = message.tool_calls or []
        for call in calls:
            command = text_at(call.args, "command") if isinstance(call.args, dict) else ""
            found = claims_in_call(call.name, command, call.args, self.at)
            self.claims += [claim for claim in found if claim not in self.claims]
        cached = tokens.cached or 0
        uncached = max((tokens.input or 0) - cached, 0) + (tokens.tool or 0)
        output = (tokens.output or 0) + (tokens.thoughts or 0)
        return Turn(str(self.last_message), message.model or "", uncached, 0, output, cached, len(calls))


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    is_chat = f"{os.sep}chats{os.sep}" in path or os.path.basename(path).startswith("session-")
    return {path: stamp} if is_chat and path.endswith((".json", ".jsonl")) else {}


def _rows_of(path: str) -> Iterable[bytes] | None:
    return document_rows(path) if is_document(path) else None


def _companions(path: str) -> list[str]:
    """Subagents' logs lie in a folder named by the session's id, whose start ends the log's name."""
    chats, short_id = os.path.dirname(path), os.path.splitext(path)[0][-8:]
    return [os.path.join(chats, name) for name in os.listdir(chats or ".") if name.startswith(short_id)]


AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    passed_over=("tool-outputs", "checkpoints"),
    logs_in=_logs_in,
    rows_of=_rows_of,
    recognises=lambda row: ("sessionId" in row and "type" not in row) or row.get("type") == "gemini",
    spend=Spend,
    companions=_companions,
    last_wins=True,
)
