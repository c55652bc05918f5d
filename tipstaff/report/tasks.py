"""The table of `tipstaff tasks`, one task with its timeline, and both as JSON."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted
from tipstaff.model.work import Task, Work
from tipstaff.report.blocks import Block, Prose, Table
from tipstaff.views.timeline import TaskEvent


def task_table(tasks: list[Task], hidden: int, now: datetime) -> Iterator[Block]:
    if rows := [(it.id, it.state, _age(it, now), it.owner or "", it.tokens, it.title) for it in tasks]:
        yield Table(("TASK", "STATE", "FOR", "OWNER", "TOKENS", "TITLE"), rows, ("FOR", "OWNER", "TOKENS"))
    more = f"; --all adds {hidden:,} finished" if hidden else ""
    yield Prose(counted(len(tasks), "task") + more, quiet=True)


def task_page(task: Task, events: list[TaskEvent], work: Work, now: datetime) -> Iterator[Block]:
    yield Prose(f"{task.id}  {task.title}")
    age = _age(task, now)
    state = f"{task.state} for {age}" if age else task.state
    yield Prose(f"{state}, from {task.source}" + (f", owner {task.owner}" if task.owner else ""))
    yield f"{task.tokens:,} tokens and {task.cache_read_tokens:,} cache reads"
    if task.depends_on:
        states = (
            f"{name} ({work.tasks[name].state if name in work.tasks else 'not a task here'})"
            for name in task.depends_on
        )
        yield Prose(f"depends on {', '.join(states)}")
    yield ""
    yield Table(("TIME", "EVENT", "DETAIL"), [(format_time(it.at), it.event, it.text) for it in events])


def tasks_as_objects(tasks: list[Task], work: Work) -> Iterator[dict[str, Any]]:
    pulls = _pull_requests_by_task(work)
    return (_as_object(task, pulls) for task in tasks)


def task_page_as_object(task: Task, events: list[TaskEvent], work: Work) -> dict[str, Any]:
    timeline = [{**it.fields, "ts": format_time(it.at), "event": it.event, "text": it.text} for it in events]
    return _as_object(task, _pull_requests_by_task(work)) | {"timeline": timeline}


def _pull_requests_by_task(work: Work) -> dict[str | None, list[int]]:
    pulls: dict[str | None, list[int]] = {}
    for pull in work.pull_requests:
        pulls.setdefault(pull.task, []).append(pull.number)
    return pulls


def _age(task: Task, now: datetime) -> str:
    since = task.state_since or task.updated_at
    return format_age(now - since) if since else ""


def _time(moment: datetime | None) -> str | None:
    return format_time(moment) if moment else None


def _as_object(task: Task, pulls: dict[str | None, list[int]]) -> dict[str, Any]:
    return {
        "id": task.id,
        "task": task.id,
        "title": task.title,
        "state": task.state,
        "status": task.status or task.state,
        "source": task.source,
        "owner": task.owner,
        "project": task.project,
        "parent": task.parent,
        "depends_on": task.depends_on,
        "state_since": _time(task.state_since),
        "updated_at": _time(task.updated_at),
        "time_source": task.time_source or task.source,
        "published_at": _time(task.published_at),
        "tokens": task.tokens,
        "cache_read_tokens": task.cache_read_tokens,
        "pull_requests": pulls.get(task.id, []),
        "path": task.path or None,
    }
