"""The coding agents: where each keeps its logs, what those say, and how its hooks speak."""

from functools import partial
from typing import Any

from msgspec import Struct

from tipstaff.workspace.registry import Setting, SourceSpec, resolve

_ONE_OR_MANY = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}


class Home(Struct, frozen=True):
    """Where an agent keeps its logs."""

    usual: str
    variable: str
    parts: tuple[str, ...]
    """Those files and folders of it that hold logs."""
    below_variable: str = ""
    """Its name within the folder that the variable names, if that is not the home itself."""

    @property
    def described(self) -> str:
        return f"${self.variable}/{self.below_variable}".rstrip("/") + f", else {self.usual}"


# Each has a module of its name here, with an `AGENT`, and another for its steps.
HOMES = {
    "claude": Home("~/.claude", "CLAUDE_CONFIG_DIR", ("projects",)),
    "codex": Home("~/.codex", "CODEX_HOME", ("sessions", "archived_sessions")),
    "gemini": Home("~/.gemini", "GEMINI_CLI_HOME", ("tmp",), ".gemini"),
    "opencode": Home("~/.local/share/opencode", "XDG_DATA_HOME", ("opencode.db",), "opencode"),
}


def _detect(name: str, context: Any) -> Any:
    places, missing = resolve(f"{__name__}.homes:log_places")(context, name)
    if not (places or missing):
        return None
    return resolve(f"{__name__}.source:AgentLogs")(context, name, places, missing)


SOURCES = [
    SourceSpec(
        name,
        "local",
        partial(_detect, name),
        {"path": Setting("", f"a home, or a list of homes; empty is {home.described}", _ONE_OR_MANY)},
        "sessions",
    )
    for name, home in HOMES.items()
]
