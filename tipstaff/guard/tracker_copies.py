"""Reads the trackers for the guard. Each worktree may hold its own copy of a tracker."""

import os
import time
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree
from tipstaff.guard.locks import locked
from tipstaff.guard.tracked_task import TrackedTask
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


class _Copy(Struct):
    """What one copy of the trackers says of some names. It is kept, so that no call lists the tasks."""

    tasks: dict[str, Task | None]
    folders: list[str]
    shared: bool
    """Whether every worktree would be told the same, as by a tracker's own database."""
    failures: list[Finding]
    stamps: Stamps


class Copies:
    def __init__(self, context: Context, trunk: TrunkPolicy, names: list[str], afresh: bool) -> None:
        self.context, self.repo, self.trunk = context, context.repo, trunk
        self.names, self.afresh = names, afresh

    def compare(self, acted_in: str) -> TrackedTask:
        began, root = time.time_ns(), self.repo.root
        # An imported action could name any folder, so only this clone's own are opened.
        acted_in = next((it for it in self.repo.worktrees if comparable(it) == acted_in), "")
        places = (next(iter(self.repo.worktrees)), os.fsdecode(self.trunk.folder), acted_in, root)
        folders = [it for it in dict.fromkeys(places) if it and os.path.exists(f"{it}/.git")] or [root]
        copies = {folders[0]: self._in_folder(folders[0])}
        if not copies[folders[0]].shared:
            copies |= {folder: self._in_folder(folder) for folder in folders[1:]}
        # A tracker that is set up later shows in its checkout's top folder.
        stamps = Stamps.of(copies, began)
        for copy in copies.values():
            stamps.include(copy.stamps)
        if self.trunk.commit and not self.trunk.folder and not copies[folders[0]].shared:
            copies[self.trunk.commit] = self._in_commit(self.trunk.commit)
        name = next((it for it in self.names if any(copy.tasks[it] for copy in copies.values())), "")
        tasks = {place: task for place, copy in copies.items() if (task := copy.tasks.get(name))}
        # A copy that is in mid-merge, or that lacks the database, is no fault if another answers.
        sound = any(copy.folders and not copy.failures for copy in copies.values())
        failures = [] if sound else next((copy.failures for copy in copies.values() if copy.failures), [])
        kept_in = sorted({folder for copy in copies.values() for folder in copy.folders})
        return TrackedTask(self._merged(tasks, name), name, kept_in, failures, stamps)

    def _merged(self, tasks: dict[str, Task], name: str) -> Task | None:
        """As git would merge them: a stop stands, unless both began with it and one has lifted it since."""
        if not tasks:
            return None
        place = self.repo.root if self.repo.root in tasks else next(iter(tasks))
        own = tasks.pop(place)
        differing = {
            at: it for at, it in tasks.items() if (it.state == "stopped") != (own.state == "stopped")
        }
        for at, other in differing.items():
            stopped, going = (own, other) if own.state == "stopped" else (other, own)
            if self._was_lifted(stopped, going, self._at_fork(place, at, name)) == (stopped is own):
                return other
        return own

    @staticmethod
    def _was_lifted(stopped: Task, going: Task, fork: Task | None) -> bool:
        stopped_at = stopped.updated_at or EPOCH
        is_older = stopped_at < (going.updated_at or EPOCH)
        return bool(
            fork and fork.state == "stopped" and (is_older or stopped_at <= (fork.updated_at or EPOCH))
        )

    def _at_fork(self, one: str, other: str, name: str) -> Task | None:
        heads = [Repo.discover(it).head if os.path.isabs(it) else it for it in (one, other)]
        fork = self.repo.ask("merge-base", *filter(None, heads)) if all(heads) else None
        return self._in_commit(fork).tasks[name] if fork else None

    def _in_folder(self, folder: str) -> _Copy:
        return self._kept(cache_name("copy", folder), folder)

    def _in_commit(self, commit: str) -> _Copy:
        return self._kept(cache_name("commit", self.repo.root, str(commit == self.trunk.commit)), commit)

    def _kept(self, name: str, place: str) -> _Copy:
        context, is_folder = self.context, os.path.isabs(place)
        repo = Repo.discover(place) if is_folder and place != self.repo.root else self.repo
        tree = None if is_folder else CommitTree(repo, place)
        there = Context(repo, lambda: context.registry, "local" if is_folder else "tree", tree=tree)
        there.policy = context.policy
        there.sources = [it for it in there.sources if it.reach != "network" and it.name != LEDGER]
        key = ascii((place, context.policy["sources"], _folders(there)))
        # One call reads, and the others take its answer. A tracker's database may admit only one program.
        with locked(there.cache, name, context.policy["sources.command_timeout_seconds"]):
            known = there.cache.load(name, _Copy, key)
            knows_us = known and set(self.names) <= known.tasks.keys() and not (self.afresh and known.shared)
            if known and knows_us and known.stamps.hold:
                return known
            # Every worktree's names are looked up at once, or each would start the program for itself.
            others = [(branch or "", os.path.basename(it)) for it, branch in self.repo.worktrees.items()]
            names = {*self.names, *(comparable(it) for pair in others for it in pair)}
            copy = _read(there, names, is_again=bool(known and not known.stamps.lasts))
            there.cache.save(name, copy, key)
            return copy


def _folders(context: Context) -> list[str]:
    folders = []
    for spec in context.sources:
        if spec.holds == "work" and context.policy.get(f"sources.{spec.name}.enabled") is not False:
            try:
                source = detect_source(context, spec.name)
            except Exception:  # Reading it says what is wrong.
                continue
            folders += [getattr(source, "folder", "")] if source else []
    return folders


def _read(context: Context, names: set[str], is_again: bool) -> _Copy:
    began = time.time_ns()
    joined, folders = joined_tasks(context), _folders(context)
    tasks = {name: joined.index.tasks.get(joined.index.of_branch(name) or "") for name in names}
    failures = [note for note in context.notes if note.level == "ERROR" and note.kind != "plugin_broken"]
    if not context.sees_work_tree:
        return _Copy(tasks, folders, False, failures, Stamps.of((), None, float("inf")))
    path = context.repo.path
    places = [path(reading.location) for reading in joined.readings.values()]
    asked = [place == path("") or not os.path.exists(place) for place in places]
    watched = [*places, *(path(task.path) for task in tasks.values() if task and task.path)]
    for folder in filter(None, folders):
        watched += islice(_files(path(folder)), _MOST_WATCHED)
    by_program = any(asked) or any(
        note.kind == "fallback_export" and note.level == "WARN" for note in context.notes
    )
    lasts = _RETRY_SECONDS if failures else LONGEST_SECONDS if by_program else float("inf")
    # A program may touch its own files as it reads, so a change meanwhile earns only one more reading.
    stamps = Stamps.of(watched, None if by_program and is_again else began, lasts)
    return _Copy(tasks, folders, bool(asked) and all(asked), failures, stamps)


def _files(top: str) -> Iterator[str]:
    """The nearest first. Of tasks with a file each, only their folder and our own task's file are watched."""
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
