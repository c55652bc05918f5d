"""Coding agents' logs. Only usage fields are decoded, so no prompt is ever kept."""

from tipstaff.workspace.registry import Setting, SourceSpec

_HOMES = {"claude": "$CLAUDE_CONFIG_DIR, else ~/.claude", "codex": "$CODEX_HOME, else ~/.codex"}
SOURCES = [
    SourceSpec(
        name, "local", f"{__name__}.{name}:detect", {"path": Setting("", f"empty is {home}")}, "sessions"
    )
    for name, home in _HOMES.items()
]
