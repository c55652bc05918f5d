"""The records of trackers that are out of date: `trackers_left_behind`, `overwrites` and `finished_specs`."""

from collections import Counter
from typing import TYPE_CHECKING, cast

from tipstaff.adapters.trackers.edits import TaskEdit
from tipstaff.adapters.trackers.tracker import Tracker
from tipstaff.errors import Skip
from tipstaff.git.log import from_timestamp
from tipstaff.git.reverts import read_revert
from tipstaff.model.out_of_date import FinishedSpec, LeftBehind, Overwrite, OverwrittenTask
from tipstaff.model.times import EPOCH, format_time
from tipstaff.model.work import TERMINAL, Task, Work
from tipstaff.records.sources import read_sources, work_readings
from tipstaff.records.tasks import task_index
from tipstaff.records.trackers import recent_edits, trackers, trackers_in_git
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.adapters.trackers.specs import Specs


@Record
def load_trackers_left_behind(context: Context) -> list[LeftBehind]:
    work = load_work(context)
    if not trackers(context):
        raise Skip("no tracker keeps its tasks in this repository")
    found = [left for tracker in trackers(context).values() if (left := _left_behind(context, work, tracker))]
    if (
        not found
        and context.repo.shallow_commits()
        and any(_may_be_old(context, t) for t in trackers(context))
    ):
        raise Skip("this is a shallow clone, so it cannot tell for how long the tracker has not changed")
    return found


def _left_behind(context: Context, work: Work, tracker: Tracker) -> LeftBehind | None:
    repo, limit = context.repo, context.policy.minutes("judgement.left_behind_minutes")
    changed_at = work_readings(context)[tracker.name].as_of or EPOCH
    if context.now - changed_at < limit or repo.head is None:
        return None
    if not (live := [task for task in work.live if task.source == tracker.name]):
        return None
    since = [f"--since={format_time(changed_at)}"]
    # On any branch: a tracker that is kept up there is in use.
    if last := repo.ask(
        "log", "-1", "--format=%H %ct", "--branches", "--remotes", "HEAD", "--", tracker.path
    ):
        commit, _, seconds = last.partition(" ")
        if (at := from_timestamp(int(seconds))) >= changed_at:
            changed_at, since = at, [f"^{commit}", f"--since={format_time(at)}"]
        if repo.ask("diff", "--quiet", "HEAD", "--", tracker.path) is None:
            return None
    if changed_at == EPOCH or context.now - changed_at < limit:
        return None
    commits = int(repo.output("rev-list", "--count", "HEAD", *since, "--"))
    if commits < context.policy["judgement.left_behind_commits"]:
        return None
    return LeftBehind(tracker.name, tracker.path, changed_at, commits, live, tracker.is_export)


def _may_be_old(context: Context, source: str) -> bool:
    """Tells whether the tracker may be older than it looks. A time from git is no older than the clone."""
    limit = context.policy.minutes("judgement.left_behind_minutes")
    tasks = work_readings(context)[source].tasks
    is_recent = any(t.time_source != "git" and context.now - (t.updated_at or EPOCH) < limit for t in tasks)
    return not is_recent and any(task.live for task in tasks)


@Record
def load_overwrites(context: Context) -> list[Overwrite]:
    load_work(context)
    if not (in_git := trackers_in_git(context)):
        raise Skip("no tracker keeps its tasks in this repository's history")
    found = (
        Overwrite(t.name, t.path, _overwritten(context, t, recent_edits(context)[t.name])) for t in in_git
    )
    overwrites = [overwrite for overwrite in found if overwrite.tasks]
    if not overwrites and context.reach != "tree" and context.repo.shallow_commits():
        raise Skip("this is a shallow clone, so older versions of the tasks were not compared")
    return overwrites


def _overwritten(context: Context, tracker: Tracker, edits: list[TaskEdit]) -> list[OverwrittenTask]:
    index = task_index(context)
    found: dict[str, OverwrittenTask] = {}
    # The last commit that did it is to blame. A merge may only have handed that on.
    for edit in sorted(edits, key=lambda edit: edit.is_merge):
        if not edit.after.is_older_than(edit.before) or _says_it_reverts(edit):
            continue
        task = index.tasks.get(index.id_named(edit.after.id) or "")
        lost_at, lost_state = edit.before.updated_at or EPOCH, tracker.statuses[edit.before.status]
        if not (task and task.source == tracker.name and _is_still_overwritten(task, edit)):
            continue
        if task.id not in found or found[task.id].lost_at < lost_at:
            found[task.id] = OverwrittenTask(task, edit.commit, edit.parent, lost_state, lost_at)
    # Times alone also run backwards when a tracker is migrated, or two clocks disagree.
    harmful = {lost.commit for lost in found.values() if lost.lost_state != lost.task.state}
    return sorted((lost for lost in found.values() if lost.commit in harmful), key=lambda lost: lost.task.id)


def _is_still_overwritten(task: Task, edit: TaskEdit) -> bool:
    """Tells whether nobody has changed the task since, and the id has not passed to another task."""
    before, after = edit.before, edit.after
    same_task = before.title == after.title or (before.created_at and before.created_at == after.created_at)
    own_time = None if task.time_source in ("git", "file") else task.state_since or task.updated_at
    untouched = own_time == after.updated_at and (task.status or after.status, task.title) == (
        after.status,
        after.title,
    )
    return bool(same_task and untouched and task.state not in TERMINAL)


def _says_it_reverts(edit: TaskEdit) -> bool:
    """Tells whether the commit says that it puts something back."""
    revert = read_revert(edit.subject)
    return revert is not None and (revert.is_sure or revert.leads)


@Record
def load_finished_specs(context: Context) -> list[FinishedSpec]:
    found = [
        (cast("Specs", s.source), s.reading) for s in read_sources(context) if s.name == "specs" and s.reading
    ]
    if not found:
        raise Skip("no spec folders to read")
    specs, reading = found[0]
    limit = context.policy.minutes("judgement.unarchived_minutes")
    ticked = Counter(task.path for task in reading.tasks if task.parent and task.state == "completed")
    finished = []
    for task in reading.tasks:
        if task.state == "completed" and task.updated_at and (archive := specs.archive_command(task)):
            # Only a recent edit is worth a look at the file's older versions.
            since = task.updated_at if context.now - task.updated_at >= limit else specs.ticked_since(task)
            finished.append(FinishedSpec(task, since or task.updated_at, ticked[task.path], archive))
    return finished
