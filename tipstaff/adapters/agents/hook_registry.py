"""The agents that have hooks. A hook's call imports only its own."""

from tipstaff.adapters.agents.hooks import AgentHooks
from tipstaff.workspace.registry import resolve

HOOKED_AGENTS = {"claude": "ClaudeHooks", "codex": "CodexHooks", "gemini": "GeminiHooks"}


def hooks_of(agent: str) -> AgentHooks:
    hooks: AgentHooks = resolve(f"{__package__}.{agent}_hooks:{HOOKED_AGENTS[agent]}")()
    return hooks
