"""Codex. It records each reply's usage; older versions wrote only running totals."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

import zstandard

from tipstaff.adapters.agents import codex_items, codex_scripts
from tipstaff.adapters.agents.codex_rows import (
    CALLS,
    Counts,
    Git,
    Info,
    Item,
    Payload,
    Row,
    arguments_of,
    command_of,
    command_of_item,
)
from tipstaff.adapters.agents.codex_steps import Steps
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Turn, TurnReader
from tipstaff.adapters.agents.rows import text_of
from tipstaff.adapters.agents.tiers import tier_of, tier_of_provider
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.sessions.task_claims import claims_in_call

_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_HEAD_BYTES = 160
_HOLD_USAGE = (
    b'"token_count"',
    b'"token_usage_record"',
    b'"turn_context"',
    b'"session_meta"',
    b'"thread_settings"',
)
_STREAM_ROWS = ("thread.started", "turn.started", "item.started", "item.completed")


class Turns(TurnReader):
    thread: str = ""
    start_folder: str = ""
    start_git: tuple[str, str] = ("", "")
    model: str = ""
    has_records: bool = False
    totals: dict[str, Counts] = {}
    """The last running total under each rate limit."""
    restarts: int = 0
    provider: str = ""
    tier: str = ""
    logs_commands: bool = True
    is_scripting: bool = False
    counted_scripts: int = 0
    """The scripts of this reply. Each was counted as a call, which stands for the first that it makes."""

    def skim(self, line: bytes) -> bool:
        return line.find(b'_call_output"', 0, _HEAD_BYTES) >= 0

    def read(self, row: Row, line: bytes) -> Iterable[Turn]:
        if (payload := row.payload) is None:
            if row.thread_id and not self.thread:
                self.thread = self.session = row.thread_id
            return self._from_totals(Info(row.usage), "")
        self.set_time(row.timestamp)
        if row.type == "session_meta":
            self._read_header(payload)
        elif row.type == "turn_context":
            self.model = payload.model or self.model
            self._move(payload.cwd or self.folder)
        elif payload.usage and "token_usage_record" in (row.type, payload.type):
            return self._recorded(payload, payload.usage.counts())
        elif payload.type == "token_count":
            self.counted_scripts = 0
            if payload.info and not self.has_records:
                limit = payload.rate_limits.limit_id if payload.rate_limits else None
                return self._from_totals(payload.info, limit or "")
        elif settings := payload.thread_settings:
            self.provider = settings.model_provider_id or self.provider
            self.tier = tier_of(settings.service_tier)
        elif payload.type in CALLS:
            return (self._call(payload),)
        elif called := codex_items.called_by_script(payload, self.is_scripting):
            return self._scripts_call(called)
        return ()

    def _read_header(self, header: Payload) -> None:
        if not self.thread:
            self.thread = header.id or self.session
            self.session, self.actor = header.names(self.session)
        # A later header with another id is an ancestor's, replayed.
        for name in (header.forked_from_id, header.id):
            if name and name != self.thread and name not in self.ancestors:
                self.ancestors += (name,)
        if (header.id or self.thread) == self.thread:
            self.provider, self.logs_commands = header.model_provider or "", header.logs_commands
            git = header.git or Git()
            self.start_folder, self.start_git = header.cwd or "", (git.branch or "", git.commit_hash or "")
            self._move(self.start_folder)

    def _move(self, folder: str) -> None:
        """The branch is recorded once, for the folder that the session began in."""
        stayed = f"{folder}/".startswith(f"{self.start_folder.rstrip('/')}/")
        self.folder = folder
        self.branch, self.commit = self.start_git if stayed else ("", "")

    def _recorded(self, record: Payload, counts: Counts) -> Iterable[Turn]:
        is_first, self.has_records = not self.has_records, True
        if (
            is_first
            and record.thread_token_usage
            and record.thread_token_usage.counts() in self.totals.values()
        ):
            return ()
        name = record.response_id or f"{self.at} {counts}"
        return (self._turn(name, counts, record.model, record.thread_id),)

    def _from_totals(self, info: Info, limit: str) -> Iterable[Turn]:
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

    def _turn(self, name: str, counts: Counts, model: str | None = None, thread: str | None = None) -> Turn:
        prompt, cached, written, output = counts
        identity = f"{thread or self.thread or self.session} {name}"
        uncached = max(prompt - cached - written, 0)
        model = model or self.model
        tier = tier_of_provider(self.provider, model) or self.tier
        return Turn(identity, model, uncached, written, output, cached, replay_id=name, tier=tier)

    def _call(self, call: Payload) -> Turn:
        arguments = arguments_of(call.arguments)
        command = command_of(arguments)
        self.is_scripting = call.is_script
        if call.is_script:
            source = text_of(call.input)
            command = "" if self.logs_commands else codex_scripts.only_command(source)
            self.counted_scripts += not codex_scripts.waiting_step(source)
        self.claims += claims_in_call(call.tool, command, arguments, self.at)
        return self._one_call(call.call_id)

    def _scripts_call(self, item: Item) -> Iterable[Turn]:
        self.claims += claims_in_call(
            codex_items.mcp_tool(item), command_of_item(item), item.arguments, self.at
        )
        if self.counted_scripts:
            self.counted_scripts -= 1
            return ()
        return (self._one_call(item.id),)

    def _one_call(self, call_id: str | None) -> Turn:
        turn = self._turn(call_id or str(self.at), (0, 0, 0, 0))
        turn.calls = 1
        return turn


def _skipped_a_reply(growth: int, prompt: int) -> bool:
    """A reply that has no row shows only in the total, as one more prompt of nearly the same size."""
    return 0 < abs(growth - 2 * prompt) < prompt / 10


def _rows_of(path: str) -> Iterator[bytes] | None:
    with open(path, "rb") as file:
        return _decompressed(path) if file.read(4) == _ZSTANDARD or path.endswith(".zst") else None


def _decompressed(path: str) -> Iterator[bytes]:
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


def _recognises(row: dict[str, Any]) -> bool:
    return "type" in row and (isinstance(row.get("payload"), dict) or row["type"] in _STREAM_ROWS)


AGENT = LoggedAgent(
    name="codex",
    title="Codex",
    home=Home("~/.codex", "CODEX_HOME", ("sessions", "archived_sessions")),
    logs_in=lambda path, stamp: {path: stamp} if path.endswith((".jsonl", ".jsonl.zst")) else {},
    rows_of=_rows_of,
    recognises=_recognises,
    row=Row,
    turns=Turns,
    steps=Steps,
    holds_usage=lambda line: any(mark in line for mark in _HOLD_USAGE),
)
