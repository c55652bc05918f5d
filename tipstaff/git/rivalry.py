"""Whether two changes that conflict are tries at one thing, or only get in each other's way."""

import re

from tipstaff.git.appending import append_unlike_things, defined_name
from tipstaff.git.hunks import Differ, Hunk
from tipstaff.git.merging import Change, Edit
from tipstaff.git.overlaps import meeting_hunks

# Imports and version numbers, which unrelated work changes all the time.
_INCIDENTAL = re.compile(
    rb"(?i)\s*((import|use|using|require|#include)\b|from \S+ import|[\W_]*version[\W_]*[:=])"
)
_TEST = re.compile(r"(?i)(^|[/_.-])(tests?|specs?)([/_.-]|$)")


def contested_files(git_dir: str, differ: Differ, paths: set[str], ours: Change, theirs: Change) -> set[str]:
    """Picks those of the files in conflict in which both change the same thing."""
    others = {edit.old_path: edit for edit in theirs.edits} | {edit.path: edit for edit in theirs.edits}
    hunks = [differ.hunks(edit.old, edit.new) for edit in ours.edits]
    has_substance = not all(found and all(map(_is_incidental, found)) for found in hunks)

    def is_apart(edit: Edit, other: Edit) -> bool:
        if append_unlike_things(git_dir, edit, other):
            return True
        if not (differ.hunks(edit.old, edit.new) and differ.hunks(other.old, other.new)):
            return False
        pairs = meeting_hunks(differ, (edit.old, edit.new), (other.old, other.new))
        return not any(_overlap(*pair) and not (has_substance and _is_incidental(pair[0])) for pair in pairs)

    both = (edit for edit in ours.edits if edit.path in paths and edit.path in others)
    return paths - {edit.path for edit in both if is_apart(edit, others[edit.path])}


def adds_a_feature(differ: Differ, ours: Change, theirs: Change) -> bool:
    """Tells whether ours defines something in an existing file that it does not use, and theirs lacks."""
    defined: set[str] = set()
    known = _words(b" ".join(line for it in theirs.edits for line in differ.lines(it.old, it.new)[0]))
    for edit in (it for it in ours.edits if not _TEST.search(it.path)):
        added, removed = differ.lines(edit.old, edit.new)
        known |= _words(b" ".join(removed))
        for block in [it.added for it in differ.hunks(edit.old, edit.new)] or [added]:
            inside = ""
            for line in block:
                inside = defined_name(line.decode(errors="replace")) or inside
                defined |= {inside} if inside and edit.old else set()
                known |= _words(line) - {inside}
    return not known.issuperset(defined)


def _words(text: bytes) -> set[str]:
    return set(re.findall(r"\w+", text.decode(errors="replace")))


def _overlap(one: Hunk, other: Hunk) -> bool:
    """Tells whether they replace a line in common, or one inserts where the other does or replaces."""
    if one.start == one.end == other.start == other.end:
        return True
    return one.start < other.end and other.start < one.end


def _is_incidental(hunk: Hunk) -> bool:
    return all(map(_INCIDENTAL.match, (*hunk.removed, *hunk.added)))
