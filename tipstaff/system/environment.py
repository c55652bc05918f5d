"""What the environment says of who runs this command, and what of it other programs are given."""

import os

_MARKS = {
    "CLAUDECODE": "claude",
    "CODEX_THREAD_ID": "codex",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
    "COPILOT_CLI": "copilot",
}
"""Each agent sets its variable for the commands that it runs. Others put their name in `AI_AGENT`."""
_UNSET = ("", "0", "false")


def calling_agent() -> str | None:
    """Names the agent's program, or else the worker as an orchestrator named it. Gives None for a person."""
    if marked := next((agent for name, agent in _MARKS.items() if _value(name)), None):
        return marked
    worker, program = os.environ.get("TIPSTAFF_AGENT", "").strip(), _value("AI_AGENT")
    if program in ("1", "true"):
        return worker or "agent"
    return program or worker or None


def _value(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    return "" if value.lower() in _UNSET else value


# `git rev-parse --local-env-vars`. Hooks set these, and they must not reach another repository.
_LOCAL_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)


def clean_environment() -> dict[str, str]:
    """Gives the environment for another program, without what a git hook put there."""
    return {name: value for name, value in os.environ.items() if name not in _LOCAL_VARIABLES}
