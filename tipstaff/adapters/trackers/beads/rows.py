"""The JSON lines of a beads export. The usual row costs one typed decode and one `Task`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter
from typing import IO, Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from tipstaff.adapters.source import Reading
from tipstaff.adapters.trackers import task_fields
from tipstaff.adapters.trackers.statuses import Statuses, status_key
from tipstaff.adapters.trackers.tracker import TaskStamp
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.model.work import TERMINAL, BrokenTask, Task

_Time = Annotated[datetime, Meta(tz=True)]
_FIRST, _LAST = datetime(1001, 1, 1, tzinfo=UTC), datetime(8999, 1, 1, tzinfo=UTC)
_USUAL_LINKS = {kind: status_key(kind) for kind in ("parent-child", "related", "discovered-from")}
_BLOCKING = frozenset({"blocks", "conditionalblocks", "waitsfor"})
_BLOCK_BYTES = 1 << 17
_NOT_AS_BD_WRITES = (ValueError, msgspec.DecodeError, RecursionError)
_ID = rb'"id"\s*:\s*"([^"\\]{1,200})"'


class _Link(Struct, gc=False):
    depends_on_id: str
    type: str = "blocks"


class _Comment(Struct, gc=False):
    created_at: _Time | None = None


class _Row(Struct, gc=False):
    id: Annotated[str, Meta(min_length=1)]
    status: str
    title: str = ""
    assignee: str | None = None
    created_at: _Time | None = None
    updated_at: _Time | None = None
    heartbeat_at: _Time | None = None
    dependencies: tuple[_Link, ...] | None = None
    comments: tuple[_Comment, ...] | None = None
    ephemeral: bool = False
    kind: str = field(name="_type", default="issue")


_DECODER = msgspec.json.Decoder(_Row)
_updated_at = attrgetter("updated_at")


def read_rows(stream: IO[bytes], path: str, location: str, statuses: Statuses) -> Reading:
    reading = Reading(location=location)
    add, other_ids = reading.tasks.append, reading.other_ids
    ephemeral: list[_Row] = []
    other_prefixes: set[str] = set()
    tombstones: set[str] = set()
    for batch in _batches(stream, reading, statuses):
        for number, row in batch:
            if row.ephemeral or row.kind != "issue":
                other_ids.add(row.id)
                ephemeral.append(row)
                continue
            name, status, updated = row.id, row.status, row.updated_at
            parent = name.rpartition(".")[0] if "." in name else None
            blockers: tuple[str, ...] = ()
            if row.dependencies:
                # A finished task's links are never judged, so their prefixes need no look.
                blocking, prefix = [], None if status == "closed" else name[: name.rfind("-") + 1]
                for link in row.dependencies:
                    kind = link.type
                    if kind == "blocks" or (kind := _USUAL_LINKS.get(kind) or status_key(kind)) in _BLOCKING:
                        target = link.depends_on_id
                        if "-wisp-" in target:
                            # Ephemeral by its name; most versions of bd leave such rows out of the export.
                            other_ids.add(target)
                        if ":" not in target or not target.startswith("external:"):
                            blocking.append(target)
                        if prefix is not None and not (prefix and target.startswith(prefix)):
                            other_prefixes.add(target)
                    elif kind == "parentchild":
                        parent = link.depends_on_id
                blockers = tuple(blocking)
            task = Task(
                name, "beads", statuses[status], row.title, updated, updated, blockers, parent,
                row.assignee or None, status, path, number, row.created_at,
            )  # fmt: skip
            if (row.comments or row.heartbeat_at) and task.state not in TERMINAL:
                _note_activity(
                    task, [row.heartbeat_at, *(comment.created_at for comment in row.comments or ())]
                )
                reading.as_of = max(filter(None, (reading.as_of, task.updated_at)), default=None)
            if status == "tombstone":
                tombstones.add(name)
            add(task)
    _set_aside_links(reading, other_prefixes, tombstones)
    _note_activity_of_parents(reading.tasks, ephemeral)
    return reading


def _set_aside_links(reading: Reading, other_prefixes: set[str], tombstones: set[str]) -> None:
    """Drops links to tombstones, and takes an id with another prefix to be in another repository."""
    if other_prefixes := {name for name in other_prefixes if "-" in name}:
        prefixes = tuple({task.id[: task.id.rfind("-") + 1] for task in reading.tasks} - {""})
        reading.other_ids.update(
            name for name in other_prefixes if prefixes and not name.startswith(prefixes)
        )
    if not tombstones:
        return
    for task in reading.tasks:
        if not tombstones.isdisjoint(task.depends_on):
            task.depends_on = tuple(name for name in task.depends_on if name not in tombstones)


def differing_stamps(before: bytes, after: bytes) -> tuple[list[TaskStamp], list[TaskStamp]]:
    """Gives the stamps of the lines that differ, and decodes no others."""
    old, new = set(before.split(b"\n")), set(after.split(b"\n"))
    return _stamps(old - new), _stamps(new - old)


def _stamps(lines: set[bytes]) -> list[TaskStamp]:
    stamps = []
    for line in sorted(lines):
        try:
            row = _DECODER.decode(line.removeprefix(b"\xef\xbb\xbf"))
        except _NOT_AS_BD_WRITES:
            continue
        if row.updated_at and _FIRST < row.updated_at < _LAST:
            stamps.append(
                TaskStamp(row.id, row.status, row.title, row.assignee or "", row.updated_at, row.created_at)
            )
    return stamps


def description_of(stream: IO[bytes], task_id: str) -> str:
    wanted = msgspec.json.encode(task_id)
    for number, line in numbered_lines(stream):
        with suppress(ParseError):
            if wanted in line and (row := parse_object(line, number)).get("id") == task_id:
                return task_fields.prose(row, "description", "design", "acceptance_criteria")
    return ""


def _batches(stream: IO[bytes], reading: Reading, statuses: Statuses) -> Iterator[Iterable[tuple[int, _Row]]]:
    """Yields numbered rows. A block that is just as bd writes it is decoded in one call."""
    start = stream.read(_BLOCK_BYTES)
    stream.seek(0)
    if not start.startswith(b'{"') or b"\r" in start.partition(b"\n")[0].rstrip():
        yield _one_by_one(numbered_lines(stream), reading, statuses)
        return
    number = 1
    while block := stream.read(_BLOCK_BYTES):
        rest = stream.readline(limits.LINE_BYTES)
        block += rest
        # Several times as quick as `count`.
        lines = len(block) - len(block.replace(b"\n", b"")) + (not block.endswith(b"\n"))
        if len(rest) == limits.LINE_BYTES:
            raise ParseError(limits.too_large("the line", limits.LINE_BYTES), number + lines - 1)
        try:
            rows = _DECODER.decode_lines(block)
        except _NOT_AS_BD_WRITES:
            rows = []
        times = list(filter(None, map(_updated_at, rows)))
        if len(rows) == len(times) == lines and min(times) > _FIRST and (newest := max(times)) < _LAST:
            reading.as_of = max(newest, reading.as_of or newest)
            yield enumerate(rows, number)
        else:
            yield _one_by_one(enumerate(block.split(b"\n"), number), reading, statuses)
        number += lines


def _one_by_one(
    lines: Iterable[tuple[int, bytes]], reading: Reading, statuses: Statuses
) -> Iterator[tuple[int, _Row]]:
    for number, line in lines:
        try:
            row: _Row | None = _DECODER.decode(line)
        except _NOT_AS_BD_WRITES:
            row = None
        if not (row and row.updated_at and _FIRST < row.updated_at < _LAST):
            row = _unusual_row(line, number, reading, statuses)
        if row:
            if row.updated_at:
                reading.as_of = max(row.updated_at, reading.as_of or row.updated_at)
            yield number, row


def _note_activity(task: Task, times: list[datetime | None]) -> None:
    known = [at for at in (task.updated_at, *times) if at and _FIRST < at < _LAST]
    task.updated_at = max(known, default=None)


def _note_activity_of_parents(tasks: list[Task], ephemeral: list[_Row]) -> None:
    """Counts an ephemeral step, which is no task, as activity on its parent."""
    steps: dict[str, list[datetime | None]] = {}
    for row in ephemeral:
        for link in row.dependencies or ():
            if status_key(link.type) == "parentchild":
                steps.setdefault(link.depends_on_id, []).extend((row.updated_at, row.heartbeat_at))
    if not steps:
        return
    for task in tasks:
        if task.id in steps and task.live:
            _note_activity(task, steps[task.id])


def _unusual_row(line: bytes, number: int, reading: Reading, statuses: Statuses) -> _Row | None:
    """Reads a row that bd would not have written so. It gives None if that is blank, no task, or broken."""
    line = line.removeprefix(b"\xef\xbb\xbf").strip()
    if not line:
        return None
    row = None
    try:
        # As bd itself reads them, in any letter case.
        fields = {key.lower(): value for key, value in parse_object(line, number).items()}
        if fields.get("_type") not in (None, "issue") or ("_schema" in fields and "id" not in fields):
            return None
        row = _lenient_row(fields)
        row.created_at = task_fields.time(fields, "created_at")
        row.updated_at = task_fields.time(fields, "updated_at") or row.created_at
        row.heartbeat_at = task_fields.time(fields, "heartbeat_at")
        return row
    except (ParseError, ValueError) as error:
        cause = error.cause if isinstance(error, ParseError) else str(error)
    if row and (row.ephemeral or statuses[row.status] in TERMINAL):
        return row
    if named := re.search(_ID, line):
        task_id = named[1].decode(errors="replace")
        reading.other_ids.add(task_id)
        cause = f"{task_id}: {cause}"
    elif line.startswith((b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")):
        cause = "a merge conflict marker"
    reading.broken.append(BrokenTask("beads", reading.location, number, cause))
    return row


def _lenient_row(fields: dict[str, Any]) -> _Row:
    if not (task_id := task_fields.text(fields, "id")):
        raise ValueError("the row has no id")
    links = fields.get("dependencies") or []
    if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
        raise ValueError("dependencies must be a list of objects with depends_on_id and type")
    if not all("depends_on_id" in link for link in links):
        raise ValueError("a dependency has no depends_on_id")
    return _Row(
        id=task_id,
        status=task_fields.text(fields, "status") or "open",
        title=task_fields.label(fields, "title"),
        assignee=task_fields.label(fields, "assignee"),
        dependencies=tuple(
            _Link(task_fields.text(link, "depends_on_id"), task_fields.text(link, "type") or "blocks")
            for link in links
        ),
        ephemeral=task_fields.label(fields, "ephemeral").lower() in ("true", "1"),
    )
