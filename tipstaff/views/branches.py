"""What `tipstaff branches` shows."""

from datetime import datetime

from msgspec import Struct

from tipstaff.model.prices import Cost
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


def branch_rows(context: Context) -> list[BranchRow]:
    costs = cost_by_branch(context)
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
        )
        for branch in load_branches(context)
        for cost in [costs.get(branch.name) or Cost()]
    ]
