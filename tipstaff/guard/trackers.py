"""Finds a worktree's task in the trackers, of which each worktree and each commit may hold a copy.

A copy is read as `doctor` reads it. What it says of the worktrees' names is kept until its files change.
"""

import os
import time
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree
from tipstaff.guard.locks import locked
from tipstaff.model.finding import Finding
from tipstaff.model.times import EPOCH
from tipstaff.model.work import LEDGER, Task
from tipstaff.records.sources import detect_source
from tipstaff.records.tasks import joined_tasks
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import LONGEST_SECONDS, Stamps, cache_name
from tipstaff.workspace.trunk_policy import TrunkPolicy

_MOST_WATCHED = 400
_RETRY_SECONDS = 30
_NOISE = (".md", ".log", ".lock", "LOCK", ".pid", ".port", ".sock", ".activity", "-shm", "last-touched")
_UNCHANGING = Stamps({}, 0, float("inf"))


class TrackedTask(Struct, frozen=True):
    """A worktree's task, as all the copies together have it."""

    task: Task | None
    name: str
    """The branch's or the folder's name, whichever declares it."""
    folders: list[str]
    """Where the trackers keep their files."""
    failures: list[Finding]


class _Copy(Struct, frozen=True):
    """What the trackers in one worktree or one commit say."""

    tasks: dict[str, Task | None]
    """By the name of a branch or of a worktree's folder."""
    folders: list[str]
    is_shared: bool
    """Whether every worktree would be told the same, as by a tracker's own database."""
    failures: list[Finding]
    files: Stamps
    top_folder: Stamps
    """A tracker that is set up later shows there."""


class Trackers:
    def __init__(self, context: Context, trunk: TrunkPolicy, names: list[str]) -> None:
        self._context, self._repo, self._trunk, self._names = context, context.repo, trunk, names

    def find_task(self, acted_in: str = "", *, afresh: bool) -> TrackedTask:
        """Look in this worktree, the main one, the trunk, and the worktree in which `act` made a stop.

        With `afresh`, a tracker's program is asked again though none of its files has changed.
        """
        first, *others = self._worktrees(acted_in)
        copies = {first: self._copy_at(first, afresh=afresh)}
        if not copies[first].is_shared:
            if self._trunk.commit and not self._trunk.folder:
                others.append(self._trunk.commit)
            copies |= {place: self._copy_at(place, afresh=afresh) for place in others}
        name = next((it for it in self._names if any(copy.tasks[it] for copy in copies.values())), "")
        tasks = {place: task for place, copy in copies.items() if (task := copy.tasks.get(name))}
        # A copy that is in mid-merge, or that lacks the database, is no fault if another answers.
        sound = any(copy.folders and not copy.failures for copy in copies.values())
        failures = [] if sound else next((copy.failures for copy in copies.values() if copy.failures), [])
        folders = sorted({folder for copy in copies.values() for folder in copy.folders})
        return TrackedTask(self._merged(tasks, name), name, folders, failures)

    def _worktrees(self, acted_in: str) -> list[str]:
        if acted_in:
            # An imported action could name any folder, so only this clone's own are opened.
            acted_in = next((it for it in self._repo.worktrees if comparable(it) == acted_in), "")
        root, trunk = self._repo.root, self._trunk
        folders = dict.fromkeys((os.fsdecode(trunk.main_worktree), os.fsdecode(trunk.folder), acted_in, root))
        return [it for it in folders if it and os.path.exists(f"{it}/.git")] or [root]

    def _merged(self, tasks: dict[str, Task], name: str) -> Task | None:
        """Merge them as git would: a stop stands, unless both began with it and one has lifted it since."""
        if not tasks:
            return None
        own_place = self._repo.root if self._repo.root in tasks else next(iter(tasks))
        own = tasks[own_place]
        for place, other in tasks.items():
            if (own.state == "stopped") != (other.state == "stopped"):
                stopped, going = (own, other) if own.state == "stopped" else (other, own)
                fork = self._task_at_fork(own_place, place, name)
                if (going if _was_lifted(stopped, going, fork) else stopped) is other:
                    return other
        return own

    def _task_at_fork(self, one: str, other: str, name: str) -> Task | None:
        heads = [self._repo_at(it).head if os.path.isabs(it) else it for it in (one, other)]
        fork = self._repo.ask("merge-base", *filter(None, heads)) if all(heads) else None
        return self._copy_at(fork, afresh=False).tasks[name] if fork else None

    def _copy_at(self, place: str, *, afresh: bool) -> _Copy:
        """Give the copy in a worktree's folder or in a commit, from the cache if that still holds."""
        policy = self._context.policy
        # Commits come and go, so a worktree has one entry for the trunk's and one for a fork's.
        owner = [place] if os.path.isabs(place) else [self._repo.root, str(place == self._trunk.commit)]
        name, key = cache_name("trackers", *owner), ascii((place, policy["sources"]))

        def holds(copy: _Copy) -> bool:
            return (
                set(self._names) <= copy.tasks.keys() and not (afresh and copy.is_shared) and copy.files.hold
            )

        copy = self._context.cache.load(name, _Copy, key)
        if copy and holds(copy) and copy.top_folder.hold:
            return copy
        began, there = time.time_ns(), self._context_at(place)
        folders = _tracker_folders(there)
        top_folder = Stamps.of([place], began) if there.sees_work_tree else _UNCHANGING
        # One call reads, and the others take its answer. A tracker's database may admit only one program.
        with locked(there.cache, name, policy["sources.command_timeout_seconds"]):
            copy = there.cache.load(name, _Copy, key)
            if copy and copy.folders == folders and holds(copy):
                copy = replace(copy, top_folder=top_folder)
            else:
                is_second_try = bool(copy and not copy.files.lasts)
                copy = _read(there, self._names_of_all_worktrees(), folders, top_folder, is_second_try)
            there.cache.save(name, copy, key)
        return copy

    def _context_at(self, place: str) -> Context:
        is_folder = os.path.isabs(place)
        return Context(
            self._repo_at(place) if is_folder else self._repo,
            lambda: self._context.registry,
            "local" if is_folder else "tree",
            tree=None if is_folder else CommitTree(self._repo, place),
            policy=self._context.policy,
            only_sources=lambda spec: spec.reach != "network" and spec.name != LEDGER,
        )

    def _repo_at(self, folder: str) -> Repo:
        return self._repo if folder == self._repo.root else Repo.discover(folder)

    def _names_of_all_worktrees(self) -> set[str]:
        """List the names to look up at one reading, so that each worktree need not run the program."""
        names = set(self._names)
        for folder, branch in self._repo.worktrees.items():
            names |= {comparable(branch or ""), comparable(os.path.basename(folder))}
        return names


def _was_lifted(stopped: Task, going: Task, fork: Task | None) -> bool:
    stopped_at = stopped.updated_at or EPOCH
    is_older = stopped_at < (going.updated_at or EPOCH)
    return bool(fork and fork.state == "stopped" and (is_older or stopped_at <= (fork.updated_at or EPOCH)))


def _tracker_folders(context: Context) -> list[str]:
    folders = []
    for spec in context.sources:
        if spec.holds == "work" and context.policy.get(f"sources.{spec.name}.enabled") is not False:
            try:
                source = detect_source(context, spec.name)
            except Exception:  # Reading it says what is wrong.
                continue
            if source:
                folders.append(getattr(source, "folder", ""))
    return folders


def _read(
    context: Context, names: set[str], folders: list[str], top_folder: Stamps, is_second_try: bool
) -> _Copy:
    began, joined = time.time_ns(), joined_tasks(context)
    tasks = {name: joined.index.tasks.get(joined.index.of_branch(name) or "") for name in names}
    failures = [note for note in context.source_notes if note.level == "ERROR"]
    if not context.sees_work_tree:
        return _Copy(tasks, folders, False, failures, _UNCHANGING, top_folder)
    path = context.repo.path
    locations = [path(reading.location) for reading in joined.readings.values()]
    from_program = [location == path("") or not os.path.exists(location) for location in locations]
    watched = [*locations, *(path(task.path) for task in tasks.values() if task and task.path)]
    for folder in filter(None, folders):
        watched += islice(_files_below(path(folder)), _MOST_WATCHED)
    runs_program = any(from_program) or any(
        note.kind == "fallback_export" and note.level == "WARN" for note in context.source_notes
    )
    lasts = _RETRY_SECONDS if failures else LONGEST_SECONDS if runs_program else float("inf")
    # A program may touch its own files as it reads, so a change meanwhile earns only one more reading.
    files = Stamps.of(watched, None if runs_program and is_second_try else began, lasts)
    return _Copy(tasks, folders, bool(from_program) and all(from_program), failures, files, top_folder)


def _files_below(top: str) -> Iterator[str]:
    """List the nearest first. Of tasks with a file each, only the folder is listed."""
    folders = [top]
    for folder in folders:
        yield folder
        try:
            entries = [entry for entry in os.scandir(folder) if not entry.name.endswith(_NOISE)]
        except OSError:
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                yield entry.path
