"""Task Master: one JSON file, whose ids are scoped to a tag. Ours are `tag/51.3`."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from tipstaff.adapters.source import Place, Reading
from tipstaff.adapters.trackers import _fields
from tipstaff.adapters.trackers._taskmaster_file import Entry, Fault, TaskFile
from tipstaff.adapters.trackers._tracker import Tracker, configured_path, fail_if_configured
from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats import limits
from tipstaff.git.trees import Tree, content_id
from tipstaff.model.wording import shell_words
from tipstaff.model.work import TERMINAL, BrokenTask, Task
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.adapters.trackers._git_times import Version

_RESPELT = ("id", "parentId", "subtasks")
_BRANCH = r"(?:^|[/\s'])tm/(\S+)/task-(\d+)(?:[-.](\d+))?(?![A-Za-z0-9])"


def detect(context: Context) -> "TaskMaster | None":
    path = configured_path(context, "taskmaster")
    if path and context.tree.exists(path):
        return TaskMaster(context, path)
    fail_if_configured(context, "taskmaster", path)
    return None


class TaskMaster(Tracker):
    name = "taskmaster"
    program = "task-master"

    def __init__(self, context: Context, path: str) -> None:
        top, inside, _ = path.partition(".taskmaster/")
        super().__init__(context, f"{top}.taskmaster" if inside else os.path.dirname(path))
        self.path = path
        self.entries: list[Entry] = []
        self.has_other_tags = False
        # Or any command of its may first install a new version of itself, globally.
        self.variables["TASKMASTER_SKIP_AUTO_UPDATE"] = "1"

    def load(self, tree: Tree) -> Reading:
        reading = Reading(location=self.path)
        try:
            file = TaskFile(tree.read(self.path, limits.DATA_FILE_BYTES))
        except ParseError as error:
            reading.broken.append(BrokenTask(self.name, self.path, error.line, error.cause))
            reading.complete = False
            return reading
        self.entries = file.entries
        self.has_other_tags = any(not entry.id.startswith("master/") for entry in file.entries)
        known = {entry.id for entry in file.entries}
        for entry in file.entries:
            task = None
            try:
                task = self._task(entry, known)
                reading.tasks.append(task)
                task.created_at = _fields.time(entry.fields, "createdAt")
                task.updated_at = task.state_since = _fields.time(entry.fields, "updatedAt")
            except ValueError as error:
                if task is None:
                    reading.other_ids.add(entry.id)
                if task is None or task.state not in TERMINAL:
                    file.faults.append(Fault(entry.fields, f"{entry.id}: {error}"))
        if file.faults or len(known) < len(file.entries):
            self._locate(file, reading)
        reading.spelling = lambda text, place: _declared(text, place, known)
        return reading

    def _task(self, entry: Entry, known: set[str]) -> Task:
        status = _fields.text(entry.fields, "status") or "pending"
        links = _fields.ids(entry.fields, "dependencies")
        return Task(
            id=entry.id,
            source=self.name,
            state=self.statuses[status],
            title=_fields.label(entry.fields, "title"),
            depends_on=tuple([_resolve(link, entry, known) for link in links]),
            parent=entry.parent,
            owner=_fields.label(entry.fields, "assignee") or None,
            status=status,
            path=self.path,
        )

    def _locate(self, file: TaskFile, reading: Reading) -> None:
        lines = file.lines()
        for fault in file.faults:
            reading.broken.append(BrokenTask(self.name, self.path, lines.get(id(fault.near), 1), fault.cause))
        starts: dict[str, list[int | None]] = {}
        for entry in reversed(file.entries):
            starts.setdefault(entry.id, []).append(lines.get(id(entry.fields)))
        for task in reading.tasks:
            task.line = starts[task.id].pop()

    def annotate(self, reading: Reading) -> None:
        if undated := [task for task in reading.tasks if task.updated_at is None]:
            from tipstaff.adapters.trackers._git_times import date_by_content

            date_by_content(self.context, self.path, undated, _version(self.entries), _parse_version)

    def settable_statuses(self) -> list[str]:
        return ["pending", "in-progress", "review", "blocked", "deferred"]

    def set_status_arguments(self, task: Task, status: str) -> list[str]:
        number = task.id.rpartition("/")[2]
        if self.path != self.context.shipped_policy["sources.taskmaster.path"]:
            raise Unavailable(f"{self.program} changes only its own file, and the policy names {self.path}")
        if "," in number:
            raise Unavailable(f"{self.program} would read {number!r} as several ids")
        return ["set-status", f"--id={number}", f"--status={status}"]

    def change_status(self, task: Task, status: str, *options: str) -> None:
        """New versions take the tag from a variable and refuse `--tag`. Old ones know only `--tag`."""
        tag = self.variables["TASKMASTER_TAG"] = task.id.rpartition("/")[0]
        if self.has_other_tags:
            try:
                return super().change_status(task, status, f"--tag={tag}")
            except Unavailable as error:
                if "unknown option" not in error.message:
                    raise
        return super().change_status(task, status)

    def release_command(self, task: Task) -> str:
        command = super().release_command(task)
        tag = shell_words(task.id.rpartition("/")[0])
        return f"TASKMASTER_TAG={tag} {command}" if command and self.has_other_tags else command


def _resolve(link: str, entry: Entry, known: set[str]) -> str:
    """In a subtask a bare number is a sibling; where there is none, it may be a task."""
    task = f"{entry.id.rpartition('/')[0]}/{link}"
    if entry.parent is None or "." in link:
        return task
    sibling = f"{entry.parent}.{link}"
    return task if sibling not in known and task in known else sibling


def _declared(text: str, place: Place, known: set[str]) -> Iterator[str]:
    """`tm/api/task-1-2-slug` is api/1.2, unless there is none and the 2 begins the slug."""
    for tag, task, subtask in re.findall(_BRANCH, text[:1000]) if place != "body" and "tm/" in text else ():
        candidates = (f"{tag}/{task}.{subtask}", f"{tag}/{task}")
        yield from [task_id for task_id in candidates if task_id in known][:1]


def _version(entries: list[Entry]) -> "Version":
    def digest(entry: Entry) -> str:
        # Whenever Task Master saves, it respells every task's ids and fills in empty fields.
        own = {key: value for key, value in entry.fields.items() if value and key not in _RESPELT}
        own["dependencies"] = _fields.label(own, "dependencies")
        return content_id(msgspec.json.encode(own, order="sorted"))

    return {entry.id: (digest(entry), _fields.label(entry.fields, "status")) for entry in entries}


def _parse_version(data: bytes) -> "Version":
    return _version(TaskFile(data).entries)
