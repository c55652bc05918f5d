"""What a change is, and what merging it would do, with pygit2. Nothing is written to the repository.

Merges go file by file. That costs only as much as the change is large, and the first file that
settles a question ends it.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, FileMode, ObjectType, Option, RepositoryOpenFlag

from tipstaff.errors import Unavailable
from tipstaff.git.commits import Version
from tipstaff.git.hunks import Differ

_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)
MergeEffect = Literal["same", "adds", "conflict"]

_LARGEST_CACHED_TREE = 1 << 20
_MOST_KEPT_BYTES = 64 << 20
_MOST_RENAME_CANDIDATES = 1000
_MOST_QUICK_PAIRS = 400
_CONFLICT_MARK = b"<<<<<<< "


class FileEdit(NamedTuple):
    """What a change does to one file."""

    path: str
    old: Version
    new: Version
    old_path: str


class BranchChange(NamedTuple):
    """What a tip has changed since its fork, with renames."""

    fork: str
    tip: str
    edits: list[FileEdit]

    @property
    def files(self) -> set[str]:
        return {path for edit in self.edits for path in (edit.path, edit.old_path)}

    def without(self, folders: tuple[str, ...]) -> "BranchChange":
        return self._replace(edits=[edit for edit in self.edits if not edit.path.startswith(folders)])


@contextmanager
def reading_objects() -> Iterator[None]:
    """Turns each of pygit2's errors for a missing or broken object into Unavailable."""
    try:
        yield
    except (KeyError, ValueError, OSError, pygit2.GitError) as error:
        raise Unavailable(f"this clone lacks an object, or cannot read it ({error})") from None


def raw_entries(tree: bytes) -> frozenset[bytes]:
    """Splits a tree object into entries, unparsed, since two folders share most of theirs."""
    return frozenset(_ENTRY.findall(tree))


@lru_cache(1 << 16)
def parse_entry(entry: bytes) -> tuple[str, tuple[str, int]]:
    """Gives a tree entry's name, with its id and mode."""
    mode, _, name = entry[:-21].partition(b" ")
    return os.fsdecode(name), (entry[-20:].hex(), int(mode, 8))


class Merger:
    """Reads versions of files, and merges them in memory."""

    def __init__(self, git_dir: str) -> None:
        # Git has accepted this repository already, and libgit2 reads `safe.directory` in its own way.
        pygit2.option(Option.SET_OWNER_VALIDATION, False)
        try:
            self._repo = pygit2.Repository(git_dir, RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        except (pygit2.GitError, ValueError, OSError) as error:
            cause = str(error).removeprefix(f"{git_dir}: ")
            raise Unavailable(f"pygit2 cannot open this repository ({cause})") from None
        pygit2.option(Option.SET_CACHE_OBJECT_LIMIT, ObjectType.TREE, _LARGEST_CACHED_TREE)
        # Hashing every object again takes longer than reading it, and git does not do it either.
        pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, False)
        self.differ = Differ(self.content)
        self._contents: dict[str, bytes] = {}
        self._kept_bytes = 0
        self._tree = lru_cache(4096)(self._tree)  # type: ignore[method-assign]
        self._entries = lru_cache(1024)(self._entries)  # type: ignore[method-assign]
        self._edits = lru_cache(4096)(self._edits)  # type: ignore[method-assign]
        self.diff = lru_cache(8)(self.diff)  # type: ignore[method-assign]
        self.renames = cache(self.renames)  # type: ignore[method-assign]
        self._marks = cache(self._marks)  # type: ignore[method-assign]
        self.three_way = cache(self.three_way)  # type: ignore[method-assign]

    def merge_base(self, one: str, other: str) -> str:
        return str(self._repo.merge_base(one, other) or "")

    def version(self, commit: str, path: str) -> Version:
        tree = self._tree(commit)
        # Not by catching KeyError, which a missing subtree raises too.
        for name in path.split("/"):
            if not isinstance(tree, pygit2.Tree) or name not in tree:
                return None
            entry = tree[name]
            tree = self._repo[entry.id] if entry.filemode == FileMode.TREE else None  # type: ignore[assignment]
        return None if entry.filemode == FileMode.TREE else (str(entry.id), int(entry.filemode))

    def change(self, fork: str, tip: str, quick: bool = False) -> BranchChange:
        edits = dict(self.diff(fork, tip))
        for old_path, path in self.renames(fork, tip, quick).items():
            if old_path in edits and path in edits:
                edits[path] = FileEdit(path, edits.pop(old_path).old, edits[path].new, old_path)
        return BranchChange(fork, tip, sorted(edits.values(), key=lambda edit: edit.path))

    def outcomes(
        self, change: BranchChange, onto: str, renames: bool = True
    ) -> Iterator[tuple[str, MergeEffect]]:
        """Yields what merging the change into a commit would do to each file, the quick answers first."""
        gone = []
        for edit in change.edits:
            ours = self.version(onto, edit.path)
            if edit.old_path != edit.path and (unmoved := self.version(onto, edit.old_path)):
                clash = (
                    ours not in (None, edit.new) or self.three_way(edit.old, unmoved, edit.new) == "conflict"
                )
                yield edit.path, "conflict" if clash else "adds"
            elif ours or not (edit.old and renames):
                yield edit.path, self.three_way(edit.old, ours, edit.new)
            else:
                gone.append(edit)
        for edit in gone:
            moved_to = self.renames(change.fork, onto).get(edit.old_path)
            if moved_to and (not edit.new or edit.old_path != edit.path):
                yield edit.path, "conflict"
            else:
                yield (
                    edit.path,
                    self.three_way(edit.old, self.version(onto, moved_to) if moved_to else None, edit.new),
                )

    def holds(self, commit: str, change: BranchChange) -> bool:
        """Tells whether merging the change would change nothing. The caller sees to moved files."""
        return all(outcome == "same" for _, outcome in self.outcomes(change, commit, renames=False))

    def merge(self, change: BranchChange, onto: str) -> MergeEffect:
        found: MergeEffect = "same"
        for _, outcome in self.outcomes(change, onto):
            if outcome == "conflict":
                return outcome
            found = outcome if outcome == "adds" else found
        return found

    def three_way(self, old: Version, ours: Version, theirs: Version) -> MergeEffect:
        if theirs in (ours, old):
            return "same"
        if ours == old:
            return "adds"
        if not (ours and theirs and all(stat.S_ISREG(it[1]) for it in (old, ours, theirs) if it)):
            return "conflict"
        new_mode = theirs[1] != ours[1] and (not old or theirs[1] != old[1])
        if theirs[0] == ours[0] or (old and theirs[0] == old[0]):
            return "adds" if new_mode else "same"
        if old and ours[0] == old[0]:
            return "adds"
        merged = self.merged(old, ours, theirs)
        return (
            "conflict" if merged is None else "adds" if new_mode or merged != self.content(ours) else "same"
        )

    def holds_edit(self, version: Version, edit: FileEdit, before: Version = None) -> bool:
        """Tells whether merging an edit into a version would change nothing, or made it from `before`."""
        if version == edit.new or not self.may_hold(version, edit):
            return version == edit.new
        if (shown := self.differ.shows_edit(version, edit.old, edit.new)) is not None:
            return shown
        if (outcome := self.three_way(edit.old, version, edit.new)) != "conflict" or not before:
            return outcome == "same"
        # Beside a change of the base's own, a second merge of the same edit may conflict with the first.
        is_clean = self.three_way(edit.old, before, edit.new) == "adds"
        return is_clean and self.merged(edit.old, before, edit.new) == self.content(version)

    def may_hold(self, version: Version, edit: FileEdit) -> bool:
        """Tells quickly whether a version may hold an edit.

        It looks for one line that the edit adds and one that it removes, which spares nearly every merge.
        """
        if version == edit.new:
            return True
        if version == edit.old or not (version and edit.new and stat.S_ISREG(version[1])):
            return False
        added, removed = self._marks(edit.old, edit.new)
        content = self.content(version)
        return added in content and not (removed and removed in content)

    def _tree(self, commit: str) -> pygit2.Tree:
        return self._repo[commit].peel(pygit2.Tree)

    def _entries(self, tree: str | None) -> frozenset[bytes]:
        return raw_entries(self._repo.odb.read(tree)[1] if tree else b"")

    def diff(self, old: str, new: str) -> dict[str, FileEdit]:
        return {edit.path: edit for edit in self._edits(self._root(old), self._root(new), "")}

    def _root(self, commit: str) -> str:
        return str(self._repo[commit].peel(pygit2.Commit).tree_id)

    def _edits(self, old: str | None, new: str | None, folder: str) -> list[FileEdit]:
        """Lists the files that differ between two trees.

        libgit2's own diff visits every file, even in folders that did not change.
        """
        before, after = self._entries(old), self._entries(new)
        removed, added = (dict(map(parse_entry, only)) for only in (before - after, after - before))
        edits = []
        for name in sorted(removed.keys() | added.keys()):
            path, was, now = folder + name, removed.get(name), added.get(name)
            old_tree = was[0] if was and was[1] == stat.S_IFDIR else None
            new_tree = now[0] if now and now[1] == stat.S_IFDIR else None
            if old_tree or new_tree:
                edits += self._edits(old_tree, new_tree, f"{path}/")
                was, now = None if old_tree else was, None if new_tree else now
            if was or now:
                edits.append(FileEdit(path, was, now, path))
        return edits

    def renames(self, old: str, new: str, quick: bool = False) -> dict[str, str]:
        """Gives each renamed file's new path, by its old one.

        Among many, `quick` misses those that were also edited.
        """
        edits = self.diff(old, new).values()
        gone, added = [it for it in edits if not it.new], {it.new: it.path for it in edits if not it.old}
        if not (gone and added) or (quick and len(gone) * len(added) > _MOST_QUICK_PAIRS):
            return {edit.path: added.pop(edit.old) for edit in gone if edit.old in added}
        diff = self._tree(old).diff_to_tree(self._tree(new))
        diff.find_similar(DiffFind.FIND_RENAMES, rename_limit=_MOST_RENAME_CANDIDATES)
        moves = (delta for delta in diff.deltas if delta.status == DeltaStatus.RENAMED)
        return {os.fsdecode(move.old_file.raw_path): os.fsdecode(move.new_file.raw_path) for move in moves}

    def content(self, version: Version) -> bytes:
        if version is None or version[1] == FileMode.COMMIT:
            return b""
        if (content := self._contents.get(version[0])) is None:
            if self._kept_bytes > _MOST_KEPT_BYTES:
                self._contents, self._kept_bytes = {}, 0
            content = self._contents[version[0]] = self._repo.odb.read(version[0])[1]
            self._kept_bytes += len(content)
        return content

    def _marks(self, old: Version, new: Version) -> tuple[bytes, bytes]:
        """Picks one line that an edit adds, and one that it removes."""
        added, removed = (max(lines, key=len, default=b"").strip() for lines in self.differ.lines(old, new))
        # A short line turns up in later work by chance.
        return added, removed if len(removed) > 20 and removed not in self.content(new) else b""

    def merged(self, *versions: Version) -> bytes | None:
        """Gives the merged content of the old version, ours and theirs, or None if they conflict."""
        if any(b"\0" in self.content(version) for version in versions):
            return None
        old, ours, theirs = [
            it and pygit2.IndexEntry("file", pygit2.Oid(hex=it[0]), FileMode(it[1])) for it in versions
        ]
        try:
            result = self._repo.merge_file_from_index(old, ours, theirs)
        except UnicodeDecodeError as error:
            # pygit2 insists on UTF-8, and the error is then all that is left of the result.
            return None if _CONFLICT_MARK in error.object else error.object
        return result.contents.encode() if result.automergeable else None
