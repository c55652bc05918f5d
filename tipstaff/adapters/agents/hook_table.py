"""The agents that have hooks."""

from tipstaff.adapters.agents.claude_hooks import ClaudeHooks
from tipstaff.adapters.agents.codex_hooks import CodexHooks
from tipstaff.adapters.agents.gemini_hooks import GeminiHooks
from tipstaff.adapters.agents.hooks import AgentHooks

AGENT_HOOKS: dict[str, AgentHooks] = {it.name: it for it in (ClaudeHooks(), CodexHooks(), GeminiHooks())}
