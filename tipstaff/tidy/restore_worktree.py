"""Finds where a saved worktree belongs now, and makes it again if it has gone."""

import os
from contextlib import suppress
from typing import Literal

from tipstaff.errors import TipstaffError
from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.files import is_at_or_below, write_privately
from tipstaff.git.checkouts import first_line, interrupted_branch
from tipstaff.git.repo import Repo
from tipstaff.model.saved import SavedFile, SavedWork
from tipstaff.tidy.restore_disk import NEAR_SCRATCH, OWNER, Disk
from tipstaff.tidy.restore_git import Git

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def present_place(repo: Repo, work: SavedWork) -> str | None:
    """Gives the saved worktree's folder, which went with the repository if that was moved or copied."""
    if not (work.worktree and work.repository) or work.repository == repo.common_dir:
        return work.worktree
    was_inside = is_at_or_below(work.worktree, work.repository.removesuffix("/.git"))
    if was_inside or not os.path.isdir(os.path.dirname(work.worktree)):
        return os.path.normpath(
            os.path.join(repo.common_dir, os.path.relpath(work.worktree, work.repository))
        )
    return work.worktree


def mend_after_move(repo: Repo, work: SavedWork, folder: str) -> None:
    """Links a worktree to the repository again, if it still looks for it at its old place."""
    named = first_line(folder, ".git").removeprefix("gitdir: ")
    if work.repository and is_at_or_below(named, work.repository) and not os.path.lexists(work.repository):
        Git(repo.root).change("worktree", "repair", folder)


def worktree_at(repo: Repo, folder: str) -> Repo | None:
    """Opens the folder if it is one of this repository's worktrees."""
    if os.path.lexists(os.path.join(folder, ".git")) or folder == repo.root:
        with suppress(TipstaffError, TypeError):  # A line break in its name splits git's answer.
            found = Repo.discover(folder)
            if (found.root, found.common_dir) == (folder, repo.common_dir):
                return found
    return None


def is_free(folder: str) -> bool:
    """Tells whether a folder is missing or empty, with no link on the way to it."""
    if os.path.realpath(folder) != folder:
        return False
    return not os.path.lexists(folder) or (
        os.path.isdir(folder) and set(os.listdir(folder)) <= {NEAR_SCRATCH}
    )


def git_folders(repo: Repo) -> dict[str, str]:
    """Gives git's own folder for each linked worktree, by the worktree's folder, which may be gone."""
    parent = os.path.join(repo.common_dir, "worktrees")
    own = [os.path.join(parent, name) for name in (os.listdir(parent) if os.path.isdir(parent) else [])]
    return {os.path.dirname(os.path.normpath(os.path.join(it, first_line(it, "gitdir")))): it for it in own}


def is_being_rebased(repo: Repo, branch: str) -> bool:
    return branch in map(interrupted_branch, (repo.common_dir, *git_folders(repo).values()))


def is_busy(worktree: Repo) -> bool:
    """Tells whether a merge, a rebase or the like is under way."""
    return any(os.path.lexists(os.path.join(worktree.git_dir, name)) for name in _UNDER_WAY)


def make_folder(folder: str, mode: int) -> None:
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with suppress(FileExistsError):
        os.mkdir(folder, (mode | OWNER) if mode else 0o777)
    if mode:
        os.chmod(folder, mode | OWNER)


class NewWorktree:
    """A worktree that is being made. A mark in git's folder tells a later run that it is not filled yet."""

    def __init__(self, repo: Repo, folder: str, marks: str) -> None:
        self._repo = repo
        self._folder = folder
        self._mark = os.path.join(marks, sha256_hex(os.fsencode(folder)))

    @property
    def is_unfinished(self) -> bool:
        return os.path.exists(self._mark)

    def entry(self, work: SavedWork, branch: str | None) -> Literal["none", "same", "other", "locked"]:
        """Says what git still lists there, after the folder was deleted by hand."""
        if not (own := git_folders(self._repo).get(self._folder)):
            return "none"
        if os.path.exists(os.path.join(own, "locked")):
            return "locked"
        on = self._repo.worktrees.get(self._folder)
        is_same = on == branch if on else Git(own).commit("HEAD") == work.tip
        return "same" if is_same else "other"

    def start(self, work: SavedWork, branch: str | None, disk: Disk) -> None:
        """Makes it without files, on the branch, or else detached at the saved tip."""
        write_privately(self._mark, b"", durable=False)
        make_folder(self._folder, work.worktree_mode)
        if own := git_folders(self._repo).get(self._folder):
            # A new entry would replace this one's index and reflog, which may be newer than the save.
            content = os.fsencode(f"gitdir: {own}\n")
            write_privately(self._mark, content, durable=False)
            disk.put(SavedFile(".git", "file", 0o666 & ~disk.umask, sha256_hex(content)), self._mark)
            return
        # With `--force`, an entry whose folder has gone does not hold on to the branch.
        start = (
            ("--force", "--", self._folder, branch) if branch else ("--detach", "--", self._folder, work.tip)
        )
        Git(self._repo.root).change("worktree", "add", "--quiet", "--no-checkout", *start)

    def finish(self) -> None:
        os.unlink(self._mark)
