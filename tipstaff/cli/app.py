"""The typer application, put together from the modules in `commands/`."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import tipstaff
from tipstaff.cli.commands import GROUPS, NAMES, quick_command, typer_command
from tipstaff.cli.folder import change_folder
from tipstaff.cli.options import typer_function
from tipstaff.errors import BadInput


class _GroupedCommands(TyperGroup):
    """Lists the commands in groups, before the options."""

    # The parameters' types are click's in one release of typer, and its own in the next.
    def format_options(self, ctx: Any, formatter: Any) -> None:
        longest = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            commands = {name: self.commands[name] for name in names if name in self.commands}
            # Each has its whole first sentence, wrapped and not cut.
            if rows := [(name.ljust(longest), it.get_short_help_str(200)) for name, it in commands.items()]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
        super().format_options(ctx, formatter)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Writes nothing, since `format_options` has listed them."""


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
    """Builds the application with just the wanted command, or with all if none has that name."""
    app = typer.Typer(
        name="tipstaff",
        cls=_GroupedCommands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [wanted] if wanted in NAMES else NAMES:
        if command := quick_command(name):
            app.command(name, help=command.help)(typer_function(command))
        else:
            app.add_typer(typer_command(name))
    return app


def run_app(arguments: list[str], wanted: str, raises_mistakes: bool = False) -> int:
    """Runs a command. A wrong call exits with 2, or with `raises_mistakes` raises `BadInput`."""
    command = typer.main.get_command(build_app(wanted))
    try:
        return int(command.main(arguments, prog_name="tipstaff", standalone_mode=not raises_mistakes) or 0)
    except SystemExit as stop:
        # typer exits with 1 when the reader of our output has gone.
        return 0 if isinstance(stop.__context__, BrokenPipeError) else int(stop.code or 0)
    except Exception as error:
        if describe := getattr(error, "format_message", None):
            raise BadInput(describe()) from None
        raise
