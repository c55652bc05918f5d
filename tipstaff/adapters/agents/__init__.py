"""The coding agents: where each keeps its logs, what those say, and how its hooks speak."""

from functools import partial
from typing import Any

from tipstaff.formats.shape import TEXT, TEXTS
from tipstaff.workspace.registry import Setting, SourceSpec, resolve

_HOMES = {
    "claude": "$CLAUDE_CONFIG_DIR, else ~/.claude",
    "codex": "$CODEX_HOME, else ~/.codex",
    "gemini": "$GEMINI_CLI_HOME/.gemini, else ~/.gemini",
    "opencode": "$XDG_DATA_HOME/opencode, else ~/.local/share/opencode",
}


def _detect(name: str, context: Any) -> Any:
    return resolve(f"{__name__}.homes:detect")(context, name)


SOURCES = [
    SourceSpec(
        name,
        "local",
        partial(_detect, name),
        {"path": Setting("", f"a home, or a list of homes; empty is {home}", {"anyOf": [TEXT, TEXTS]})},
        "sessions",
    )
    for name, home in _HOMES.items()
]
