"""Cursor, which runs Claude Code's hooks with payloads of its own. tipstaff does not read its logs."""

import os
from typing import Any, ClassVar

import msgspec

from tipstaff.adapters.agents.claude_hooks import ClaudeHooks
from tipstaff.adapters.agents.hooks import BLOCKS, AgentHooks, HookAnswer, HookEvent, Moment, Output
from tipstaff.adapters.agents.rows import text_at
from tipstaff.formats.files import is_at_or_below
from tipstaff.formats.jsonl import mapping

_READING = "Read ReadFile Grep Glob LS List ReadLints SemanticSearch ListMcpResources FetchMcpResource"
_REPORTING = "AskQuestion TodoWrite Await AwaitShell"


class CursorHooks(ClaudeHooks):
    name = "cursor"
    title = "Cursor"
    events: ClassVar[dict[str, Moment]] = {
        "preToolUse": "before_call",
        "sessionStart": "start",
        "sessionEnd": "end",
        "preCompact": "compact",
    }
    other_events: ClassVar[dict[str, Moment]] = {"beforeShellExecution": "before_call"}
    batch_event = ""
    shell_tools = ("Shell",)
    harmless_tools = frozenset(f"{_READING} {_REPORTING}".split())
    can_end_session = False
    hears_before_call = False

    def has_sent(self, payload: dict[str, Any]) -> bool:
        return not payload.keys().isdisjoint(("cursor_version", "conversation_id", "workspace_roots"))

    def event(self, payload: dict[str, Any]) -> HookEvent:
        name = text_at(payload, "hook_event_name")
        given = payload | {"hook_event_name": name[:1].lower() + name[1:], "transcript_path": ""}
        given["session_id"] = text_at(payload, "conversation_id") or text_at(payload, "session_id")
        if name == "beforeShellExecution":
            given |= {"tool_name": "Shell", "tool_input": payload}
        if name == "sessionStart":
            given["source"] = name  # It has no time or id by which to know it again.
        event = AgentHooks.event(self, given)
        arguments = mapping(given.get("tool_input"))
        event.home_folder = _workspace(payload, text_at(arguments, "file_path", "path") or event.folder)
        runs_in = text_at(arguments, "working_directory", "cwd")
        event.command_folder = runs_in and os.path.join(event.home_folder, runs_in)
        folder = event.folder or runs_in
        event.folder = os.path.join(event.home_folder, folder) if folder else event.home_folder
        return event

    def output(self, event: HookEvent, answer: HookAnswer) -> Output:
        """Cursor takes its own fields or Claude's. Only its own can say something to the person."""
        if answer.refusal:
            told = {"agent_message": answer.refusal, "user_message": answer.notice or answer.refusal}
            fields = {"permission": "deny", **told, **self.denial(event, answer.refusal)}
            return Output(BLOCKS, msgspec.json.encode(fields).decode(), answer.refusal)
        if answer.note and event.moment == "start":
            return Output(0, msgspec.json.encode({"additional_context": answer.note}).decode())
        return Output(stderr=answer.notice)


def _workspace(payload: dict[str, Any], path: str) -> str:
    """Gives the open folder that holds the path, or else the first."""
    listed = payload.get("workspace_roots")
    roots = [root for root in listed if isinstance(root, str) and root] if isinstance(listed, list) else []
    holding = [root for root in roots if is_at_or_below(f"{path}/", root)]
    return max(holding, key=len, default="") or next(iter(roots), os.environ.get("CURSOR_PROJECT_DIR", ""))
