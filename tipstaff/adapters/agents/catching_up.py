"""Brings what was read of many logs up to date, on several cores if there is much to read."""

import os
from collections.abc import Callable
from typing import Protocol, TypeVar

from tipstaff.adapters.agents.logs import failure
from tipstaff.adapters.agents.protocol import Stamp
from tipstaff.adapters.agents.scanning import Bookmark
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.system.parallel import map_in_processes
from tipstaff.system.progress import progress

_BYTES_WORTH_A_PROCESS = 24 * limits.MEGABYTE


class Bookmarked(Protocol):
    bookmark: Bookmark


B = TypeVar("B", bound=Bookmarked)


def catch_up(
    agent: str,
    stamps: dict[bytes, Stamp],
    earlier: dict[bytes, B],
    read: Callable[[str, Stamp, B | None], B],
    shape: type[B],
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[dict[bytes, B], list[str]]:
    """Each log as it is now, and those that could not be read, each with its cause."""
    current = {path: it for path, it in earlier.items() if it.bookmark.stamp == stamps.get(path)}
    sizes = {
        path: abs(stamp[1] - (earlier[path].bookmark.offset if path in earlier else 0))
        for path, stamp in stamps.items()
        if path not in current
    }

    def attempt(path: bytes) -> B | bytes | None:
        try:
            return read(os.fsdecode(path), stamps[path], earlier.get(path))
        except FileNotFoundError:
            return None
        except (OSError, ParseError) as error:
            return os.fsencode(failure(os.fsdecode(path), error))

    failures, total = [], sum(sizes.values())
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    processes = total // _BYTES_WORTH_A_PROCESS
    with progress(f"reading {agent} logs", max(total, 1)) as advance:
        for path, result in map_in_processes(
            attempt, largest_first, shape | bytes | None, processes, meanwhile
        ):
            advance(sizes[path])
            if isinstance(result, bytes):
                failures.append(os.fsdecode(result))
            elif result is not None:
                current[path] = result
    return current, sorted(failures)
