"""What came of the work that was paid for."""

from functools import cached_property

from tipstaff.records.attribution import traces_of
from tipstaff.records.branch_costs import is_for_landed_part
from tipstaff.records.branches import load_branches
from tipstaff.records.expense import Expense
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context


class Outcomes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._work = work_or_empty(context)

    def of(self, expense: Expense) -> str:
        """`landed`, `active`, `stranded`, `reverted`, `trunk` or `unknown`."""
        name = expense.detached or expense.branch
        if name == traces_of(self._context).trunk:
            return "trunk"
        if is_for_landed_part(self._context, expense):
            return "landed"
        if name in self._states:
            return self._states[name]
        if name and name in self._merged:
            return "landed"
        # With no branch to look at, only the task can tell.
        task = self._work.tasks.get(expense.task or "")
        if task and task.published_at and (task.published_at >= expense.last_at or not task.live):
            return "landed"
        # Another machine's branch is not gone, though it may never have been pushed.
        return "active" if task and task.live and (not name or expense.elsewhere) else "unknown"

    @cached_property
    def _states(self) -> dict[str, str]:
        return {branch.name: branch.state for branch in load_branches(self._context)}

    @cached_property
    def _merged(self) -> set[str]:
        pulled = {
            pull.branch for pull in self._work.pull_requests if pull.state == "merged" and not pull.fork
        }
        return pulled | traces_of(self._context).merged_into_trunk
