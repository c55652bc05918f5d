"""Task Master: one JSON file, whose ids are scoped to a tag. Ours are `tag/51.3`."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from tipstaff.adapters.source import Reading
from tipstaff.adapters.trackers import _fields
from tipstaff.adapters.trackers._taskmaster_file import Entry, Fault, TaskFile
from tipstaff.adapters.trackers._taskmaster_names import TaskNames
from tipstaff.adapters.trackers.tracker import TaskStamp, Tracker, configured_path, fail_if_configured
from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import quick_digest
from tipstaff.git.trees import Tree
from tipstaff.model.wording import shell_words
from tipstaff.model.work import FILE_TRACKER, TERMINAL, BrokenTask, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import require_trusted_paths

if TYPE_CHECKING:
    from tipstaff.adapters.trackers._git_times import Version

_RESPELT = ("id", "parentId", "subtasks")
_USUAL_FILE = ".taskmaster/tasks/tasks.json"
_OLDER_FILE = "tasks/tasks.json"
_OWN_FIELDS = frozenset({"dependencies", "subtasks", "testStrategy"})


def detect(context: Context) -> "TaskMaster | None":
    path = configured_path(context, "taskmaster")
    if path == _USUAL_FILE and not context.tree.exists(path) and _has_older_file(context.tree):
        path = _OLDER_FILE
    if path and context.tree.exists(path):
        tracker = TaskMaster(context, path)
        require_trusted_paths(context, tracker.name, [path, *filter(None, [tracker.folder])])
        return tracker
    fail_if_configured(context, "taskmaster", path)
    return None


def _has_older_file(tree: Tree) -> bool:
    """Other programs keep a `tasks/tasks.json` too, so this one must hold Task Master's own fields."""
    try:
        entries = (
            TaskFile(tree.read(_OLDER_FILE, limits.DATA_FILE_BYTES)).entries
            if tree.exists(_OLDER_FILE)
            else []
        )
    except ParseError:
        return tree.exists(".taskmasterconfig") or tree.exists(".taskmaster")
    return any(
        {"title", "status"} <= entry.fields.keys() and not _OWN_FIELDS.isdisjoint(entry.fields)
        for entry in entries
    )


class TaskMaster(Tracker):
    name = "taskmaster"
    program = "task-master"
    vouches = replace(FILE_TRACKER, children_wait=True)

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
        reading.spelling = TaskNames(reading.tasks).declared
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

    def stamps(self, before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
        return _stamps(before), _stamps(after)

    def text_of(self, task: Task) -> str:
        fields = next((entry.fields for entry in self.entries if entry.id == task.id), {})
        return _fields.prose(fields, "description", "details", "testStrategy")

    def settable_statuses(self) -> list[str]:
        return ["pending", "in-progress", "review", "blocked", "deferred", "done"]

    def set_status_arguments(self, task: Task, status: str) -> list[str]:
        number = task.id.rpartition("/")[2]
        if self.path not in (_USUAL_FILE, _OLDER_FILE):
            raise Unavailable(f"{self.program} changes only its own file, and the policy names {self.path}")
        if "," in number:
            raise Unavailable(f"{self.program} would read {number!r} as several ids")
        return ["set-status", f"--id={number}", f"--status={status}"]

    def change_status(self, task: Task, status: str, *options: str) -> None:
        """Task Master works a parent's status out afresh from its subtasks, even a cancelled parent's."""
        parent = self.fetch_task(task.parent) if task.parent else None
        self._change_in_tag(task, status)
        if parent and (after := self.fetch_task(parent.id)) and after.status != parent.status:
            # It reads `completed`, but takes only `done`.
            self._change_in_tag(parent, "done" if parent.status == "completed" else parent.status)

    def _change_in_tag(self, task: Task, status: str) -> None:
        """New versions take the tag from a variable and refuse `--tag`. Old ones know only `--tag`."""
        tag = self.variables["TASKMASTER_TAG"] = task.id.rpartition("/")[0]
        if self.has_other_tags:
            try:
                return super().change_status(task, status, f"--tag={tag}")
            except Unavailable as error:
                if "unknown option" not in error.message:
                    raise
        return super().change_status(task, status)

    def command_for(self, task: Task, state: str) -> str:
        command = super().command_for(task, state)
        tag = shell_words(task.id.rpartition("/")[0])
        return f"TASKMASTER_TAG={tag} {command}" if command and self.has_other_tags else command


def _resolve(link: str, entry: Entry, known: set[str]) -> str:
    """In a subtask a bare number is a sibling; where there is none, it may be a task."""
    task = f"{entry.id.rpartition('/')[0]}/{link}"
    if entry.parent is None or "." in link:
        return task
    sibling = f"{entry.parent}.{link}"
    return task if sibling not in known and task in known else sibling


def _stamps(data: bytes) -> list[TaskStamp]:
    stamps = []
    for entry in TaskFile(data).entries:
        status, title, owner = (_fields.label(entry.fields, key) for key in ("status", "title", "assignee"))
        with suppress(ValueError):
            stamps.append(
                TaskStamp(
                    entry.id, status or "pending", title, owner, _fields.time(entry.fields, "updatedAt")
                )
            )
    return stamps


def _version(entries: list[Entry]) -> "Version":
    def digest(entry: Entry) -> str:
        # Whenever Task Master saves, it respells every task's ids and fills in empty fields.
        own = {key: value for key, value in entry.fields.items() if value and key not in _RESPELT}
        own["dependencies"] = _fields.label(own, "dependencies")
        return quick_digest(msgspec.json.encode(own, order="sorted"))

    return {entry.id: (digest(entry), _fields.label(entry.fields, "status")) for entry in entries}


def _parse_version(data: bytes) -> "Version":
    return _version(TaskFile(data).entries)
