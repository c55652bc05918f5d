"""Tells a worktree that was deleted by hand from one that was moved, or whose drive is away."""

import os
from collections import deque
from contextlib import suppress

from tipstaff.formats.files import is_at_or_below
from tipstaff.git.checkouts import is_worktree_place
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import WorktreeEntry, entry_named_in
from tipstaff.model.wording import command

_HOMES_OF_DRIVES = ("/mnt", "/media", "/run/media", "/Volumes", "/net")
_DEEPEST, _MOST_FOLDERS = 3, 5000
"""The bounds of one search for moved worktrees."""


class MissingWorktrees:
    def __init__(self, repo: Repo, main_folder: str) -> None:
        self._main_folder = main_folder
        self._found = {repo.git_dir: repo.root}
        """The folders that were seen, by the entry that each leads to."""
        self._searched: set[str] = set()

    def doubt(self, entry: WorktreeEntry, is_named: bool = False) -> str:
        """Says why a worktree that is not in its place may still exist. Nothing means that it was deleted."""
        try:
            os.lstat(entry.folder)
        except FileNotFoundError:
            pass
        except OSError as error:
            return f"its folder cannot be read: {error.strerror}"
        else:
            return "its folder is there, but git does not know it; see git worktree repair"
        above = entry.folder
        while not os.path.isdir(above):
            above = os.path.dirname(above)
        for place in (above, os.path.dirname(above), self._main_folder, os.path.dirname(self._main_folder)):
            self._search(place)
        if moved_to := self._found.get(entry.git_dir) or self._found.get(_ending(entry.git_dir)):
            return f"its folder was moved: {command('git worktree repair', moved_to)}"
        if not is_named and self._may_be_unmounted(entry.folder, above):
            return "its folder may be on a drive that is not mounted; name the folder if it was deleted"
        return ""

    def _may_be_unmounted(self, folder: str, above: str) -> bool:
        """`above` is the nearest folder above it that exists."""
        if is_at_or_below(above, self._main_folder):
            return False
        for home in _HOMES_OF_DRIVES:
            is_apart = is_at_or_below(above, home) and not is_at_or_below(self._main_folder, home)
            if is_apart and os.stat(above).st_dev == os.stat(home).st_dev:
                return True
        # A drive leaves an empty folder. So does the last worktree of a folder, and the one around Codex's.
        return above != os.path.dirname(folder) and not (
            os.listdir(above) or is_worktree_place(f"{above}/any")
        )

    def _search(self, top: str) -> None:
        if top in self._searched:
            return
        self._searched.add(top)
        pending = deque([(top, 0)])
        for _ in range(_MOST_FOLDERS):
            if not pending:
                return
            folder, depth = pending.popleft()
            if git_dir := entry_named_in(folder):
                # A relative path leads nowhere after a move, but still ends in the entry's name.
                self._found.setdefault(git_dir if os.path.isdir(git_dir) else _ending(git_dir), folder)
            if depth < _DEEPEST and not (depth and os.path.lexists(f"{folder}/.git")):
                with suppress(OSError), os.scandir(folder) as entries:
                    inner = (it for it in entries if it.name != ".git" and it.is_dir(follow_symlinks=False))
                    pending += ((it.path, depth + 1) for it in inner)


def _ending(git_dir: str) -> str:
    """Gives `.git/worktrees/NAME`."""
    return "/".join(git_dir.split("/")[-3:])
