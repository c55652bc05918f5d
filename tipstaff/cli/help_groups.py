"""`tipstaff --help`, with the commands in groups and the everyday ones first."""

from typing import Any

from typer.core import TyperGroup

_GROUPS = {
    "Everyday": ("doctor", "status", "usage", "sessions", "branches", "tasks"),
    "Setting up": ("demo", "hooks", "init", "trust", "sources", "policy", "completion"),
    "Rules": ("rules", "waive", "watch", "schema"),
    "Fleets of agents": ("act", "guard", "ledger"),
    "Knowledge": ("knowledge", "context", "derive", "episode"),
    "Judges": ("judge", "mcp"),
}


class GroupedCommands(TyperGroup):
    # The parameters' types are click's in one release of typer, and its own in the next.
    def format_options(self, ctx: Any, formatter: Any) -> None:
        listed = {name for names in _GROUPS.values() for name in names}
        groups = _GROUPS | {"Other": tuple(name for name in self.commands if name not in listed)}
        longest = max(map(len, self.commands))
        for heading, names in groups.items():
            commands = {name: self.commands[name] for name in names if name in self.commands}
            # Each has its whole first sentence, wrapped and not cut.
            if rows := [(name.ljust(longest), it.get_short_help_str(200)) for name, it in commands.items()]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
        super().format_options(ctx, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """They stand before the options."""
