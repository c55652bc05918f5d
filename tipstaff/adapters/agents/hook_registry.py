"""The agents whose hooks tipstaff answers."""

from typing import Any

from tipstaff.adapters.agents.claude_hooks import ClaudeHooks
from tipstaff.adapters.agents.codex_hooks import CodexHooks
from tipstaff.adapters.agents.copilot_hooks import CopilotHooks
from tipstaff.adapters.agents.cursor_hooks import CursorHooks
from tipstaff.adapters.agents.gemini_hooks import GeminiHooks
from tipstaff.adapters.agents.hooks import AgentHooks

HOOKED_AGENTS: dict[str, AgentHooks] = {
    it.name: it for it in (ClaudeHooks(), CodexHooks(), GeminiHooks(), CopilotHooks())
}
"""Those that tipstaff installs hooks for."""


def hooks_of(agent: str) -> AgentHooks:
    return HOOKED_AGENTS[agent]


def sender_of(payload: dict[str, Any], wired_for: AgentHooks) -> AgentHooks:
    """Gives the program that sent the payload. Cursor and Copilot CLI also run Claude Code's hooks."""
    others = (CursorHooks(), CopilotHooks()) if wired_for.name == ClaudeHooks.name else ()
    return next((it for it in others if it.has_sent(payload)), wired_for)
