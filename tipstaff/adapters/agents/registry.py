"""The agents whose logs tipstaff reads."""

from tipstaff.adapters.agents.protocol import LoggedAgent

AGENT_NAMES = ("claude", "codex", "gemini", "opencode", "copilot")


def agent_named(name: str) -> LoggedAgent:
    """Imports one agent's module. The guard serves a single agent, and has no time for the others'."""
    match name:
        case "claude":
            from tipstaff.adapters.agents.claude import AGENT
        case "codex":
            from tipstaff.adapters.agents.codex import AGENT
        case "gemini":
            from tipstaff.adapters.agents.gemini import AGENT
        case "opencode":
            from tipstaff.adapters.agents.opencode import AGENT
        case "copilot":
            from tipstaff.adapters.agents.copilot import AGENT
        case _:
            raise KeyError(name)
    return AGENT
