"""Merges many single files at once, as `git merge` would merge each."""

from collections.abc import Sequence
from typing import NamedTuple

from pygit2.enums import FileMode

from tipstaff.git.merge_settings import MergeSettings
from tipstaff.git.merging import Merger, reading_objects
from tipstaff.git.scratch import Scratch
from tipstaff.system.progress import progress

_BATCH = 200
_DRIVER_BY_NAME = b"*.text merge=text\n*.union merge=union\n*.binary merge=binary\n"


class FileMerge(NamedTuple):
    driver: str
    old: str
    """A blob, as the other two are. Empty if both sides added the file."""
    ours: str
    theirs: str


def conflicting_files(
    scratch: Scratch, settings: MergeSettings, merges: Sequence[FileMerge]
) -> set[FileMerge]:
    scratch.copy(blob for merge in merges for blob in merge[1:] if blob)
    if not settings.has_merge_tree:
        return _by_library(scratch, merges)
    found: set[FileMerge] = set()
    scratch.set_own_attributes(_DRIVER_BY_NAME)
    try:
        with progress("merging files", len(merges)) as advance:
            for start in range(0, len(merges), _BATCH):
                found |= _by_git(scratch, merges[start : start + _BATCH])
                advance(_BATCH)
    finally:
        scratch.set_own_attributes(settings.own_attributes)
    return found


def _by_git(scratch: Scratch, merges: Sequence[FileMerge]) -> set[FileMerge]:
    """Merge three made-up folders, which hold one file for each merge."""
    named = {f"{number}.{merge.driver}": merge for number, merge in enumerate(merges)}
    old, ours, theirs = (
        scratch.write_tree({name: merge[side] for name, merge in named.items() if merge[side]})
        for side in (1, 2, 3)
    )
    return {named[name] for name in scratch.merge([scratch.write_commit(old, "base")], ours, theirs)}


def _by_library(scratch: Scratch, merges: Sequence[FileMerge]) -> set[FileMerge]:
    merger = Merger(scratch.git_dir)

    def conflicts(merge: FileMerge) -> bool:
        if merge.driver != "text":
            return merge.driver == "binary"
        return (
            merger.three_way(*((blob, FileMode.BLOB) if blob else None for blob in merge[1:])) == "conflict"
        )

    with reading_objects():
        return set(filter(conflicts, merges))
