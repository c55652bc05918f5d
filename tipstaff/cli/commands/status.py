import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import drawn, print_json, say, screen_width, warn
from tipstaff.errors import BadInput, TipstaffError
from tipstaff.report.status import status_as_object, status_lines
from tipstaff.views.status import Status, status_of

app = typer.Typer()

_SHORTEST_PAUSE = 2
_PAUSE_WITH_NETWORK = 60
"""A forge limits how often it may be asked."""
_PAUSE_TO_WORK = 5
"""However large the repository, following it keeps a core busy for a sixth of the time at most."""
_TICK = 0.25


@app.command()
def status(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep it current, until Ctrl-C.")] = False,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Show who is working, who is stuck, today's spend, and what waits for you."""
    if follow and now is not None:
        raise BadInput("--now cannot go with --follow, which shows the present")

    def read() -> Status:
        context = open_context(now=now, policy=policy, offline=offline)
        try:
            return status_of(context)
        finally:
            context.close()

    if follow:
        _follow(read, as_json)
        return
    _print_status(current := read(), as_json)
    raise typer.Exit(current.exit_code)


def _follow(read: Callable[[], Status], as_json: bool) -> None:
    # Either signal must give the terminal its screen and cursor back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if screen_width() and not as_json:
            _follow_on_screen(_readings(read))
        else:
            _follow_in_lines(_readings(read), as_json)


def _print_status(current: Status, as_json: bool) -> None:
    if as_json:
        print_json([status_as_object(current)])
    elif width := screen_width():
        from tipstaff.report.screens.status import screen

        # The last row is the prompt's.
        sys.stdout.writelines(drawn(screen(current, width, shutil.get_terminal_size().lines - 1)))
    else:
        say(*status_lines(current))


def _readings(read: Callable[[], Status]) -> Iterator[tuple[Status, str]]:
    """Yields the latest status several times a second, with the cause if a later reading failed."""
    started = time.monotonic()
    current, failure = read(), ""
    while True:
        least = _PAUSE_WITH_NETWORK if current.uses_network else _SHORTEST_PAUSE
        due = time.monotonic() + max(least, _PAUSE_TO_WORK * (time.monotonic() - started))
        while time.monotonic() < due:
            yield current, failure
            time.sleep(_TICK)
        started = time.monotonic()
        try:
            current, failure = read(), ""
        except TipstaffError as error:
            failure = error.message


def _follow_on_screen(readings: Iterator[tuple[Status, str]]) -> None:
    from rich.console import Console, Group

    from tipstaff.report.screens.status import screen

    # A first reading that fails says so on the ordinary screen.
    next(readings)
    console, last = Console(), None
    with console.screen() as display:
        for current, failure in readings:
            size = shutil.get_terminal_size()
            if last != (last := (current, failure, size)):
                note = f"As of {current.at.astimezone():%T}"
                note += f", and no later: {failure}." if failure else "; Ctrl-C ends it."
                display.update(Group(*screen(current, size.columns, size.lines, note)))


def _follow_in_lines(readings: Iterator[tuple[Status, str]], as_json: bool) -> None:
    """Prints it again whenever it has changed."""
    shown: list[str] = []
    seen, told = None, ""
    for current, failure in readings:
        if failure and failure != told:
            warn(failure)
        told = failure
        if current is not seen and (text := list(status_lines(seen := current))) != shown:
            if shown and not as_json:
                say("")
            _print_status(current, as_json)
            sys.stdout.flush()
            shown = text
