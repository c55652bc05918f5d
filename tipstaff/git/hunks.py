"""The lines in which two versions of a file differ, and where two edits of one file meet."""

import re
import stat
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

import pygit2

from tipstaff.git.commits import Version

Versions = tuple[Version, Version]
"""Before and after."""

_BLOCK = 4096
_CONTEXT = 3
_START, _END = itemgetter(0), itemgetter(1)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? .*\n((?:-.*\n)*)(?:\\.*\n)?((?:\+.*\n)*)", re.MULTILINE)


class Hunk(NamedTuple):
    start: int
    end: int
    """The lines of the old version that it replaces, as a slice."""
    removed: list[bytes]
    added: list[bytes]
    """Both without blank lines."""
    length: int
    """How many lines it puts there."""

    def among(self, hunks: list["Hunk"]) -> list["Hunk"]:
        """Picks those hunks of another diff that change the same or neighbouring lines."""
        first = bisect_left(hunks, self.start, key=_END)
        return hunks[first : bisect_right(hunks, self.end, key=_START)]

    def keeps_out(self, other: "Hunk") -> bool:
        """Tells whether it replaces an old line that its neighbour does, or has one of its new lines."""
        shares_old = max(self.start, other.start) < min(self.end, other.end)
        return shares_old or not set(self.added).isdisjoint(other.added)

    def undoes(self, earlier: "Hunk") -> bool:
        """Tells whether it has the inverse of an earlier hunk in it, whatever it does beside that."""
        if not earlier.removed:
            # Lines that were only inserted may as well have been rewritten, unless fewer are left.
            is_shorter = len(self.added) <= len(self.removed) - len(earlier.added)
            return is_shorter and set(earlier.added) <= set(self.removed).difference(self.added)
        gone = set(earlier.added).difference(earlier.removed)
        return set(earlier.removed) <= set(self.added) and gone.isdisjoint(self.added)


class Differ:
    """Compares versions of files, and keeps its answers."""

    def __init__(self, content: Callable[[Version], bytes]) -> None:
        self._content = content
        self.all_hunks = lru_cache(1024)(self.all_hunks)  # type: ignore[method-assign]
        # Checksums of lines, which take little room to keep. Those of a removal are negative.
        self._inverses = lru_cache(1024)(self._inverses)  # type: ignore[method-assign]
        self._changed: dict[Versions, frozenset[int]] = {}

    def hunks(self, old: Version, new: Version) -> list[Hunk]:
        """Lists the hunks that change more than blank space."""
        return [it for it in self.all_hunks(old, new) if it.removed or it.added]

    def all_hunks(self, old: Version, new: Version) -> list[Hunk]:
        """Lists the hunks between two versions. Only a text file that is in both has any."""
        if not (old and new and old[0] != new[0] and stat.S_ISREG(old[1]) and stat.S_ISREG(new[1])):
            return []
        before, after = self._content(old), self._content(new)
        # Most edits are to one part of a long file, and the rest needs no diff.
        head, tail = _same_ends(before, after)
        skipped = before.count(b"\n", 0, head)
        before, after = before[head : len(before) - tail], after[head : len(after) - tail]
        patch = pygit2.Patch.create_from(before, after, context_lines=0)
        found = []
        for line, count, removed, added in _HUNK.findall(patch.data):
            start = skipped + int(line) - (count != b"0")
            end = start + int(count or 1)
            found.append(Hunk(start, end, _unsigned(removed), _unsigned(added), added.count(b"\n")))
        return found

    def lines(self, old: Version, new: Version) -> tuple[list[bytes], list[bytes]]:
        """Gives the lines that were added, and those that were removed, without blank ones."""
        if old and new:
            hunks = self.hunks(old, new)
            return [line for it in hunks for line in it.added], [line for it in hunks for line in it.removed]
        whole = list(filter(bytes.strip, self._content(old or new).split(b"\n")))
        return ([], whole) if old else (whole, [])

    def lacks_hunk(self, old: Version, new: Version, before: Version, after: Version) -> bool:
        """Tells whether a merge of an edit into another version left that as it was at one of its hunks."""
        if new in (before, after):
            return False
        if not (old and new and before and after):
            return before == after
        ours, theirs = (set(lines) for lines in self.lines(old, new))
        changed = self.hunks(before, after)
        return any(
            not it.among(changed)
            for it in self.hunks(before, new)
            if ours.intersection(it.added) or theirs.intersection(it.removed)
        )

    def is_alike(self, one: Version, other: Version) -> bool:
        """Tells whether the other has most of the lines of the one."""
        lines, others = (set(self.lines(None, it)[0]) for it in (one, other))
        return len(lines & others) * 2 > len(lines)

    def may_undo(self, earlier: Versions, later: Versions) -> bool:
        """Tells quickly whether the later edit removes or restores most lines of an earlier hunk."""
        if later not in self._changed:
            added, removed = self.lines(*later)
            self._changed[later] = frozenset([*map(crc32, added), *(-crc32(it) for it in removed)])
        changed = self._changed[later]
        return any(len(it & changed) * 2 > len(it) for it in self._inverses(earlier))

    def _inverses(self, edit: Versions) -> list[frozenset[int]]:
        return [
            frozenset(map(crc32, it.removed) if it.removed else (-crc32(line) for line in it.added))
            for it in self.hunks(*edit)
        ]

    def shows_edit(self, version: Version, old: Version, new: Version) -> bool | None:
        """Tells whether a version has an edit, where a search for its text settles that without a merge."""
        if not (version and new and version[1] == new[1] and (hunks := self.all_hunks(old, new))):
            return None
        content, lines, before = self._content(version), self._content(new).split(b"\n"), self._content(old)
        shift, at, is_clear = 0, 0, True
        for hunk in hunks:
            start, end = hunk.start + shift, hunk.start + shift + hunk.length
            shift += hunk.length - (hunk.end - hunk.start)
            above = b"\n".join(lines[max(start - _CONTEXT, 0) : start])
            passage = b"\n".join(lines[max(start - _CONTEXT, 0) : end + _CONTEXT])
            if (found := content.find(passage, at)) < 0 and b"\n".join(lines[start:end]) not in content:
                return False
            # The lines above must lead to one place only, or it may be the same edit of other code.
            is_clear = is_clear and found >= 0 and start > 0 and end + _CONTEXT < len(lines)
            is_clear = is_clear and before.count(above) == content.count(above) == 1
            at = max(found, at)
        return is_clear or None


def meeting_hunks(differ: Differ, ours: Versions, theirs: Versions) -> Iterator[tuple[Hunk, Hunk]]:
    """Yields the pairs that change the same or neighbouring lines, both numbered as theirs are."""
    for hunk in moved_hunks(differ, ours, theirs[0]):
        yield from ((hunk, other) for other in hunk.among(differ.all_hunks(*theirs)))


def moved_hunks(differ: Differ, edit: Versions, onto: Version) -> list[Hunk]:
    """Numbers the hunks of an edit by the lines of another version than the one that it starts from."""
    between, moved = differ.all_hunks(edit[0], onto), []
    for hunk in differ.all_hunks(*edit):
        start, end = _moved(hunk.start, between)[0], _moved(hunk.end, between)[1]
        moved.append(hunk._replace(start=start, end=max(start, end)))
    return moved


def _moved(place: int, between: list[Hunk]) -> tuple[int, int]:
    """Gives the first and the last place that one between two lines may have after these hunks."""
    shift = 0
    for hunk in between:
        if place < hunk.start or place == hunk.start != hunk.end:
            break
        if place < hunk.end:
            return hunk.start + shift, hunk.start + shift + hunk.length
        if place == hunk.start:
            return place + shift + hunk.length, place + shift
        shift += hunk.length - (hunk.end - hunk.start)
    return place + shift, place + shift


def _same_ends(one: bytes, other: bytes) -> tuple[int, int]:
    """Gives the lengths of a start and an end that both have, in whole lines and to within a block."""
    most, head, tail = min(len(one), len(other)) - _BLOCK, 0, 0
    while head < most and other.startswith(one[head : head + _BLOCK], head):
        head += _BLOCK
    while head + tail < most and other.endswith(one[-tail - _BLOCK : len(one) - tail], 0, len(other) - tail):
        tail += _BLOCK
    line_end = one.find(b"\n", len(one) - tail)
    return one.rfind(b"\n", 0, head) + 1, len(one) - line_end - 1 if line_end >= 0 else 0


def _unsigned(signed: bytes) -> list[bytes]:
    return list(filter(bytes.strip, signed[1:-1].split(b"\n" + signed[:1])))
