"""Runs a command in this process, as if on a terminal."""

import io
import os
from contextlib import chdir, redirect_stdout
from unittest.mock import patch

from tipstaff.cli.app import run_app


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def on_screen(folder, *arguments, columns=100, rows=50, colour=False):
    """The lines that it prints."""
    variables = {
        "COLUMNS": str(columns),
        "LINES": str(rows),
        "TERM": "xterm",
        "NO_COLOR": "" if colour else "1",
    }
    with patch.dict(os.environ, variables), chdir(folder), redirect_stdout(_Terminal()) as terminal:
        run_app(list(arguments), arguments[0])
    return terminal.getvalue().split("\n")[:-1]
