"""Times from git history, for tasks that carry none.

Every doubt is settled towards the later time, so that no task looks idler than it is.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.errors import ParseError, Unavailable
from tipstaff.git.log import changed_files, from_timestamp
from tipstaff.git.pulled_tree import commits_ahead, pulled_files
from tipstaff.git.repo import Repo
from tipstaff.model.finding import Finding
from tipstaff.model.wording import counted, few
from tipstaff.model.work import IN_FLIGHT, Task
from tipstaff.workspace.context import Context

FileVersion = dict[str, tuple[str, str]]
"""One version of a file: for each task, a digest of its content, and its status."""
_CONTENT, _STATUS = 0, 1
_BLOBS_AT_ONCE = 32


class _LastChange(Struct, array_like=True):
    value: str
    at: int
    cut_off: bool = False
    """Whether the history ends here, so that the real change may be older."""
    first_at: int | None = None
    """When the file was first committed."""


_LastChanges = dict[str, _LastChange]


def date_by_file(context: Context, folders: Sequence[str], tasks: list[Task]) -> None:
    """Date tasks that each have a file, by the last commit that touched it."""
    repo = context.repo
    changes: _LastChanges = {}
    tips = ["HEAD", *commits_ahead(context.tree)]
    if key := _history_key(repo, tips, *folders):
        boundary = repo.shallow_commits()

        def walk() -> _LastChanges:
            found: _LastChanges = {}
            for commit, at, paths in changed_files(repo, "--date-order", *tips, "--", *folders):
                for path in paths:
                    found.setdefault(path, _LastChange("", at, commit in boundary)).first_at = at
            return found

        changes = context.cache.memo(f"{tasks[0].source}-times", key, _LastChanges, walk)
        for path in repo.changed_paths("HEAD", under=folders).difference(pulled_files(context.tree)):
            changes.pop(path, None)
    for task in tasks:
        _date(repo, task, changes.get(task.path), changes.get(task.path))
        if (change := changes.get(task.path)) and change.first_at and not task.created_at:
            task.created_at = from_timestamp(change.first_at)
    _note_cut_off(context, [task for task in tasks if task.path in changes and changes[task.path].cut_off])


def date_by_content(
    context: Context,
    path: str,
    tasks: list[Task],
    current: FileVersion,
    parse: Callable[[bytes], FileVersion],
    cache_name: str = "",
) -> None:
    """Date tasks that share a file, by the commits that gave each its content and its status."""
    repo = context.repo
    contents: _LastChanges = {}
    statuses: _LastChanges = {}
    tip = taken.commit if (taken := pulled_files(context.tree).get(path)) else "HEAD"
    if key := _history_key(repo, [tip], path):
        name = cache_name or f"{tasks[0].source}-times"
        try:
            contents, statuses = context.cache.memo(
                name, key, list[_LastChanges], lambda: _last_changes(repo, tip, path, parse)
            )
        except Unavailable as error:
            _note_no_history(context, tasks, f"the history of {path} cannot be read ({error.message})")
    cut_off = []
    for task in tasks:
        content, status = contents.get(task.id), statuses.get(task.id)
        content = content if content and content.value == current[task.id][_CONTENT] else None
        status = status if status and status.value == current[task.id][_STATUS] else None
        _date(repo, task, content, status)
        if status and status.cut_off:
            cut_off.append(task)
    _note_cut_off(context, cut_off)


def _history_key(repo: Repo, tips: list[str], *paths: str) -> str | None:
    """Gives a key that changes whenever the paths' history does, or None if they have none."""
    last = repo.ask("rev-list", "-1", *tips, "--", *paths)
    return "\0".join([*paths, *tips, last, *repo.shallow_commits()]) if last else None


def _date(repo: Repo, task: Task, content: _LastChange | None, status: _LastChange | None) -> None:
    """Sets the task's times. An edit that is not committed is no later than the file."""
    task.updated_at = from_timestamp(content.at) if content else _file_time(repo, task.path)
    task.state_since = from_timestamp(status.at) if status else task.updated_at
    task.time_source = "git" if content else "file"


def _file_time(repo: Repo, path: str) -> datetime | None:
    try:
        return from_timestamp(os.stat(repo.path(path)).st_mtime)
    except OSError:
        return None


def _last_changes(
    repo: Repo, tip: str, path: str, parse: Callable[[bytes], FileVersion]
) -> list[_LastChanges]:
    """Finds, for each task as committed, the latest commit that brought its content, and its status."""
    found: list[_LastChanges] = [{}, {}]
    blob = repo.ask("rev-parse", "--verify", "--quiet", f"{tip}:{path}")
    if blob is None:
        return found
    head = _versions(repo, {blob}, parse)[blob]
    pending = {(task, aspect) for task in head for aspect in (_CONTENT, _STATUS)}
    boundary = repo.shallow_commits()
    for commit, at, parents, after in _file_history(repo, tip, path, parse):
        for task, aspect in list(pending):
            value = head[task][aspect]
            holds = [task in version and version[task][aspect] == value for version in (after, *parents)]
            if holds[0] and not any(holds[1:]):
                found[aspect][task] = _LastChange(value, at, commit in boundary)
                pending.remove((task, aspect))
        if not pending:
            break
    return found


def _file_history(
    repo: Repo, tip: str, path: str, parse: Callable[[bytes], FileVersion]
) -> Iterator[tuple[str, int, list[FileVersion], FileVersion]]:
    """Yields each commit, newest first, with its time, the file in each parent, and the file in it."""
    options = ("--date-order", "--root", "--raw", "-c", "--no-abbrev", "--no-renames", "--format=%H %ct")
    edits: list[tuple[str, int, list[str]]] = []
    commit = at = ""
    listing = repo.output("-c", "log.follow=false", "log", *options, tip, "--", path)
    for line in os.fsdecode(listing).split("\n"):
        if line.startswith(":"):
            # One colon for each parent; then as many modes, and blobs, as parents and one more.
            sides = len(line) - len(line.lstrip(":")) + 1
            edits.append((commit, int(at or 0), line.split()[sides : 2 * sides]))
        elif line:
            commit, _, at = line.partition(" ")
    for start in range(0, len(edits), _BLOBS_AT_ONCE):
        batch = edits[start : start + _BLOBS_AT_ONCE]
        versions = _versions(repo, {blob for _, _, blobs in batch for blob in blobs}, parse)
        for commit, seconds, blobs in batch:
            yield commit, seconds, [versions[blob] for blob in blobs[:-1]], versions[blobs[-1]]


def _versions(repo: Repo, blobs: set[str], parse: Callable[[bytes], FileVersion]) -> dict[str, FileVersion]:
    versions: dict[str, FileVersion] = {blob: {} for blob in blobs}
    present = [blob for blob in blobs if blob.strip("0")]
    for blob, content in zip(present, repo.blobs(present), strict=True):
        if content is None:
            raise Unavailable("this partial clone lacks its older versions")
        try:
            versions[blob] = parse(content)
        except (ParseError, RecursionError):
            continue
    return versions


def _note_cut_off(context: Context, tasks: list[Task]) -> None:
    _note_no_history(context, tasks, "this is a shallow clone", "git fetch --unshallow")


def _note_no_history(context: Context, tasks: list[Task], cause: str, fix: str = "") -> None:
    if ids := [task.id for task in tasks if task.state in IN_FLIGHT]:
        context.note(
            Finding(
                level="SKIP",
                category="sources",
                kind="history_cut_off",
                subject=tasks[0].source,
                message=f"{cause}, so {counted(len(ids), 'task')} in flight ({few(ids)}) "
                "may have been idle for longer than git shows",
                fix=fix,
                reproduce="tipstaff sources",
                evidence={"tasks": ids},
            )
        )
