"""The files in which two pieces of unfinished work would conflict, uncommitted changes included."""

import os
from functools import cache

from tipstaff.git.commits import Version, ask_about
from tipstaff.git.merging import Merger, reading_objects
from tipstaff.model.branches import Branch


class Collider:
    def __init__(self, git_dir: str) -> None:
        self._git_dir = git_dir
        self._merger = Merger(git_dir)
        self._working_version = cache(self._merger.working_version)

    def conflicts(self, one: Branch, other: Branch, files: set[str]) -> list[str]:
        """Of these files, which both change."""
        with reading_objects():
            start = self._merger.merge_base(one.tip, other.tip)
            found = [path for path in sorted(files) if start and self._clash(start, one, other, path)]
            if not found or all(len(it.parents) < 2 for it in (*one.commits, *other.commits)):
                return found
            # After merges in both directions they have several starts, and git merges from all of them.
            starts = ask_about(self._git_dir, "merge-base", "--all", one.tip, other.tip).decode().split()
            return [path for path in found if all(self._clash(it, one, other, path) for it in starts)]

    def _clash(self, start: str, one: Branch, other: Branch, path: str) -> bool:
        merger = self._merger
        ours, theirs = self._version(one, path), self._version(other, path)
        # From each one's fork too: a conflict that only one of them sees is with the trunk, not the other.
        olds = {
            merger.version(commit, path) for commit in (start, one.fork or one.tip, other.fork or other.tip)
        }
        clash = all(merger.three_way(old, ours, theirs) == "conflict" for old in olds)
        return clash and not self._was_only_moved(start, one, other, path)

    def _version(self, branch: Branch, path: str) -> Version:
        if branch.worktree and path in branch.uncommitted:
            return self._working_version(os.path.join(branch.worktree, path))
        return self._merger.version(branch.tip, path)

    def _was_only_moved(self, start: str, one: Branch, other: Branch, path: str) -> bool:
        """Git carries an edit over to a file's new name."""
        merger = self._merger
        for mover, editor in ((one, other), (other, one)):
            if not self._version(mover, path) and (to := merger.renames(start, mover.tip).get(path)):
                versions = (
                    merger.version(start, path),
                    self._version(mover, to),
                    self._version(editor, path),
                )
                return merger.three_way(*versions) != "conflict"
        return False
