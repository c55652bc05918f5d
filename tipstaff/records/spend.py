"""What the agents' logs say was spent in this repository, and on which branch and task."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.agents.port import moment_of
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.stretches import Stretch
from tipstaff.model.prices import Cost, total_cost
from tipstaff.records.attribution import attribution_of
from tipstaff.records.logs import our_logs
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


def cost_of(context: Context, expenses: Iterable[Expense]) -> Cost:
    prices = prices_of(context)
    return total_cost([prices.cost(expense.stretch) for expense in expenses])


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
    grouped: dict[str | None, list[Expense]] = {}
    for expense in logged_expenses(context):
        if expense.stretch.replies:
            grouped.setdefault(expense.task, []).append(expense)
    return grouped
