"""Claude Code. An answer is written once for each of its blocks, and again by each fork."""

import os
import re
import zlib
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from tipstaff.adapters.agents.protocol import Home, LoggedAgent, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.results import text_of_result
from tipstaff.adapters.agents.rows import Count, canonical, text_at, text_of
from tipstaff.adapters.agents.tiers import tier_of
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_PROGRESS = b'"type":"progress","data":'
"""How such a row's head ends. The head is what stands before the row's first inner object."""
_STILL_RUNNING = (b'{"type":"hook_', b'{"type":"bash_')
"""Nearly half of a log's rows say that a hook or a command is running. They are not worth decoding."""
_USERS_HEAD = b'"type":"user","message":'
_PROMPTS = ("user", "queue-operation")
_KIND_WITHIN_BYTES = 800
_VENDORS_ID_START, _VENDORS_ID_LENGTH = "msg_01", 28
_BILLED_APART = ("advisor_message", "compaction")
"""The kinds of iteration that an answer's own counts leave out."""
_KINDS = ("user", "assistant", "system", "attachment")
_ACTIONS = {
    **dict.fromkeys(("Bash", "PowerShell"), RUN),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), EDIT),
    **dict.fromkeys(("Read", "NotebookRead"), READ),
    **dict.fromkeys(("Grep", "Glob", "LS", "ToolSearch", "WebSearch"), SEARCH),
    **dict.fromkeys(("TaskOutput", "BashOutput", "TaskList", "TaskGet", "Monitor", "Sleep"), POLL),
    **dict.fromkeys(("Agent", "Task", "Workflow", "SendMessage"), DELEGATE),
}
_NOT_A_PERSON = (
    "<task-notification",
    "<local-command-",
    "<ide_",
    "<system-reminder",
    "<bash-stdout",
    "<bash-stderr",
    "[Request interrupted",
    "Stop hook feedback",
)
_INTERRUPTIONS = (
    "The user doesn't want to",
    "[Request interrupted",
    "Interrupted by user",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "Tool permission request failed",
    "Permission for this tool use was denied",
)


class _Lifetimes(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation: _Lifetimes | None = None
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    iterations: "list[_Usage] | None" = None
    type: str | None = None
    model: str | None = None

    def turn(self, identity: str, model: str, calls: int = 0) -> Turn:
        written = self.cache_creation_input_tokens or 0
        long = self.cache_creation.ephemeral_1h_input_tokens or 0 if self.cache_creation else 0
        counts = self.input_tokens or 0, written, self.output_tokens or 0, self.cache_read_input_tokens or 0
        tier = tier_of(self.service_tier, self.speed, self.inference_geo)
        return Turn(identity, model, *counts, calls, long if long < written else written, tier=tier)


class _Block(Struct, gc=False):
    type: str | None = None
    text: Any = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: Any = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    content: list[_Block | str] | str | None = None


class _Request(Struct, rename="camel", gc=False):
    model: str | None = None
    request_id: str | None = None
    usage: _Usage | None = None


class _Attachment(Struct, gc=False):
    type: Any = None
    prompt: Any = None
    sent: _Request | None = None
    came: _Request | None = None


class _Progress(Struct, rename="camel", gc=False):
    agent_id: str | None = None
    message: "_Row | str | None" = None


class _Row(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: Any = None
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
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None


class _Answer(Struct, array_like=True, gc=False):
    """The answer that an actor's last row belonged to."""

    message: str
    request: str
    prompt_tokens: int
    identity: str
    id_is_reused: bool
    users_rows: int
    calls: list[str] = []


_NO_USAGE = _Usage()


class Turns(TurnReader):
    answers: dict[str, _Answer] = {}
    users_rows: int = 0
    side_model: str = ""
    """The model of the last request outside the conversation, such as a compaction."""

    def begin(self, path: str) -> None:
        super().begin(path)
        above, inside, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
        if inside:
            self.session, self.actor = os.path.basename(above), self.session.removeprefix("agent-")

    def skim(self, line: bytes) -> bool:
        # Tool results are most of a log, and hold no usage of their own, so they are not even searched.
        head = line.find(b"{", 1)
        if line.endswith(_PROGRESS, 0, head):
            if line.startswith(_STILL_RUNNING, head):
                return True
            is_users = _is_users(line)
        else:
            is_users = line.endswith(_USERS_HEAD, 0, head)
        if is_users and self.started_at:
            self.users_rows += 1
            return True
        return False

    def read(self, outer: _Row, line: bytes) -> Iterable[Turn]:
        self.first_folder = self.first_folder or outer.cwd or ""
        row, actor = outer, outer.agent_id or ""
        if outer.data and isinstance(outer.data.message, _Row):
            row, actor = outer.data.message, outer.data.agent_id or "subagent"
        if row.type in ("assistant", None) and isinstance(row.message, _Message):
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
        if isinstance(given := block.input, dict):
            self.claims += claims_in_call(block.name or "", text_at(given, "command"), given, self.at)


def _is_users(row: bytes) -> bool:
    """Says whether the row itself is a user's, or the subagent's row that it passes on."""
    start = row.find(_USERS_HEAD + b'{"role":"user"', 0, _KIND_WITHIN_BYTES)
    return start >= 0 and b'"assistant"' not in row[:start]


def _is_noise(line: bytes) -> bool:
    head = line.find(b"{", 1)
    return line.endswith(_PROGRESS, 0, head) and line.startswith(_STILL_RUNNING, head)


def _with_iterations(usage: _Usage, turn: Turn) -> list[Turn]:
    apart = [part for part in usage.iterations or () if part.type in _BILLED_APART]
    for part in apart:
        part.inference_geo = part.inference_geo or usage.inference_geo
    return [turn, *(part.turn(f"{turn.id}/{n}", part.model or turn.model) for n, part in enumerate(apart))]


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    action = _ACTIONS.get(tool, OTHER)
    if action == RUN:
        command = text_at(given, "command")
        return call_step(tool, RUN, command.encode(errors="replace"), command)
    path = text_at(given, "file_path", "notebook_path") if action in (EDIT, READ) else ""
    old = new = ""
    if action == EDIT:
        listed = given.get("edits")
        edits = [edit for edit in listed if isinstance(edit, dict)] if isinstance(listed, list) else [given]
        old = "\n".join([text_at(edit, "old_string") for edit in edits])
        new = "\n".join([text_at(edit, "new_string", "content", "new_source") for edit in edits])
    identity = canonical(given, ("description",) if action == DELEGATE else ())
    return call_step(tool, action, identity, "", (path,) if path else (), old, new)


class Steps(StepReader):
    replies: dict[str, tuple[str, int]] = {}
    """By actor: the id of its last answer, and that reply's number."""
    reply_count: int = 0
    last_calls: dict[str, list[str]] = {}
    """By actor: the calls of that answer."""

    def read(self, outer: _Row, log: TurnReader) -> None:
        inner = outer
        actor = outer.agent_id or log.actor or ("sidechain" if outer.is_sidechain else "")
        if outer.data and isinstance(outer.data.message, _Row):
            inner, actor = outer.data.message, outer.data.agent_id or "subagent"
        if inner.type not in _KINDS:
            return
        self.actor = actor
        self.set_time(inner.timestamp or outer.timestamp)
        if isinstance(message := inner.message, _Message):
            content = message.content or []
            blocks = (
                [_Block("text", content)]
                if isinstance(content, str)
                else [it for it in content if isinstance(it, _Block)]
            )
            if inner.type == "assistant":
                self._read_answer(f"{message.id or inner.uuid} {inner.request_id}", message, blocks)
            else:
                self._read_user(blocks, by_person=not (inner.is_meta or inner.is_compact_summary))
        elif inner.subtype == "compact_boundary":
            self.add_compaction()
        elif inner.attachment and inner.attachment.type == "queued_command":
            self._read_user([_Block("text", text_of(inner.attachment.prompt))], by_person=True)

    def _read_answer(self, name: str, message: _Message, blocks: list[_Block]) -> None:
        last_name, self.reply = self.replies.get(self.actor, ("", 0))
        calls = self.last_calls.get(self.actor, [])
        # A gateway may give every answer one id, and no request id. Then an answered call ends a reply.
        is_answered = name.endswith(" None") and calls and not any(call in self.pending for call in calls)
        if name != last_name or is_answered:
            self.reply = self.reply_count = self.reply_count + 1
            self.replies[self.actor] = name, self.reply
            calls = self.last_calls[self.actor] = []
        for block in blocks:
            if block.type == "text" and message.model != "<synthetic>":
                self.add_answer(text_of(block.text))
            elif block.type == "tool_use" and (call_id := block.id or "") not in calls:
                calls.append(call_id)
                given = self.unknown_arguments() if block.input is None else block.input
                self.add_call(call_id, _step_of_call(block.name or "", given))

    def _read_user(self, blocks: list[_Block], by_person: bool) -> None:
        said = []
        for block in blocks:
            if block.type == "tool_result":
                by_person = False
                self._read_result(block)
            elif (text := text_of(block.text)) and not text.lstrip().startswith(_NOT_A_PERSON):
                said.append(text)
        if by_person and said:
            self.add_prompt("\n".join(said))

    def _read_result(self, block: _Block) -> None:
        output = text_of_result(block.content)
        if output.endswith(("</system-reminder>", "</system-reminder>\n")):
            output = output.partition("<system-reminder>")[0].rstrip()
        interrupted, code = False, None
        if block.is_error:
            output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            if found := re.match(r"Exit code:? (-?\d+)\n?", output):
                output, code = output[found.end() :], found[1]
            interrupted = output.startswith(_INTERRUPTIONS)
        self.finish(block.tool_use_id or "", output, bool(block.is_error), interrupted, code)


def _recognises(row: dict[str, Any]) -> bool:
    if row.get("type") in ("user", "assistant"):
        return isinstance(row.get("message"), dict)
    return "parentUuid" in row or ("type" in row and "sessionId" in row)


AGENT = LoggedAgent(
    name="claude",
    title="Claude Code",
    home=Home("~/.claude", "CLAUDE_CONFIG_DIR", ("projects",)),
    passed_over=("tool-results",),
    logs_in=lambda path, stamp: {path: stamp} if path.endswith((".jsonl", ".jsonl.record")) else {},
    recognises=_recognises,
    row=_Row,
    turns=Turns,
    steps=Steps,
    is_noise=_is_noise,
    holds_usage=lambda line: b'"usage"' in line and not _is_users(line),
    companions=lambda path: [os.path.join(path.removesuffix(".jsonl"), "subagents")],
    logs_every_branch=True,
)
