"""Brings back one save. Each step looks at what is there first, so that any run can be repeated."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from tipstaff.errors import BadInput, TipstaffError, Unavailable
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.repo import Repo
from tipstaff.model.saved import SavedWork
from tipstaff.model.wording import few
from tipstaff.tidy import restore_references as references, restore_worktree as worktrees
from tipstaff.tidy.git_objects import return_objects
from tipstaff.tidy.restore_checkout import Checkout
from tipstaff.tidy.restore_checks import check_list, is_branch_name
from tipstaff.tidy.restore_disk import Disk
from tipstaff.tidy.restore_files import FileRestorer
from tipstaff.tidy.restore_git import Git
from tipstaff.tidy.restore_outcome import NOT_IGNORED, Restored, describe_failure
from tipstaff.tidy.restore_reasons import may_switch_branches, removed_the_worktree
from tipstaff.tidy.restore_scratch import scratch_folder
from tipstaff.tidy.store import SavedStore


def restore_work(
    repo: Repo, work: SavedWork, *, folder: str | None = None, branch: str | None = None
) -> Restored:
    """Restores a save to where it was, or else to the real path `folder`, or under the name `branch`."""
    store = SavedStore(repo)
    check_list(store, work)
    if branch is not None and not is_branch_name(branch):
        raise BadInput(f"--branch: {branch} cannot be the name of a branch")
    if branch and not work.tip:
        raise BadInput(f"--branch: {work.id} was saved before the first commit")
    if folder and is_at_or_below(folder, repo.common_dir):
        raise BadInput(f"--to: {folder} is in git's own folder")
    with store.in_use(), scratch_folder(store) as scratch:
        return _Restorer(repo, store, work, scratch, folder, branch).run()


class _Restorer:
    def __init__(
        self,
        repo: Repo,
        store: SavedStore,
        work: SavedWork,
        scratch: str,
        folder: str | None,
        branch: str | None,
    ) -> None:
        self._repo = repo
        self._git = Git(repo.root)
        self._store = store
        self._work = work
        self._scratch = scratch
        self._given_folder = folder
        self._is_renamed = branch is not None and branch != work.branch
        self._branch = branch or work.branch
        self._has_commits = True
        self._has_tip = False
        self._disks: dict[str, Disk] = {}
        self._done = Restored(work, self._branch)

    def run(self) -> Restored:
        done = self._done
        self._return_objects()
        try:
            with self._noting_failure("the branch"):
                self._make_branch()
            with self._noting_failure("the worktree"):
                done.worktree = self._open_worktree()
            with self._noting_failure("the branch"):
                self._move_branch()
            # Files would count as changed since against a branch that is only half moved.
            if done.worktree and "the branch" not in done.failures:
                with self._noting_failure("the files"):
                    self._restore_files(done.worktree)
            with self._noting_failure("the stashes"):
                self._return_stashes()
            with self._noting_failure("the reflog"):
                commits = [it for it in self._work.other_commits if self._has_commits]
                done.other_commits = references.return_to_reflog(self._git, self._work, commits)
        finally:
            for disk in self._disks.values():
                disk.clear_scratch()
        self._propose_other_places()
        return done

    @contextmanager
    def _noting_failure(self, part: str) -> Iterator[None]:
        try:
            yield
        except (OSError, TipstaffError) as error:
            self._done.failures.setdefault(part, describe_failure(error))

    def _return_objects(self) -> None:
        """Goes on without commits that are lost for good, since the files are still worth having."""
        try:
            return_objects(self._repo, self._store, self._work)
        except Unavailable as error:
            if not error.fix:
                raise
            self._has_commits = False
            self._done.failures["the commits"] = error.message
        tip = self._work.tip
        self._has_tip = bool(tip and (self._has_commits or references.holders(self._git, tip)))

    def _branch_tip(self) -> str:
        return self._git.commit(f"refs/heads/{self._branch}") if self._branch else ""

    def _holder(self) -> str | None:
        """Asks anew which worktree has the branch."""
        return Repo(self._repo.root, self._repo.git_dir, self._repo.common_dir).worktree_of(self._branch)

    def _make_branch(self) -> None:
        if not (self._branch and self._has_tip) or self._branch_tip():
            return
        names = self._git.ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
        clashing = [
            it for it in names if is_at_or_below(it, self._branch) or is_at_or_below(self._branch, it)
        ]
        if clashing:
            self._leave_tip(f"the branch {clashing[0]} is in the way of its name")
        elif (holder := self._holder()) and os.path.isdir(holder) and not Git(holder).staged():
            self._leave_tip(f"it is being started anew in {holder}")
        else:
            references.make_branch(self._git, self._work, self._branch)
            self._done.tip = "made"

    def _leave_tip(self, why: str) -> None:
        self._done.tip, self._done.why_tip_is_left = "left", why

    def _disk(self, folder: str) -> Disk:
        modes = {it.path: it.mode for it in self._work.files if it.kind == "folder"}
        return self._disks.setdefault(folder, Disk(folder, self._scratch, modes))

    def _open_worktree(self) -> str | None:
        """Finds or makes the folder for the files. Gives None if there is to be none."""
        work, folder = self._work, self._given_folder or worktrees.present_place(self._repo, self._work)
        if not folder:
            return None
        worktrees.mend_after_move(self._repo, work, folder)
        holder = self._holder()
        holder = holder if holder and worktrees.worktree_at(self._repo, holder) else None
        if holder and not (
            self._given_folder or removed_the_worktree(work) or worktrees.worktree_at(self._repo, folder)
        ):
            folder = holder  # It was moved, or the branch was taken up elsewhere.
        new = worktrees.NewWorktree(self._repo, folder, os.path.dirname(self._scratch))
        if not (found := worktrees.worktree_at(self._repo, folder)):
            if self._given_folder and not self._has_tip:
                worktrees.make_folder(folder, 0 if os.path.lexists(folder) else work.worktree_mode)
                return folder
            if why := self._obstacle_to_making(folder, new):
                self._done.why_worktree_is_left = why
                return None
            if "the branch" in self._done.failures:
                return None
            branch = self._branch if not holder and self._is_branch_ours() else None
            self._disk(folder).clear_scratch()
            new.start(work, branch, self._disk(folder))
        elif not self._is_on_saved_work(found) and (self._given_folder or removed_the_worktree(work)):
            self._done.why_worktree_is_left = f"{folder} now has {_what_is_on(found)}"
            return None
        if new.is_unfinished:
            Checkout(self._disk(folder), self._scratch, work).fill()
            new.finish()
            self._done.is_new_worktree = True
            self._done.is_detached = bool(self._branch) and not Repo.discover(folder).branch
        return folder

    def _obstacle_to_making(self, folder: str, new: worktrees.NewWorktree) -> str:
        if not worktrees.is_free(folder):
            return f"{folder} now holds something else"
        if not self._has_tip:
            return f"{folder} has gone, and there is no commit to make it from"
        match new.entry(self._work, self._branch):
            case "locked":
                return f"git lists a locked worktree at {folder}"
            case "other":
                return f"git lists a worktree with other work at {folder}"
        return ""

    def _is_branch_ours(self) -> bool:
        """Tells whether a new worktree should be on the branch. One from `--to` starts at the saved tip."""
        present, work = self._branch_tip(), self._work
        if not (self._branch and present) or worktrees.is_being_rebased(self._repo, self._branch):
            return False
        if self._given_folder or present == work.tip:
            return present == work.tip
        reference = f"refs/heads/{self._branch}"
        return self._repo.is_ancestor(work.tip, present) or references.was_only_wiped(
            self._repo, work, reference, present
        )

    def _is_on_saved_work(self, worktree: Repo) -> bool:
        if worktree.branch:
            return worktree.branch in (self._branch, self._work.branch)
        return worktree.head == self._work.tip or not (self._work.branch or self._given_folder)

    def _move_branch(self) -> None:
        done, work = self._done, self._work
        if not self._has_tip or done.tip == "left" or done.failures.keys() & {"the branch", "the worktree"}:
            return
        own = worktrees.worktree_at(self._repo, done.worktree) if done.worktree else None
        if self._branch:
            reference, present, folder = f"refs/heads/{self._branch}", self._branch_tip(), self._holder()
        elif own and not own.branch:
            reference, present, folder = "HEAD", own.head or "", own.root
        else:
            if not references.holders(self._git, work.tip):
                self._leave_tip("no branch or worktree holds it")
            return
        holder = worktrees.worktree_at(self._repo, folder) if folder else None
        if present == work.tip:
            done.tip = "made" if done.tip == "made" else "in_place"
            if (
                self._is_renamed
                and own
                and not (folder or own.branch or worktrees.is_busy(own))
                and own.head == present
            ):
                Git(own.root).change("symbolic-ref", "HEAD", reference)
                done.is_detached = False
        elif self._is_renamed:
            self._leave_tip("another branch has that name")
        elif self._repo.is_ancestor(work.tip, present):
            done.tip = "contained"
        elif self._given_folder:
            return  # The rest was asked for elsewhere, so nothing in the first place is touched.
        elif not references.was_only_wiped(holder or self._repo, work, reference, present):
            self._leave_tip("it has moved on, or was made anew")
        elif folder and not holder:
            self._leave_tip(f"it is checked out in {folder}, which cannot be opened")
        elif (holder and worktrees.is_busy(holder)) or worktrees.is_being_rebased(
            self._repo, self._branch or ""
        ):
            self._leave_tip("a merge or a rebase is under way on it")
        elif holder and (
            obstacles := Checkout(self._disk(holder.root), self._scratch, work).move_to(work.tip)
        ):
            self._leave_tip(f"moving it would overwrite {few(sorted(obstacles))} in {holder.root}")
        else:
            references.move_reference(Git(folder) if folder else self._git, work, reference, present)
            done.tip, done.moved_from = "moved", present

    def _restore_files(self, folder: str) -> None:
        found = worktrees.worktree_at(self._repo, folder)
        # As git does when it switches branches, what is not tracked stays with the folder.
        is_elsewhere = found and not self._is_on_saved_work(found) and not may_switch_branches(self._work)
        why = f"the worktree now has {_what_is_on(found)}" if found and is_elsewhere else ""
        restorer = FileRestorer(self._disk(folder), self._store, self._work, is_worktree=bool(found))
        self._done.files = restorer.restore(why)
        if found and (self._done.is_new_worktree or self._done.moved_from or self._done.files.staged):
            # Without this, git's plumbing takes each of the files as changed.
            with suppress(OSError, Unavailable):
                Git(folder).change("update-index", "-q", "--unmerged", "--refresh")

    def _return_stashes(self) -> None:
        if self._work.stashes and self._has_commits:
            present = references.stashed_commits(self._git)
            for stash in reversed(self._work.stashes):
                if stash.commit not in present:
                    references.return_stash(self._git, stash.commit, stash.message)
                    self._done.stashes.append(stash.commit)

    def _propose_other_places(self) -> None:
        done, work = self._done, self._work
        # What is not ignored at the saved tip would not be in any other folder either.
        left = [why for why in done.files.left.values() if not (self._given_folder and why == NOT_IGNORED)]
        if done.why_worktree_is_left or left:
            main = next(iter(self._repo.worktrees), self._repo.root)
            done.other_folder = next(filter(worktrees.is_free, _numbered(f"{main}-restored-{work.id[:6]}")))
        if done.why_tip_is_left:
            names = _numbered(f"{(work.branch or 'detached').replace('/', '-')}-restored")
            done.other_branch = next(it for it in names if self._can_take(it))

    def _can_take(self, name: str) -> bool:
        return self._git.ask("for-each-ref", "--format=%(objectname)", f"refs/heads/{name}") in (
            "",
            self._work.tip,
        )


def _what_is_on(worktree: Repo) -> str:
    return f"the branch {worktree.branch}" if worktree.branch else "another commit"


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
