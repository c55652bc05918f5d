"""The paths that both sides of a merge have changed. Folders that only one side changed are not opened."""

import stat
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType

from tipstaff.git.merging import parse_entry, raw_entries, reading_objects

TreeEntry = tuple[str, int] | None
"""The id and mode of a file or a folder; None where there is neither."""


class ContestedPath(NamedTuple):
    path: str
    old: TreeEntry
    ours: TreeEntry
    theirs: TreeEntry

    @property
    def is_edit(self) -> bool:
        """Tell whether only the content of one ordinary file is in question."""
        if not (self.ours and self.theirs and is_file(self.ours) and is_file(self.theirs)):
            return False
        return is_file(self.old) if self.old else self.ours[1] == self.theirs[1]

    @property
    def is_folder(self) -> bool:
        return all(as_tree(entry) for entry in (self.old, self.ours, self.theirs) if entry)

    @property
    def is_removal(self) -> bool:
        """Tell whether a side removed something, and the other did the same or kept it as what it was."""
        if self.ours == self.theirs or self.is_folder:
            return True
        return is_file(self.old) and not (self.ours and self.theirs) and is_file(self.ours or self.theirs)

    @property
    def is_submodule(self) -> bool:
        return all(entry and entry[1] == FileMode.COMMIT for entry in (self.old, self.ours, self.theirs))


def is_file(entry: TreeEntry) -> bool:
    return entry is not None and stat.S_ISREG(entry[1])


def as_tree(entry: TreeEntry) -> str | None:
    return entry[0] if entry and stat.S_ISDIR(entry[1]) else None


class TreeWalker:
    """Compares trees. Each answer is kept by their ids, since branches share most of their folders."""

    def __init__(self, *object_folders: str) -> None:
        self._objects = pygit2.Odb()
        for folder in object_folders:
            self._objects.add_disk_alternate(folder)
        self._entries = lru_cache(2048)(self._entries)  # type: ignore[method-assign]
        self.changes = lru_cache(16384)(self.changes)  # type: ignore[method-assign]
        self.contested = lru_cache(65536)(self.contested)  # type: ignore[method-assign]
        self.removed_blobs = lru_cache(16384)(self.removed_blobs)  # type: ignore[method-assign]
        self.root = cache(self.root)  # type: ignore[method-assign]

    def has(self, object_id: str) -> bool:
        return object_id in self._objects

    def read(self, object_id: str) -> bytes:
        with reading_objects():
            return self._objects.read(object_id)[1]

    def root(self, commit_or_tree: str) -> str:
        with reading_objects():
            kind, content = self._objects.read(commit_or_tree)
        return content[5:45].decode() if kind == ObjectType.COMMIT else commit_or_tree

    def entry(self, tree: str, path: str) -> TreeEntry:
        found: TreeEntry = (tree, FileMode.TREE)
        for name in path.split("/"):
            found = self.changes(None, as_tree(found)).get(name, (None, None))[1]
        return found

    def changes(self, old: str | None, new: str | None) -> dict[str, tuple[TreeEntry, TreeEntry]]:
        """Give each name directly in a folder whose entry differs, with the old entry and the new."""
        before, after = self._entries(old), self._entries(new)
        was, now = dict(map(parse_entry, before - after)), dict(map(parse_entry, after - before))
        return {name: (was.get(name), now.get(name)) for name in was.keys() | now.keys()}

    def differences(
        self, old: str | None, new: str | None, folder: str = ""
    ) -> Iterator[tuple[str, TreeEntry, TreeEntry]]:
        """Give each file and folder that differs, at any depth."""
        for name, (was, now) in self.changes(old, new).items():
            yield folder + name, was, now
            if as_tree(was) or as_tree(now):
                yield from self.differences(as_tree(was), as_tree(now), f"{folder}{name}/")

    def removed_folders(self, old: str, new: str, folder: str = "") -> Iterator[str]:
        """Give the outermost folders that are gone."""
        for name, (was, now) in self.changes(old, new).items():
            if (before := as_tree(was)) and (after := as_tree(now)):
                yield from self.removed_folders(before, after, f"{folder}{name}/")
            elif before:
                yield folder + name

    def removed_blobs(self, was: TreeEntry, now: TreeEntry) -> frozenset[str]:
        """Give the contents of the files, at or below an entry, whose paths no longer hold a file."""
        if before := as_tree(was):
            inner = self.changes(before, as_tree(now)).values()
            return frozenset().union(*(self.removed_blobs(*it) for it in inner))
        is_gone = not now or as_tree(now)
        return frozenset([was[0]] if was and was[1] != FileMode.COMMIT and is_gone else ())

    def added_blobs(self, old: str, new: str) -> frozenset[str]:
        return self.removed_blobs((new, FileMode.TREE), (old, FileMode.TREE))

    def contested(
        self, old: str | None, ours: str | None, theirs: str | None, folder: str = ""
    ) -> list[ContestedPath]:
        """List what the sides changed differently, and what both removed: they may have moved it apart."""
        our_changes, their_changes = self.changes(old, ours), self.changes(old, theirs)
        found = []
        for name in our_changes.keys() & their_changes.keys():
            it = ContestedPath(folder + name, *our_changes[name], their_changes[name][1])
            if it.ours == it.theirs:
                found += [it] if self.removed_blobs(it.old, it.ours) else []
                continue
            if it.is_folder:
                found += self.contested(as_tree(it.old), as_tree(it.ours), as_tree(it.theirs), f"{it.path}/")
            # A removed folder may have been renamed, and would take the other side's new files along.
            if not (it.is_folder and it.ours and it.theirs):
                found.append(it)
        return found

    def _entries(self, tree: str | None) -> frozenset[bytes]:
        return raw_entries(self.read(tree) if tree else b"")
