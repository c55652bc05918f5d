"""Live tasks whose work is on the trunk, by a pull request, a commit or a branch."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from tipstaff.errors import Skip
from tipstaff.git.log import changed_files
from tipstaff.model.branches import Branch
from tipstaff.model.commit_subjects import delivers
from tipstaff.model.out_of_date import LandedTask, TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.model.work import LIVE, PullRequest, Task, Work
from tipstaff.records.branches import load_branches
from tipstaff.records.history import naming_commits
from tipstaff.records.sources import tracker_folders
from tipstaff.records.task_branches import task_branches
from tipstaff.records.trackers import recent_edits, trackers
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk


@Record
def load_landed_tasks(context: Context) -> list[LandedTask]:
    work = load_work(context)
    found = {name: LandedTask(work.tasks[name], pulls) for name, pulls in merged_pull_requests(work).items()}
    commits, named = naming_commits(context), task_branches(context).of(work.tasks)
    waiting = _awaiting_closing(work, {commit.task for commit in commits} | {branch.task for branch in named})
    branches = _branches_of(context, waiting & {branch.task for branch in named})
    if waiting:
        # One commit or branch seldom finishes a task that has parts, or that has work elsewhere.
        waiting -= work.subtasks.keys()
        waiting -= {branch.task for branch in branches if _has_work_to_come(context, branch)}

    def landed(task_id: str) -> LandedTask:
        return found.setdefault(task_id, LandedTask(work.tasks[task_id]))

    for commit in _delivering_commits(
        context, work, [commit for commit in commits if commit.task in waiting]
    ):
        landed(commit.task or "").commits.append(commit)
    for branch in branches:
        if branch.task in waiting and _has_delivered(context, branch, work.tasks[branch.task]):
            landed(branch.task).branches.append(branch.name)
    return list(_not_reopened(context, work, found.values(), branches)) if found else []


def merged_pull_requests(work: Work) -> dict[str, list[PullRequest]]:
    """Gives the merged pull requests that declare the whole id of each task that awaits closing."""
    merged = [pull for pull in work.pull_requests if pull.state == "merged" and pull.full_id]
    waiting = _awaiting_closing(work, {pull.task for pull in merged})
    found: dict[str, list[PullRequest]] = {}
    for pull in merged:
        if pull.task in waiting:
            found.setdefault(pull.task, []).append(pull)
    return found


def _awaiting_closing(work: Work, names: set[str | None]) -> set[str]:
    """Picks the tasks that are live, that somebody could close, and whose pull requests have all landed."""
    names = names - {pull.task for pull in work.pull_requests if pull.state == "open" or pull.off_trunk}
    tasks = [task for task in work.live if task.id in names] if names else []
    return {task.id for task in tasks if work.vouched(task.source).statuses}


def _branches_of(context: Context, tasks: set[str]) -> list[Branch]:
    if not tasks:
        return []
    return [branch for branch in load_branches(context) if branch.task in tasks]


def _filed_at(task: Task) -> datetime:
    """Gives the time at which the task was filed. Ids get used again, so older work may be another's."""
    return task.created_at or task.state_since or task.updated_at or EPOCH


def _own_file(task: Task) -> str | None:
    """Gives the task's own file, if it has one.

    Whoever changed that along with the code had the chance to close the task, and left it open.
    """
    return task.path if task.path.lower().endswith(".md") else None


def _delivering_commits(context: Context, work: Work, commits: list[TaskCommit]) -> list[TaskCommit]:
    pairs = [(commit, work.tasks[commit.task or ""]) for commit in commits]
    pairs = [
        (c, task) for c, task in pairs if c.at >= _filed_at(task) and delivers(c.subject, task.id, task.title)
    ]
    asked = [commit.commit for commit, task in pairs if _own_file(task)]
    rows = changed_files(context.repo, "--no-walk", "--stdin", commits=asked) if asked else ()
    files = {commit: paths for commit, _, paths in rows}
    return [commit for commit, task in pairs if _own_file(task) not in files.get(commit.commit, ())]


def _changes_code(context: Context, branch: Branch) -> bool:
    folders = tracker_folders(context)
    return any(not path.startswith(folders) for path in branch.files)


def _is_on_trunk(context: Context, branch: Branch) -> bool:
    """Tells whether the branch has landed on the trunk itself, and not on another base."""
    return branch.state == "landed" and branch.base in ("", load_trunk(context).name)


def _has_work_to_come(context: Context, branch: Branch) -> bool:
    return not _is_on_trunk(context, branch) and (
        branch.dirty or branch.state == "unknown" or _changes_code(context, branch)
    )


def _has_delivered(context: Context, branch: Branch, task: Task) -> bool:
    return (
        _is_on_trunk(context, branch)
        and (branch.landed_at or branch.last_at) >= _filed_at(task)
        and _changes_code(context, branch)
    )


def _not_reopened(
    context: Context, work: Work, found: Iterable[LandedTask], branches: list[Branch]
) -> Iterator[LandedTask]:
    """Drops the tasks that were reopened after their work landed, and gives the others a command to close."""
    reopened = _reopenings(context)
    branch_times = {branch.name: branch.landed_at or branch.last_at for branch in branches}
    for entry in found:
        task = entry.task
        times = [pull.merged_at or pull.opened_at for pull in entry.pull_requests]
        times += [commit.at for commit in entry.commits] + [branch_times[name] for name in entry.branches]
        set_back = (
            task.state_since if task.state == "open" and work.vouched(task.source).state_times else None
        )
        undone = work.reversals.get(("complete_task", task.id))
        if max(times) >= max(filter(None, (reopened.get(task.id.lower()), set_back, undone)), default=EPOCH):
            if tracker := trackers(context).get(task.source):
                entry.close_command = tracker.command_for(task, "completed")
            yield entry


def _reopenings(context: Context) -> dict[str, datetime]:
    """Gives the time at which each task was last reopened, by its id in lower case.

    An older copy that was put back is nobody's decision, and does not count.
    """
    latest: dict[str, datetime] = {}
    try:
        edits = recent_edits(context)
    except Skip:
        return latest
    for source, tracker in trackers(context).items():
        for edit in edits.get(source, ()):
            was, now = tracker.statuses[edit.before.status], tracker.statuses[edit.after.status]
            if was == "completed" and now in LIVE and not edit.after.is_older_than(edit.before):
                restamped = edit.after.updated_at if edit.before.is_older_than(edit.after) else None
                latest.setdefault(edit.after.id.lower(), restamped or edit.at or context.now)
    return latest
