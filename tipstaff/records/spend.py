"""What the agents' logs say was spent in this repository, and on which branch and task."""

from collections.abc import Iterable

from tipstaff.adapters.agents.prices import prices_of
from tipstaff.model.prices import Cost, total_cost
from tipstaff.records.attribution import attribution_of
from tipstaff.records.expense import Expense
from tipstaff.records.logs import our_logs
from tipstaff.records.reported_spend import with_reported
from tipstaff.records.sources import has_ledger
from tipstaff.store.guard_records import spend_reports
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context, Record


@Record
def logged_expenses(context: Context) -> list[Expense]:
    """Give what every machine's logs hold: those here, and the others' as their guards reported them."""
    logged = expenses_in_logs(context)
    if recorded := spend_reports(run_store(context)) if has_ledger(context) else []:
        return with_reported(context, logged, recorded)
    return logged


@Record
def expenses_in_logs(context: Context) -> list[Expense]:
    expenses = []
    for name, logs in our_logs(context).items():
        for batch in logs.batches:
            session = logs.sessions.get(batch.origin.session)
            logged_until = None if logs.agent.logs_every_branch or not session else session.started_at
            for piece, owner in attribution_of(context).owners(
                batch, session.claims if session else (), logged_until
            ):
                expenses.append(Expense(name, piece, owner.branch, owner.task, owner.detached))
    return expenses


def cost_of(context: Context, expenses: Iterable[Expense]) -> Cost:
    prices = prices_of(context)
    return total_cost([expense.recorded or prices.cost(expense.batch) for expense in expenses])


@Record
def expenses_by_task(context: Context) -> dict[str | None, list[Expense]]:
    grouped: dict[str | None, list[Expense]] = {}
    for expense in logged_expenses(context):
        if expense.batch.replies:
            grouped.setdefault(expense.task, []).append(expense)
    return grouped
