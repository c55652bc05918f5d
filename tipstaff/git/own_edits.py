"""Where in a file each branch's own edits lie. That tells of many pairs that they do not collide there."""

from collections.abc import Collection, Mapping
from functools import cache

from tipstaff.errors import Unavailable
from tipstaff.git.commits import Version
from tipstaff.git.conflicts import ConflictFinder
from tipstaff.git.contested import is_file
from tipstaff.git.hunks import Differ, Hunk, Versions
from tipstaff.git.overlaps import meeting_hunks, moved_hunks

_LARGE_BYTES = 32 << 10
"""A smaller file is merged about as quickly as it is compared."""
_MARGIN = 10
"""Where lines repeat, git may place a hunk a little higher or lower."""


class OwnEdits:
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
        """A quick test for a large file, which compares each branch once with the base, and no pair."""
        ours, theirs = self._places(path, one, base), self._places(path, other, base)
        near = (it._replace(start=it.start - _MARGIN, end=it.end + _MARGIN).among(theirs) for it in ours)
        return bool(ours and theirs) and not any(near)

    def may_meet(self, path: str, one: str, other: str) -> bool:
        """False if each conflicts only with what the base did between their starts."""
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
        """None, unless it changes lines of a text."""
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
