"""The lines in which two versions of a file differ."""

import re
import stat
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import pygit2

from tipstaff.git.commits import Version
from tipstaff.git.merging import Merger

_BLOCK = 4096
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? .*\n((?:-.*\n)*)(?:\\.*\n)?((?:\+.*\n)*)", re.MULTILINE)


class Hunk(NamedTuple):
    start: int
    end: int
    """The lines of the old version that it replaces, as a slice."""
    removed: list[bytes]
    added: list[bytes]

    def meets(self, other: "Hunk") -> bool:
        return self.start <= other.end and other.start <= self.end

    @property
    def mark(self) -> int:
        """A number for what it does, wherever it does it. That of its inverse is the negative."""
        return _checksum(self.added) - _checksum(self.removed)


class Differ:
    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self.hunks = lru_cache(256)(self.hunks)  # type: ignore[method-assign]
        self._marks: dict[tuple[Version, Version], frozenset[int]] = {}

    def hunks(self, old: Version, new: Version) -> list[Hunk]:
        """Lists the hunks that change more than blank space. Only a text file that stays has any."""
        if not (old and new and old[0] != new[0] and stat.S_ISREG(old[1]) and stat.S_ISREG(new[1])):
            return []
        before, after = self._merger.content(old), self._merger.content(new)
        # Most edits are to one part of a long file, and the rest needs no diff.
        head, tail = _same_ends(before, after)
        skipped = before.count(b"\n", 0, head)
        before, after = before[head : len(before) - tail], after[head : len(after) - tail]
        patch = pygit2.Patch.create_from(before, after, context_lines=0)
        found = []
        for line, count, removed, added in _HUNK.findall(patch.data):
            start = skipped + int(line) - (count != b"0")
            hunk = Hunk(start, start + int(count or 1), _unsigned(removed), _unsigned(added))
            if hunk.removed or hunk.added:
                found.append(hunk)
        return found

    def lines(self, old: Version, new: Version) -> tuple[list[bytes], list[bytes]]:
        """Gives the lines that were added, and those that were removed, without blank ones."""
        if old and new:
            hunks = self.hunks(old, new)
            return [line for it in hunks for line in it.added], [line for it in hunks for line in it.removed]
        whole = list(filter(bytes.strip, self._merger.content(old or new).split(b"\n")))
        return ([], whole) if old else (whole, [])

    def marks(self, old: Version, new: Version) -> frozenset[int]:
        """Gives the marks of the hunks, which take little room to keep."""
        if (old, new) not in self._marks:
            self._marks[old, new] = frozenset(hunk.mark for hunk in self.hunks(old, new))
        return self._marks[old, new]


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


def _checksum(lines: list[bytes]) -> int:
    # Sorted, since a diff may cut a block of added lines at any line that repeats.
    return crc32(b"\n".join(sorted(lines)))
