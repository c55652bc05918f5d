"""Every clone has a copy of a tracker that git carries. This says what `act` may make of ours."""

from functools import cached_property

from tipstaff.act.trunk import trunk_copies
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.pulled_tree import pulled_files
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.work import TERMINAL, Task
from tipstaff.records.tasks import joined_tasks
from tipstaff.records.trackers import trackers_in_git
from tipstaff.workspace.context import Context


class TrackerCopies:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._repo = context.repo
        self._paths = {tracker.name: tracker.path for tracker in trackers_in_git(context)}

    @cached_property
    def not_to_edit(self) -> set[str]:
        """The trackers in which an edit here would reach nobody, and be in the way of a pull or a merge."""
        has_remote, taken = trunk_copies(self._context).has_remote, pulled_files(self._context.tree)
        return {
            name
            for name, path in self._paths.items()
            if any(is_at_or_below(file, path) for file in taken)
            or (has_remote and self._repo.ask("ls-files", "--", path))
        }

    def dispute(self, task: Task) -> str:
        """Says how another copy contradicts the state that the cycle read, or nothing."""
        if task.source not in self._paths:
            return ""
        agreed = self._on_trunk.get(task.id)
        if agreed and agreed.state != task.state:
            # A tracker's database is ahead of its export as a rule, so there only the times can tell.
            is_newer = bool(agreed.updated_at and task.updated_at and agreed.updated_at > task.updated_at)
            if task.state in TERMINAL if task.path else is_newer:
                return f"{task.id} is {task.state} here, but {agreed.state} on the trunk; push or pull first"
        own = self._in_checkout.get(task.id) if self._changed_on_both_sides else None
        if own and own.path in self._changed_on_both_sides and own.state != task.state:
            return f"{task.id} is {task.state} on the trunk, but {own.state} in this checkout; pull first"
        return ""

    @cached_property
    def _on_trunk(self) -> dict[str, Task]:
        """Where there is no remote, what is saved in the trunk's own checkout counts at once."""
        copies = trunk_copies(self._context)
        tree = copies.remote or (copies.local if self._repo.branch != copies.name else None)
        return self._tasks_in(tree) if tree else {}

    @cached_property
    def _in_checkout(self) -> dict[str, Task]:
        return self._tasks_in(Folder(self._repo.root))

    @cached_property
    def _changed_on_both_sides(self) -> set[str]:
        taken, head = pulled_files(self._context.tree), self._repo.head
        forks = (self._repo.ask("merge-base", head, it.commit) for it in set(taken.values()) if head)
        under = list(self._paths.values())
        return {path for fork in forks if fork for path in self._repo.changed_paths(fork, under=under)} & {
            *taken
        }

    def _tasks_in(self, tree: Tree) -> dict[str, Task]:
        there = self._context.variant("tree", tree, policy=self._context.policy)
        return joined_tasks(there).index.tasks
