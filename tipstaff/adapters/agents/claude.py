"""Claude Code. An answer is written once for each of its blocks, and again by each fork."""

import os
import zlib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Agent, Count, SpendReader, Turn, decode_row
from tipstaff.sessions.task_claims import claims_in_command, claims_in_tool

PROGRESS = b'"type":"progress","data":'
"""How such a row's head ends. The head is what stands before the row's first inner object."""
STILL_RUNNING = (b'{"type":"hook_', b'{"type":"bash_')
"""Nearly half of a log's rows say that a hook or a command is running. They are not worth decoding."""
_USERS_HEAD = b'"type":"user","message":'
_PROMPTS = ("user", "queue-operation")
_KIND_WITHIN_BYTES = 800
_VENDORS_ID_START, _VENDORS_ID_LENGTH = "msg_01", 28
_BILLED_APART = ("advisor_message", "compaction")
"""The kinds of iteration that an answer's own counts leave out."""


class _Lifetimes(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation: _Lifetimes | None = None
    speed: str | None = None
    iterations: "list[_Usage] | None" = None
    type: str | None = None
    model: str | None = None

    def turn(self, identity: str, model: str, calls: int = 0) -> Turn:
        written = self.cache_creation_input_tokens or 0
        long = self.cache_creation.ephemeral_1h_input_tokens or 0 if self.cache_creation else 0
        counts = self.input_tokens or 0, written, self.output_tokens or 0, self.cache_read_input_tokens or 0
        return Turn(
            identity, model, *counts, calls, long if long < written else written, self.speed == "fast"
        )


class _Input(Struct, gc=False):
    command: Any = None
    id: Any = None
    issue_id: Any = None
    status: Any = None


class _Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    input: _Input | str | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    content: list[_Block | str] | str | None = None


class _Call(Struct, rename="camel", gc=False):
    model: str | None = None
    request_id: str | None = None
    usage: _Usage | None = None


class _Attachment(Struct, gc=False):
    sent: _Call | None = None
    came: _Call | None = None


class _Progress(Struct, rename="camel", gc=False):
    agent_id: str | None = None
    message: "_Row | str | None" = None


class _Row(Struct, rename="camel", gc=False):
    type: str = "assistant"
    message: _Message | str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    request_ref: str | None = None
    request_session_id: Any = None
    forked_from: Any = None
    uuid: str | None = None
    data: _Progress | None = None
    attachment: _Attachment | None = None


class _Answer(Struct, array_like=True, gc=False):
    """The answer that an actor's last row belonged to."""

    message: str
    request: str
    prompt_tokens: int
    identity: str
    id_is_reused: bool
    users_rows: int
    calls: list[str] = []


_ROW = msgspec.json.Decoder(_Row)
_NO_USAGE = _Usage()


def names_in(path: str) -> tuple[str, str]:
    """The session and the subagent that a log's path names."""
    name = os.path.basename(path).partition(".")[0]
    above, inside, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    return (os.path.basename(above), name.removeprefix("agent-")) if inside else (name, "")


class Spend(SpendReader):
    answers: dict[str, _Answer] = {}
    users_rows: int = 0
    side_model: str = ""
    """The model of the last request outside the conversation, such as a compaction."""

    def begin(self, path: str) -> None:
        self.session, self.actor = names_in(path)

    def read(self, row: bytes) -> Iterable[Turn]:
        # Tool results are most of a log, and hold no usage of their own, so they are not even searched.
        head = row.find(b"{", 1)
        if row.endswith(PROGRESS, 0, head):
            if row.startswith(STILL_RUNNING, head):
                return ()
            is_users = _is_users(row)
        else:
            is_users = row.endswith(_USERS_HEAD, 0, head)
        if is_users and self.started_at:
            self.users_rows += 1
            return ()
        try:
            return self._turns(decode_row(row, _ROW), row)
        except ValueError:
            if b'"usage"' in row and not _is_users(row):
                raise
            return ()

    def _turns(self, outer: _Row, line: bytes) -> Iterable[Turn]:
        row, actor = outer, outer.agent_id or ""
        if outer.data and isinstance(outer.data.message, _Row):
            row, actor = outer.data.message, outer.data.agent_id or "subagent"
        if row.type == "assistant" and isinstance(row.message, _Message):
            self._locate(outer, row)
            if outer.forked_from or outer.request_session_id not in (None, self.session):
                self.copied_until = max(self.copied_until, self.at + 1)
            return self._answer_turns(row, row.message, actor, line)
        self.users_rows += row.type == "user"
        # Claude Code's notes to itself may reach the file before older rows, so they do not date it.
        if not self.started_at and (row.uuid or row.type in _PROMPTS):
            self.set_time(row.timestamp)
        if row.attachment and row.attachment.sent:
            self.side_model = row.attachment.sent.model or ""
        if row.attachment and (came := row.attachment.came) and came.usage:
            self._locate(outer, row)
            identity = came.request_id or row.uuid or f"{self.session} {self.at}"
            return _with_iterations(came.usage, came.usage.turn(identity, came.model or self.side_model))
        return ()

    def _locate(self, outer: _Row, row: _Row) -> None:
        self.folder = outer.cwd or self.folder
        self.branch = outer.git_branch or ""
        self.session = outer.session_id or self.session
        self.set_time(row.timestamp or outer.timestamp)

    def _answer_turns(self, row: _Row, message: _Message, actor: str, line: bytes) -> list[Turn]:
        usage = message.usage or _NO_USAGE
        turn = usage.turn("", message.model or "")
        request = row.request_id or row.request_ref or ""
        name = message.id or request or row.uuid or f"{len(line.strip())} {zlib.crc32(line.strip())}"
        answer = self._answer(actor, name, request, turn.input + turn.cache_write + turn.cache_read)
        if isinstance(message.content, list):
            for block in message.content:
                if isinstance(block, _Block) and block.type == "tool_use":
                    self._note_call(answer, block)
        turn.id, turn.calls = answer.identity, len(answer.calls)
        return _with_iterations(usage, turn) if usage.iterations else [turn]

    def _answer(self, actor: str, message: str, request: str, prompt_tokens: int) -> _Answer:
        """A gateway may give many answers one id. A new request or size of prompt tells them apart."""
        last = self.answers.get(actor)
        is_reused = last is not None and last.message == message
        if last and is_reused and last.request == request:
            same_prompt = last.prompt_tokens == prompt_tokens or not (last.prompt_tokens and prompt_tokens)
            # Results may come between one answer's blocks, so they part answers only where ids say nothing.
            is_vague = last.id_is_reused or len(message) < _VENDORS_ID_LENGTH
            if request or (same_prompt and not (is_vague and last.users_rows != self.users_rows)):
                last.prompt_tokens = last.prompt_tokens or prompt_tokens
                return last
        if request:
            # A side question replays the conversation under new request ids.
            is_unique = not is_reused and message.startswith(_VENDORS_ID_START)
            identity = message if is_unique else f"{message} {request}"
        elif actor and not is_reused:
            # The parent's copy of a subagent's answer may lack the first block, and so its time.
            identity = f"{message} {actor}"
        else:
            # A fork's copy keeps the time, and another session's answer has its own.
            identity = f"{message} {self.at} {prompt_tokens if is_reused else ''}"
            identity += "+" * (last is not None and last.identity == identity)
        answer = self.answers[actor] = _Answer(
            message, request, prompt_tokens, identity, is_reused, self.users_rows
        )
        return answer

    def _note_call(self, answer: _Answer, block: _Block) -> None:
        if block.id and block.id in answer.calls:
            return
        answer.calls.append(block.id or "")
        if isinstance(given := block.input, _Input):
            if isinstance(given.command, str):
                self.claims += claims_in_command(given.command, self.at)
            elif task := given.id or given.issue_id:
                self.claims += claims_in_tool(block.name or "", task, given.status, self.at)


def _is_users(row: bytes) -> bool:
    """The row itself, or the subagent's row that it passes on."""
    start = row.find(_USERS_HEAD + b'{"role":"user"', 0, _KIND_WITHIN_BYTES)
    return start >= 0 and b'"assistant"' not in row[:start]


def _with_iterations(usage: _Usage, turn: Turn) -> list[Turn]:
    apart = [part for part in usage.iterations or () if part.type in _BILLED_APART]
    return [turn, *(part.turn(f"{turn.id}/{n}", part.model or turn.model) for n, part in enumerate(apart))]


def _recognises(row: dict[str, Any]) -> bool:
    if row.get("type") in ("user", "assistant"):
        return isinstance(row.get("message"), dict)
    return "parentUuid" in row or ("type" in row and "sessionId" in row)


AGENT = Agent(
    name="claude",
    title="Claude Code",
    passed_over=("tool-results",),
    logs_in=lambda path, stamp: {path: stamp} if path.endswith((".jsonl", ".jsonl.record")) else {},
    recognises=_recognises,
    spend=Spend,
    companions=lambda path: [os.path.join(path.removesuffix(".jsonl"), "subagents")],
    logs_every_branch=True,
)
