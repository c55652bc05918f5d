"""Whether this command was run by a coding agent, and by which."""

import os

_MARKS = {"CLAUDECODE": "claude", "CODEX_THREAD_ID": "codex", "GEMINI_CLI": "gemini", "OPENCODE": "opencode"}
"""Each agent sets its variable for the commands that it runs."""


def calling_agent() -> str | None:
    """The agent's program, else the name that an orchestrator gave the worker. None for a person."""
    marked = (agent for name, agent in _MARKS.items() if os.environ.get(name, "") not in ("", "0"))
    return next(marked, None) or os.environ.get("TIPSTAFF_AGENT", "").strip() or None
