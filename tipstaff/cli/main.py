"""The entry point: the one error boundary, and a way round typer for the commands that must be quick."""

import gc
import io
import os
import sys
from typing import NoReturn

from tipstaff.cli.commands import quick_command
from tipstaff.cli.folder import change_folder
from tipstaff.cli.terminal import drop_output, explain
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
    at_once = False
    try:
        code, at_once = _run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        drop_output(sys.stdout)
        code = EXIT_OK
    except KeyboardInterrupt:
        code = _EXIT_INTERRUPTED
    except Exception as error:
        code = explain(error)
        if "--claude" in sys.argv and "hooks" not in sys.argv and code == EXIT_BAD_INPUT:
            code = EXIT_UNAVAILABLE  # To Claude Code, 2 means "block the agent".
    if at_once:
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


def _run(arguments: list[str]) -> tuple[int, bool]:
    """Runs the command. Returns its exit code, and whether to exit at once."""
    folder, call = (
        (arguments[1], arguments[2:]) if arguments[:1] == ["-C"] and arguments[1:] else ("", arguments)
    )
    name = call[0] if call else ""
    command = quick_command(name)
    if command and (options := command.parse(call[1:])) is not None:
        if folder:
            change_folder(folder)
        return command.run(**options), command.exits_at_once
    gc.enable()  # It is off from the start. A quick command exits too soon to gain by collecting.
    from tipstaff.cli.app import run_app  # typer takes longer to import than a hook may run.

    return run_app(arguments, name), False
