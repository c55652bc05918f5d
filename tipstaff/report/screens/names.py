"""Names and lists, as short as a screen can have them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LENGTHS = (8, 13, 18, 23)


def short_ids(names: Iterable[str]) -> dict[str, str]:
    """Shortens each UUID to the groups that tell it from the others. Codex's all start with the time."""
    unique = dict.fromkeys(names)
    starts = Counter(name[:length] for name in unique for length in _LENGTHS)
    return {
        name: next((name[:length] for length in _LENGTHS if starts[name[:length]] == 1), name)
        for name in filter(_UUID.fullmatch, unique)
    }


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """Shortens the paths that lie below the current folder, or else below `~`."""
    starts = {os.path.expanduser("~") + os.sep: f"~{os.sep}", os.getcwd() + os.sep: ""}
    return {
        path: short + path.removeprefix(start)
        for path in paths
        for start, short in starts.items()
        if path.startswith(start)
    }


def as_heading(name: str) -> str:
    """Turns `stuck_reviewing` into `Stuck reviewing`."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def listed(names: Sequence[str]) -> str:
    """Joins names as `a, b and c`."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def as_many_as_fit(names: Sequence[str], room: int) -> str:
    """Joins names as `a, b and 20 more`. The first is named however long it is."""
    text = ""
    for count in range(1, len(names) + 1):
        rest = [f"{len(names) - count:,} more"] if count < len(names) else []
        longer = listed([*names[:count], *rest])
        if not text or cell_len(longer) <= room:
            text = longer
        elif len(rest) and len(names) - count > 1:
            break
    return text
