"""The tasks of every source, under one set of ids. A reading's own records are never changed."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.source import Reading
from tipstaff.errors import ParseError, TipstaffError
from tipstaff.model.times import EPOCH
from tipstaff.model.work import UNDECLARED, Task
from tipstaff.records.sources import read_sources, work_readings
from tipstaff.records.task_index import TaskIndex
from tipstaff.workspace.context import Context, Record


class JoinedTasks(Struct):
    index: TaskIndex
    duplicates: list[list[Task]]
    readings: dict[str, Reading]
    """By source."""


@Record
def joined_tasks(context: Context) -> JoinedTasks:
    readings = work_readings(context)
    has_own_tasks = any(
        task.status != UNDECLARED
        for reading in readings.values()
        if not reading.fallback_tasks and reading.vouched.statuses
        for task in reading.tasks
    )
    counted = {
        name: reading for name, reading in readings.items() if not (reading.fallback_tasks and has_own_tasks)
    }
    tasks: dict[str, Task] = {}
    duplicates: list[list[Task]] = []
    for reading in counted.values():
        own = _newest_by_id(reading.tasks, duplicates)
        for task_id in tasks.keys() & own.keys():
            own[task_id] = merge_tasks(tasks[task_id], own[task_id])
        tasks = tasks | own if tasks else own
    spellings = [reading.spelling for reading in counted.values() if reading.spelling]
    without_plain_ids = [name for name, reading in counted.items() if not reading.plain_ids]
    without_statuses = [name for name, reading in counted.items() if not reading.vouched.statuses]
    return JoinedTasks(TaskIndex(tasks, spellings, without_plain_ids, without_statuses), duplicates, readings)


def task_index(context: Context) -> TaskIndex:
    return joined_tasks(context).index


def task_text(context: Context, task: Task) -> str:
    """Reads a task's description. It is empty where its source keeps none, or it cannot be read."""
    for state in read_sources(context):
        if state.name == task.source and (text_of := getattr(state.source, "text_of", None)):
            with suppress(ParseError, TipstaffError):
                return str(text_of(task))
    return ""


def merge_tasks(one: Task, other: Task) -> Task:
    """Merges two sources' copies of a task. The one that set its state last owns it; both give evidence."""
    rest, main = sorted(
        (one, other),
        key=lambda task: (task.status != UNDECLARED, task.state_since or task.updated_at or EPOCH),
    )
    return replace(
        main,
        title=main.title or rest.title,
        owner=main.owner or rest.owner,
        parent=main.parent or rest.parent,
        depends_on=main.depends_on or rest.depends_on,
        updated_at=max(filter(None, (main.updated_at, rest.updated_at)), default=None),
        touched_at=main.touched_at or rest.touched_at,
        published_at=main.published_at or rest.published_at,
        attempts=main.attempts or rest.attempts,
        reviews=main.reviews or rest.reviews,
        spend=main.spend or rest.spend,
    )


def _newest_by_id(tasks: list[Task], duplicates: list[list[Task]]) -> dict[str, Task]:
    unique = {task.id: task for task in tasks}
    if len(unique) == len(tasks):
        return unique
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.id, []).append(task)
    for group in groups.values():
        if len(group) > 1:
            # A merge may leave an old and a new version of one task.
            group.sort(key=lambda task: task.updated_at or EPOCH, reverse=True)
            duplicates.append(group)
    return {task_id: group[0] for task_id, group in groups.items()}
