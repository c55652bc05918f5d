"""A worktree's uncommitted files as `git add` would stage them, as a tree in the scratch repository."""

import hashlib
import os
import stat
from collections.abc import Container, Iterable
from typing import NamedTuple

from pygit2.enums import FileMode

from tipstaff.git.conflicts.finder import ConflictFinder
from tipstaff.git.conflicts.tree_walk import TreeEntry, is_file
from tipstaff.git.file_stamps import file_stamp

_LARGEST_MERGED = 16 << 20
_SEARCHED_FOR_NUL = 8000
"""As git does, to tell a binary file."""


class Staged(NamedTuple):
    tree: str
    doubtful: frozenset[str] = frozenset()
    """The paths whose staged content is not known well enough to call a conflict."""


class Stager:
    def __init__(self, finder: ConflictFinder) -> None:
        self._finder, self._remembered = finder, finder.remembered

    def stage(self, folder: str, tip: str, paths: Iterable[str], shared: Container[str]) -> Staged:
        """Stage these paths on top of the tip. A large file is read only if its path is `shared`."""
        scratch, trees = self._finder.scratch, self._finder.trees
        # A repository inside the worktree is listed as a folder, and is nobody's change.
        committed = {path: trees.entry(trees.root(tip), path) for path in paths if not path.endswith("/")}
        modes = {path: _status(os.path.join(folder, path)) for path in committed}
        gone = {
            path
            for path, (mode, _) in modes.items()
            if not mode or (stat.S_ISDIR(mode) and not _is_submodule(committed[path]))
        }
        large = {
            path for path, (mode, size) in modes.items() if stat.S_ISREG(mode) and size > _LARGEST_MERGED
        }
        small = sorted(committed.keys() - gone - large)

        scratch.git("read-tree", tip, borrow=True)
        filters = scratch.attribute("filter", [*small, *large], folder)
        doubtful = {path for path, name in filters.items() if name in self._finder.settings.filters}
        # With `text=auto`, git looks at the line endings of the committed file.
        scratch.copy(it[0] for path in small if (it := committed[path]) and is_file(it))
        rows = [f"0 {'0' * 40}\t{path}" for path in gone]
        for path in large:
            blob, is_binary = self._large_blob(os.path.join(folder, path), path in shared)
            mode = FileMode.BLOB_EXECUTABLE if modes[path][0] & stat.S_IXUSR else FileMode.BLOB
            rows.append(f"{mode:o} {blob}\t{path}")
            if committed[path] and not is_binary:
                doubtful.add(path)
        scratch.git("update-index", "-z", "--replace", "--index-info", rows=rows)
        scratch.git(
            "update-index", "-z", "--add", "--remove", "--replace", "--stdin", rows=small, work_tree=folder
        )
        return Staged(scratch.git("write-tree", "--missing-ok").decode().strip(), frozenset(doubtful))

    def _large_blob(self, file: str, is_compared: bool) -> tuple[str, bool]:
        """Give the file's own blob if git has it, or else a small stand-in; and whether it is binary."""
        key = file_stamp(file)
        with open(file, "rb") as opened:
            is_binary = b"\0" in opened.read(_SEARCHED_FOR_NUL)
            if is_compared and key not in self._remembered:
                header = b"blob %d\0" % os.fstat(opened.fileno()).st_size
                opened.seek(0)
                digest = hashlib.file_digest(opened, lambda: hashlib.sha1(header, usedforsecurity=False))
                self._remembered[key] = [digest.hexdigest()]
        identity = self._remembered[key][0] if is_compared else key
        if is_compared and self._finder.trees.has(identity):
            return identity, is_binary
        blob = self._finder.scratch.write_blob(f"\0{identity}".encode())
        self._finder.stand_ins.add(blob)
        return blob, is_binary


def _status(file: str) -> tuple[int, int]:
    """Give a file's mode and size, which are 0 if it is gone."""
    try:
        status = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return 0, 0
    return status.st_mode, status.st_size


def _is_submodule(entry: TreeEntry) -> bool:
    return entry is not None and entry[1] == FileMode.COMMIT
