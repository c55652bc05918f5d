"""The files in which two pieces of unfinished work would conflict, uncommitted changes included."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pygit2.enums import FileMode

from tipstaff.errors import Unavailable
from tipstaff.formats.files import file_stamp
from tipstaff.git.commits import Version
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.conflicts.finder import ConflictFinder, Conflicts, Merge
from tipstaff.git.conflicts.merge_settings import AttributeFiles
from tipstaff.git.conflicts.tree_walk import TreeEntry, is_file
from tipstaff.git.hunks import Differ, Hunk, Versions, meeting_hunks, moved_hunks
from tipstaff.model.branches import Branch
from tipstaff.model.merges import has_commits_to_land, remainder_start
from tipstaff.system.progress import counting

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


_LARGE_BYTES = 32 << 10
"""A smaller file is merged about as quickly as it is compared."""
_MARGIN = 10
"""Where lines repeat, git may place a hunk a little higher or lower."""
Pair = tuple[str, str]
"""The names of two branches."""


class _Footprint(NamedTuple):
    changed: frozenset[str]
    """The files that a branch changes, and the folders that it removes."""
    touched: frozenset[str]
    """Those files, and every folder above them."""


class _OwnEdits:
    """Where in a file each branch's own edits lie, which shows that many pairs do not collide there."""

    def __init__(
        self, finder: ConflictFinder, ends: Mapping[str, tuple[str, str]], texts: Collection[str]
    ) -> None:
        """`ends` has the start and the tree of each branch, and `texts` the files that merge line by line."""
        self._finder, self._ends, self._texts = finder, ends, texts
        self._differ = Differ(lambda version: finder.trees.read(version[0]) if version else b"")
        self._size = cache(lambda blob: len(finder.trees.read(blob)))
        self._edit = cache(self._edit)  # type: ignore[method-assign]
        self._places = cache(self._places)  # type: ignore[method-assign]

    def lie_far_apart(self, path: str, one: str, other: str, base: str) -> bool:
        """Tell quickly whether two branches edit distant parts of a large file.

        It compares each branch once with the base, and no pair.
        """
        ours, theirs = self._places(path, one, base), self._places(path, other, base)
        near = (it._replace(start=it.start - _MARGIN, end=it.end + _MARGIN).among(theirs) for it in ours)
        return bool(ours and theirs) and not any(near)

    def may_meet(self, path: str, one: str, other: str) -> bool:
        """Tell whether they may conflict with each other, and not just with what the base did meanwhile."""
        ours, theirs = self._edit(path, one), self._edit(path, other)
        try:
            if not (ours and theirs) or ours[0] == theirs[0]:
                return True
            return any(meeting_hunks(self._differ, ours, theirs))
        except Unavailable:
            return True

    def _places(self, path: str, name: str, base: str) -> list[Hunk]:
        """Numbers its hunks as the base's version is. Empty if that is not known or not worth while."""
        try:
            now = self._version(base, path)
            is_large = now and path in self._texts and self._size(now[0]) >= _LARGE_BYTES
            edit = self._edit(path, name) if is_large else None
            is_comparable = edit and (edit[0] == now or self._differ.all_hunks(edit[0], now))
            return moved_hunks(self._differ, edit, now) if edit and is_comparable else []
        except Unavailable:
            return []

    def _edit(self, path: str, name: str) -> Versions | None:
        """Give a branch's old and new version of a file, if it changes lines of a text."""
        try:
            old, new = (self._version(it, path) for it in self._ends[name])
            is_text = path in self._texts and new and new[0] not in self._finder.stand_ins
            return (old, new) if is_text and self._differ.all_hunks(old, new) else None
        except Unavailable:
            return None

    def _version(self, commit_or_tree: str, path: str) -> Version:
        trees = self._finder.trees
        entry = trees.entry(trees.root(commit_or_tree), path)
        return entry if is_file(entry) else None


class CollisionFinder:
    def __init__(
        self,
        git_dir: str,
        finder: ConflictFinder,
        branches: Iterable[Branch],
        bookkeeping: tuple[str, ...],
    ) -> None:
        self._git_dir, self._bookkeeping = git_dir, bookkeeping
        self._finder, self._stager = finder, Stager(finder)
        self._branches = {branch.name: branch for branch in branches}
        self._starts = {name: remainder_start(branch) for name, branch in self._branches.items()}
        self._footprint = cache(self._footprint)  # type: ignore[method-assign]

    def collisions(self, pairs: Sequence[Pair], attributes: AttributeFiles) -> dict[Pair, Conflicts]:
        """Answer for those pairs that change the same paths. The others do not collide."""
        pairs = [pair for pair in pairs if self._overlap(*pair)]
        if not pairs:
            return {}
        staged = self._stage({name for pair in pairs for name in pair})
        found = {pair: Conflicts(is_complete=False) for pair in pairs}
        ancestry = Ancestry(self._git_dir, (self._branches[name].tip for name in staged))
        ends = {name: (self._starts[name], it.tree) for name, it in staged.items()}
        edits = _OwnEdits(self._finder, ends, self._finder.texts(self._shared(staged), attributes))
        merges = {
            (one, other): Merge(
                staged[one].tree,
                staged[other].tree,
                ancestry.merge_bases(self._branches[one].tip, self._branches[other].tip),
                attributes,
                self._both_touch(one, other, edits),
            )
            for one, other in pairs
            if one in staged and other in staged
        }
        found |= zip(merges, self._finder.conflicts(list(merges.values())), strict=True)
        for side in (0, 1):
            found |= self._seen_from_start(side, merges, found)
        for one, other in merges:
            doubtful, conflicts = staged[one].doubtful | staged[other].doubtful, found[one, other]
            files = (
                it
                for it in conflicts.files - doubtful
                if not it.startswith(self._bookkeeping) and edits.may_meet(it, one, other)
            )
            is_complete = conflicts.is_complete and doubtful.isdisjoint(conflicts.files)
            found[one, other] = Conflicts(frozenset(files), is_complete)
        return found

    def _seen_from_start(
        self, side: int, merges: dict[Pair, Merge], found: dict[Pair, Conflicts]
    ) -> dict[Pair, Conflicts]:
        """Keep the conflicts that are also there if one side's own work is all that it changes.

        The others come from what that side took over from the base, or has landed there.
        """
        again = {
            pair: merge._replace(
                bases=(start,), is_of_interest=(found[pair].files | found[pair].moves).__contains__
            )
            for pair, merge in merges.items()
            if found[pair].files
            and (start := self._starts[pair[side]]) != self._starts[pair[1 - side]]
            and merge.bases != (start,)
        }
        return {
            pair: Conflicts(
                found[pair].files & it.files, found[pair].is_complete and it.is_complete, found[pair].moves
            )
            for pair, it in zip(again, self._finder.conflicts(list(again.values())), strict=True)
        }

    def _overlap(self, one: str, other: str) -> bool:
        ours, theirs = self._footprint(one), self._footprint(other)
        return not (ours.changed.isdisjoint(theirs.touched) and theirs.changed.isdisjoint(ours.touched))

    def _both_touch(self, one: str, other: str, edits: _OwnEdits) -> Callable[[str], bool]:
        both = self._footprint(one).touched & self._footprint(other).touched
        base = self._branches[one].base_tip
        return lambda path: path in both and not edits.lie_far_apart(path, one, other, base)

    def _shared(self, names: Iterable[str]) -> set[str]:
        changers = Counter(path for name in names for path in self._footprint(name).changed)
        return {path for path, count in changers.items() if count > 1}

    def _footprint(self, name: str) -> _Footprint:
        branch, trees = self._branches[name], self._finder.trees
        committed = branch.files if has_commits_to_land(branch) else ()
        files = {path for path in (*committed, *branch.uncommitted) if not path.startswith(self._bookkeeping)}
        removed = {it for it in _folders(branch.uncommitted) if not os.path.isdir(f"{branch.worktree}/{it}")}
        with suppress(Unavailable):
            if committed:
                removed.update(trees.removed_folders(trees.root(self._starts[name]), trees.root(branch.tip)))
        return _Footprint(frozenset(files | removed), frozenset(files | _folders(files)))

    def _stage(self, names: set[str]) -> dict[str, Staged]:
        """Give each one's tree, and leave out a worktree that cannot be read."""
        staged = {name: Staged(self._branches[name].tip) for name in names if not self._branches[name].dirty}
        if dirty := [self._branches[name] for name in sorted(names - staged.keys())]:
            shared = self._shared(names)
            for branch in counting("reading worktrees", dirty):
                with suppress(Unavailable, OSError):
                    folder = branch.worktree or ""
                    staged[branch.name] = self._stager.stage(folder, branch.tip, branch.uncommitted, shared)
        return staged


def _folders(paths: Collection[str]) -> set[str]:
    """Give every folder above these paths."""
    parents = {path.rpartition("/")[0] for path in paths} - {""}
    return parents | _folders(parents) if parents else set()
