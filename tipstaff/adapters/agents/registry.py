"""The agents whose logs tipstaff reads."""

from tipstaff.adapters.agents import claude, codex, gemini, opencode

AGENTS = {agent.name: agent for agent in (claude.AGENT, codex.AGENT, gemini.AGENT, opencode.AGENT)}
