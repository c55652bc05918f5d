"""What each branch has cost. Of one that has partly landed, only what is left counts."""

from collections.abc import Iterator

from msgspec.structs import replace

from tipstaff.model.prices import Cost
from tipstaff.model.times import microseconds
from tipstaff.records.branches import load_branches
from tipstaff.records.expense import Expense
from tipstaff.records.spend import cost_of, logged_expenses
from tipstaff.workspace.context import Context, Record

_SECOND = 1_000_000


@Record
def cost_by_branch(context: Context) -> dict[str, Cost]:
    """Gives the costs by a branch's name, or a detached worktree's folder."""
    grouped: dict[str, list[Expense]] = {}
    for expense in logged_expenses(context):
        for part in parted_at_landing(context, expense):
            if (name := part.detached or part.branch) and not is_for_landed_part(context, part):
                grouped.setdefault(name, []).append(part)
    return {name: cost_of(context, expenses) for name, expenses in grouped.items()}


def parted_at_landing(context: Context, expense: Expense) -> Iterator[Expense]:
    """Cuts an expense where the work on its branch's remainder began."""
    start = _remainder_starts(context).get(expense.detached or expense.branch or "")
    for batch in expense.batch.split([start] if start else []):
        yield expense if batch is expense.batch else replace(expense, batch=batch)


def is_for_landed_part(context: Context, expense: Expense) -> bool:
    start = _remainder_starts(context).get(expense.detached or expense.branch or "")
    return start is not None and expense.batch.last_at < start


@Record
def _remainder_starts(context: Context) -> dict[str, int]:
    # A commit's time is rounded down to the second.
    return {
        it.name: microseconds(it.landed_until) + _SECOND for it in load_branches(context) if it.landed_until
    }
