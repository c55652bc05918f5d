"""The tools that a stopped agent may still call."""

from typing import Any

from tipstaff.adapters.agents.claude_hooks import ClaudeHooks
from tipstaff.guard import allowed_commands


def is_allowed(call: dict[str, Any]) -> bool:
    event = ClaudeHooks().event(call)
    if event.command is None:
        return event.harmless
    return allowed_commands.is_allowed(event.command, allowed_commands.Surroundings())
