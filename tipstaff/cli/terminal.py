"""Printing, with no control character from anyone's data."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, TipstaffError, describe_crash
from tipstaff.model.wording import printable, with_fix
from tipstaff.report.lines import json_line, wants_colour

if TYPE_CHECKING:
    from rich.text import Text

_SET_IN_HOOKS = ("GIT_PREFIX", "PRE_COMMIT")


def screen_width() -> int:
    """The terminal's columns. It is 0 where plain lines are wanted, and there rich is never imported."""
    in_hook = any(name in os.environ for name in _SET_IN_HOOKS)
    if in_hook or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return 0
    import shutil

    return shutil.get_terminal_size().columns


def drawn(lines: Iterable["Text"]) -> Iterator[str]:
    """A screen's lines as this terminal takes them, each with its end."""
    from tipstaff.report.screens.drawing import for_terminal

    return (f"{line}\n" for line in for_terminal(lines, wants_colour()))


def say(line: str = "") -> None:
    print(_inert(printable(line)))


def say_wrapped(line: str, *, quiet: bool = False) -> None:
    """Prose, which a terminal gets in lines that fit it. `quiet` is for a footnote."""
    if width := screen_width():
        from tipstaff.report.screens.wrapping import paragraph

        sys.stdout.writelines(drawn(paragraph(line, width, quiet)))
    else:
        say(line)


def say_page(markdown: str) -> None:
    markdown = markdown.expandtabs(4)
    if width := screen_width():
        from tipstaff.report.screens.pages import page

        sys.stdout.writelines(drawn(page(markdown, width)))
    else:
        for line in markdown.split("\n"):
            say(line)


def warn(line: str) -> None:
    if sys.stderr.isatty() and (width := screen_width()):
        from tipstaff.report.screens.wrapping import paragraph

        sys.stderr.writelines(drawn(paragraph(f"tipstaff: {line}", width)))
    else:
        print(f"tipstaff: {printable(line)}", file=sys.stderr)


def _inert(line: str) -> str:
    """A CI runner would obey a line that starts with `::`."""
    return line.replace("::", r"\::", 1) if line.lstrip().startswith("::") else line


def print_json(values: Iterable[Any]) -> None:
    sys.stdout.writelines(json_line(value) + "\n" for value in values)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], spare: Sequence[str] = ()) -> None:
    """Aligned columns, with numbers to the right. In a pipe, no cell is cut or wrapped.

    A terminal that is too narrow leaves out the `spare` columns, of which the most useful comes first.
    """
    rows = list(rows)
    if width := screen_width():
        from tipstaff.report.screens.tables import table

        sys.stdout.writelines(drawn(table(header, rows, width, spare)))
        return
    numeric = [any(type(row[column]) is int for row in rows) for column in range(len(header))]
    cells = [list(header)]
    cells += [[f"{cell:,}" if type(cell) is int else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for row in cells:
        padded = (
            c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True)
        )
        print(_inert("  ".join(padded).rstrip()))


def drop_output() -> None:
    """The reader has gone. Keeps Python from complaining when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def explain(error: Exception) -> int:
    """Say on standard error what went wrong, and give its exit code."""
    if isinstance(error, TipstaffError):
        warn(with_fix(error.message, error.fix))
        return error.exit_code
    if isinstance(error, OSError) and error.strerror:
        warn(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return EXIT_UNAVAILABLE
    warn(f"crashed: {describe_crash(error)}; TIPSTAFF_DEBUG=1 shows the traceback")
    return EXIT_CRASH
