"""The record `base_conflicts`: the active branches of agents that do not merge into their base."""

from tipstaff.model.branches import Branch
from tipstaff.model.idle_branches import agents_sign
from tipstaff.model.merges import BaseConflict, has_commits_to_land, is_due_to_merge, needs_no_rebase
from tipstaff.model.prices import Cost
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branches import require_branches
from tipstaff.records.history import references
from tipstaff.records.merges import base_merges
from tipstaff.records.work import work_of
from tipstaff.workspace.context import Context, Record


@Record
def load_base_conflicts(context: Context) -> list[BaseConflict]:
    active = [
        it
        for it in require_branches(context)
        if it.state == "active" and it.base_tip and has_commits_to_land(it) and not needs_no_rebase(it)
    ]
    pulls: dict[str, list[PullRequest]] = {branch.name: [] for branch in active}
    for pull in work_of(context).pull_requests if active else ():
        if pull.branch in pulls and not pull.fork:
            pulls[pull.branch].append(pull)
    due = [it for it in active if is_due_to_merge(it, pulls[it.name]) and _sign(context, it)]
    merges = base_merges(context, due)
    return [
        BaseConflict(
            branch=branch,
            files=merges[branch.name].conflicts,
            behind=merges[branch.name].behind,
            base_ref=_name_of(context, branch.base, branch.base_tip),
            branch_ref=_name_of(context, branch.name, branch.tip),
            pull_requests=[pull for pull in pulls[branch.name] if pull.state == "open"],
            agents_sign=_sign(context, branch),
        )
        for branch in due
        # One that shares no history with its base has nothing to be merged from.
        if merges[branch.name].merges != "clean" and branch.fork
    ]


def _sign(context: Context, branch: Branch) -> str:
    return agents_sign(branch, cost_by_branch(context).get(branch.name) or Cost())


def _name_of(context: Context, branch: str, commit: str) -> str:
    """Name the copy of a branch that is at this commit, or else the commit."""
    copies = (it for it in references(context).get(branch, ()) if it.commit == commit)
    return next((f"{it.remote}/{branch}" if it.remote else branch for it in copies), commit)
