"""The entry point: the one error boundary, and a way round typer for the commands that must be quick."""

import gc
import io
import os
import sys
from typing import NoReturn

from tipstaff.cli.commands import quick_command
from tipstaff.cli.failsafe import is_agents_hook
from tipstaff.cli.folder import change_folder
from tipstaff.cli.terminal import drop_output, explain
from tipstaff.errors import EXIT_OK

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
    if is_agents_hook(sys.argv[1:]):
        _serve_agent(sys.argv[1:])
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
    if at_once:
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


def _serve_agent(arguments: list[str]) -> NoReturn:
    """Runs an agent's hook. It exits with 0, whatever goes wrong, unless the guard refuses the call."""
    from tipstaff.adapters.agents.hooks import BLOCKS
    from tipstaff.cli.agent_hook import tell_of_fault

    try:
        code, at_once = _run(arguments, raises_mistakes=True)
    except Exception as error:
        code, at_once = EXIT_OK, True
        tell_of_fault(arguments, error)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            drop_output(stream)
    if at_once or code == BLOCKS:
        os._exit(BLOCKS if code == BLOCKS else EXIT_OK)
    sys.exit(EXIT_OK)


def _run(arguments: list[str], raises_mistakes: bool = False) -> tuple[int, bool]:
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

    return run_app(arguments, name, raises_mistakes), False
