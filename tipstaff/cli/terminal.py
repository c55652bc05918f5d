"""Printing, with no control character from anyone's data.

What draws for a terminal is imported on first use, since a pipe or a hook has no time for rich.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, TipstaffError, describe_crash
from tipstaff.model.finding import Finding
from tipstaff.model.wording import printable, with_fix
from tipstaff.report.blocks import Block, Markdown, Prose, Table, plain_lines
from tipstaff.report.lines import json_line, wants_colour
from tipstaff.system.environment import calling_agent

if TYPE_CHECKING:
    from rich.text import Text

_SET_IN_HOOKS = ("GIT_PREFIX", "PRE_COMMIT")


def screen_width() -> int:
    """Returns the terminal's columns, or 0 where plain lines are wanted."""
    in_hook = any(name in os.environ for name in _SET_IN_HOOKS)
    if in_hook or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return 0
    import shutil

    return shutil.get_terminal_size().columns


def drawn(lines: Iterable["Text"]) -> Iterator[str]:
    """Turns a screen's lines into text for this terminal, each with its line end."""
    from tipstaff.report.screens.drawing import for_terminal

    return (f"{line}\n" for line in for_terminal(lines, wants_colour()))


def say(*blocks: Block) -> None:
    """Prints lines, prose and tables: fitted to a terminal, or plain in a pipe."""
    width = screen_width()
    for block in blocks:
        if width and not isinstance(block, str):
            sys.stdout.writelines(_fitted(block, width))
        else:
            sys.stdout.writelines(f"{inert(line)}\n" for line in plain_lines(block))


def warn(line: str) -> None:
    if sys.stderr.isatty() and (width := screen_width()):
        sys.stderr.writelines(_fitted(Prose(f"tipstaff: {line}"), width))
    else:
        print(f"tipstaff: {printable(line)}", file=sys.stderr)


def warn_of(notes: Iterable[Finding]) -> None:
    """Says on standard error what a run could not read, and how to mend that."""
    for note in notes:
        warn(with_fix(f"{note.subject}: {note.message}", note.fix))


def warn_if_inside_agent() -> None:
    if agent := calling_agent():
        warn(
            f"this ran inside the agent {agent}, and is recorded as that agent's, not a person's;"
            " it earns no fresh start, so act may step in again for the same cause"
        )


def _fitted(block: Prose | Markdown | Table, width: int) -> Iterator[str]:
    from tipstaff.report.screens.blocks import fitted

    return drawn(fitted(block, width))


def inert(line: str) -> str:
    """Escapes a `::` at the start of a line, which a CI runner would obey."""
    return line.replace("::", r"\::", 1) if line.lstrip().startswith("::") else line


def print_json(values: Iterable[Any]) -> None:
    sys.stdout.writelines(json_line(value) + "\n" for value in values)


def drop_output(stream: TextIO) -> None:
    """Sends the rest of a stream nowhere, so that Python does not complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    stream.flush()


def explain(error: Exception) -> int:
    """Says on standard error what went wrong, and gives its exit code."""
    if isinstance(error, TipstaffError):
        warn(with_fix(error.message, error.fix))
        return error.exit_code
    if isinstance(error, OSError) and error.strerror:
        warn(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return EXIT_UNAVAILABLE
    warn(f"crashed: {describe_crash(error)}; TIPSTAFF_DEBUG=1 shows the traceback")
    return EXIT_CRASH
