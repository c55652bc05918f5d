"""Gives each task what the agents' logs say that it has cost."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from msgspec.structs import replace

from tipstaff.adapters.agents.turns import AT, CALLS
from tipstaff.model.times import SECOND, microseconds, moment_of
from tipstaff.model.work import Spend, Task, Work
from tipstaff.records.attribution import traces_of
from tipstaff.records.expense import Expense
from tipstaff.records.sources import has_ledger
from tipstaff.records.spend import expenses_by_task
from tipstaff.records.tasks import task_index
from tipstaff.records.unknown_logs import logs_hiding_spend
from tipstaff.store.audit import load_audit
from tipstaff.workspace.context import Context, Record

_REPORTED_WITHIN = timedelta(days=1)
_CLOCKS_DIFFER_BY = timedelta(minutes=5)


def without_overlap(reported: Sequence[Spend], logged: Sequence[Spend]) -> tuple[list[Spend], list[Spend]]:
    """What only the reports hold, and what only the logs do. Both are one task's, oldest first.

    A report names no turn. It is taken to be about the logged turns before it, if they are recent.
    Where the totals agree exactly, the times do not matter: a ledger may be filled long afterwards.
    """
    reports, turns = [replace(entry) for entry in reported], [replace(entry) for entry in logged]
    same_total = sum(entry.tokens for entry in reports) == sum(entry.tokens for entry in turns)
    for count in ("tokens", "cache_read_tokens"):
        oldest = reached = 0
        for report in reports:
            while reached < len(turns) and (same_total or turns[reached].at <= report.at + _CLOCKS_DIFFER_BY):
                reached += 1
            if not (same_total or (reached and report.at - turns[reached - 1].at <= _REPORTED_WITHIN)):
                continue
            while oldest < reached and getattr(report, count):
                shared = min(getattr(report, count), getattr(turns[oldest], count))
                for entry in (report, turns[oldest]):
                    setattr(entry, count, getattr(entry, count) - shared)
                oldest += not getattr(turns[oldest], count)
    return _still_counting(reports), _still_counting(turns)


def _still_counting(entries: list[Spend]) -> list[Spend]:
    return [entry for entry in entries if entry.tokens or entry.cache_read_tokens]


_MINUTE = 60 * SECOND


def add_logged_spend(context: Context, work: Work) -> None:
    by_task = expenses_by_task(context)
    work.has_spend_source |= bool(by_task)
    work.unread_spend = sorted({log.source for log in logs_hiding_spend(context)})
    threshold = context.policy["judgement.high_tokens"]
    for task_id, expenses in by_task.items():
        if (task := work.tasks.get(task_id or "")) is None:
            continue
        is_heavy = task.live and task.tokens + sum(it.batch.tokens for it in expenses) >= threshold
        if is_heavy and (committed_at := _last_commit(context, task, expenses)):
            work.last_commits[task.id] = committed_at
        cuts = [
            work.last_commits.get(task.id),
            work.delivered_at(task),
            *_fresh_starts(context, task, expenses),
        ]
        logged = by_minute(expenses, [at for at in cuts if at])
        if task.spend:
            # The ledger's part stays whole, since only that licenses an intervention.
            logged = sorted((*task.spend, *without_overlap(task.spend, logged)[1]), key=lambda it: it.at)
        work.tasks[task.id] = replace(task, spend=tuple(logged))


def _fresh_starts(context: Context, task: Task, expenses: list[Expense]) -> list[datetime | None]:
    """Give the times from which the task's spend may be counted anew, after `act` was overruled."""
    actions = _times_of_actions(context)
    names = {task.id, task.owner, *(expense.worker for expense in expenses)} if actions else ()
    times = [at for name in names for at in actions.get(name or "", ())]
    return [*times, task.restarted_at, task.updated_at] if times else []


@Record
def _times_of_actions(context: Context) -> dict[str, list[datetime | None]]:
    """Give for each task or agent the times at which it was stopped or held, and let go."""
    times: dict[str, list[datetime | None]] = {}
    for entry in load_audit(context) if has_ledger(context) else ():
        if entry.action in ("stop_task", "hold_agent"):
            times.setdefault(entry.target, []).extend((entry.finished_at or entry.at, entry.reversed_at))
    return times


def _last_commit(context: Context, task: Task, expenses: list[Expense]) -> datetime | None:
    """On the branches that are named for the task, and on those that it was worked on."""
    traces, index = traces_of(context), task_index(context)
    times = [traces.committed_at.get(expense.branch or "", 0) for expense in expenses]
    times += [traces.head_committed_at(expense.detached) for expense in expenses if expense.detached]
    times += [expense.committed_at // SECOND for expense in expenses]
    times += [at for branch, at in traces.committed_at.items() if index.of_branch(branch) == task.id]
    # Git rounds down, and what was spent within that second led to the commit.
    return moment_of(0) + timedelta(seconds=max(times) + 1, microseconds=-1) if max(times) else None


def by_minute(expenses: Iterable[Expense], cuts: Sequence[datetime] = ()) -> list[Spend]:
    """Give an entry for each worker and minute, oldest first. No entry spans one of the cuts."""
    by_worker: dict[str | None, list[Expense]] = {}
    for expense in expenses:
        by_worker.setdefault(expense.worker, []).append(expense)
    entries = [entry for worker, own in by_worker.items() for entry in _by_minute(worker, own, cuts)]
    return sorted(entries, key=attrgetter("at"))


def _by_minute(worker: str | None, expenses: list[Expense], cuts: Sequence[datetime]) -> list[Spend]:
    """Give each minute's entry the time of its last turn."""
    limits = [microseconds(cut) + 1 for cut in cuts]
    minutes: dict[int, list[int]] = {}
    for batch in (piece for expense in expenses for piece in expense.batch.split(limits)):
        side = sum(limit <= batch.first_at for limit in limits)
        for at, given, written, _, output, read in zip(*map(batch.column, range(AT, CALLS)), strict=True):
            if minute := minutes.get(key := at - at % _MINUTE + side):
                minute[0] = at if at > minute[0] else minute[0]
                minute[1] += given + written + output
                minute[2] += read
            else:
                minutes[key] = [at, given + written + output, read]
    entries = sorted(minutes.values())
    return [
        Spend(moment_of(at), tokens, read, worker, True) for at, tokens, read in entries if tokens or read
    ]
