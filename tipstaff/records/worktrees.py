"""What the worktrees hold that is not committed."""

import os
from functools import cache

from tipstaff.errors import Unavailable
from tipstaff.git.repo import run_git
from tipstaff.records.history import tracker_folders
from tipstaff.workspace.context import Context, Record

_listings = Record(lambda context: cache(lambda folder: _uncommitted(context, folder)))


def uncommitted_files(context: Context, folder: str) -> list[str] | None:
    """Changed and untracked, apart from a tracker's. None, after an ERROR note, if git cannot tell."""
    return _listings(context)(folder) if is_present(folder) else []


def is_present(folder: str) -> bool:
    """Without its `.git`, git would answer for the repository around the folder."""
    return os.path.exists(os.path.join(folder, ".git"))


def last_edit(folder: str, files: list[str]) -> tuple[float, str]:
    """When, and to which of these files."""
    return max((_edited(folder, path), path) for path in files)


def _uncommitted(context: Context, folder: str) -> list[str] | None:
    answer = run_git(folder, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    if answer.returncode:
        said = answer.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        error = Unavailable(f"the worktree {folder} cannot be read: {said}", fix="git worktree repair")
        context.note_failure("git", error)
        return None
    inner = (f"{os.path.relpath(other, folder)}/" for other in context.repo.worktrees)
    not_work = (*tracker_folders(context), ".ai/local/", *inner)
    paths = (row[3:] for row in os.fsdecode(answer.stdout).split("\0") if row)
    return [path for path in paths if not path.startswith(not_work)]


def _edited(root: str, path: str) -> float:
    """A deleted file leaves its time on the folder that held it."""
    while True:
        try:
            return os.lstat(os.path.join(root, path)).st_mtime
        except OSError:
            if not path:
                return 0
            path = os.path.dirname(path)
