"""Task Master: one JSON file, whose ids are scoped to a tag. Ours are `tag/51.3`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.source import Reading, TextKind
from tipstaff.adapters.trackers import task_fields
from tipstaff.adapters.trackers.git_times import FileVersion, date_by_content
from tipstaff.adapters.trackers.statuses import STATUSES
from tipstaff.adapters.trackers.tracker import TaskStamp, Tracker, configured_path, fail_if_configured
from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.text import decode
from tipstaff.git.trees import Tree
from tipstaff.model.commit_subjects import key_words
from tipstaff.model.wording import shell_words
from tipstaff.model.work import FILE_TRACKER, TERMINAL, BrokenTask, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.outside_paths import require_trusted_paths
from tipstaff.workspace.registry import Setting, SourceSpec

_DEFAULT_TAG = "master"
_RESPELT = ("id", "parentId", "subtasks")
_USUAL_FILE = ".taskmaster/tasks/tasks.json"
_OLDER_FILE = "tasks/tasks.json"
_OWN_FIELDS = frozenset({"dependencies", "subtasks", "testStrategy"})
_WITH_TAG = r"(?:^|[/\s'])tm/(\S+)/task-(\d+)(?:[-.](\d+))?(?![A-Za-z0-9])"
_WITHOUT_TAG = r"(?i)(?<![^\W_])(?:sub)?task([-_/]| +#?|#)?(\d++)(?:([-._])(\d++))?(?![^\W_]|\.\d)"


class _Entry(Struct, gc=False):
    """A task or a subtask."""

    id: str
    """`tag/51.3`."""
    parent: str | None
    fields: dict[str, Any]


class _BrokenEntry(Struct):
    near: dict[str, Any]
    """The object that it is in."""
    cause: str


class TaskFile:
    """`tasks.json`, tagged or of the older shape."""

    def __init__(self, data: bytes) -> None:
        self.text = decode(data)
        self.document = _parse(self.text) if self.text.strip() else {}
        self.entries: list[_Entry] = []
        self.broken: list[_BrokenEntry] = []
        tags = {name: tag for name, tag in self.document.items() if isinstance(tag, dict) and "tasks" in tag}
        if isinstance(self.document.get("tasks"), list):
            self._add_all(self.document, "tasks", _DEFAULT_TAG, None)
        elif self.document and not tags:
            raise ParseError('holds neither {"tasks": [...]} nor a tag that has tasks')
        for name, tag in tags.items():
            self._add_all(tag, "tasks", name, None)

    def _add_all(self, holder: dict[str, Any], key: str, tag: str, parent: str | None) -> None:
        items = holder.get(key) or []
        if items and parent and parent.count(".") > limits.NESTING_DEPTH:
            raise ParseError(f"subtasks are nested deeper than the limit of {limits.NESTING_DEPTH}")
        if not isinstance(items, list):
            self.broken.append(_BrokenEntry(holder, f"{parent or tag}: {key} must be a list"))
            return
        for item in items:
            kind = f"a subtask of {parent}" if parent else f"a task of {tag}"
            if not isinstance(item, dict):
                self.broken.append(_BrokenEntry(holder, f"{kind} is not an object"))
            elif type(item.get("id")) not in (int, str) or not (number := task_fields.text(item, "id")):
                self.broken.append(_BrokenEntry(item, f"{kind} has no id"))
            else:
                task_id = f"{tag}/{number}"
                if parent and not task_id.startswith(f"{parent}."):
                    task_id = f"{parent}.{number}"
                self.entries.append(_Entry(task_id, parent, item))
                self._add_all(item, "subtasks", tag, task_id)

    def lines(self) -> dict[int, int]:
        """Gives the line that each object starts on, by its `id()`. The parser keeps no positions."""
        lines, line, position = [], 1, 0
        for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|\{', self.text):
            if token[0] == "{":
                line += self.text.count("\n", position, token.start())
                position = token.start()
                lines.append(line)
        return dict(zip(map(id, _objects(self.document)), lines, strict=False))


def _objects(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending: list[Any] = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending.extend(reversed(value.values()))
        elif isinstance(value, list):
            pending.extend(reversed(value))


def _parse(text: str) -> dict[str, Any]:
    try:
        # As text, the subtask 28.10 is not 28.1.
        document = msgspec.json.Decoder(float_hook=lambda number: number.removesuffix(".0")).decode(text)
    except RecursionError:
        raise ParseError("JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        cause, _, offset = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        before = text.encode()[: int(offset[:-1])] if offset else text.rstrip().encode()
        raise ParseError(f"not JSON: {cause}", before.count(b"\n") + 1) from None
    if not isinstance(document, dict):
        raise ParseError("expected a JSON object of tags")
    return document


class _TaskNames:
    """Finds the tasks that a branch or a title names."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks

    @cached_property
    def _by_number(self) -> dict[str, list[Task]]:
        """Groups the tasks by number, since one number may stand in several tags."""
        found: dict[str, list[Task]] = {}
        for task in self._tasks:
            found.setdefault(task.id.rpartition("/")[2], []).append(task)
        return found

    def declared(self, text: str, place: TextKind) -> Iterator[str]:
        text = text[:1000]
        if place == "body" or "task" not in text.lower():
            return
        if tagged := re.findall(_WITH_TAG, text):
            # `tm/api/task-1-2-slug` is api/1.2, unless there is none and the 2 begins the slug.
            for tag, task, subtask in tagged:
                ids = (
                    t.id for number in (f"{task}.{subtask}", task) for t in self._by_number.get(number, ())
                )
                yield from [task_id for task_id in ids if task_id.rpartition("/")[0] == tag][:1]
            return
        for gap, task, joint, subtask in re.findall(_WITHOUT_TAG, text):
            if joint == "-" and gap.startswith(" "):
                continue  # `task 1-5` is a range
            task = task.lstrip("0")
            candidates = self._by_number.get(f"{task}.{subtask}", [])
            if not candidates and joint != ".":
                candidates = self._by_number.get(task, [])
            if meant := _best_candidate(candidates, text):
                yield meant.id


def _best_candidate(candidates: list[Task], text: str) -> Task | None:
    """Picks the task whose tag the text names, else the one whose title fits it best. A tie picks none."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    words, names = key_words(text), set(re.findall(r"[\w.-]+", text))

    def fit(task: Task) -> tuple[bool, int]:
        return task.id.rpartition("/")[0] in names, len(words & key_words(task.title))

    best = max(map(fit, candidates))
    fitting = [task for task in candidates if fit(task) == best]
    are_copies = bool(fitting[0].title) and len({task.title for task in fitting}) == 1
    return fitting[0] if len(fitting) == 1 or are_copies else None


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
    """Tells whether `tasks/tasks.json` holds Task Master's own fields. Other programs keep one too."""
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
        self.entries: list[_Entry] = []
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
                task.created_at = task_fields.time(entry.fields, "createdAt")
                task.updated_at = task.state_since = task_fields.time(entry.fields, "updatedAt")
            except ValueError as error:
                if task is None:
                    reading.other_ids.add(entry.id)
                if task is None or task.state not in TERMINAL:
                    file.broken.append(_BrokenEntry(entry.fields, f"{entry.id}: {error}"))
        if file.broken or len(known) < len(file.entries):
            self._locate(file, reading)
        reading.spelling = _TaskNames(reading.tasks).declared
        return reading

    def _task(self, entry: _Entry, known: set[str]) -> Task:
        status = task_fields.text(entry.fields, "status") or "pending"
        links = task_fields.ids(entry.fields, "dependencies")
        return Task(
            id=entry.id,
            source=self.name,
            state=self.statuses[status],
            title=task_fields.label(entry.fields, "title"),
            depends_on=tuple([_dependency_id(link, entry, known) for link in links]),
            parent=entry.parent,
            owner=task_fields.label(entry.fields, "assignee") or None,
            status=status,
            path=self.path,
        )

    def _locate(self, file: TaskFile, reading: Reading) -> None:
        lines = file.lines()
        for broken in file.broken:
            reading.broken.append(
                BrokenTask(self.name, self.path, lines.get(id(broken.near), 1), broken.cause)
            )
        starts: dict[str, list[int | None]] = {}
        for entry in reversed(file.entries):
            starts.setdefault(entry.id, []).append(lines.get(id(entry.fields)))
        for task in reading.tasks:
            task.line = starts[task.id].pop()

    def annotate(self, reading: Reading) -> None:
        if undated := [task for task in reading.tasks if task.updated_at is None]:
            date_by_content(self.context, self.path, undated, _version(self.entries), _parse_version)

    def stamps(self, before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
        return _stamps(before), _stamps(after)

    def text_of(self, task: Task) -> str:
        fields = next((entry.fields for entry in self.entries if entry.id == task.id), {})
        return task_fields.prose(fields, "description", "details", "testStrategy")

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
        """Changes the status, and puts back the parent's.

        Task Master works that out afresh from its subtasks, even a cancelled parent's.
        """
        parent = self.fetch_task(task.parent) if task.parent else None
        self._change_in_tag(task, status)
        if parent and (after := self.fetch_task(parent.id)) and after.status != parent.status:
            # It reads `completed`, but takes only `done`.
            self._change_in_tag(parent, "done" if parent.status == "completed" else parent.status)

    def _change_in_tag(self, task: Task, status: str) -> None:
        """Changes the status within the task's tag.

        New versions take the tag from a variable and refuse `--tag`. Old ones know only `--tag`.
        """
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


def _dependency_id(link: str, entry: _Entry, known: set[str]) -> str:
    """Gives the id that a link means. In a subtask a bare number is a sibling, or failing that a task."""
    task = f"{entry.id.rpartition('/')[0]}/{link}"
    if entry.parent is None or "." in link:
        return task
    sibling = f"{entry.parent}.{link}"
    return task if sibling not in known and task in known else sibling


def _stamps(data: bytes) -> list[TaskStamp]:
    stamps = []
    for entry in TaskFile(data).entries:
        status, title, owner = (
            task_fields.label(entry.fields, key) for key in ("status", "title", "assignee")
        )
        with suppress(ValueError):
            stamps.append(
                TaskStamp(
                    entry.id, status or "pending", title, owner, task_fields.time(entry.fields, "updatedAt")
                )
            )
    return stamps


def _version(entries: list[_Entry]) -> FileVersion:
    def digest(entry: _Entry) -> str:
        # Whenever Task Master saves, it respells every task's ids and fills in empty fields.
        own = {key: value for key, value in entry.fields.items() if value and key not in _RESPELT}
        own["dependencies"] = task_fields.label(own, "dependencies")
        return quick_digest(msgspec.json.encode(own, order="sorted"))

    return {entry.id: (digest(entry), task_fields.label(entry.fields, "status")) for entry in entries}


def _parse_version(data: bytes) -> FileVersion:
    return _version(TaskFile(data).entries)


SOURCE = SourceSpec(TaskMaster.name, "tree", detect, {"path": Setting(_USUAL_FILE), "statuses": STATUSES})
