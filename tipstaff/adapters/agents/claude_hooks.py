"""Claude Code's hooks."""

import os
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from tipstaff.adapters.agents.hooks import (
    AgentHooks,
    HookCheckouts,
    HookEvent,
    Moment,
    Obstacle,
    Settings,
    Wired,
    home_of,
)
from tipstaff.formats.jsonl import value_at

_SUBAGENTS_WORKTREES = "/.claude/worktrees/"
_READING = (
    "Read Glob Grep LS LSP NotebookRead ToolSearch ListMcpResourcesTool ReadMcpResourceTool"
    " ReadMcpResourceDirTool ReadNotifications"
)
_REPORTING = (
    "StructuredOutput ReportFindings SendMessage SendUserMessage AskUserQuestion ListAgents PushNotification"
)
_PLANNING = "TodoRead TodoWrite TaskList TaskGet TaskCreate TaskUpdate CronList EnterPlanMode ExitPlanMode"
_WINDING_DOWN = "BashOutput TaskOutput KillShell KillBash TaskStop ExitWorktree CronDelete"


class ClaudeHooks(AgentHooks):
    name = "claude"
    title = "Claude Code"
    shared_name = ".claude/settings.json"
    # PostToolBatch also follows an edit that was rejected, which no other event does.
    events: ClassVar[dict[str, Moment]] = {
        "PreToolUse": "before_call",
        "PostToolBatch": "after_call",
        "Stop": "turn_end",
        "SubagentStop": "turn_end",
        "SessionStart": "start",
        "SessionEnd": "end",
        "PreCompact": "compact",
    }
    other_events: ClassVar[dict[str, Moment]] = {
        "PostToolUse": "after_call",
        "PostToolUseFailure": "after_call",
    }
    batch_event = "PostToolBatch"
    removes_worktrees_early = True
    briefs_in_plain_text = True
    shell_tools = ("Bash",)
    harmless_tools = frozenset(f"{_READING} {_REPORTING} {_PLANNING} {_WINDING_DOWN}".split())

    def event(self, payload: dict[str, Any]) -> HookEvent:
        event = super().event(payload)
        # `ExitWorktree` can also delete the worktree and its branch.
        discards = bool(value_at(payload, "tool_input", "discard_changes"))
        event.harmless &= not discards
        if payload.get("tool_name") == "ExitWorktree":
            event.removes_worktree = discards or value_at(payload, "tool_input", "action") == "remove"
        if isinstance(tasks := payload.get("background_tasks"), list):
            event.awaits_subagents = any(value_at(it, "type") in ("subagent", "workflow") for it in tasks)
        event.home_folder = os.environ.get("CLAUDE_PROJECT_DIR", "")
        if event.subagent and event.home_folder in ("", event.folder):
            event.home_folder = event.folder.rpartition(_SUBAGENTS_WORKTREES)[0]
        return event

    def user_file(self) -> str:
        return f"{home_of('CLAUDE_CONFIG_DIR', '~/.claude')}/settings.json"

    def private_file(self, checkouts: HookCheckouts) -> str:
        return f"{checkouts.main}/.claude/settings.local.json"

    def files_read_in(self, checkout: str, checkouts: HookCheckouts, *, subfolder: bool = False) -> list[str]:
        shared = [] if subfolder else [f"{checkout}/{self.shared_name}"]
        return [self.private_file(checkouts), *shared, self.user_file()]

    def obstacles(
        self, path: str, wired: list[Wired], checkouts: HookCheckouts, read: Callable[[str], Settings]
    ) -> Iterator[Obstacle]:
        # The first file that has the key decides.
        for file in self.files_read_in(checkouts.current, checkouts):
            if (disabled := read(file).get("disableAllHooks")) is not None:
                if disabled is True:
                    yield Obstacle(f"{file} sets disableAllHooks", f"take disableAllHooks out of {file}")
                return
