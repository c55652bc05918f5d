"""The agents whose hooks tipstaff answers."""

from tipstaff.adapters.agents.claude_hooks import ClaudeHooks
from tipstaff.adapters.agents.codex_hooks import CodexHooks
from tipstaff.adapters.agents.gemini_hooks import GeminiHooks
from tipstaff.adapters.agents.hooks import AgentHooks

HOOKED_AGENTS: dict[str, AgentHooks] = {it.name: it for it in (ClaudeHooks(), CodexHooks(), GeminiHooks())}


def hooks_of(agent: str) -> AgentHooks:
    return HOOKED_AGENTS[agent]
