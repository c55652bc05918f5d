"""Gives each task what the agents' logs say that it has cost."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from tipstaff.adapters.agents.port import microseconds, moment_of
from tipstaff.adapters.agents.stretches import AT, CALLS
from tipstaff.model.overlap import without_overlap
from tipstaff.model.work import Spend, Task, Work
from tipstaff.records.attribution import traces_of
from tipstaff.records.join import task_index
from tipstaff.records.spend import Expense, expenses_by_task
from tipstaff.workspace.context import Context

_MINUTE = 60_000_000


def add_logged_spend(context: Context, work: Work) -> None:
    by_task = expenses_by_task(context)
    work.has_spend_source |= bool(by_task)
    threshold = context.policy["judgement.high_tokens"]
    for task_id, expenses in by_task.items():
        if (task := work.tasks.get(task_id or "")) is None:
            continue
        is_heavy = task.live and task.tokens + sum(it.stretch.tokens for it in expenses) >= threshold
        if is_heavy and (committed_at := _last_commit(context, task, expenses)):
            work.last_commits[task.id] = committed_at
        logged = by_minute(expenses, [at for at in (work.last_commits.get(task.id), task.published_at) if at])
        if task.spend:
            # The ledger's part stays whole, since only that licenses an intervention.
            logged = sorted((*task.spend, *without_overlap(task.spend, logged)[1]), key=lambda it: it.at)
        work.tasks[task.id] = replace(task, spend=tuple(logged))


def _last_commit(context: Context, task: Task, expenses: list[Expense]) -> datetime | None:
    """On the branches that are named for the task, and on those that it was worked on."""
    traces, index = traces_of(context), task_index(context)
    times = [traces.committed_at.get(expense.branch or "", 0) for expense in expenses]
    times += [traces.head_committed_at(expense.detached) for expense in expenses if expense.detached]
    times += [at for branch, at in traces.committed_at.items() if index.of_branch(branch) == task.id]
    # Git rounds down, and what was spent within that second led to the commit.
    return moment_of(0) + timedelta(seconds=max(times) + 1, microseconds=-1) if max(times) else None


def by_minute(expenses: Iterable[Expense], cuts: Sequence[datetime] = ()) -> list[Spend]:
    """An entry a minute, oldest first, at the time of its last turn. No entry spans one of the cuts."""
    limits = [microseconds(cut) + 1 for cut in cuts]
    minutes: dict[int, list[int]] = {}
    for stretch in (piece for expense in expenses for piece in expense.stretch.split(limits)):
        side = sum(limit <= stretch.first_at for limit in limits)
        for at, given, written, _, output, read in zip(*map(stretch.column, range(AT, CALLS)), strict=True):
            if minute := minutes.get(key := at - at % _MINUTE + side):
                minute[0] = at if at > minute[0] else minute[0]
                minute[1] += given + written + output
                minute[2] += read
            else:
                minutes[key] = [at, given + written + output, read]
    entries = sorted(minutes.values())
    return [Spend(moment_of(at), tokens, read, None, True) for at, tokens, read in entries if tokens or read]
