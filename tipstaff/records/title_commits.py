"""The commits that are plainly about a task's title, though they do not name its id."""

from collections.abc import Collection, Iterator

from tipstaff.git.log import from_timestamp
from tipstaff.model.commit_subjects import SubjectSearch, without_mere_mentions
from tipstaff.model.out_of_date import TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task
from tipstaff.records.history import bookkeeping, trunk_subjects, trunk_tips
from tipstaff.records.task_branches import task_branches
from tipstaff.records.tasks import task_index
from tipstaff.workspace.context import Context

_NEWEST = 2000
"""Commits, of the trunk and again of the branches."""
_TRIED = 5
"""For one task. Any of them may turn out to change only the tracker."""


def commits_about(
    context: Context, tasks: Collection[Task]
) -> tuple[dict[str, TaskCommit], dict[str, TaskCommit]]:
    """By task, its newest on the trunk, and on other branches. There, one that names it counts too."""
    on_trunk, elsewhere = trunk_subjects(context)[:_NEWEST], list(_off_trunk(context))
    return _newest(context, tasks, on_trunk, by_id=False), _newest(context, tasks, elsewhere, by_id=True)


def _off_trunk(context: Context) -> Iterator[tuple[str, int, str]]:
    repo = context.repo
    if not repo.head or {repo.head, *task_branches(context).tips} <= set(trunk_tips(context)[1]):
        return
    revisions = ["--branches", "--remotes", repo.head, "--not", *trunk_tips(context)[1]]
    options = ("-z", "--no-merges", f"--max-count={_NEWEST}", "--encoding=UTF-8", "--format=%H %ct %s")
    listing = repo.output("log", *options, *revisions, "--")
    for row in listing.decode(errors="replace").split("\0")[:-1]:
        commit, at, subject = row.split(" ", 2)
        yield commit, int(at or 0), subject


def _newest(
    context: Context, tasks: Collection[Task], rows: list[tuple[str, int, str]], by_id: bool
) -> dict[str, TaskCommit]:
    index = task_index(context)
    rows = sorted(rows, key=lambda row: row[1], reverse=True)
    subjects = [without_mere_mentions(subject) for _, _, subject in rows]
    owners = [index.of_title(subject) for subject in subjects]
    search = SubjectSearch(
        ["" if owner else subject for subject, owner in zip(subjects, owners, strict=True)]
    )
    named: dict[str | None, list[int]] = {}
    for place, owner in enumerate(owners) if by_id else ():
        if owner:
            named.setdefault(owner, []).append(place)
    candidates: dict[str, list[TaskCommit]] = {}
    for task in [task for task in tasks if task.live] if search.has_candidates or named else ():
        for place in sorted(search.about(task.title)[:_TRIED] + named.get(task.id, []))[:_TRIED]:
            commit, seconds, subject = rows[place]
            if (at := from_timestamp(seconds)) >= (task.created_at or EPOCH):
                candidates.setdefault(task.id, []).append(TaskCommit(commit, at, subject, owners[place]))
    is_no_work = bookkeeping(context, list({c.commit for found in candidates.values() for c in found}))
    real = {name: [c for c in found if not is_no_work[c.commit]] for name, found in candidates.items()}
    return {name: found[0] for name, found in real.items() if found}
