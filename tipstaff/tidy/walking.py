"""Expands paths of a worktree to the files below them, without following a link."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import Struct

REBUILT_FOLDERS = frozenset(
    {"node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".gradle"}
    | {".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"}
)
_REBUILT_IF_THERE = {"venv": ("pyvenv.cfg",), "target": ("../Cargo.toml", "../pom.xml")}
"""People give these names to folders of their own too, so each counts only with its tool's file."""


class Files(Struct):
    found: dict[str, os.stat_result] = {}
    """Files, links and folders. A socket or a pipe holds nothing, and is not among them."""
    absent: list[str] = []
    rebuilt: list[str] = []
    unreadable: list[str] = []

    @property
    def size(self) -> int:
        return sum(it.st_size for it in self.found.values() if stat.S_ISREG(it.st_mode))


def is_rebuilt(folder: str) -> bool:
    """Tells whether a tool makes this folder again, so that it need not be saved."""
    name = os.path.basename(folder)
    signs = _REBUILT_IF_THERE.get(name, ())
    return name in REBUILT_FOLDERS or any(os.path.isfile(os.path.join(folder, it)) for it in signs)


def folders_above(path: str) -> Iterator[str]:
    """Yields `a`, then `a/b`, for `a/b/c`."""
    parts = path.removesuffix("/").split("/")
    return ("/".join(parts[:length]) for length in range(1, len(parts)))


def walk(
    root: str,
    paths: Iterable[str],
    worktrees: Collection[str] = (),
    meanwhile: Callable[[], None] = lambda: None,
) -> Files:
    """Finds what is at and below these paths, which are given from `root`. It leaves out `worktrees`."""
    files = Files()
    waiting = []
    for path in (it.removesuffix("/") for it in paths):
        # Where a link has replaced a tracked folder, the files behind it are not this worktree's.
        if any(os.path.islink(os.path.join(root, above)) for above in folders_above(path)):
            files.absent.append(path)
        else:
            waiting.append(path)
    while waiting:
        meanwhile()
        path = waiting.pop()
        try:
            waiting += _look_at(os.path.join(root, path), path, worktrees, files)
        except (FileNotFoundError, NotADirectoryError):
            files.absent.append(path)
        except OSError:
            files.unreadable.append(path)
    return files


def _look_at(full: str, path: str, worktrees: Collection[str], files: Files) -> list[str]:
    """Notes one path, and gives those directly below it."""
    status = os.lstat(full)
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        files.found[path] = status
    elif not stat.S_ISDIR(status.st_mode) or (full in worktrees and os.path.lexists(f"{full}/.git")):
        pass
    elif is_rebuilt(full) and "/.git/" not in path:
        files.rebuilt.append(path)
    else:
        below = [f"{path}/{name}" for name in os.listdir(full)]
        files.found[path] = status
        return below
    return []
