"""Which tasks the trunk's history shows as published."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from tipstaff.git.log import changed_files, from_timestamp
from tipstaff.git.references import branch_references
from tipstaff.git.repo import Repo
from tipstaff.git.reverts import plain_subject, read_revert
from tipstaff.model.commit_subjects import without_mere_mentions
from tipstaff.model.out_of_date import TaskCommit
from tipstaff.model.times import EPOCH
from tipstaff.records.sources import read_sources
from tipstaff.records.tasks import task_index
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_Commit = tuple[str, int, str]
"""Its id, time and subject."""

references = Record(lambda context: branch_references(context.repo.common_dir))


def trunk_publications(context: Context) -> dict[str, datetime]:
    """For each task, the time of the latest commit that publishes it."""
    latest: dict[str, datetime] = {}
    for commit in publishing_commits(context):
        if commit.task and commit.at >= latest.get(commit.task, EPOCH):
            latest[commit.task] = commit.at
    return latest


@Record
def publishing_commits(context: Context) -> list[TaskCommit]:
    """Those of `naming_commits` that name one task alone."""
    named = Counter(commit.commit for commit in naming_commits(context))
    return [commit for commit in naming_commits(context) if named[commit.commit] == 1]


@Record
def naming_commits(context: Context) -> list[TaskCommit]:
    """The trunk's commits, newest first, once for each task that the subject declares.

    One that only files the task, changes only a tracker's files, or was reverted publishes nothing.
    """
    index = task_index(context)
    declared = [
        TaskCommit(commit, from_timestamp(at), subject, task)
        for commit, at, subject in trunk_subjects(context)
        if index.mentions(subject, "title")
        for task in index.all_of_title(without_mere_mentions(subject))
    ]
    is_no_work = bookkeeping(context, list({commit.commit: None for commit in declared}))
    return [commit for commit in declared if not is_no_work[commit.commit]]


@Record
def trunk_subjects(context: Context) -> list[_Commit]:
    """Newest first, without reverts and what they took back."""
    repo, tips = context.repo, trunk_tips(context)[1]
    if not tips:
        return []
    key = " ".join([*tips, *repo.shallow_commits()])
    return context.cache.memo("trunk-subjects", key, list[_Commit], lambda: list(_standing(repo, tips)))


@Record
def trunk_tips(context: Context) -> tuple[str | None, list[str]]:
    """Gives the trunk's name, and its commits here and on the main remote."""
    trunk = load_trunk(context)
    return trunk.name, trunk.tips


def tracker_folders(context: Context) -> tuple[str, ...]:
    """Where the trackers keep their own files, each ending in `/`. A change there is not work."""
    folders = (getattr(state.source, "folder", "") for state in read_sources(context))
    return tuple(f"{folder}/" for folder in folders if folder)


def _standing(repo: Repo, tips: list[str]) -> Iterator[_Commit]:
    """The commits that are no revert, and were not reverted."""
    listing = repo.output("log", "-z", "--date-order", "--encoding=UTF-8", "--format=%H %ct %s", *tips, "--")
    undone: Counter[str] = Counter()
    for row in listing.decode(errors="replace").split("\0")[:-1]:
        commit, at, subject = row.split(" ", 2)
        if undone and undone.get(plain := plain_subject(subject)):
            undone -= Counter([plain])
        elif (revert := read_revert(subject)) and revert.repeats:
            # By subject, since a squash or a rebase changes the id that the message names.
            undone.update(filter(None, [revert.subject]))
        else:
            yield commit, int(at or 0), subject


def bookkeeping(context: Context, commits: list[str]) -> dict[str, bool]:
    """Whether each commit changes tracker files and nothing else."""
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
