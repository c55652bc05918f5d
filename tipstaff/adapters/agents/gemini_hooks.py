"""Gemini CLI's hooks."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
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
from tipstaff.formats.files import is_at_or_below
from tipstaff.formats.jsonl import value_at

_READING = (
    "read_file read_many_files list_directory glob grep_search search_file_content get_internal_docs"
    " list_mcp_resources read_mcp_resource tracker_get_task tracker_list_tasks tracker_visualize"
    " list_background_processes read_background_output"
)
_REPORTING = (
    "ask_user complete_task update_topic write_todos enter_plan_mode exit_plan_mode tracker_create_task"
    " tracker_update_task tracker_add_dependency"
)


class GeminiHooks(AgentHooks):
    name = "gemini"
    title = "Gemini CLI"
    shared_name = ".gemini/settings.json"
    # PreCompress is left out: it fires before every request, whether or not anything is compressed.
    events: ClassVar[dict[str, Moment]] = {
        "BeforeTool": "before_call",
        "AfterTool": "after_call",
        "AfterAgent": "turn_end",
        "SessionStart": "start",
        "SessionEnd": "end",
    }
    shell_tools = ("run_shell_command",)
    harmless_tools = frozenset(f"{_READING} {_REPORTING}".split())
    mcp_prefix = "mcp_tipstaff_"
    hears_before_call = False
    tells_of_subagents_end = False
    default_seconds = 60
    allows_comments = True
    trust_step = "start Gemini CLI here, and trust the folder"

    def event(self, payload: dict[str, Any]) -> HookEvent:
        """No payload names a subagent. But while one works, its log is newer than its parent's."""
        event = super().event(payload)
        if event.moment in ("before_call", "after_call") and payload.get("tool_name") != "invoke_agent":
            with suppress(OSError, ValueError):
                logs = os.scandir(os.path.join(os.path.dirname(event.transcript), event.session))
                written, name = max((log.stat().st_mtime_ns, log.name) for log in logs)
                if written > os.stat(event.transcript).st_mtime_ns and name.endswith(".jsonl"):
                    event.subagent = name.removesuffix(".jsonl")
        return event

    def denial(self, event: HookEvent, reason: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": reason}

    def timeout(self, event: str, seconds: int) -> int:
        return seconds * 1000

    def user_file(self) -> str:
        return f"{home_of('GEMINI_CLI_HOME', '~')}/.gemini/settings.json"

    def files_read_in(self, checkout: str, checkouts: HookCheckouts, *, subfolder: bool = False) -> list[str]:
        return [*([] if subfolder else [f"{checkout}/{self.shared_name}"]), self.user_file()]

    def obstacles(
        self, path: str, wired: list[Wired], checkouts: HookCheckouts, read: Callable[[str], Settings]
    ) -> Iterator[Obstacle]:
        files = self.files_read_in(checkouts.current, checkouts)
        deciding = next(
            (it for it in files if value_at(read(it), "hooksConfig", "enabled") is not None), None
        )
        if deciding and value_at(read(deciding), "hooksConfig", "enabled") is False:
            yield Obstacle(f"{deciding} turns hooks off", f"set hooksConfig.enabled to true in {deciding}")
        for file in files:
            disabled = value_at(read(file), "hooksConfig", "disabled")
            if isinstance(disabled, list) and any(it.hook.get("command") in disabled for it in wired):
                yield Obstacle(f"{file} disables them", f"take them out of hooksConfig.disabled in {file}")
        if not self._trusts(checkouts.current, read):
            yield Obstacle("Gemini CLI has not been told to trust this folder", self.trust_step)

    def _trusts(self, folder: str, read: Callable[[str], Settings]) -> bool:
        if (told := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return told == "true"
        if value_at(read(self.user_file()), "security", "folderTrust", "enabled") is False:
            return True
        usual = os.path.join(os.path.dirname(self.user_file()), "trustedFolders.json")
        rules = read(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or usual)
        # The longest rule that covers the folder decides.
        for named in sorted(rules, key=len, reverse=True):
            top = os.path.realpath(os.path.dirname(named) if rules[named] == "TRUST_PARENT" else named)
            if is_at_or_below(folder, top):
                return rules[named] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False
