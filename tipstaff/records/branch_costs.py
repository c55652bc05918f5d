"""What each branch has cost, and what came of the work that was paid for."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from tipstaff.model.prices import Cost
from tipstaff.model.times import SECOND, microseconds
from tipstaff.model.work import Work
from tipstaff.records.attribution import traces_of
from tipstaff.records.branches import load_branches
from tipstaff.records.expense import Expense
from tipstaff.records.spend import cost_of, logged_expenses
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context, Record


class Outcomes:
    def __init__(self, context: Context) -> None:
        self._context = context

    def of(self, expense: Expense) -> str:
        """`landed`, `active`, `stranded`, `reverted`, `trunk` or `unknown`."""
        name = expense.detached or expense.branch
        if name == traces_of(self._context).trunk:
            return "trunk"
        if is_for_landed_part(self._context, expense):
            return "landed"
        if name and (state := self.of_branch(name)):
            return state
        # With no branch to look at, only the task can tell.
        task = self._work.tasks.get(expense.task or "")
        if task and task.published_at and (task.published_at >= expense.last_at or not task.live):
            return "landed"
        # Another machine's branch is not gone, though it may never have been pushed.
        return "active" if task and task.live and (not name or expense.elsewhere) else "unknown"

    def of_branch(self, name: str) -> str | None:
        """Gives a branch's state. One that is gone has landed if a merge names it, and else has none."""
        return self._states.get(name) or ("landed" if name in self._merged else None)

    @cached_property
    def _work(self) -> Work:
        return work_or_empty(self._context)

    @cached_property
    def _states(self) -> dict[str, str]:
        return {branch.name: branch.state for branch in load_branches(self._context)}

    @cached_property
    def _merged(self) -> set[str]:
        pulled = {
            pull.branch for pull in self._work.pull_requests if pull.state == "merged" and not pull.fork
        }
        return pulled | traces_of(self._context).merged_into_trunk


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
        it.name: microseconds(it.landed_until) + SECOND for it in load_branches(context) if it.landed_until
    }
