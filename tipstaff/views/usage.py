"""Where the tokens and dollars went: the rows of `tipstaff usage`, which the HTML page shows too."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.prices import price_name
from tipstaff.adapters.agents.turns import TurnBatch, TurnOrigin
from tipstaff.judge.spend import verdict_spend
from tipstaff.model.times import microseconds, moment_of
from tipstaff.records.expense import Expense, known_task
from tipstaff.records.sources import has_ledger
from tipstaff.records.spend import cost_of, logged_expenses
from tipstaff.records.task_spend import by_minute, without_overlap
from tipstaff.records.tasks import task_index
from tipstaff.records.work import work_or_empty
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context

GROUPINGS = ("task", "branch", "session", "model", "agent", "day", "outcome")

_OUTCOMES = ("landed", "active", "stranded", "reverted", "trunk", "unknown")


class UsageRow(Struct, kw_only=True):
    key: str | None
    """The task, branch, day or whatever the rows go by. None for spend that has none."""
    tokens: int
    cache_read_tokens: int
    log_tokens: int
    """The part of `tokens` that was read from logs."""
    last_at: datetime
    usd: float | None
    unpriced_tokens: int
    unpriced_models: list[str]
    unpriced_tiers: list[str]
    """The policy's key for each tier of those models that lacks a price."""
    title: str = ""
    state: str | None = None
    published: bool = False


def usage_rows(
    context: Context, by: str = "task", since: datetime | None = None, until: datetime | None = None
) -> list[UsageRow]:
    """Sums the spend by a key. Days and outcomes come in their own order, and anything else costliest first.

    The unattributed rest comes last.
    """
    spent = [*logged_expenses(context), *_reported(context), *_of_judges(context)]
    key_of: Callable[[Expense], str | None]
    if by == "outcome":
        # No other grouping needs the branches and git's history, which are slow to import.
        from tipstaff.records.branch_costs import Outcomes, parted_at_landing

        spent = [part for expense in spent for part in parted_at_landing(context, expense)]
        key_of = Outcomes(context).of
    else:
        key_of = _day_of if by == "day" else attrgetter(by)
    groups: dict[str | None, list[Expense]] = {}
    for expense in _between(spent, since, until, by_day=by == "day"):
        groups.setdefault(key_of(expense) or None, []).append(expense)
    rows = [_row(context, key, expenses) for key, expenses in groups.items()]
    if by == "day":
        return sorted(rows, key=lambda row: row.key or "")
    if by == "outcome":
        return sorted(rows, key=lambda row: _OUTCOMES.index(row.key or ""))
    if by == "task":
        for row in rows:
            if row.key and (task := work_or_empty(context).tasks.get(row.key)):
                row.title, row.state, row.published = task.title, task.state, task.published_at is not None
    return sorted(rows, key=lambda row: (row.key is None, -row.tokens, row.key))


def _between(
    expenses: list[Expense], since: datetime | None, until: datetime | None, by_day: bool
) -> Iterator[Expense]:
    """Yields the part of each expense that lies in that time, whole or a day at a time."""
    start, stop = microseconds(since) if since else None, microseconds(until) + 1 if until else None
    for expense in expenses:
        batch = expense.batch.between(start, stop) if expense.batch.replies else None
        if batch is None:
            continue
        for part in batch.by_day() if by_day else [batch]:
            if part.replies:
                yield expense if part is expense.batch else replace(expense, batch=part)


def _day_of(expense: Expense) -> str:
    return moment_of(expense.batch.first_at).date().isoformat()


def _reported(context: Context) -> Iterator[Expense]:
    """Yields what a ledger or a hub reports beyond the logs. It names no model, and so has no price."""
    # In `work`, a task that a person restarted has only its spend since then.
    logged: dict[str | None, list[Expense]] = {}
    for expense in logged_expenses(context):
        logged.setdefault(expense.task, []).append(expense)
    for task in [task for task in task_index(context).tasks.values() if task.spend]:
        entries = list(task.spend)
        if task.id in logged:
            entries = without_overlap(entries, by_minute(logged[task.id]))[0]
        for agent in {entry.agent for entry in entries}:
            own = [entry for entry in entries if entry.agent == agent]
            turns = [(microseconds(it.at), it.tokens, 0, 0, it.cache_read_tokens) for it in own]
            yield Expense(
                agent or "", TurnBatch.of_counts(TurnOrigin(), turns), task=task.id, from_logs=False
            )


def _of_judges(context: Context) -> Iterator[Expense]:
    """Yields what verdicts say that they cost, since a judge that tipstaff runs leaves no log."""
    for call in verdict_spend(run_store(context).named("judge.verdict") if has_ledger(context) else []):
        used = call.tokens
        counts = used.input_tokens, used.cache_write_tokens, used.output_tokens, used.cache_read_tokens
        batch = TurnBatch.of_counts(
            TurnOrigin(f"judge:{call.attempt}", used.model), [(microseconds(call.at), *counts)]
        )
        task = known_task(context, call.task, call.branch)
        yield Expense("judge", batch, call.branch, task, from_logs=False)


def _row(context: Context, key: str | None, expenses: list[Expense]) -> UsageRow:
    cost = cost_of(context, expenses)
    unpriced = _unpriced(context, expenses) if cost.unpriced_tokens else []
    return UsageRow(
        key=key,
        tokens=cost.tokens,
        cache_read_tokens=cost.cache_read_tokens,
        log_tokens=sum([expense.batch.tokens for expense in expenses if expense.from_logs]),
        last_at=moment_of(max([expense.batch.last_at for expense in expenses])),
        usd=cost.usd,
        unpriced_tokens=cost.unpriced_tokens,
        unpriced_models=sorted({it.model for it in unpriced}),
        unpriced_tiers=sorted(
            {price_name(it.model, it.batch.origin.tier) for it in unpriced if it.batch.origin.tier}
        ),
    )


def _unpriced(context: Context, expenses: Iterable[Expense]) -> list[Expense]:
    return [it for it in expenses if it.model and cost_of(context, [it]).unpriced_tokens]
