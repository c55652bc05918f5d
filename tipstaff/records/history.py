"""What git's history says of tasks: the commits that name one, or are plainly about its title."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from tipstaff.git.log import changed_files, from_timestamp
from tipstaff.git.references import GitRef, branch_references
from tipstaff.git.repo import Repo
from tipstaff.git.reverts import plain_subject, read_revert
from tipstaff.model.commit_subjects import SubjectSearch, without_mere_mentions
from tipstaff.model.out_of_date import TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Task
from tipstaff.records.sources import tracker_folders
from tipstaff.records.tasks import task_index
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_NEWEST = 2000
"""Commits, of the trunk and again of the branches."""
_TRIED = 5
"""For one task. Any of them may turn out to change only the tracker."""
_Subject = tuple[str, int, str]
"""A commit's id, time and subject."""


@Record
def references(context: Context) -> dict[str, list[GitRef]]:
    """Lists every branch's copies, by its name without a remote's."""
    return branch_references(context.repo.common_dir)


def branch_heads(context: Context) -> set[str]:
    """Gives the commit of every branch, here and on the remotes."""
    return {copy.commit for copies in references(context).values() for copy in copies}


def trunk_publications(context: Context) -> dict[str, datetime]:
    """Gives the time of each task's latest commit on the trunk that names it alone."""
    tasks_named = Counter(commit.commit for commit in naming_commits(context))
    latest: dict[str, datetime] = {}
    for commit in naming_commits(context):
        if commit.task and tasks_named[commit.commit] == 1 and commit.at >= latest.get(commit.task, EPOCH):
            latest[commit.task] = commit.at
    return latest


@Record
def naming_commits(context: Context) -> list[TaskCommit]:
    """Lists the trunk's commits, newest first, once for each task that the subject declares.

    One that only files the task, changes only a tracker's files, or was reverted publishes nothing.
    """
    index = task_index(context)
    declared = [
        TaskCommit(commit, from_timestamp(at), subject, task)
        for commit, at, subject in trunk_subjects(context)
        if index.mentions(subject, "title")
        for task in index.all_of_title(without_mere_mentions(subject))
    ]
    is_bookkeeping = _only_trackers_changed(context, list({commit.commit: None for commit in declared}))
    return [commit for commit in declared if not is_bookkeeping[commit.commit]]


def commits_about(
    context: Context, tasks: Collection[Task]
) -> tuple[dict[str, TaskCommit], dict[str, TaskCommit]]:
    """Finds the newest commit about each task's title, on the trunk and on other branches.

    On other branches, a commit that names its id counts too.
    """
    on_trunk, elsewhere = trunk_subjects(context)[:_NEWEST], _subjects_off_trunk(context)
    return (
        _newest_about(context, tasks, on_trunk, by_id=False),
        _newest_about(context, tasks, elsewhere, by_id=True),
    )


@Record
def trunk_subjects(context: Context) -> list[_Subject]:
    """Lists the trunk's commits, newest first, without reverts and what they took back."""
    repo, tips = context.repo, load_trunk(context).tips
    if not tips:
        return []
    key = " ".join([*tips, *repo.shallow_commits()])
    return context.cache.memo(
        "trunk-subjects",
        key,
        list[_Subject],
        lambda: list(_unreverted(_subjects(repo, "--date-order", *tips))),
    )


def _subjects_off_trunk(context: Context) -> list[_Subject]:
    repo, trunk = context.repo, load_trunk(context).tips
    if not repo.head or {repo.head, *branch_heads(context)} <= set(trunk):
        return []
    revisions = ["--branches", "--remotes", repo.head, "--not", *trunk]
    return list(_subjects(repo, "--no-merges", f"--max-count={_NEWEST}", *revisions))


def _subjects(repo: Repo, *selection: str) -> Iterator[_Subject]:
    listing = repo.output("log", "-z", "--encoding=UTF-8", "--format=%H %ct %s", *selection, "--")
    for row in listing.decode(errors="replace").split("\0")[:-1]:
        commit, at, subject = row.split(" ", 2)
        yield commit, int(at or 0), subject


def _unreverted(subjects: Iterable[_Subject]) -> Iterator[_Subject]:
    """Yields the commits that are no revert, and were not reverted. They are given newest first."""
    undone: Counter[str] = Counter()
    for commit, at, subject in subjects:
        if undone and undone.get(plain := plain_subject(subject)):
            undone -= Counter([plain])
        elif (revert := read_revert(subject)) and revert.repeats:
            # By subject, since a squash or a rebase changes the id that the message names.
            undone.update(filter(None, [revert.subject]))
        else:
            yield commit, at, subject


def _only_trackers_changed(context: Context, commits: list[str]) -> dict[str, bool]:
    """Tells of each commit whether it changes a tracker's files and nothing else."""
    folders = tracker_folders(context)
    if not folders or not commits:
        return dict.fromkeys(commits, False)
    key = "\0".join([*folders, *context.repo.shallow_commits()])
    known = context.cache.load("trunk-bookkeeping", dict[str, bool], key) or {}
    if unseen := [commit for commit in commits if commit not in known]:
        for commit, _, paths in changed_files(context.repo, "--no-walk", "--stdin", commits=unseen):
            known[commit] = bool(paths) and all(path.startswith(folders) for path in paths)
        context.cache.save("trunk-bookkeeping", known, key)
    return known


def _newest_about(
    context: Context, tasks: Collection[Task], rows: list[_Subject], by_id: bool
) -> dict[str, TaskCommit]:
    index = task_index(context)
    rows = sorted(rows, key=lambda row: row[1], reverse=True)
    subjects = [without_mere_mentions(subject) for _, _, subject in rows]
    owners = [index.of_title(subject) for subject in subjects]
    search = SubjectSearch(
        ["" if owner else subject for subject, owner in zip(subjects, owners, strict=True)]
    )
    named: dict[str | None, list[int]] = {}
    for place, owner in enumerate(owners):
        if owner and by_id:
            named.setdefault(owner, []).append(place)
    if not (search.has_candidates or named):
        return {}
    candidates: dict[str, list[TaskCommit]] = {}
    for task in (task for task in tasks if task.live):
        for place in sorted(search.about(task.title)[:_TRIED] + named.get(task.id, []))[:_TRIED]:
            commit, seconds, subject = rows[place]
            if (at := from_timestamp(seconds)) >= (task.created_at or EPOCH):
                candidates.setdefault(task.id, []).append(TaskCommit(commit, at, subject, owners[place]))
    is_bookkeeping = _only_trackers_changed(
        context, list({c.commit for found in candidates.values() for c in found})
    )
    real = {name: [c for c in found if not is_bookkeeping[c.commit]] for name, found in candidates.items()}
    return {name: found[0] for name, found in real.items() if found}
