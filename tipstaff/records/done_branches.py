"""Which branches hold the work of a task that is marked as done."""

from collections.abc import Sequence

from msgspec.structs import replace

from tipstaff.adapters.trackers.edits import committed_edits
from tipstaff.errors import Skip
from tipstaff.model.branches import Branch
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task, Work
from tipstaff.records.tasks import task_index
from tipstaff.records.trackers import trackers_in_git
from tipstaff.workspace.context import Context


def done_tasks(context: Context, work: Work, branches: Sequence[Branch]) -> dict[str, Task]:
    """Gives, by name, the task of each branch for which it is done, in this checkout or on that branch."""
    named = {it.name: work.tasks[it.task] for it in branches if it.task in work.tasks}
    found = {name: task for name, task in named.items() if task.state == "completed"}
    live = [it for it in branches if it.name in named and named[it.name].live]
    return found | (_done_on_branches(context, work, live) if live else {})


def _done_on_branches(context: Context, work: Work, branches: list[Branch]) -> dict[str, Task]:
    """Finds the tasks that were closed on their own branch, which the trunk's tracker cannot show yet."""
    selection = sorted({*(it.tip for it in branches), *(f"^{it.base_tip}" for it in branches)})
    found = {}
    for tracker in trackers_in_git(context):
        try:
            edits = committed_edits(tracker, "done-edits", selection, merges=False)
        except Skip:
            context.note_gap(tracker.name)
            continue
        by_task = [(task_index(context).id_named(edit.after.id), edit) for edit in edits]
        for branch in branches:
            task, own = work.tasks[branch.task or ""], {commit.id for commit in branch.remainder}
            last = next((edit for name, edit in by_task if name == task.id and edit.commit in own), None)
            if not last or task.source != tracker.name or tracker.statuses[last.after.status] != "completed":
                continue
            # Two branches may have given one id to two tasks, or the task has since been taken up again.
            is_same = task.title in (last.before.title, last.after.title)
            if is_same and (task.state_since or EPOCH) <= (last.at or EPOCH):
                found[branch.name] = replace(
                    task, state="completed", status=last.after.status, state_since=last.at
                )
    return found
