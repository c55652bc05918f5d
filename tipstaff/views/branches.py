"""What `tipstaff branches` shows."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tipstaff.model.prices import Cost
from tipstaff.records.branch_conflicts import base_merges
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branches import load_branches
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


def branch_rows(context: Context) -> list[BranchRow]:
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
        )
        for branch in load_branches(context)
        for cost in [costs.get(branch.name) or Cost()]
    ]
