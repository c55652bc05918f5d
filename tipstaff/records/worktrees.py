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
    not_its_own = (".ai/local/", *(f"{os.path.relpath(other, folder)}/" for other in context.repo.worktrees))
    folders_of_trackers, found = tracker_folders(context), Uncommitted([], [])
    for row in os.fsdecode(answer.stdout).split("\0")[:-1]:
        status, path = row[:2], row[3:]
        if path.startswith(not_its_own):
            continue
        if not path.startswith(folders_of_trackers):
            found.work.append(path)
        # A tracked export is rewritten all the time, from a database that all worktrees share.
        elif not (path.endswith(".jsonl") and "M" in status):
            found.of_trackers.append(path)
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
