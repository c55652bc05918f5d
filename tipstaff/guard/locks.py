"""Locks an entry of the cache. An agent makes calls in parallel, and several agents share a repository."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tipstaff.formats.files import open_privately
from tipstaff.workspace.cache import Cache


@contextmanager
def locked(cache: Cache, name: str, wait_seconds: float) -> Iterator[bool | None]:
    """Gives whether this entry of the cache was locked in time, or None if the cache cannot be written."""
    path = os.path.join(cache.folder or os.devnull, f"{name}.lock")
    lock = None
    with suppress(OSError):
        lock = open_privately(path)
    if lock is None:
        yield None
        return
    try:
        yield _take(lock, time.monotonic() + wait_seconds)
    finally:
        os.close(lock)


def _take(lock: int, deadline: float) -> bool:
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.005)
    return False
