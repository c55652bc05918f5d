"""Printing, with no control character from anyone's data."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tipstaff.errors import EXIT_CRASH, EXIT_UNAVAILABLE, TipstaffError, describe_crash
from tipstaff.model.wording import printable, with_fix
from tipstaff.report.lines import json_line


def say(line: str = "") -> None:
    print(_inert(printable(line)))


def warn(line: str) -> None:
    print(f"tipstaff: {printable(line)}", file=sys.stderr)


def _inert(line: str) -> str:
    """A CI runner would obey a line that starts with `::`."""
    return line.replace("::", r"\::", 1) if line.lstrip().startswith("::") else line


def print_json(values: Iterable[Any]) -> None:
    sys.stdout.writelines(json_line(value) + "\n" for value in values)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right. No cell is cut or wrapped."""
    rows = list(rows)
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
