"""Copilot CLI's hooks. It also runs Claude Code's, and gives those the same payloads in Claude's spelling."""

import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, ClassVar

import msgspec

from tipstaff.adapters.agents.hooks import (
    AgentHooks,
    HeardCall,
    HookAnswer,
    HookCheckouts,
    HookEvent,
    Moment,
    Obstacle,
    Output,
    Settings,
    Wired,
    home_of,
)
from tipstaff.adapters.agents.rows import decode_row, text_at
from tipstaff.formats.files import is_at_or_below
from tipstaff.formats.jsonl import mapping, value_at

_LOG_NAME = "events.jsonl"
_TAIL_BYTES = 1024 * 1024
_FLUSH_SECONDS = 1
"""Copilot writes its log once 0.1 s has passed with no event, and else after 0.5 s."""
_RECENT_LOGS = 20
_READING = (
    "view grep rg glob lsp read_bash list_bash read_powershell list_powershell read_agent list_agents"
    " session_store_sql fetch_copilot_cli_documentation tool_search_tool"
)
# `sql` reaches only the session's own database, which holds its list of things to do.
_REPORTING = "ask_user task_complete report_intent exit_plan_mode update_todo sql write_agent"
_WINDING_DOWN = "stop_bash stop_powershell"
_AS_CLAUDE_NAMES_THEM = "Read Grep Glob AskUserQuestion TodoWrite"
_CLAUDES_SPELLING = {
    "sessionId": "session_id",
    "agentId": "agent_id",
    "parentAgentId": "parent_agent_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "response": "last_assistant_message",
}
_EVENT_BY_FIELD = {
    "hookName": "permissionRequest",
    "errorContext": "errorOccurred",
    "reason": "sessionEnd",
    "toolResult": "postToolUse",
    "error": "postToolUseFailure",
    "toolName": "preToolUse",
    "response": "subagentStop",
    "stopReason": "agentStop",
    "trigger": "preCompact",
    "prompt": "userPromptSubmitted",
    "source": "sessionStart",
}
"""Its own payloads do not name their event. The first of these fields that one has tells it."""


class CopilotHooks(AgentHooks):
    name = "copilot"
    title = "Copilot CLI"
    shared_name = ".github/hooks/tipstaff.json"
    # agentStop also fires for a subagent.
    events: ClassVar[dict[str, Moment]] = {
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "postToolUseFailure": "after_call",
        "agentStop": "turn_end",
        "sessionStart": "start",
        "sessionEnd": "end",
        "preCompact": "compact",
    }
    other_events: ClassVar[dict[str, Moment]] = {"stop": "turn_end", "subagentStop": "turn_end"}
    shell_tools = ("bash", "Bash")
    harmless_tools = frozenset(f"{_READING} {_REPORTING} {_WINDING_DOWN} {_AS_CLAUDE_NAMES_THEM}".split())
    mcp_prefix = "tipstaff-"
    can_end_session = False
    refuses_by_exit_code = False
    groups_hooks = False
    command_key = "bash"
    timeout_key = "timeoutSec"
    default_seconds = 30
    required_settings: ClassVar[Settings] = {"version": 1}
    trust_step = "start Copilot CLI here, and trust the folder for future sessions"
    user_hooks_need_trust = False
    also_runs = "claude"

    def has_sent(self, payload: dict[str, Any]) -> bool:
        """Says whether a payload that reached Claude Code's hook is Copilot's.

        Claude Code always names its transcript. The variable alone proves nothing, since a Claude Code that
        was started from Copilot's shell inherits it.
        """
        if transcript := text_at(payload, "transcript_path", "transcriptPath"):
            return os.path.basename(transcript) == _LOG_NAME
        return "timestamp" in payload or "sessionId" in payload or os.environ.get("COPILOT_CLI") == "1"

    def event(self, payload: dict[str, Any]) -> HookEvent:
        given = {_CLAUDES_SPELLING.get(key, key): value for key, value in payload.items()}
        named = text_at(payload, "hook_event_name")
        by_shape = next((name for key, name in _EVENT_BY_FIELD.items() if key in payload), "unknown")
        given["hook_event_name"] = named[:1].lower() + named[1:] or by_shape
        if isinstance(arguments := given.get("tool_input"), str):
            with suppress(ValueError):
                given["tool_input"] = decode_row(arguments.encode(errors="replace"), dict[str, Any])
        event = super().event(given)
        event.home_folder = os.environ.get("COPILOT_PROJECT_DIR", "")
        # Claude's hooks are wired to an event that Copilot lacks, so they hear nothing after a call.
        event.stands_for_after_call = named == "PreToolUse"
        _find_session(event, text_at(given, "parent_agent_id"))
        at = _milliseconds(payload.get("timestamp"))
        # Both spellings of one event have the same time and arguments, but not always the same names.
        marks = (event.session, event.subagent, event.moment, at, given.get("tool_input"))
        event.identity = zlib.crc32(ascii(marks).encode()) if at else 0
        if at and (event.moment == "after_call" or event.stands_for_after_call):
            tool = text_at(given, "tool_name")
            event.heard_call = HeardCall(at, tool, given.get("tool_input"), _ending(payload))
        if event.moment == "turn_end":
            wait_for_log(event.transcript, at)
            event.final_text = event.final_text or _last_answer(event.transcript, event.subagent)
        return event

    def output(self, event: HookEvent, answer: HookAnswer) -> Output:
        """Always exits 0. With any other code Copilot refuses the call, and drops the reason."""
        lines: list[dict[str, str]] = (
            [{"type": "progress", "message": answer.notice}] if answer.notice else []
        )
        if answer.refusal:
            lines.append({"permissionDecision": "deny", "permissionDecisionReason": answer.refusal})
        elif answer.send_back:
            lines.append({"decision": "block", "reason": answer.send_back})
        elif answer.note and event.moment not in ("end", "compact"):
            lines.append({"additionalContext": answer.note})
        return Output(0, "\n".join(msgspec.json.encode(line).decode() for line in lines))

    def user_file(self) -> str:
        return f"{_home()}/hooks/tipstaff.json"

    def files_read_in(self, checkout: str, checkouts: HookCheckouts, *, subfolder: bool = False) -> list[str]:
        return [f"{checkout}/{self.shared_name}", self.user_file()]

    def obstacles(
        self, path: str, wired: list[Wired], checkouts: HookCheckouts, read: Callable[[str], Settings]
    ) -> Iterator[Obstacle]:
        for file in (path, f"{_home()}/settings.json"):
            if read(file).get("disableAllHooks") is True:
                yield Obstacle(f"{file} sets disableAllHooks", f"take disableAllHooks out of {file}")
        listed = read(f"{_home()}/config.json").get("trustedFolders")
        tops = (
            [os.path.realpath(it) for it in listed if isinstance(it, str)] if isinstance(listed, list) else []
        )
        # A linked worktree has the trust of the main checkout.
        folders = (checkouts.current, checkouts.main)
        is_trusted = any(is_at_or_below(folder, top) for top in tops for folder in folders)
        if path != self.user_file() and not is_trusted:
            yield Obstacle("Copilot CLI has not been told to trust this folder", self.trust_step)


def _home() -> str:
    return home_of("COPILOT_HOME", "~/.copilot")


def _milliseconds(timestamp: object) -> int:
    if isinstance(timestamp, str):
        with suppress(ValueError, OverflowError):
            return round(datetime.fromisoformat(timestamp).timestamp() * 1000)
    return timestamp if isinstance(timestamp, int) else 0


def _ending(payload: dict[str, Any]) -> dict[str, Any] | None:
    if error := text_at(payload, "error"):
        return {"success": False, "error": {"message": error}}
    result = mapping(payload.get("toolResult"))
    if result.get("resultType") == "success":
        return {"success": True, "result": result | {"content": result.get("textResultForLlm")}}
    return None


def _find_session(event: HookEvent, parent: str) -> None:
    """Gives the event its log, and the id of the whole session where a subagent's payload has its own."""
    sessions = f"{_home()}/session-state"
    if parent and event.subagent == event.session:
        event.session = parent
        if not os.path.isdir(f"{sessions}/{parent}"):
            event.session = _session_with_subagent(sessions, parent) or parent
    if not event.transcript and event.session.replace("-", "").replace("_", "").isalnum():
        event.transcript = f"{sessions}/{event.session}/{_LOG_NAME}"


def _session_with_subagent(sessions: str, subagent: str) -> str:
    """Looks through the latest logs, since a subagent's subagent names only its own parent."""
    written = {}
    with suppress(OSError):
        for session in os.listdir(sessions):
            with suppress(OSError):
                written[session] = os.stat(f"{sessions}/{session}/{_LOG_NAME}").st_mtime_ns
    latest = sorted(written, key=written.__getitem__, reverse=True)[:_RECENT_LOGS]
    mark = b'"agentId":' + msgspec.json.encode(subagent)
    return next((it for it in latest if mark in _tail(f"{sessions}/{it}/{_LOG_NAME}")), "")


def _tail(path: str) -> bytes:
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
                return file.read(_TAIL_BYTES)
    return b""


def wait_for_log(path: str, hook_at: int) -> bool:
    """Waits until the log has the start of this hook, and so all before it. Says whether that came."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while _logged_until(path) < hook_at:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _logged_until(path: str) -> int:
    return next((_milliseconds(row.get("timestamp")) for row in _last_rows(path)), 0)


def _last_rows(path: str) -> Iterator[dict[str, Any]]:
    """Yields the whole rows at the end of the log, the latest first."""
    for line in reversed(_tail(path).split(b"\n")):
        with suppress(ValueError):
            yield decode_row(line, dict[str, Any])


def _last_answer(path: str, subagent: str) -> str:
    """Gives the text with which the agent or subagent ended its turn."""
    fields = {"assistant.message": "content", "session.task_complete": "summary", "user.message": ""}
    for row in _last_rows(path):
        if (kind := text_at(row, "type")) in fields and text_at(row, "agentId") == subagent:
            return text if isinstance(text := value_at(row, "data", fields[kind]), str) else ""
    return ""
