"""The entry point: the one error boundary, and a way round typer for the commands that must be quick."""

import gc
import io
import os
import sys
from types import SimpleNamespace
from typing import Any, NoReturn

from tipstaff.cli.commands import QUICK_COMMANDS
from tipstaff.errors import EXIT_BAD_INPUT, EXIT_OK, EXIT_UNAVAILABLE

_EXIT_INTERRUPTED = 130


def main() -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        # A file's name, and so its fingerprint, must not depend on the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A closed stream must not lend its number to a pipe or a file.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Where it can, httpx imports a command line of its own, and with it click, pygments and most of rich.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    at_once = False
    try:
        code, at_once = _run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        from tipstaff.cli.terminal import drop_output

        drop_output()
        code = EXIT_OK
    except KeyboardInterrupt:
        code = _EXIT_INTERRUPTED
    except Exception as error:
        from tipstaff.cli.terminal import explain

        code = explain(error)
        if "--claude" in sys.argv and "hooks" not in sys.argv and code == EXIT_BAD_INPUT:
            code = EXIT_UNAVAILABLE  # To Claude Code, 2 means "block the agent".
    if at_once:
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


def _run(arguments: list[str]) -> tuple[int, bool]:
    """The exit code, and whether to exit at once."""
    folder, call = (
        (arguments[1], arguments[2:]) if arguments[:1] == ["-C"] and arguments[1:] else ("", arguments)
    )
    name = call[0] if call else ""
    if name in QUICK_COMMANDS:
        # These commands import and build many small objects and then exit, so collecting is pure cost.
        gc.disable()
        _import_msgspec_alone()
        from tipstaff.workspace.registry import resolve

        command = resolve(QUICK_COMMANDS[name])
        if (options := command.parse(call[1:])) is not None:
            if folder:
                from tipstaff.cli.context import change_folder

                change_folder(folder)
            return command.run(**options), command.exits_at_once
    from tipstaff.cli.app import run_app

    return run_app(arguments, name), False


def _import_msgspec_alone() -> None:
    """Without two modules that would add a fifth to a hook's time, and nothing else.

    It imports `uuid`, which asks `platform` for the system's name, and takes `typing_extensions` if it can.
    """
    _import_with("uuid", "platform", SimpleNamespace(system=lambda: os.uname().sysname))
    _import_with("msgspec", "typing_extensions", None)


def _import_with(module: str, needed: str, stand_in: Any) -> None:
    if needed not in sys.modules:
        sys.modules[needed] = stand_in
        __import__(module)
        del sys.modules[needed]
