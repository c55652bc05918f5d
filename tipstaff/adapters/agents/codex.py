"""Codex. It records each reply's usage; older versions wrote only running totals."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import zstandard
from msgspec import Struct

from tipstaff.adapters.agents import patches
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.rows import (
    Count,
    canonical,
    text_at,
    text_of,
)
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.model.session import DELEGATE, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_HEAD_BYTES = 160
_HOLD_USAGE = (b'"token_count"', b'"token_usage_record"', b'"turn_context"', b'"session_meta"')

_Counts = tuple[int, int, int, int]
"""The whole prompt, the parts of it that were read from the cache and written to it, and the output."""
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell", "Bash")
_ACTIONS = {
    **dict.fromkeys(("write_stdin", "wait", "wait_agent", "list_agents"), POLL),
    **dict.fromkeys(("read_file", "view_image"), READ),
    **dict.fromkeys(("grep_files", "list_dir"), SEARCH),
    "spawn_agent": DELEGATE,
}
_FAILURES = (
    "apply_patch verification failed",
    "failed in sandbox",
    "failed to parse function arguments",
    "exec_command failed",
    "write_stdin failed",
    "execution error",
    "unsupported ",
    "error: ",
)
_INTERRUPTIONS = ("aborted", "exec command rejected by user", "patch rejected by user", "rejected by user")
_PREAMBLE = ("Chunk ID:", "Exit code:", "Wall time:")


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


class _Item(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    content: Any = None
    exit_code: Any = None


class _Payload(Struct, gc=False):
    id: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    source: Any = None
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
    role: Any = None
    content: Any = None
    message: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    exit_code: Any = None
    item: _Item | None = None

    def names(self, otherwise: str) -> tuple[str, str]:
        """Gives the session and the subagent that a `session_meta` row names."""
        parent = self.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            parent = parent.get(key) if isinstance(parent, dict) else None
        own = self.id or otherwise
        root = self.session_id if self.session_id != own else None
        session = root or (parent if isinstance(parent, str) else own)
        return session, "" if session == own else own


class _Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    payload: _Payload | None = None


def _arguments_of(given: Any) -> dict[str, Any]:
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            given = msgspec.json.decode(given)
    return given if isinstance(given, dict) else {"input": given}


def _command_of(arguments: dict[str, Any]) -> str:
    if not isinstance(words := arguments.get("command"), list):
        return text_at(arguments, "cmd", "command")
    return str(words[2]) if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(map(str, words))


class Turns(TurnReader):
    thread: str = ""
    start_folder: str = ""
    start_git: tuple[str, str] = ("", "")
    model: str = ""
    has_records: bool = False
    totals: dict[str, _Counts] = {}
    """The last running total under each rate limit."""
    restarts: int = 0

    def skim(self, line: bytes) -> bool:
        return line.find(b'_call_output"', 0, _HEAD_BYTES) >= 0

    def read(self, row: _Row, line: bytes) -> Iterable[Turn]:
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
        elif payload.type in _CALLS:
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
        arguments = _arguments_of(call.arguments)
        self.claims += claims_in_call(call.name or "", _command_of(arguments), arguments, self.at)
        turn = self._turn(call.call_id or str(self.at), (0, 0, 0, 0))
        turn.calls = 1
        return turn


def _skipped_a_reply(growth: int, prompt: int) -> bool:
    """A reply that has no row shows only in the total, as one more prompt of nearly the same size."""
    return 0 < abs(growth - 2 * prompt) < prompt / 10


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = _arguments_of(arguments)
    command = _command_of(given)
    if tool == "apply_patch":
        return patches.patch_step(text_at(given, "input", "patch") or command)
    if tool not in _SHELLS:
        return call_step(tool, _ACTIONS.get(tool, OTHER), canonical(given))
    if patches.MARK in command and re.search(r"\bapply_?patch\b", command.partition(patches.MARK)[0]):
        return patches.patch_step(command)
    return call_step(tool, RUN, f"{text_at(given, 'workdir')} {command}".encode(errors="replace"), command)


def _unwrapped(output: str) -> tuple[str, bool, str]:
    """Gives a result without what Codex adds, whether it failed, and the id of a process that still runs."""
    if output.startswith('{"output"'):
        result = _arguments_of(output)
        about = result.get("metadata")
        return (
            text_at(result, "output", "input"),
            isinstance(about, dict) and bool(about.get("exit_code")),
            "",
        )
    if not output.startswith(_PREAMBLE):
        return output, output.startswith(_FAILURES), ""
    preamble, _, text = output.partition("\nOutput:")
    failed = re.search(r"(?:Exit code:|exited with code) -?[1-9]", preamble)
    running = re.search(r"running with session ID (\S+)", preamble)
    return text.removeprefix("\n"), bool(failed), running[1] if running else ""


class Steps(StepReader):
    in_reply: bool = False
    failed: list[str] = []
    """The pending calls whose failure an event has told."""
    polls: dict[str, str] = {}
    """The process that each pending call waits for."""
    last_prompt: tuple[str, int] = ("", -1)
    """The kind of row that gave the last prompt, and the reply before it. Some versions write two kinds."""

    def read(self, row: _Row, log: TurnReader) -> None:
        if (payload := row.payload) is None:
            return
        self.actor = log.actor
        self.set_time(row.timestamp)
        if row.type == "response_item":
            self._read_item(payload)
        elif row.type == "event_msg":
            self._read_event(payload)
        elif row.type == "compacted":
            self.add_compaction()

    def _read_event(self, event: _Payload) -> None:
        item = event.item or _Item()
        if event.type == "user_message" or item.type == "UserMessage":
            kind, reply = self.last_prompt
            if kind == event.type or reply != self.reply:
                self.add_prompt(text_of(event.message or item.content))
            self.last_prompt, self.in_reply = (event.type or "", self.reply), False
        elif (event.exit_code or item.exit_code) and (call_id := event.call_id or item.id) in self.pending:
            self.failed = [*self.failed[-20:], call_id or ""]
        elif event.type == "token_count":
            self.in_reply = False

    def _read_item(self, item: _Payload) -> None:
        call_id = item.call_id or ""
        if item.type in _CALLS or (item.type == "message" and item.role == "assistant"):
            self.reply += not self.in_reply
            self.in_reply = True
        if item.type in _CALLS:
            given = _arguments_of(item.arguments or item.input or item.action or self.unknown_arguments())
            tool = "local_shell" if item.type == "local_shell_call" else item.name or ""
            self.add_call(call_id, _step_of_call(tool, given))
            if item.name == "write_stdin":
                self.polls[call_id] = str(given.get("session_id"))
        elif item.type == "message" and item.role == "assistant":
            self.add_answer(text_of(item.content))
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            self.in_reply = False
            output = item.output.get("content") if isinstance(item.output, dict) else item.output
            self._read_result(call_id, text_of(output))

    def _read_result(self, call_id: str, wrapped: str) -> None:
        """A long command returns at once and is polled. Its last poll tells how the command ended."""
        output, failed, running = _unwrapped(wrapped)
        process = self.polls.pop(call_id, None)
        if running and process is None and call_id in self.pending:
            self.pending[f"process {running}"] = self.pending.pop(call_id)
            return
        if process is not None and not running:
            self.finish(f"process {process}", output, failed)
        self.finish(call_id, output, failed or call_id in self.failed, wrapped.startswith(_INTERRUPTIONS))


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


AGENT = LoggedAgent(
    name="codex",
    title="Codex",
    home=Home("~/.codex", "CODEX_HOME", ("sessions", "archived_sessions")),
    logs_in=lambda path, stamp: {path: stamp} if path.endswith((".jsonl", ".jsonl.zst")) else {},
    rows_of=_rows_of,
    recognises=lambda row: "type" in row and isinstance(row.get("payload"), dict),
    row=_Row,
    turns=Turns,
    steps=Steps,
    holds_usage=lambda line: any(mark in line for mark in _HOLD_USAGE),
)
