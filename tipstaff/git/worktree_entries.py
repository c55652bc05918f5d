"""What git records of each worktree, read from its entry: the folder that git keeps for it."""

import os
import re
import time
from contextlib import suppress

from msgspec import Struct

from tipstaff.formats.files import file_stamp
from tipstaff.git.checkouts import first_line, interrupted_branch, is_detached
from tipstaff.git.operations import operation_in
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo, run_git

_COARSEST_FILE_TIME = 2
"""Seconds. A second change within this time may leave a folder's stamp as it was."""


class WorktreeEntry(Struct, frozen=True, kw_only=True):
    git_dir: str
    folder: str
    """Where git expects the worktree, with links resolved."""
    is_main: bool = False
    branch: str | None = None
    """The one that is checked out, or that an operation will come back to."""
    lock: str | None = None
    """The reason given for its lock, which may be empty."""
    operation: str = ""
    """One that is under way, such as `rebase`."""
    will_move: tuple[str, ...] = ()
    """The other branches that a rebase with `--update-refs` will move."""

    @property
    def is_there(self) -> bool:
        """Whether the folder exists, and leads back to this entry. The main one's may not be known."""
        return self.folder != self.git_dir if self.is_main else entry_named_in(self.folder) == self.git_dir


class WorktreeEntries:
    """Lists the entries as they are now. Only those that have changed are read again."""

    def __init__(self, repo: Repo) -> None:
        self._common_dir, self._is_bare = repo.common_dir, repo.is_bare
        self.main_folder = next(iter(repo.worktrees))
        self._known: dict[str, tuple[str, WorktreeEntry]] = {}

    def read(self) -> list[WorktreeEntry]:
        parent = os.path.join(self._common_dir, "worktrees")
        names = sorted(os.listdir(parent)) if os.path.isdir(parent) else []
        linked = (self._linked(f"{parent}/{name}") for name in names)
        main = None if self._is_bare else _read_entry(self._common_dir, self.main_folder, is_main=True)
        return [it for it in (main, *linked) if it]

    def _linked(self, git_dir: str) -> WorktreeEntry | None:
        stamp = file_stamp(git_dir) + file_stamp(f"{git_dir}/reftable")
        if git_dir in self._known and self._known[git_dir][0] == stamp:
            return self._known[git_dir][1]
        if not (marker := _path_in(f"{git_dir}/gitdir")):
            return None
        entry = _read_entry(git_dir, os.path.realpath(os.path.join(git_dir, os.path.dirname(marker))))
        with suppress(OSError):
            if time.time() - os.stat(git_dir).st_mtime > _COARSEST_FILE_TIME:
                self._known[git_dir] = stamp, entry
        return entry


def entry_named_in(folder: str) -> str:
    """Gives the entry that a folder's `.git` file leads to, or nothing."""
    line = _path_in(os.path.join(folder, ".git"))
    named = line.removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(folder, named)) if named != line else ""


def ask_entry(git_dir: str, *arguments: str) -> str | None:
    """Asks git about one entry, whose folder need not exist. A failure gives None."""
    answer = run_git(git_dir, *arguments, variables={"GIT_DIR": git_dir, "GIT_WORK_TREE": git_dir})
    return None if answer.returncode else os.fsdecode(answer.stdout).rstrip("\n")


def _read_entry(git_dir: str, folder: str, is_main: bool = False) -> WorktreeEntry:
    head = first_line(git_dir, "HEAD").removeprefix("ref: ")
    is_locked = any(os.path.lexists(f"{git_dir}/{name}.lock") for name in ("index", "HEAD"))
    under_way = operation_in(git_dir) or ("command" if is_locked else "")
    if head == f"{LOCAL}.invalid":  # The references are in a reftable.
        head = ask_entry(git_dir, "symbolic-ref", "--quiet", "HEAD") or ""
        picks = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        if ask_entry(git_dir, "rev-list", "--no-walk", "--ignore-missing", *picks, "--"):
            under_way = under_way or "cherry-pick"
    branch = head.removeprefix(LOCAL) if head.startswith(LOCAL) else None
    left = interrupted_branch(git_dir) if under_way else None
    if left and is_detached(left):
        left = None
    return WorktreeEntry(
        git_dir=git_dir,
        folder=folder,
        is_main=is_main,
        branch=branch or left,
        lock=first_line(git_dir, "locked") if os.path.lexists(f"{git_dir}/locked") else None,
        operation=under_way,
        will_move=(*filter(None, [left]), *_updated_by_rebase(git_dir)) if under_way else (),
    )


def _updated_by_rebase(git_dir: str) -> list[str]:
    with suppress(OSError), open(f"{git_dir}/rebase-merge/update-refs", "rb") as file:
        return re.findall(f"(?m)^{LOCAL}(.+)$", os.fsdecode(file.read()))
    return []


def _path_in(file: str) -> str:
    """Reads a file that holds one path, which may begin or end with a space."""
    if os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as opened:
            return os.fsdecode(opened.read(8192)).rstrip("\r\n")
    return ""
