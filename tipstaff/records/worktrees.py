"""What the worktrees hold that is not committed."""

import os
from functools import cache
from typing import NamedTuple

from tipstaff.errors import Unavailable
from tipstaff.git.repo import run_git
from tipstaff.records.sources import tracker_folders
from tipstaff.workspace.context import Context, Record


class Uncommitted(NamedTuple):
    """The changed and the untracked files of one worktree."""

    work: list[str]
    of_trackers: list[str]
    """These are no sign of work, but may be the only copy of a task."""


_listings = Record(lambda context: cache(lambda folder: _ask_status(context, folder)))


def uncommitted(context: Context, folder: str) -> Uncommitted | None:
    """Lists what a worktree holds. None, after an ERROR note, if git cannot tell."""
    return _listings(context)(folder) if is_present(folder) else Uncommitted([], [])


def uncommitted_files(context: Context, folder: str) -> list[str] | None:
    """Lists the changed and untracked files, apart from a tracker's."""
    found = uncommitted(context, folder)
    return found.work if found else None


def is_bookkeeping(path: str, is_modified: bool, folders_of_trackers: tuple[str, ...]) -> bool:
    """Tells whether an uncommitted file is one that tools write by themselves, and so nobody's work."""
    # A tracked export is rewritten all the time, from a database that all worktrees share.
    is_export = is_modified and path.endswith(".jsonl") and path.startswith(folders_of_trackers)
    return is_export or path.startswith(".ai/local/")


def is_present(folder: str) -> bool:
    """Tells whether a worktree is there. Without its `.git`, git would answer for a repository around it."""
    return os.path.exists(os.path.join(folder, ".git"))


def last_edit(folder: str, files: list[str]) -> tuple[float, str]:
    """Gives the time of the last edit to these files, and the file."""
    return max((_edited_at(folder, path), path) for path in files)


def _ask_status(context: Context, folder: str) -> Uncommitted | None:
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    answer = run_git(folder, "status", *options)
    if answer.returncode:
        said = answer.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        error = Unavailable(f"the worktree {folder} cannot be read: {said}", fix="git worktree repair")
        context.note_failure("git", error)
        return None
    inside = (it for it in context.repo.worktrees if it.startswith(f"{folder}/"))
    not_its_own = tuple(f"{os.path.relpath(other, folder)}/" for other in inside)
    folders_of_trackers, found = tracker_folders(context), Uncommitted([], [])
    for row in os.fsdecode(answer.stdout).split("\0")[:-1]:
        status, path = row[:2], row[3:]
        if not (path.startswith(not_its_own) or is_bookkeeping(path, "M" in status, folders_of_trackers)):
            (found.of_trackers if path.startswith(folders_of_trackers) else found.work).append(path)
    return found


def _edited_at(root: str, path: str) -> float:
    """Gives the time of a file's last change. A deleted file leaves its time on the folder that held it."""
    while True:
        try:
            return os.lstat(os.path.join(root, path)).st_mtime
        except OSError:
            if not path:
                return 0
            path = os.path.dirname(path)
