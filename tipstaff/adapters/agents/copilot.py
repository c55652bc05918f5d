"""Copilot CLI. One log of events holds a session, its subagents and every time that it was resumed."""

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from msgspec import Struct, field

from tipstaff.adapters.agents.hooks import HeardCall
from tipstaff.adapters.agents.patches import patch_step
from tipstaff.adapters.agents.protocol import Home, LoggedAgent, Stamp, StepReader, Turn, TurnReader
from tipstaff.adapters.agents.results import with_attachments
from tipstaff.adapters.agents.rows import Count, canonical, text_at, text_of
from tipstaff.adapters.agents.tiers import tier_of_provider
from tipstaff.formats.jsonl import mapping
from tipstaff.model.session import DELEGATE, EDIT, OTHER, POLL, READ, RUN, SEARCH, Step
from tipstaff.model.times import EPOCH
from tipstaff.sessions.steps import call_step
from tipstaff.sessions.task_claims import claims_in_call

_ACTIONS = {
    **dict.fromkeys(("bash", "powershell"), RUN),
    **dict.fromkeys(("edit", "create"), EDIT),
    "view": READ,
    **dict.fromkeys(("grep", "rg", "glob"), SEARCH),
    **dict.fromkeys(("read_bash", "list_bash", "read_powershell", "read_agent", "list_agents"), POLL),
    "task": DELEGATE,
}
_NOISE = (b'{"type":"system.', b'{"type":"assistant.turn_', b'{"type":"hook.start"')
_WITHOUT_TURNS = (*_NOISE, b'{"type":"hook.', b'{"type":"assistant.message"', b'{"type":"tool.execution_c')
_SHELL_TRAILER = r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z"
_HOOKS_NOTE = '" succeeded. Additional guidance from postToolUse hooks:\n'
"""It follows a blank line, and `Tool "NAME`."""


class _Usage(Struct, rename="camel", gc=False):
    model: str | None = None
    model_provider: str | None = None
    api_call_id: str | None = None
    input_tokens: Count = 0
    """With what was read from the cache and written to it."""
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0


class _Data(Struct, rename="camel", gc=False):
    """The fields of all the events that are read. Other events use some of these names for other things."""

    session_id: Any = None
    context: Any = None
    cwd: Any = None
    branch: Any = None
    head_commit: Any = None
    usage: _Usage | None = None
    compaction_tokens_used: _Usage | None = None
    content: Any = None
    summary: Any = None
    source: Any = None
    is_autopilot_continuation: Any = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    error: Any = None
    shell_execution: Any = None
    output: Any = None


class _Row(Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    data: _Data = field(default_factory=_Data)


class Turns(TurnReader):
    model: str = ""
    provider: str = ""
    """Those of the last answer."""

    def begin(self, path: str) -> None:
        self.session = os.path.basename(os.path.dirname(path))

    def skim(self, line: bytes) -> bool:
        return line.startswith(_WITHOUT_TURNS)

    def read(self, row: _Row, line: bytes) -> Iterator[Turn]:
        self.set_time(row.timestamp)
        if turn := self._turn(row):
            self.actor = row.agent_id or ""
            yield turn
            self.actor = ""
        elif not row.agent_id:
            self._follow_session(row.type, row.data)

    def _turn(self, row: _Row) -> Turn | None:
        data = row.data
        if row.type == "session.usage_record" and data.usage:
            self.model, self.provider = data.usage.model or self.model, data.usage.model_provider or ""
            return self._answer(row, data.usage)
        # The totals at `session.shutdown` leave compactions out, and a killed session has none.
        if row.type == "session.compaction_complete" and data.compaction_tokens_used:
            return self._answer(row, data.compaction_tokens_used)
        if row.type == "tool.execution_start":
            command = text_at(mapping(data.arguments), "command")
            found = claims_in_call(data.tool_name or "", command, data.arguments, self.at)
            self.claims += [claim for claim in found if claim not in self.claims]
            return Turn(f"call {data.tool_call_id or row.id} {self.at}", self.model, calls=1)
        return None

    def _answer(self, row: _Row, usage: _Usage) -> Turn:
        read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
        uncached = max((usage.input_tokens or 0) - read - written, 0)
        # A gateway may give every answer one id, and a fork copies rows with their times.
        name = f"{usage.api_call_id or row.id} {self.at}"
        model = usage.model or self.model
        tier = tier_of_provider(self.provider, model)
        return Turn(name, model, uncached, written, usage.output_tokens or 0, read, tier=tier)

    def _follow_session(self, kind: str, data: _Data) -> None:
        if kind == "session.start" and isinstance(data.session_id, str):
            self.session = data.session_id or self.session
        if kind in ("session.start", "session.resume"):
            self._move(mapping(data.context))
        elif kind == "session.context_changed":
            self._move({"cwd": data.cwd, "branch": data.branch, "headCommit": data.head_commit})

    def _move(self, place: dict[str, Any]) -> None:
        if folder := text_at(place, "cwd"):
            self.folder, self.branch = folder, text_at(place, "branch")
            self.commit = text_at(place, "headCommit")


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    if tool == "apply_patch":
        return patch_step(text_at(given, "input", "patch"))
    action = _ACTIONS.get(tool, OTHER)
    command = text_at(given, "command") if action == RUN else ""
    path = text_at(given, "path") if action in (EDIT, READ) else ""
    old, new = (text_at(given, "old_str"), text_at(given, "new_str", "file_text")) if path else ("", "")
    identity = canonical(given, ("description", "shellId") if action == RUN else ("description",))
    return call_step(tool, action, identity, command, (path,) if path else (), old, new)


class Steps(StepReader):
    is_sent_back: bool = False
    """Whether a hook has just sent the turn back. Its reason is then logged as if a person had typed it."""

    def read(self, row: _Row, log: TurnReader) -> None:
        self.actor, data = row.agent_id or "", row.data
        self.set_time(row.timestamp)
        match row.type:
            case "user.message":
                self._read_message(data)
            case "hook.end" if mapping(data.output).get("decision") == "block":
                self.is_sent_back = True
            case "assistant.message":
                self.reply += 1
                self.is_sent_back = False
                self.add_answer(text_of(data.content))
            case "session.task_complete":
                self.add_answer(text_of(data.summary))
            case "tool.execution_start":
                given = self.unknown_arguments() if data.arguments is None else data.arguments
                self.add_call(data.tool_call_id or "", _step_of_call(data.tool_name or "", given))
            case "tool.execution_complete":
                self.finish(data.tool_call_id or "", *_result_of(data))
            case "session.compaction_complete" if data.success is not False:
                self.add_compaction()

    def _read_message(self, data: _Data) -> None:
        # A subagent's task has its parent as the source. A skill's text has the skill.
        source = text_of(data.source)
        is_prompt = source in ("", "user") or (bool(self.actor) and source.startswith("agent-"))
        if is_prompt and not (self.is_sent_back or data.is_autopilot_continuation):
            self.add_prompt(text_of(data.content))


def digest_of_call(call: HeardCall) -> int:
    return _step_of_call(call.tool, call.arguments).call


def has_failed(call: HeardCall) -> bool:
    return _result_of(_Data(**call.ending or {}))[1]


def finish_heard_call(step: Step, call: HeardCall) -> None:
    """Ends an open step just as the row will that Copilot writes after its hooks."""
    if call.ending:
        reader = Steps(at=EPOCH + timedelta(milliseconds=call.at), steps=[step], pending={"": step.number})
        reader.finish("", *_result_of(_Data(**call.ending)))


def _result_of(data: _Data) -> tuple[str, bool, bool, object]:
    """Gives a call's output, whether it failed, whether it was denied, and its exit code."""
    error, result = mapping(data.error), mapping(data.result)
    output = text_at(error, "message") or _without_hooks_note(text_at(result, "content"))
    exit_code = mapping(data.shell_execution).get("exitCode")
    if trailer := re.search(_SHELL_TRAILER, output[-200:]):
        output, exit_code = output.removesuffix(trailer[0]), exit_code or int(trailer[1])
    output = with_attachments(output, result.get("binaryResultsForLlm") or [])
    # A command that fails is still a call that succeeded.
    failed = data.success is False or bool(exit_code)
    return output, failed, error.get("code") in ("denied", "rejected"), exit_code


def _without_hooks_note(content: str) -> str:
    """Takes off what a hook has told the model. It hides the shell's trailer, which differs at each call."""
    before, found, _ = content.rpartition(_HOOKS_NOTE)
    return before.rpartition('\n\nTool "')[0] if found else content


def _logs_in(path: str, stamp: Stamp) -> dict[str, Stamp]:
    return {path: stamp} if os.path.basename(path) == "events.jsonl" else {}


def _recognises(row: dict[str, Any]) -> bool:
    families = ("session.", "user.", "assistant.", "tool.")
    return isinstance(row.get("data"), dict) and text_at(row, "type").startswith(families)


AGENT = LoggedAgent(
    name="copilot",
    title="Copilot CLI",
    home=Home("~/.copilot", "COPILOT_HOME", ("session-state",)),
    passed_over=("checkpoints", "rewind-file-snapshots", "files", "research", ".session-operation-locks"),
    logs_in=_logs_in,
    recognises=_recognises,
    row=_Row,
    turns=Turns,
    steps=Steps,
    is_noise=lambda line: line.startswith(_NOISE),
    holds_usage=lambda line: b'"inputTokens"' in line,
)
