"""The record `idle_branches`: each idle branch with what it cost, and its pull requests."""

from tipstaff.model.idle_branches import IdleBranch
from tipstaff.model.prices import Cost
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branches import require_branches
from tipstaff.records.unpushed import load_unpushed
from tipstaff.records.work import work_of
from tipstaff.workspace.context import Context, Record


@Record
def load_idle_branches(context: Context) -> list[IdleBranch]:
    branches = require_branches(context)
    idle_since = context.now - context.policy.minutes("judgement.stranded_minutes")
    idle = [
        it
        for it in branches
        if it.state == "stranded" or (it.state == "unknown" and it.last_at <= idle_since)
    ]
    if not idle:
        return []
    work, costs = work_of(context), cost_by_branch(context)
    pulls: dict[str, list[PullRequest]] = {}
    for pull in work.pull_requests:
        if not pull.fork:
            pulls.setdefault(pull.branch, []).append(pull)
    unpushed = load_unpushed(context) if work.tasks else []
    names = {name for left in unpushed for name in left.commits}
    folders = {folder for left in unpushed for folder in left.files}
    return [
        IdleBranch(
            branch=branch,
            cost=costs.get(branch.name) or Cost(),
            pull_requests=pulls.get(branch.name, []) if work.has_pull_request_source else None,
            is_unpushed_work=branch.name in names or branch.worktree in folders,
        )
        for branch in idle
    ]
