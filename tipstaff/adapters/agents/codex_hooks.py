"""Codex's hooks. In code mode they hear of each tool that a script calls, and not of the script."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import msgspec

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
from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.jsonl import value_at

_LONGEST_SESSION_END_SECONDS = 3
_HARMLESS = (
    "view_image read_file list_dir grep_files tool_search list_mcp_resources list_mcp_resource_templates"
    " read_mcp_resource list_agent_models curr_time sleep wait update_plan get_goal update_goal"
    " request_user_input request_user_input_async send_message_to_user_async"
    " send_message send_input list_agents wait_agent interrupt_agent close_agent"
)
_NAMESPACES = ("", "clock", "collaboration", "goals", "message_user", "multi_agent_v1")
"""A hook gets a tool's name with its namespace glued to the front. Which that is depends on the model."""


class CodexHooks(AgentHooks):
    name = "codex"
    title = "Codex"
    shared_name = ".codex/hooks.json"
    events: ClassVar[dict[str, Moment]] = {
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
        "Stop": "turn_end",
        "SubagentStop": "turn_end",
        "SessionStart": "start",
        "SessionEnd": "end",
        "PreCompact": "compact",
    }
    shell_tools = ("Bash", "exec_command", "shell_command")
    harmless_tools = frozenset(namespace + tool for namespace in _NAMESPACES for tool in _HARMLESS.split())
    can_end_session = False
    keeps_path = False
    needs_folder_in_worktrees = True
    trust_step = "start Codex here, trust the folder, and trust tipstaff's hooks under /hooks"

    def event(self, payload: dict[str, Any]) -> HookEvent:
        """A subagent's other events name its own log already."""
        own_log = payload.get("agent_transcript_path")
        return super().event(payload | {"transcript_path": own_log} if own_log else payload)

    def timeout(self, event: str, seconds: int) -> int:
        """Codex warns of a longer one at every start."""
        return min(seconds, _LONGEST_SESSION_END_SECONDS) if event == "SessionEnd" else seconds

    def user_file(self) -> str:
        return f"{home_of('CODEX_HOME', '~/.codex')}/hooks.json"

    def shared_file(self, checkouts: HookCheckouts) -> str:
        return f"{checkouts.main}/{self.shared_name}"

    def files_read_in(self, checkout: str, checkouts: HookCheckouts, *, subfolder: bool = False) -> list[str]:
        """Every worktree takes the main checkout's file, but only if it has a `.codex` folder itself."""
        shared = [self.shared_file(checkouts)] if os.path.isdir(f"{checkout}/.codex") else []
        return [*shared, self.user_file()]

    def obstacles(
        self, path: str, wired: list[Wired], checkouts: HookCheckouts, read: Callable[[str], Settings]
    ) -> Iterator[Obstacle]:
        file = os.path.join(os.path.dirname(self.user_file()), "config.toml")
        config = read(file)
        if False in (value_at(config, "features", "hooks"), value_at(config, "features", "codex_hooks")):
            yield Obstacle(f"{file} turns hooks off", f"set hooks = true under [features] in {file}")
        levels = (
            value_at(config, "projects", root, "trust_level") for root in (checkouts.current, checkouts.main)
        )
        if path != self.user_file() and "trusted" not in levels:
            yield Obstacle("Codex has not been told to trust this folder", self.trust_step)
        for it in wired:
            event = re.sub(r"(?<=.)(?=[A-Z])", "_", it.event).lower()
            state = value_at(config, "hooks", "state", f"{path}:{event}:{it.group}:{it.position}")
            if value_at(state, "enabled") is False:
                yield Obstacle(f"the {it.event} hook is turned off", "turn it on under /hooks in Codex")
            elif value_at(state, "trusted_hash") != _approval(event, it):
                yield Obstacle(f"nobody has trusted the {it.event} hook as it is now", self.trust_step)


def _approval(event: str, wired: Wired) -> str:
    """What Codex keeps of a hook that a person has trusted."""
    identity = {"event_name": event, "hooks": [{"async": False} | wired.hook]}
    matcher = {} if wired.matcher is None else {"matcher": wired.matcher}
    return "sha256:" + sha256_hex(msgspec.json.encode(identity | matcher, order="sorted"))
