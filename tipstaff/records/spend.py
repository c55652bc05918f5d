"""What the agents' logs say was spent in this repository, and on which branch and task."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.agents.port import microseconds, moment_of
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.stretches import Place, Stretch
from tipstaff.model.prices import Cost, total_cost
from tipstaff.model.times import parse_time
from tipstaff.records.attribution import attribution_of
from tipstaff.records.join import task_index
from tipstaff.records.logs import our_logs
from tipstaff.records.sources import has_ledger
from tipstaff.store.guard_records import recorded_spend
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context, Record


class Expense(Struct, gc=False):
    """Turns of one session and model that belong to one branch and task."""

    agent: str
    stretch: Stretch
    branch: str | None = None
    task: str | None = None
    detached: str | None = None
    """The detached worktree that holds the work, if there is one."""
    from_logs: bool = True
    recorded: Cost | None = None
    """Its cost as the guard recorded it, where the log itself is not here."""

    @property
    def session(self) -> str:
        return self.stretch.place.session

    @property
    def model(self) -> str:
        return self.stretch.place.model

    @property
    def last_at(self) -> datetime:
        return moment_of(self.stretch.last_at)


@Record
def logged_expenses(context: Context) -> list[Expense]:
    """From the logs here, and for sessions that have none here from what their hooks put into the ledger."""
    return [*_from_logs(context), *_from_hooks(context)]


@Record
def _from_logs(context: Context) -> list[Expense]:
    expenses = []
    for name, logs in our_logs(context).items():
        for stretch in logs.stretches:
            session = logs.sessions.get(stretch.place.session)
            logged_until = None if logs.agent.logs_every_branch or not session else session.started_at
            for piece, owner in attribution_of(context).owners(
                stretch, session.claims if session else (), logged_until
            ):
                expenses.append(Expense(name, piece, owner.branch, owner.task, owner.detached))
    return expenses


def _from_hooks(context: Context) -> Iterator[Expense]:
    known = {expense.session for expense in _from_logs(context)}
    for row in recorded_spend(run_store(context)) if has_ledger(context) else ():
        if row.session not in known and (at := _start_of(row.day)) is not None:
            stretch = Stretch.of_counts(
                Place(row.session, row.model), [(at, row.tokens, 0, 0, row.cache_read_tokens)]
            )
            usd = row.usd if row.usd or not row.unpriced_tokens else None
            cost = Cost(row.tokens, row.cache_read_tokens, usd, row.unpriced_tokens)
            task = known_task(context, row.task_id, row.branch)
            yield Expense(row.agent, stretch, row.branch or None, task, recorded=cost)


def known_task(context: Context, named: str | None, branch: str | None) -> str | None:
    """The task that an event names, if there still is one of that id; else its branch's."""
    index = task_index(context)
    return named if named in index.tasks else index.of_branch(branch) if branch else None


def _start_of(day: str) -> int | None:
    """None for what an imported event may hold in place of a day."""
    try:
        return microseconds(parse_time(day))
    except ValueError:
        return None


def cost_of(context: Context, expenses: Iterable[Expense]) -> Cost:
    prices = prices_of(context)
    return total_cost([expense.recorded or prices.cost(expense.stretch) for expense in expenses])


@Record
def cost_by_branch(context: Context) -> dict[str, Cost]:
    """By a branch's name, or a detached worktree's folder."""
    grouped: dict[str, list[Expense]] = {}
    for expense in logged_expenses(context):
        if name := expense.detached or expense.branch:
            grouped.setdefault(name, []).append(expense)
    return {name: cost_of(context, expenses) for name, expenses in grouped.items()}


@Record
def expenses_by_task(context: Context) -> dict[str | None, list[Expense]]:
    """Only what the logs here hold, turn by turn."""
    grouped: dict[str | None, list[Expense]] = {}
    for expense in _from_logs(context):
        if expense.stretch.replies:
            grouped.setdefault(expense.task, []).append(expense)
    return grouped
