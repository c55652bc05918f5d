"""Whether two changes that conflict are tries at one thing, or only get in each other's way."""

import re
from collections.abc import Iterator

from tipstaff.git.appending import append_unlike_things, defined_name
from tipstaff.git.by_products import is_incidental, is_supporting
from tipstaff.git.hunks import Differ, Hunk
from tipstaff.git.merging import Change, Edit
from tipstaff.git.overlaps import meeting_hunks


def redone_files(git_dir: str, differ: Differ, ours: Change, theirs: Change) -> set[str]:
    """Picks the files in which theirs changes the same things. None, unless those are most of ours."""
    edits = [edit for edit in ours.edits if not is_supporting(edit.path)] or ours.edits
    others = {edit.old_path: edit for edit in theirs.edits} | {edit.path: edit for edit in theirs.edits}
    if _adds_a_feature(differ, edits, theirs):
        return set()
    parts = [
        (edit.path, is_redone, is_minor)
        for edit in edits
        for is_redone, is_minor in _parts(git_dir, differ, edit, others.get(edit.path))
    ]
    telling = [it for it in parts if not it[2]] or parts
    redone = [path for path, is_redone, _ in telling if is_redone]
    return set(redone) if len(redone) * 2 > len(telling) else set()


def _parts(git_dir: str, differ: Differ, edit: Edit, other: Edit | None) -> Iterator[tuple[bool, bool]]:
    """Yields for each hunk whether the other redoes it, and whether it is only an import or a helper."""
    if other and append_unlike_things(git_dir, edit, other):
        other = None
    hunks = differ.hunks(edit.old, edit.new)
    if not hunks or (other and not differ.hunks(other.old, other.new)):
        yield other is not None, False
        return
    pairs = meeting_hunks(differ, (edit.old, edit.new), (other.old, other.new)) if other else ()
    redone = [(one.removed, one.added) for one, theirs in pairs if _overlap(one, theirs)]
    for hunk in hunks:
        is_redone = (hunk.removed, hunk.added) in redone
        is_helper = not (is_redone or hunk.removed) and defined_name(_text(hunk.added[0])) != ""
        yield is_redone, is_helper or all(map(is_incidental, (*hunk.removed, *hunk.added)))


def _adds_a_feature(differ: Differ, edits: list[Edit], theirs: Change) -> bool:
    """Tells whether these define something in an existing file that they do not use, and theirs lacks."""
    defined: set[str] = set()
    known = _words(b" ".join(line for it in theirs.edits for line in differ.lines(it.old, it.new)[0]))
    for edit in edits:
        added, removed = differ.lines(edit.old, edit.new)
        known |= _words(b" ".join(removed))
        for block in [it.added for it in differ.hunks(edit.old, edit.new)] or [added]:
            inside = ""
            for line in block:
                inside = defined_name(_text(line)) or inside
                defined |= {inside} if inside and edit.old else set()
                known |= _words(line) - {inside}
    return any(not name.startswith("_") for name in defined - known)


def _overlap(one: Hunk, other: Hunk) -> bool:
    """Tells whether they replace a line in common, or one inserts where the other does or replaces."""
    if one.start == one.end == other.start == other.end:
        return True
    return one.start < other.end and other.start < one.end


def _words(lines: bytes) -> set[str]:
    return set(re.findall(r"\w+", _text(lines)))


def _text(lines: bytes) -> str:
    return lines.decode(errors="replace")
