"""What `tipstaff branches` shows."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tipstaff.model.next_steps import Next
from tipstaff.model.prices import Cost
from tipstaff.model.tested import Tester, TestState, verdict_of
from tipstaff.records.branch_conflicts import base_merges
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branches import load_branches
from tipstaff.records.next_steps import next_steps
from tipstaff.records.tested import is_about, tested_for
from tipstaff.workspace.context import Context


class BranchRow(Struct, kw_only=True):
    branch: str
    state: str
    reason: str
    task: str | None
    worktree: str | None
    dirty: bool
    last_at: datetime
    tokens: int
    usd: float | None
    unpriced_tokens: int
    commits: int
    pushed: bool
    remotes: tuple[str, ...]
    landed_as: str | None
    base: str | None
    stacked_on: str | None
    unlanded_commits: int
    behind: int | None
    merges: Literal["clean", "conflict"] | None
    conflicts: tuple[str, ...]
    tested: TestState
    tested_by: Tester | None
    tested_at: datetime | None
    flaky: bool
    test_notes: tuple[str, ...]
    next: Next
    next_reason: str
    command: str

    @property
    def tests(self) -> str:
        return verdict_of(self.tested, self.tested_by, self.flaky)


def branch_rows(context: Context, *, everything: bool = True) -> list[BranchRow]:
    """Lists the branches in the order in which to take them.

    Without `everything`, one that has landed is left out unless it has a worktree.
    """
    branches = {it.name: it for it in load_branches(context) if everything or is_about(it)}
    tests = tested_for(context, [*branches.values()])
    steps = next_steps(context, [*branches.values()], tests)
    costs = cost_by_branch(context)
    merges = base_merges(context, load_branches(context))
    return [
        BranchRow(
            branch=branch.name,
            state=branch.state,
            reason=branch.reason,
            task=branch.task,
            worktree=branch.worktree,
            dirty=branch.dirty,
            last_at=branch.last_at.replace(microsecond=0),
            tokens=cost.tokens,
            usd=cost.usd,
            unpriced_tokens=cost.unpriced_tokens,
            commits=len(branch.commits),
            pushed=branch.pushed,
            remotes=branch.remotes,
            landed_as=branch.landed_as or None,
            base=branch.base or None,
            stacked_on=branch.stacked_on,
            unlanded_commits=len(branch.remainder),
            behind=merges[branch.name].behind,
            merges=merges[branch.name].merges,
            conflicts=merges[branch.name].conflicts,
            tested=tested.state,
            tested_by=tested.by,
            tested_at=tested.at and tested.at.replace(microsecond=0),
            flaky=tested.is_flaky,
            test_notes=tested.notes,
            next=step.next,
            next_reason=step.reason,
            command=step.command,
        )
        for name, step in steps.items()
        for branch, cost, tested in [(branches[name], costs.get(name) or Cost(), tests[name])]
    ]
