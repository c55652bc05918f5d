"""One module for each command. A call imports only its own, since many run in hooks and loops."""

from typing import TYPE_CHECKING

from tipstaff.cli.quick import QuickCommand

if TYPE_CHECKING:
    from typer import Typer

GROUPS = {
    "Everyday": ("doctor", "status", "usage", "sessions", "branches", "verify", "prune", "restore", "tasks"),
    "Setting up": ("demo", "hooks", "init", "trust", "sources", "policy", "completion"),
    "Rules": ("rules", "waive", "watch", "schema"),
    "Fleets of agents": ("act", "guard", "ledger"),
    "Knowledge": ("knowledge", "context", "derive", "episode"),
    "Judges": ("judge", "mcp"),
}
"""Every command, as `tipstaff --help` lists them."""
NAMES = [name for names in GROUPS.values() for name in names]


def quick_command(name: str) -> QuickCommand | None:
    """Imports the command, if it is one that runs without typer."""
    match name:
        case "branches":
            from tipstaff.cli.commands.branches import COMMAND
        case "doctor":
            from tipstaff.cli.commands.doctor import COMMAND
        case "guard":
            from tipstaff.cli.commands.guard import COMMAND
        case "usage":
            from tipstaff.cli.commands.usage import COMMAND
        case "verify":
            from tipstaff.cli.commands.verify import COMMAND
        case "watch":
            from tipstaff.cli.commands.watch import COMMAND
        case _:
            return None
    return COMMAND


def typer_command(name: str) -> "Typer":
    """Imports any other command of `NAMES`."""
    match name:
        case "act":
            from tipstaff.cli.commands.act import app
        case "completion":
            from tipstaff.cli.commands.completion import app
        case "context":
            from tipstaff.cli.commands.context import app
        case "demo":
            from tipstaff.cli.commands.demo import app
        case "derive":
            from tipstaff.cli.commands.derive import app
        case "episode":
            from tipstaff.cli.commands.episode import app
        case "hooks":
            from tipstaff.cli.commands.hooks import app
        case "init":
            from tipstaff.cli.commands.init import app
        case "judge":
            from tipstaff.cli.commands.judge import app
        case "knowledge":
            from tipstaff.cli.commands.knowledge import app
        case "ledger":
            from tipstaff.cli.commands.ledger import app
        case "mcp":
            from tipstaff.cli.commands.mcp import app
        case "policy":
            from tipstaff.cli.commands.policy import app
        case "prune":
            from tipstaff.cli.commands.prune import app
        case "restore":
            from tipstaff.cli.commands.restore import app
        case "rules":
            from tipstaff.cli.commands.rules import app
        case "schema":
            from tipstaff.cli.commands.schema import app
        case "sessions":
            from tipstaff.cli.commands.sessions import app
        case "sources":
            from tipstaff.cli.commands.sources import app
        case "status":
            from tipstaff.cli.commands.status import app
        case "tasks":
            from tipstaff.cli.commands.tasks import app
        case "trust":
            from tipstaff.cli.commands.trust import app
        case "waive":
            from tipstaff.cli.commands.waive import app
        case _:
            raise LookupError(name)
    return app
