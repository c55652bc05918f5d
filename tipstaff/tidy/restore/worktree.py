"""Finds where a saved worktree belongs now, and makes it again if it has gone."""

import os
from contextlib import suppress

from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.files import is_at_or_below, write_privately
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import WorktreeEntries, WorktreeEntry, ask_entry, entry_named_in
from tipstaff.model.saved import SavedFile, SavedWork
from tipstaff.tidy.git_records import return_reflog
from tipstaff.tidy.restore.branch import BranchRestorer
from tipstaff.tidy.restore.checkout import Checkout
from tipstaff.tidy.restore.disk import NEAR_SCRATCH, OWNER, Disks
from tipstaff.tidy.restore.git import Git
from tipstaff.tidy.restore.outcome import Restored
from tipstaff.tidy.restore.reasons import removed_the_worktree


def present_place(repo: Repo, work: SavedWork) -> str | None:
    """Gives the saved worktree's folder, which went with the repository if that was moved or copied."""
    if not (work.worktree and work.repository) or work.repository == repo.common_dir:
        return work.worktree
    was_inside = is_at_or_below(work.worktree, work.repository.removesuffix("/.git"))
    if was_inside or not os.path.isdir(os.path.dirname(work.worktree)):
        from_repository = os.path.relpath(work.worktree, work.repository)
        return os.path.normpath(os.path.join(repo.common_dir, from_repository))
    return work.worktree


def is_free(folder: str) -> bool:
    """Tells whether a folder is missing or empty, with no link on the way to it."""
    if os.path.realpath(folder) != folder:
        return False
    if os.path.isdir(folder):
        return set(os.listdir(folder)) <= {NEAR_SCRATCH}
    return not os.path.lexists(folder)


class WorktreeRestorer:
    """Notes what it does in `done`. `given` is the folder of `--to`."""

    def __init__(self, repo: Repo, done: Restored, disks: Disks, given: str | None) -> None:
        self._repo, self._done, self._disks, self._given = repo, done, disks, given
        self._work, self._entries = done.work, WorktreeEntries(repo)

    def find(self, branch: BranchRestorer) -> str | None:
        """Gives the folder for the files, which need not exist, or None if no worktree was saved."""
        if self._given or not (folder := present_place(self._repo, self._work)):
            return self._given
        self._mend_after_move(folder)
        holder = branch.holder()
        if holder and holder.is_there and not (removed_the_worktree(self._work) or self.entry_at(folder)):
            return holder.folder  # It was moved, or the branch was taken up elsewhere.
        return folder

    def _mend_after_move(self, folder: str) -> None:
        """Links a worktree to the repository again, if it still looks for it at its old place."""
        old = self._work.repository
        if old and is_at_or_below(entry_named_in(folder), old) and not os.path.lexists(old):
            Git(self._repo.root).change("worktree", "repair", folder)

    def entry_at(self, folder: str) -> WorktreeEntry | None:
        """Gives the entry if the folder is one of this repository's worktrees."""
        return next((it for it in self._entries.read() if it.folder == folder and it.is_there), None)

    def other_work_in(self, entry: WorktreeEntry) -> str:
        """Says what a worktree has checked out, unless that is the saved work."""
        if entry.branch:
            return (
                "" if entry.branch in (self._done.branch, self._work.branch) else f"the branch {entry.branch}"
            )
        was_detached_here = not (self._work.branch or self._given)
        is_at_tip = ask_entry(entry.git_dir, "rev-parse", "HEAD") == self._work.tip
        return "" if was_detached_here or is_at_tip else "another commit"

    def open(self, folder: str, branch: BranchRestorer, *, has_tip: bool) -> None:
        """Makes the folder ready for the files, or else notes why it has to stay as it is."""
        done = self._done
        # The mark tells a later run that the worktree is not filled yet.
        mark = os.path.join(os.path.dirname(self._disks.scratch), sha256_hex(os.fsencode(folder)))
        if entry := self.entry_at(folder):
            if (self._given or removed_the_worktree(self._work)) and (other := self.other_work_in(entry)):
                done.why_worktree_is_left = f"{folder} now has {other}"
        elif self._given and not has_tip:
            _make_folder(folder, 0 if os.path.lexists(folder) else self._work.worktree_mode)
        elif why := self._obstacle_to_making(folder, has_tip):
            done.why_worktree_is_left = why
        else:
            self._make(folder, mark, branch.suits_a_new_worktree(only_at_tip=bool(self._given)))
        if done.why_worktree_is_left:
            return
        if os.path.exists(mark) and (entry := self.entry_at(folder)):
            if not os.path.getsize(mark):  # The entry is a new one.
                self._return_records(entry)
            Checkout(self._disks[folder], self._work).fill()
            os.unlink(mark)
            done.is_new_worktree, done.is_detached = True, bool(done.branch) and not entry.branch
        done.worktree = folder

    def _return_records(self, entry: WorktreeEntry) -> None:
        records, git, replaced = self._work.records, Git(entry.folder), set[str]()
        return_reflog(self._repo, f"{entry.git_dir}/logs/HEAD", records.head_reflog)
        # A new worktree starts with a copy of the main one's settings.
        for key, value in records.worktree_settings:
            how = "--add" if key in replaced else "--replace-all"
            git.change("config", "--file", f"{entry.git_dir}/config.worktree", how, "--", key, value)
            replaced.add(key)

    def _left_entry(self, folder: str) -> WorktreeEntry | None:
        """Gives the entry that git still has for a folder that was deleted by hand."""
        return next((it for it in self._entries.read() if it.folder == folder), None)

    def _obstacle_to_making(self, folder: str, has_tip: bool) -> str:
        if not is_free(folder):
            return f"{folder} now holds something else"
        if not has_tip:
            return f"{folder} has gone, and there is no commit to make it from"
        if (entry := self._left_entry(folder)) and entry.lock is not None:
            return f"git lists a locked worktree at {folder}"
        if entry and (other := self.other_work_in(entry)):
            return f"git lists a worktree with {other} at {folder}"
        return ""

    def _make(self, folder: str, mark: str, on_branch: bool) -> None:
        """Makes the worktree without files."""
        disk, entry = self._disks[folder], self._left_entry(folder)
        link = os.fsencode(f"gitdir: {entry.git_dir}\n") if entry else b""
        write_privately(mark, link, durable=False)
        disk.clear_scratch()
        _make_folder(folder, self._work.worktree_mode)
        if entry:
            # A new entry would replace this one's index and reflog, which may be newer than the save.
            disk.put(SavedFile(".git", "file", 0o666 & ~disk.umask, sha256_hex(link)), mark)
            return
        # With `--force`, an entry whose folder has gone does not hold on to the branch.
        how, start = ("--force", self._done.branch) if on_branch else ("--detach", self._work.tip)
        Git(self._repo.root).change(
            "worktree", "add", "--quiet", "--no-checkout", how, "--", folder, start or ""
        )


def _make_folder(folder: str, mode: int) -> None:
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with suppress(FileExistsError):
        os.mkdir(folder, (mode | OWNER) if mode else 0o777)
    if mode:
        os.chmod(folder, mode | OWNER)
