"""The typer application, put together from the modules in `commands/`."""

from typing import Annotated

import typer

import tipstaff
from tipstaff.cli.commands import QUICK_COMMANDS, TYPER_COMMANDS
from tipstaff.cli.context import change_folder
from tipstaff.cli.help_groups import GroupedCommands
from tipstaff.cli.options import typer_function
from tipstaff.workspace.registry import resolve


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tipstaff {tipstaff.__version__}")
        raise typer.Exit


def _root(
    folder: Annotated[str | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A doctor for repositories that coding agents work in.

    Start with: tipstaff doctor
    """
    if folder:
        change_folder(folder)


def build_app(wanted: str = "") -> typer.Typer:
    """With just the wanted command, if there is one of that name."""
    app = typer.Typer(
        name="tipstaff",
        cls=GroupedCommands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = [*QUICK_COMMANDS, *TYPER_COMMANDS]
    names = [wanted] if wanted in names else names
    for name in filter(QUICK_COMMANDS.__contains__, names):
        command = resolve(QUICK_COMMANDS[name])
        app.command(name, help=command.help)(typer_function(command))
    for module in dict.fromkeys(TYPER_COMMANDS[name] for name in names if name in TYPER_COMMANDS):
        app.add_typer(resolve(f"tipstaff.cli.commands.{module}:app"))
    return app


def run_app(arguments: list[str], wanted: str) -> int:
    try:
        typer.main.get_command(build_app(wanted)).main(arguments, prog_name="tipstaff")
    except SystemExit as stop:
        # typer exits with 1 when the reader of our output has gone.
        return 0 if isinstance(stop.__context__, BrokenPipeError) else int(stop.code or 0)
    return 0
