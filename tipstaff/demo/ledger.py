"""The events in the demo's ledger: a fleet's bad day. Times are in minutes before now."""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from tipstaff.model.events import Event, new_event

_WORKERS = [f"worker-{number}" for number in range(1, 7)]
_VERBS = ("Paginate", "Cache", "Validate", "Document", "Log")
_NOUNS = ("invoices", "refunds", "coupons", "receipts", "addresses", "webhooks")


class _Day:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self.events: list[Event] = []

    def add(self, ago: float, name: str, /, **fields: Any) -> None:
        self.events.append(new_event(name, self.now - timedelta(minutes=ago), **fields))

    def task(self, ago: float, title: str, worker: str | None = None, **fields: Any) -> str:
        task = f"task_{hashlib.sha256(title.encode()).hexdigest()[:8]}"
        self.add(ago, "task.created", task=task, title=title, project="shop", **fields)
        if worker:
            self.add(ago - 1, "task.state", task=task, state="running", agent=worker)
        return task

    def spend(self, ago: float, task: str, worker: str, tokens: int) -> None:
        used = {"input_tokens": tokens - tokens // 10, "output_tokens": tokens // 10}
        self.add(ago, "usage.recorded", task=task, agent=worker, cache_read_tokens=3 * tokens, **used)

    def submit(self, ago: float, task: str, attempt: int = 1) -> str:
        review = f"review-{attempt}"
        self.add(ago + 1, "evidence.recorded", task=task, attempt=attempt, passed=True, pushed=True)
        self.add(ago, "task.state", task=task, state="reviewing")
        self.add(ago, "review.requested", task=task, attempt=attempt, review=review, reviewer="hub-reviewer")
        return review

    def open_pull_request(self, ago: float, number: int, task: str, title: str) -> None:
        self.add(ago, "pr.opened", number=number, title=title, branch=f"agent/{task}/{number}", base="main")


def bad_day(now: datetime) -> list[Event]:
    day = _Day(now)
    day.add(1440, "project.registered", project="shop")
    day.add(1440, "agent.registered", agent="hub-reviewer", virtual=True)
    for worker in _WORKERS:
        day.add(1440, "agent.registered", agent=worker)
    for story in (_rejection_loop, _deadlock, _duplicates, _stalls, _healthy_work):
        story(day)
    return day.events


def _rejection_loop(day: _Day) -> None:
    task = day.task(900, "Retry failed card payments", "worker-1")
    day.open_pull_request(760, 28, task, "Retry failed card payments")
    for attempt in range(1, 5):
        ago = 950 - 200 * attempt
        day.spend(ago + 10, task, "worker-1", 4_000_000)
        review = day.submit(ago, task, attempt)
        day.add(ago - 20, "review.decided", task=task, review=review, outcome="rejected")
        day.add(ago - 21, "task.state", task=task, state="running", agent="worker-1")
    day.spend(15, task, "worker-1", 1_000_000)


def _deadlock(day: _Day) -> None:
    parent = day.task(800, "Migrate the orders table", "worker-2")
    day.spend(700, parent, "worker-2", 140_000)
    day.add(690, "task.state", task=parent, state="failed")
    for title in ("Release 2.4 to staging", "Release 2.4 to production"):
        release = day.task(790, title, depends_on=[parent])
        day.add(789, "task.state", task=release, state="waiting")
    day.task(780, "Announce 2.4", depends_on=[release])


def _duplicates(day: _Day) -> None:
    task = day.task(600, "Add CSV export", "worker-3")
    for index in range(5):
        day.spend(560 - 100 * index, task, "worker-3", 40_000)
        day.open_pull_request(550 - 100 * index, 31 + index, task, "Add CSV export")


def _stalls(day: _Day) -> None:
    for index, title in enumerate(_titles()[:22]):
        worker = _WORKERS[3 + index % 3]
        task = day.task(540 - 15 * index, title, worker)
        day.spend(520 - 15 * index, task, worker, 90_000 - 2_000 * index)
        day.submit(510 - 15 * index, task)


def _healthy_work(day: _Day) -> None:
    for index, title in enumerate(_titles()[22:]):
        worker, ago = _WORKERS[3 + index % 3], 1300 - 60 * index if index < 6 else 40
        task = day.task(ago, title, worker)
        day.spend(ago - 10, task, worker, 60_000)
        review = day.submit(ago - 20, task)
        if index < 6:
            day.add(ago - 25, "review.decided", task=task, review=review, outcome="approved")
            day.add(ago - 26, "publication.recorded", task=task)
            day.add(ago - 26, "task.state", task=task, state="completed")


def _titles() -> list[str]:
    return [f"{verb} {noun}" for verb in _VERBS for noun in _NOUNS]
