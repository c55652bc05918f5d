"""Codex. It records each reply's usage; older versions wrote only running totals."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Agent, Count, SpendReader, Turn, decode_row, text_at
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.sessions.task_claims import claims_in_call

CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_HEAD_BYTES = 160
_HOLD_USAGE = (b'"token_count"', b'"token_usage_record"', b'"turn_context"', b'"session_meta"')

_Counts = tuple[int, int, int, int]
"""The whole prompt, the parts of it that were read from the cache and written to it, and the output."""


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def counts(self) -> _Counts:
        cached, written = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        return self.input_tokens or 0, cached, written, self.output_tokens or 0


class _Info(Struct, gc=False):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Git(Struct, gc=False):
    branch: str | None = None
    commit_hash: str | None = None


class _Limits(Struct, gc=False):
    limit_id: str | None = None


class Header(Struct, gc=False):
    id: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    source: Any = None

    def names(self, otherwise: str) -> tuple[str, str]:
        """The session and the subagent that a `session_meta` row names."""
        parent = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            parent = parent.get(key) if isinstance(parent, dict) else None
        own = self.id or otherwise
        root = self.session_id if self.session_id != own else None
        session = root or (parent if isinstance(parent, str) else own)
        return session, "" if session == own else own


class _Payload(Header, gc=False):
    type: str | None = None
    forked_from_id: str | None = None
    git: _Git | None = None
    model: str | None = None
    info: _Info | None = None
    rate_limits: _Limits | None = None
    thread_id: str | None = None
    response_id: str | None = None
    usage: _Usage | None = None
    thread_token_usage: _Usage | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    payload: _Payload | None = None


_ROW = msgspec.json.Decoder(_Row)


def arguments_of(given: Any) -> dict[str, Any]:
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            given = msgspec.json.decode(given)
    return given if isinstance(given, dict) else {"input": given}


def command_of(arguments: dict[str, Any]) -> str:
    if not isinstance(words := arguments.get("command"), list):
        return text_at(arguments, "cmd", "command")
    return str(words[2]) if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(map(str, words))


class Spend(SpendReader):
    thread: str = ""
    start_folder: str = ""
    start_git: tuple[str, str] = ("", "")
    model: str = ""
    has_records: bool = False
    totals: dict[str, _Counts] = {}
    """The last running total under each rate limit."""
    restarts: int = 0

    def begin(self, path: str) -> None:
        self.session = os.path.basename(path).partition(".")[0]

    def read(self, row: bytes) -> Iterable[Turn]:
        if row.find(b'_call_output"', 0, _HEAD_BYTES) >= 0:
            return ()
        try:
            return self._turns(decode_row(row, _ROW))
        except ValueError:
            if any(mark in row for mark in _HOLD_USAGE):
                raise
            return ()

    def _turns(self, row: _Row) -> Iterable[Turn]:
        if (payload := row.payload) is None:
            return ()
        self.set_time(row.timestamp)
        if row.type == "session_meta":
            self._read_header(payload)
        elif row.type == "turn_context":
            self.model = payload.model or self.model
            self._move(payload.cwd or self.folder)
        elif payload.usage and "token_usage_record" in (row.type, payload.type):
            return self._recorded(payload, payload.usage.counts())
        elif payload.type == "token_count" and payload.info and not self.has_records:
            limit = payload.rate_limits.limit_id if payload.rate_limits else None
            return self._from_totals(payload.info, limit or "")
        elif payload.type in CALLS:
            return (self._call(payload),)
        return ()

    def _read_header(self, header: _Payload) -> None:
        if not self.thread:
            self.thread = header.id or self.session
            self.session, self.actor = header.names(self.session)
        # A later header with another id is an ancestor's, replayed.
        for name in (header.forked_from_id, header.id):
            if name and name != self.thread and name not in self.ancestors:
                self.ancestors += (name,)
        if (header.id or self.thread) == self.thread:
            git = header.git or _Git()
            self.start_folder, self.start_git = header.cwd or "", (git.branch or "", git.commit_hash or "")
            self._move(self.start_folder)

    def _move(self, folder: str) -> None:
        """The branch is recorded once, for the folder that the session began in."""
        stayed = f"{folder}/".startswith(f"{self.start_folder.rstrip('/')}/")
        self.folder = folder
        self.branch, self.commit = self.start_git if stayed else ("", "")

    def _recorded(self, record: _Payload, counts: _Counts) -> Iterable[Turn]:
        is_first, self.has_records = not self.has_records, True
        if (
            is_first
            and record.thread_token_usage
            and record.thread_token_usage.counts() in self.totals.values()
        ):
            return ()
        name = record.response_id or f"{self.at} {counts}"
        return (self._turn(name, counts, record.model, record.thread_id),)

    def _from_totals(self, info: _Info, limit: str) -> Iterable[Turn]:
        """Totals can repeat, step back and interleave, so the last reply's counts are the better guide."""
        if info.total_token_usage is None:
            return ()
        totals = info.total_token_usage.counts()
        last = info.last_token_usage.counts() if info.last_token_usage else None
        is_repeat, before = totals in self.totals.values(), self.totals.get(limit)
        self.totals[limit] = totals
        if is_repeat:
            return ()
        spent = last or totals
        if before and (totals[0] < before[0] or totals[3] < before[3]):
            self.restarts += spent == totals
        elif before and (last is None or _skipped_a_reply(totals[0] - before[0], last[0])):
            prompt, cached, written, output = (max(a - b, 0) for a, b in zip(totals, before, strict=True))
            spent = prompt, cached, written, output
        return (self._turn(f"{self.restarts} {totals}", spent),)

    def _turn(self, name: str, counts: _Counts, model: str | None = None, thread: str | None = None) -> Turn:
        prompt, cached, written, output = counts
        identity = f"{thread or self.thread or self.session} {name}"
        uncached = max(prompt - cached - written, 0)
        return Turn(identity, model or self.model, uncached, written, output, cached, replay_id=name)

    def _call(self, call: _Payload) -> Turn:
        arguments = arguments_of(call.arguments)
        self.claims += claims_in_call(call.name or "", command_of(arguments), arguments, self.at)
        turn = self._turn(call.call_id or str(self.at), (0, 0, 0, 0))
        turn.calls = 1
        return turn


def _skipped_a_reply(growth: int, prompt: int) -> bool:
    """A reply that has no row shows only in the total, as one more prompt of nearly the same size."""
    return 0 < abs(growth - 2 * prompt) < prompt / 10


def _rows_of(path: str) -> Iterator[bytes] | None:
    with open(path, "rb") as file:
        return _decompressed(path) if file.read(4) == _ZSTANDARD or path.endswith(".zst") else None


def _decompressed(path: str) -> Iterator[bytes]:
    import zstandard

    try:
        with open(path, "rb") as file:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            lines, line = io.BufferedReader(stream), b""
            while piece := lines.readline(limits.LINE_BYTES):
                yield (line := piece)
    except zstandard.ZstdError:
        raise ParseError("is not a whole Zstandard file") from None
    # The library ends quietly where a file was cut short.
    if not line.rstrip().endswith(b"}") and os.path.getsize(path):
        raise ParseError("is not a whole Zstandard file")


AGENT = Agent(
    name="codex",
    title="Codex",
    logs_in=lambda path, stamp: {path: stamp} if path.endswith((".jsonl", ".jsonl.zst")) else {},
    rows_of=_rows_of,
    recognises=lambda row: "type" in row and isinstance(row.get("payload"), dict),
    spend=Spend,
)
