"""When each candidate was committed, from one walk of history."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree
from tipstaff.model.knowledge import CANDIDATES, CURATED, KNOWLEDGE, id_in_name
from tipstaff.workspace.context import Context

# Spelt out in full, so that no `log.*` or `diff.*` setting changes the answer.
_LOG = ("log", "--format=%x01%H %at %ct %P", "--name-status", "-z", "-c", "--root", "--no-renames")
_PLAINLY = ("--no-follow", "--no-notes")
_CACHED_CHANGES = "knowledge-changes"
_MOST_STEPS = 20
"""Beyond so many new commits, one whole walk is cheaper than a call to git for each."""


class _RecordCommit(Struct, array_like=True):
    commit: str
    time: int
    parents: list[str]
    added: list[str] = []
    deleted: list[str] = []


def adding_times(context: Context) -> dict[str, int]:
    """Gives by path the second at which each record was committed, if this clone has that commit."""
    repo = context.repo
    if repo.head is None:
        return {}
    cut_off = repo.shallow_commits()
    key = repr((repo.head, cut_off))
    try:
        return context.cache.memo("knowledge-history", key, dict[str, int], lambda: _walk(context, cut_off))
    except Unavailable:
        if repo.is_partial:
            return {}
        raise


def _walk(context: Context, cut_off: list[str]) -> dict[str, int]:
    repo = context.repo
    times: dict[str, int] = {}
    settled: set[str] = set()
    later_names: dict[str, str] = {}
    for change in _history(context, repr(cut_off)):
        # The oldest commit of a shallow clone seems to add every file.
        if change.commit in cut_off:
            continue
        added = [path for path in change.added if path in later_names or path not in settled]
        earlier_names = _renames(repo, change, added)
        settled.update(added, change.deleted)
        for path in added:
            name = later_names.pop(path, path)
            if path in earlier_names:
                later_names[earlier_names[path]] = name
            else:
                times[name] = change.time
    return times


def _history(context: Context, key: str) -> list[_RecordCommit]:
    """Lists every commit that changed a record, newest first."""
    repo = context.repo
    known = context.cache.load(_CACHED_CHANGES, list[_RecordCommit], key)
    changes = (known and _continued(repo, known)) or list(_changes(repo, "--date-order", str(repo.head)))
    if changes != known:
        context.cache.save(_CACHED_CHANGES, changes, key)
    return changes


def _continued(repo: Repo, known: list[_RecordCommit]) -> list[_RecordCommit] | None:
    """Puts what is new on top of an earlier walk, if the two meet before either forks at a merge.

    Up to there git follows a single line, so the result is what a whole walk would give.
    """
    on_the_line = {}
    for position, change in enumerate(known):
        on_the_line[change.commit] = position
        if len(change.parents) > 1:
            break
    new: list[_RecordCommit] = []
    start = str(repo.head)
    while len(new) < _MOST_STEPS and (step := next(_changes(repo, "--max-count=1", start), None)):
        if step.commit in on_the_line:
            return new + known[on_the_line[step.commit] :]
        if len(step.parents) != 1:
            break
        new.append(step)
        start = step.parents[0]
    return None


def _changes(repo: Repo, *selection: str) -> Iterator[_RecordCommit]:
    log = repo.output("--no-replace-objects", *_LOG, *_PLAINLY, *selection, "--", KNOWLEDGE)
    change = None
    words = iter(os.fsdecode(log).split("\0"))
    for word in words:
        if word.startswith("\x01"):
            if change:
                yield change
            commit, authored, committed, *parents = word[1:].split(" ")
            # A rebase renews the committer's date, and the candidate has waited all the same.
            change = _RecordCommit(commit, min(int(authored or committed or 0), int(committed or 0)), parents)
        elif change and (status := word.strip()):
            path = next(words)
            if not status.strip("A"):
                change.added.append(path)
            elif not status.strip("D"):
                change.deleted.append(path)
    if change:
        yield change


def _renames(repo: Repo, change: _RecordCommit, added: list[str]) -> dict[str, str]:
    """Gives the earlier name of each candidate that changed nothing but its id.

    Git's own guess will not do: derived records are so alike that it pairs a promoted one with a new one.
    """
    if not change.deleted:
        return {}
    promoted = {id_in_name(path) for path in change.added if path.startswith(CURATED)}
    old = [p for p in change.deleted if p.startswith(CANDIDATES) and id_in_name(p) not in promoted]
    new = [path for path in added if path.startswith(CANDIDATES)]
    if not old or not new or repo.is_partial:
        return {}
    before = {content: path for path, content in _without_ids(CommitTree(repo, change.parents[0]), old)}
    after = _without_ids(CommitTree(repo, change.commit), new)
    return {path: before.pop(content) for path, content in after if content in before}


def _without_ids(commit: CommitTree, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    for path, content in commit.read_many(paths).items():
        if isinstance(content, bytes):
            yield path, re.sub(rb"(?m)^id:.*", b"", content, count=1)
