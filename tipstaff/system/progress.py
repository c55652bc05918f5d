"""Shows long work on a terminal. Short work, and work in a pipe, shows nothing."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tipstaff.model.wording import printable

T = TypeVar("T")

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each further amount done."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda _: None
        return
    done = 0
    drawn = False
    next_draw = time.monotonic() + _QUIET_SECONDS

    def advance(amount: int) -> None:
        nonlocal done, drawn, next_draw
        done += amount
        if time.monotonic() >= next_draw:
            extent = f"{min(done / total, 1):.0%}" if total else f"{done:,}"
            print(f"\r\x1b[K{printable(label)}: {extent}", end="", file=sys.stderr, flush=True)
            drawn, next_draw = True, time.monotonic() + _REDRAW_SECONDS

    try:
        yield advance
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def counting(label: str, items: Sequence[T]) -> Iterator[T]:
    """Yields the items, and shows the progress through them."""
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
