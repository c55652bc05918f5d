"""Who works in a worktree: this command, another process, a run of `verify`, or an agent's session."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import cache

import psutil

from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.logs import Log
from tipstaff.adapters.agents.source import AgentLogs, checkouts_of
from tipstaff.errors import Unavailable
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.checkouts import is_a_path
from tipstaff.git.repo import Repo
from tipstaff.model.pruning import BUSY_FOR, Use
from tipstaff.model.times import format_age, microseconds, moment_of
from tipstaff.records.sources import session_sources
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.verify.locks import RunLocks, lock_file
from tipstaff.workspace.context import Context

_REREAD_AFTER, _MOST_SECONDS = 10, 5
"""The logs are read again after this many times as long as reading them took, or after these seconds."""


class FolderUse:
    def __init__(self, context: Context, current_folders: Sequence[str], *, is_plan: bool) -> None:
        """For a plan, the processes are looked at once. A removal goes by those of its own moment."""
        self._processes = cache(_processes) if is_plan else _processes
        self._context = context
        self._current_folders = current_folders
        self._steps: _LastSteps | None = None
        self._reread_at = 0.0

    def of(self, folder: str) -> Use:
        if any(is_at_or_below(it, folder) for it in self._current_folders):
            return Use("it is the current folder")
        steps = self._last_steps()
        at, session = steps.by_worktree.get(folder, (0, ""))
        last = moment_of(at) if at else None
        if last and last > steps.now - BUSY_FOR:
            age = format_age(max(steps.now, last) - last)
            return Use(f"the {session} took a step there {age} ago", last)
        if _is_being_verified(self._context.repo, folder):
            return Use("tipstaff verify is running there", last)
        unknown = steps.obstacle and f"whether a session works there is unknown: {steps.obstacle}"
        return Use(self._process_in(folder) or unknown, last)

    def _process_in(self, folder: str) -> str:
        for its_folder, process in self._processes():
            with suppress(psutil.Error, OSError):
                if is_at_or_below(its_folder, folder):
                    return f"it is the current folder of {process.name()}, process {process.pid}"
        return ""

    def _last_steps(self) -> "_LastSteps":
        if not self._steps or time.monotonic() >= self._reread_at:
            began, context = time.monotonic(), self._context
            self._steps = _LastSteps(context.variant(policy=context.policy, cache=context.cache))
            self._reread_at = time.monotonic() + min(
                (time.monotonic() - began) * _REREAD_AFTER, _MOST_SECONDS
            )
        return self._steps


class _LastSteps:
    """The last step that any session took in each worktree, as the logs stand."""

    def __init__(self, context: Context) -> None:
        # A later `--now` must not make a session that is at work look gone.
        self.now = min(context.now, datetime.now(UTC))
        self.by_worktree: dict[str, tuple[int, str]] = {}
        self._checkouts = checkouts_of(context)
        self._root_of = cache(self._find_root)
        since, recent = microseconds(self.now - BUSY_FOR), set[str]()
        obstacles, whole = list[str](), set[str]()
        for state in session_sources(context):
            for session in state.reading.sessions if state.reading else ():
                self._note(session.folder, microseconds(session.last_at), session.agent, session.id)
            if isinstance(source := state.source, AgentLogs):
                stamps = {
                    path: it.stamp for path, it in source.outlines.items() if it.stamp[2] >= since * 1000
                }
                recent.update(os.fsdecode(path).removesuffix("#") for path in stamps)
                for batch in source.usage.batches:
                    self._note(batch.origin.folder, batch.last_at, state.name, batch.origin.session)
                logs, failures = log_index(context).with_steps(source.agent, stamps)
                for log in logs.values():
                    for folder, at in _places_of_steps(log):
                        self._note(folder, at, state.name, log.session)
                obstacles += (f"cannot read {it}" for it in failures)
                if not state.failure and source.is_whole_since(self.now - BUSY_FOR):
                    whole.add(state.name)
        failed = (it for it in context.source_notes if it.kind == "source_failed")
        obstacles += [it.message for it in failed if it.subject not in whole]
        obstacles += [
            f"the format of {it.path} is not known" for it in unknown_logs(context) if it.path in recent
        ]
        self.obstacle = next(iter(obstacles), "")

    def _note(self, folder: str, at: int, agent: str, session: str) -> None:
        root = self._root_of(folder)
        if root and at > self.by_worktree.get(root, (0, ""))[0]:
            self.by_worktree[root] = at, f"{agent} session {session[:8]}"

    def _find_root(self, folder: str) -> str:
        """Finds the worktree around a folder, even if that lies in a submodule."""
        if not is_a_path(folder):
            location = self._checkouts.locate(folder)
            return location.root if location else ""
        path = os.path.realpath(folder)
        while path not in self._checkouts.branches and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return path


def _places_of_steps(log: Log) -> Iterator[tuple[str, int]]:
    """Yields where and when each step was taken. One that names no folder was where the last turn was."""
    last_turn = max(log.batches, key=lambda it: it.last_at, default=None)
    usual, steps = last_turn.origin.folder if last_turn else log.first_folder, log.steps()
    for step in steps:
        at = microseconds(step.ended_at or step.at)
        yield step.folder or usual, at
        yield step.moved_to, at
    if not (steps or last_turn):
        yield usual, log.started_at


def _is_being_verified(repo: Repo, folder: str) -> bool:
    if not os.path.exists(lock_file(repo)):
        return False
    try:
        with closing(RunLocks(repo, -1, lambda: None)) as locks:
            locks.take(folder)
    except Unavailable:
        return True
    return False


def _processes() -> list[tuple[str, psutil.Process]]:
    """Lists the processes, each after its current folder. Those of other users cannot be seen."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            found.append(((process := psutil.Process(pid)).cwd(), process))
    return found
