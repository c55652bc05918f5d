"""Keeps an answer for as long as the files that it came from look the same."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from tipstaff.formats.digests import quick_digest

LONGEST_SECONDS = 300
"""Not every change shows in a file: a tracker may live on a server."""
KEPT_SECONDS = 14 * 86_400
_CLOCK_TICK_NS = 20_000_000


class Stamps(Struct):
    files: dict[bytes, tuple[int, int, int] | None]
    taken_at: float
    lasts: float = LONGEST_SECONDS

    @classmethod
    def of(cls, paths: Iterable[str], read_from_ns: int | None, lasts: float = LONGEST_SECONDS) -> "Stamps":
        """Stamp files that were just read. One that has changed since the reading began voids them all."""
        files = {name: _stamp(name) for name in map(os.fsencode, paths)}
        now = time.time_ns()
        changes = (stamp[0] for stamp in files.values() if stamp)
        raced = read_from_ns is not None and any(read_from_ns - _CLOCK_TICK_NS <= at <= now for at in changes)
        return cls(files, now / 1e9, 0 if raced else lasts)

    @property
    def hold(self) -> bool:
        """Whether they have not expired, and no file has changed."""
        is_recent = 0 <= time.time() - self.taken_at < self.lasts
        return is_recent and all(_stamp(name) == stamp for name, stamp in self.files.items())


def _stamp(path: bytes) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    # A reader of SQLite leaves an empty log, which says no more than none.
    is_empty = stat.S_ISREG(status.st_mode) and not status.st_size
    return None if is_empty else (status.st_ctime_ns, status.st_size, status.st_ino)


def cache_name(kind: str, *owner: str) -> str:
    return f"guard/{kind}-{quick_digest(ascii(owner).encode())}"


def forget_old(folder: str) -> None:
    """Delete the files that nothing has written for two weeks. Every session leaves a few."""
    with suppress(OSError):
        for entry in os.scandir(folder):
            if time.time() - entry.stat().st_mtime > KEPT_SECONDS:
                os.unlink(entry.path)
