"""Brings back one save. Each step looks at what is there first, so that any run can be repeated."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from tipstaff.errors import BadInput, TipstaffError, Unavailable
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo
from tipstaff.git.worktree_entries import WorktreeEntries
from tipstaff.model.saved import SavedWork
from tipstaff.tidy.git_objects import return_objects
from tipstaff.tidy.restore.branch import BranchRestorer
from tipstaff.tidy.restore.checks import check_list, is_branch_name
from tipstaff.tidy.restore.disk import Disks
from tipstaff.tidy.restore.files import FileRestorer
from tipstaff.tidy.restore.git import Git
from tipstaff.tidy.restore.outcome import NOT_IGNORED, Restored, describe_failure
from tipstaff.tidy.restore.reasons import left_the_branch_alone, may_switch_branches
from tipstaff.tidy.restore.references import holders, return_stashes, return_to_reflog
from tipstaff.tidy.restore.scratch import scratch_folder
from tipstaff.tidy.restore.worktree import WorktreeRestorer, is_free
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
    done = Restored(work, branch or work.branch)
    with store.in_use(), scratch_folder(store) as scratch:
        disks = Disks(scratch, work)
        try:
            _Restorer(repo, store, done, disks, folder).run()
        finally:
            for disk in disks.values():
                disk.clear_scratch()
    _propose_other_places(repo, done, is_elsewhere=bool(folder))
    return done


class _Restorer:
    def __init__(
        self, repo: Repo, store: SavedStore, done: Restored, disks: Disks, given: str | None
    ) -> None:
        self._repo, self._store, self._done, self._disks, self._given = repo, store, done, disks, given
        self._git, self._work = Git(repo.root), done.work
        self._branch = BranchRestorer(repo, done, disks)
        self._worktree = WorktreeRestorer(repo, done, disks, given)

    def run(self) -> None:
        done, work = self._done, self._work
        has_commits = self._return_objects()
        has_tip = bool(work.tip and (has_commits or holders(self._git, work.tip)))
        # Each of these needs the one before. Against a branch that is half moved, files would seem newer.
        with self._noting_failure("the worktree" if work.worktree else "the branch"):
            self._restore_branch_and_worktree(has_tip)
            if done.worktree:
                self._restore_files(done.worktree)
        if has_commits:
            with self._noting_failure("the stashes"):
                done.stashes = return_stashes(self._git, work)
            with self._noting_failure("the reflog"):
                done.other_commits = return_to_reflog(self._git, work)

    @contextmanager
    def _noting_failure(self, part: str) -> Iterator[None]:
        try:
            yield
        except (OSError, TipstaffError) as error:
            self._done.failures[part] = describe_failure(error)

    def _return_objects(self) -> bool:
        """Goes on without commits that are lost for good, since the files are still worth having."""
        try:
            return_objects(self._repo, self._store, self._work)
        except Unavailable as error:
            if not error.fix:
                raise
            self._done.failures["the commits"] = f"{error.message}; {error.fix} may bring it"
            return False
        return True

    def _restore_branch_and_worktree(self, has_tip: bool) -> None:
        done, work = self._done, self._work
        folder = self._worktree.find(self._branch)
        needs_tip = has_tip
        if left_the_branch_alone(work) and not self._given and done.branch == work.branch:
            # What has become of the branch since is no part of this save, unless the files need a home.
            folder = folder if work.files or work.index else None
            needs_tip = has_tip and bool(folder and not self._worktree.entry_at(folder))
        if needs_tip:
            self._branch.make()
        if folder:
            self._worktree.open(folder, self._branch, has_tip=has_tip)
        if needs_tip:
            # With `--to`, nothing in the first place is touched.
            self._branch.move(may_move=not self._given)

    def _restore_files(self, folder: str) -> None:
        done, entry = self._done, self._worktree.entry_at(folder)
        # As when git switches branches, what is not tracked stays with the folder.
        other = self._worktree.other_work_in(entry) if entry and not may_switch_branches(self._work) else ""
        restorer = FileRestorer(self._disks[folder], self._store, self._work, is_worktree=bool(entry))
        done.files = restorer.restore(other and f"the worktree now has {other}")
        if entry and (done.is_new_worktree or done.moved_from or done.files.staged):
            # Without this, git's plumbing takes each of the files as changed.
            with suppress(OSError, Unavailable):
                Git(folder).change("update-index", "-q", "--unmerged", "--refresh")


def _propose_other_places(repo: Repo, done: Restored, *, is_elsewhere: bool) -> None:
    work = done.work
    # What is not ignored at the saved tip would not be in any other folder either.
    left = [why for why in done.files.left.values() if not (is_elsewhere and why == NOT_IGNORED)]
    if done.why_worktree_is_left or left:
        main = next(
            (it.folder for it in WorktreeEntries(repo).read() if it.is_main and it.is_there), repo.root
        )
        done.other_folder = next(filter(is_free, _numbered(f"{main}-restored-{work.id[:6]}")))
    if done.why_tip_is_left:
        for name in _numbered(f"{(work.branch or 'detached').replace('/', '-')}-restored"):
            if repo.ask("for-each-ref", "--format=%(objectname)", LOCAL + name) in ("", None, work.tip):
                done.other_branch = name
                break


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))
