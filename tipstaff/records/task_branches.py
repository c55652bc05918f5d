"""The branches and worktrees that are named after tasks, and when each was last worked on."""

from collections.abc import Container, Iterator
from functools import cached_property

from msgspec import Struct

from tipstaff.git.commits import graph
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, REMOTE, head_of
from tipstaff.git.reflogs import last_commit_time
from tipstaff.model.idle import Sign
from tipstaff.records.history import references
from tipstaff.records.tasks import task_index
from tipstaff.records.worktrees import is_present, last_edit, uncommitted_files
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk


class TaskBranch(Struct):
    """A local or a remote branch, or the detached HEAD of a worktree."""

    task: str
    name: str
    commit: str
    committed_at: int
    reference: str = ""
    """Empty if it is detached, and `name` is then the worktree's folder."""

    @property
    def remote(self) -> bool:
        return self.reference.startswith(REMOTE)


class TaskBranches:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._repo = context.repo

    @cached_property
    def _checkouts(self) -> dict[str, str]:
        """Gives the task of each worktree, by its folder."""
        trunk = load_trunk(self._context).name
        index, main = task_index(self._context), next(iter(self._repo.worktrees))
        tasks = (
            (folder, index.of_checkout("" if folder == main else folder, branch))
            for folder, branch in self._repo.worktrees.items()
            if (folder, branch) != (main, trunk)
        )
        return {folder: task for folder, task in tasks if task}

    @cached_property
    def _branches(self) -> list[TaskBranch]:
        index, trunk, found = task_index(self._context), load_trunk(self._context).name, []
        copies = (copy for copies in references(self._context).values() for copy in copies)
        checked_out = {self._repo.worktrees[folder]: task for folder, task in self._checkouts.items()}
        for it in sorted(copies, key=lambda copy: copy.full_name):
            if it.branch == trunk:
                continue
            if task := index.of_branch(it.branch) or checked_out.get(it.branch):
                found.append(TaskBranch(task, it.short_name, it.commit, it.committed_at, it.full_name))
        for folder, task in self._checkouts.items():
            if self._repo.worktrees[folder] is None and is_present(folder) and (head := head_of(folder)):
                found.append(TaskBranch(task, folder, head.commit, head.committed_at))
        return found

    @property
    def exist(self) -> bool:
        """Tells whether any task has a branch or a worktree."""
        return bool(self._branches or self._checkouts)

    def of(self, tasks: Container[str]) -> list[TaskBranch]:
        return [branch for branch in self._branches if branch.task in tasks]

    def uncommitted(self, tasks: Container[str]) -> Iterator[tuple[str, str, list[str]]]:
        """Yields each worktree of these tasks that has changes: its task, its folder and the files."""
        for folder, task in self._checkouts.items():
            if task in tasks and (files := uncommitted_files(self._context, folder)):
                yield task, folder, files

    def signs(self, tasks: Container[str]) -> Iterator[Sign]:
        if branches := self.of(tasks):
            yield from self._commit_signs(branches)
        for task, folder, files in self.uncommitted(tasks):
            yield edit_sign(task, folder, files)

    def _commit_signs(self, branches: list[TaskBranch]) -> Iterator[Sign]:
        """Yields each branch's last commit. One that it merely took from the trunk is someone else's work."""
        own = graph(self._repo.common_dir, {it.commit for it in branches}, load_trunk(self._context).tips)
        for branch in branches:
            if at := branch.committed_at if branch.commit in own else self._last_commit_time(branch):
                yield Sign(from_timestamp(at), branch.task, f"a commit on {branch.name}")

    def _last_commit_time(self, branch: TaskBranch) -> int | None:
        """Tells when a commit was last made on a branch, which only its reflog knows once it has merged."""
        is_local = branch.reference.startswith(LOCAL)
        return last_commit_time(self._repo.common_dir, branch.reference) if is_local else None


task_branches = Record(TaskBranches)


def edit_sign(task: str, folder: str, files: list[str]) -> Sign:
    """Gives the latest edit to these files of a worktree, as a sign of life."""
    seconds, path = last_edit(folder, files)
    return Sign(from_timestamp(seconds), task, f"an edit to {path} in {folder}")
