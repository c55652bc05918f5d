"""What the trackers share: reading, and changing a task through the tracker's own program."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime
from typing import IO

from msgspec import Struct

from tipstaff.adapters.source import Reading
from tipstaff.adapters.trackers.statuses import Statuses
from tipstaff.errors import Refused, TipstaffError, Unavailable
from tipstaff.git.trees import Folder, Tree
from tipstaff.model.wording import shell_words
from tipstaff.model.work import TERMINAL, Task, Vouches
from tipstaff.system.programs import program_output
from tipstaff.workspace.context import Context


class TaskStamp(Struct, array_like=True, gc=False):
    """What tells one version of a task from another."""

    id: str
    status: str
    title: str
    owner: str
    updated_at: datetime | None
    created_at: datetime | None = None

    def is_older_than(self, other: "TaskStamp") -> bool:
        """Compares the times.

        Trackers stamp a task when it changes, so a version without one is the older.
        """
        return other.updated_at is not None and (not self.updated_at or self.updated_at < other.updated_at)


class Tracker(ABC):
    name: str
    program: str
    vouches: Vouches | None = None

    def __init__(self, context: Context, folder: str) -> None:
        self.context = context
        self.folder = folder
        """Where it keeps its own files."""
        self.path = folder
        """The file or folder that holds its tasks."""
        self.is_export = False
        """Whether the last reading came from a file that may lag behind the tracker's own database."""
        self._status_by_state: dict[str, str] = {}
        self.statuses = Statuses(context, self.name)
        self.variables: dict[str, str] = {}

    @abstractmethod
    def load(self, tree: Tree) -> Reading:
        """Reads the tasks as they are now. It leaves no note, since `act` calls it again and again."""

    def annotate(self, reading: Reading) -> None:  # noqa: B027
        """Add what only a report needs, such as times from git and notes about the data."""

    def stamps(self, before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
        """Lists the tasks in two versions of one of its files. Those alike in both may be left out."""
        return [], []

    def text_of(self, task: Task) -> str:
        """Gives what the task asks for, beyond its title."""
        return ""

    @abstractmethod
    def settable_statuses(self) -> list[str]: ...

    @abstractmethod
    def set_status_arguments(self, task: Task, status: str) -> list[str]: ...

    def read(self) -> Reading:
        reading = self.load(self.context.tree)
        reading.tracker, reading.path, reading.vouches = True, self.path, reading.vouches or self.vouches
        if self.context.reach != "tree":
            if not reading.complete:
                self.context.note_failure(self.name, _nothing_read(reading))
                for broken in reading.broken:
                    broken.reported = True
            self.annotate(reading)
            reading.as_of = reading.as_of or last_update(reading.tasks)
        self.statuses.report_unknown(reading.tasks)
        return reading

    def fetch_task(self, task_id: str) -> Task | None:
        tree = self.context.tree if self.context.sees_work_tree else Folder(self.context.repo.root)
        found = [task for task in self.load(tree).tasks if task.id == task_id]
        if len(found) > 1:
            cause = f"{len(found)} tasks have the id {task_id}, so {self.program} might change the wrong one"
            raise Unavailable(cause, fix="tipstaff doctor --rule tipstaff.duplicate-task-id")
        return found[0] if found else None

    def stop_task(self, task: Task, reason: str) -> bool:
        current = self.fetch_task(task.id)
        if current is None or not current.live or current.state != task.state:
            return False
        self._set_status(current, self.status_for("stopped"))
        return True

    def start_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        current = self.fetch_task(task.id)
        if current is None or current.state != "stopped":
            return False
        self._set_status(current, status or self.status_for(state))
        return True

    def complete_task(self, task: Task, reason: str) -> bool:
        current = self.fetch_task(task.id)
        if current is None or not current.live or current.state != task.state:
            return False
        self._set_status(current, self.status_for("completed"), finishing=True)
        return True

    def reopen_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        current = self.fetch_task(task.id)
        if current is None or current.state != "completed":
            return False
        self._set_status(current, status or self.status_for(state))
        return True

    def command_for(self, task: Task, state: str) -> str:
        """Gives the command with which a person puts the task in this state, or nothing if there is none."""
        try:
            if state not in self._status_by_state:
                self._status_by_state[state] = self.status_for(state)
            return shell_words(self.program, *self.set_status_arguments(task, self._status_by_state[state]))
        except TipstaffError:
            return ""

    def status_for(self, state: str) -> str:
        if status := self.statuses.first_meaning(state, self.settable_statuses()):
            return status
        fix = f"map one of its statuses to {state} under sources.{self.name}.statuses in the policy"
        raise Unavailable(f"{self.name} has no status that means {state}", fix=fix)

    def _set_status(self, task: Task, status: str, finishing: bool = False) -> None:
        if self.statuses[status] in TERMINAL and not finishing:
            raise Refused(f"the status {status!r} would finish {task.id}, and release what waits for it")
        self.change_status(task, status)
        # An exit code of 0 does not show that this very task changed.
        after = self.fetch_task(task.id)
        if after is None or after.state != self.statuses[status]:
            seen = f"is still {after.status!r}" if after else "can no longer be read"
            raise Unavailable(f"{self.program} reported no error, but {task.id} {seen}")

    def change_status(self, task: Task, status: str, *options: str) -> None:
        with self.run(*self.set_status_arguments(task, status), *options):
            pass

    def run(self, *arguments: str) -> AbstractContextManager[IO[bytes]]:
        """Run the tracker's program, and open what it printed."""
        timeout = self.context.policy["sources.command_timeout_seconds"]
        root = self.context.repo.root
        return program_output([self.program, *arguments], root, timeout, variables=self.variables)


def last_update(tasks: list[Task]) -> datetime | None:
    return max((task.updated_at for task in tasks if task.updated_at), default=None)


def _nothing_read(reading: Reading) -> Unavailable:
    first = reading.broken[0]
    return Unavailable(
        f"no task could be read: {first.path}:{first.line}: {first.cause}", fix="mend the file"
    )


def with_operand(command: list[str], operand: str, option: str = "", value: str = "") -> list[str]:
    """Spells `command OPERAND --option VALUE` so that neither an id nor a status can be read as a flag."""
    given = [] if not option else [f"{option}={value}"] if value.startswith("-") else [option, value]
    return [*command, *given, "--", operand] if operand.startswith("-") else [*command, operand, *given]


def configured_path(context: Context, source: str) -> str:
    """Gives the policy's path for a tracker, from the root where it lies inside the work tree."""
    path: str = context.policy[f"sources.{source}.path"]
    if not path:
        return ""
    path = os.path.normpath(os.path.expanduser(path))
    return (context.repo.relative(path) or path) if os.path.isabs(path) else path


def fail_if_configured(context: Context, source: str, path: str) -> None:
    """Raises for a tracker that was not found, if the policy chose its place."""
    key = f"sources.{source}.path"
    if context.reach != "tree" and context.policy.declares(key) and path != context.shipped_policy[key]:
        raise Unavailable(f"{key} in {context.policy.path} names {path}, which is not there")
