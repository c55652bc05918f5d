"""One task's story, from whatever the sources keep of it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from tipstaff.model.events import Event, time_of
from tipstaff.model.verification import VERIFY_RESULT
from tipstaff.model.work import LEDGER, Task
from tipstaff.records.local_evidence import own_results, verdicts_by_task
from tipstaff.records.sources import has_ledger
from tipstaff.records.work import load_work
from tipstaff.store.audit import load_audit
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context


class TaskEvent(Struct):
    at: datetime
    event: str
    text: str
    fields: dict[str, Any] = {}


def timeline(context: Context, task: Task) -> list[TaskEvent]:
    """Lists the task's events, oldest first."""
    has_events = has_ledger(context)
    events = (
        [_from_event(event) for event in run_store(context).events(f"task/{task.id}")] if has_events else []
    )
    recorded = {(it.at, it.event) for it in events}
    states = {"task.state"} if task.source == LEDGER else set()
    events += [m for m in _from_record(task) if (m.at, m.event) not in recorded and m.event not in states]
    work = load_work(context)
    for pull in work.pull_requests:
        if pull.task == task.id:
            events.append(TaskEvent(pull.opened_at, "pr.opened", f"{pull.subject} {pull.title}"))
            if pull.merged_at:
                events.append(TaskEvent(pull.merged_at, "pr.merged", pull.subject))
    events += [*_results(context, task), *_verdicts(context, task)]
    audit = load_audit(context) if has_events else []
    for entry in audit:
        if task.id in (entry.target, entry.subject):
            text = f"{entry.action} {entry.target} {entry.status} ({entry.kind}), action {entry.id}"
            events.append(TaskEvent(entry.at, "judgement.action", text))
    return sorted(events, key=lambda it: it.at)


def _results(context: Context, task: Task) -> Iterator[TaskEvent]:
    for it in own_results(context).by_task.get(task.id, ()):
        place = it.branch or f"#{it.pr}"
        commit = f" at {it.commit[:7]}" if it.commit else ""
        how = (
            " with uncommitted changes" if it.uncommitted else " merged with its base" * bool(it.base_commit)
        )
        fields = {name: getattr(it, name) for name in ("result", "branch", "commit", "tree", "seconds")}
        yield TaskEvent(
            it.at, VERIFY_RESULT, "; ".join([f"{it.result} on {place}{commit}{how}", *it.notes]), fields
        )


def _verdicts(context: Context, task: Task) -> Iterator[TaskEvent]:
    for it in verdicts_by_task(context).get(task.id, ()):
        text = (
            f"{it.outcome} {it.origin}"
            + " (withdrawn)" * it.withdrawn
            + (f": {it.reason}" if it.reason else "")
        )
        names = (
            "outcome",
            "judge",
            "judge_model",
            "gate",
            "branch",
            "commit",
            "earlier",
            "withdrawn",
            "critique",
        )
        yield TaskEvent(it.at, "judge.verdict", text, {name: getattr(it, name) for name in names})


def _from_event(event: Event) -> TaskEvent:
    fields = {name: value for name, value in event.items() if name not in ("ts", "event", "task", "id")}
    text = ", ".join(f"{name} {_plain(value)}" for name, value in fields.items() if value is not None)
    return TaskEvent(time_of(event), event["event"], text, fields)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return " ".join(map(str, value))
    return f"{value:,}" if isinstance(value, int) else str(value)


def _from_record(task: Task) -> Iterator[TaskEvent]:
    if task.created_at:
        yield TaskEvent(task.created_at, "task.created", task.title)
    if since := task.state_since or task.updated_at:
        origin = " (time from git history)" if task.time_source == "git" else ""
        yield TaskEvent(since, "task.state", f"state {task.state}{origin}")
    for attempt in task.attempts:
        text = f"attempt {attempt.number}, passed {_plain(attempt.passed)}, pushed {_plain(attempt.pushed)}"
        yield TaskEvent(attempt.at, "evidence.recorded", text)
    for review in task.reviews:
        yield TaskEvent(
            review.requested_at, "review.requested", f"attempt {review.attempt}, reviewer {review.reviewer}"
        )
        if review.decided_at:
            yield TaskEvent(review.decided_at, "review.decided", f"{review.outcome} by {review.reviewer}")
    # Logs have an entry for every minute of work; a day is enough here.
    days: dict[object, tuple[datetime, int]] = {}
    for entry in task.spend:
        key = entry.at.date() if entry.from_logs else entry.at
        days[key] = (entry.at, days.get(key, (None, 0))[1] + entry.tokens)
    for at, tokens in days.values():
        yield TaskEvent(at, "usage.recorded", f"{tokens:,} tokens")
    if task.published_at:
        yield TaskEvent(task.published_at, "publication.recorded", "published")
