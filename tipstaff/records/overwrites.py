"""Tasks that are older now than they once were, because a commit or a merge put an old copy back."""

from tipstaff.adapters.trackers._edits import Edit
from tipstaff.adapters.trackers._tracker import Tracker
from tipstaff.errors import Skip
from tipstaff.model.out_of_date import Overwrite, OverwrittenTask
from tipstaff.model.times import EPOCH
from tipstaff.model.work import TERMINAL, Task
from tipstaff.records.join import task_index
from tipstaff.records.trackers import recent_edits, trackers_in_git
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record


@Record
def load_overwrites(context: Context) -> list[Overwrite]:
    load_work(context)
    if not (trackers := trackers_in_git(context)):
        raise Skip("no tracker keeps its tasks in this repository's history")
    found = (
        Overwrite(t.name, t.path, _overwritten(context, t, recent_edits(context)[t.name])) for t in trackers
    )
    overwrites = [overwrite for overwrite in found if overwrite.tasks]
    if not overwrites and context.reach != "tree" and context.repo.shallow_commits():
        raise Skip("this is a shallow clone, so older versions of the tasks were not compared")
    return overwrites


def _overwritten(context: Context, tracker: Tracker, edits: list[Edit]) -> list[OverwrittenTask]:
    index = task_index(context)
    found: dict[str, OverwrittenTask] = {}
    # The last commit that did it is to blame. A merge may only have handed that on.
    for edit in sorted(edits, key=lambda edit: edit.is_merge):
        if not edit.after.is_older_than(edit.before) or _is_meant(edit):
            continue
        mention = index.named(edit.after.id)
        task = index.tasks[mention.tasks[0]] if mention and mention.tasks else None
        lost_at, lost_state = edit.before.updated_at or EPOCH, tracker.statuses[edit.before.status]
        if not (task and task.source == tracker.name and _is_still_so(task, edit)):
            continue
        if task.id not in found or found[task.id].lost_at < lost_at:
            found[task.id] = OverwrittenTask(task, edit.commit, edit.parent, lost_state, lost_at)
    # Times alone also run backwards when a tracker is migrated, or two clocks disagree.
    harmful = {lost.commit for lost in found.values() if lost.lost_state != lost.task.state}
    return sorted((lost for lost in found.values() if lost.commit in harmful), key=lambda lost: lost.task.id)


def _is_still_so(task: Task, edit: Edit) -> bool:
    """Nobody has changed the task since, and the id has not passed to another task."""
    before, after = edit.before, edit.after
    same_task = before.title == after.title or (before.created_at and before.created_at == after.created_at)
    own_time = None if task.time_source in ("git", "file") else task.state_since or task.updated_at
    untouched = own_time == after.updated_at and (task.status or after.status, task.title) == (
        after.status,
        after.title,
    )
    return bool(same_task and untouched and task.state not in TERMINAL)


def _is_meant(edit: Edit) -> bool:
    """Tells whether the commit says that it puts something back."""
    from tipstaff.git.reverts import read_revert

    revert = read_revert(edit.subject)
    return revert is not None and (revert.is_sure or revert.leads)
