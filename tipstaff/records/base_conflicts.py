"""The record `base_conflicts`: agents' active branches that conflict with their bases."""

from tipstaff.git.ignored_files import overwritten_on_the_way
from tipstaff.model.branches import Branch
from tipstaff.model.idle_branches import agents_sign
from tipstaff.model.merges import (
    BaseConflict,
    has_commits_to_land,
    is_due_to_merge,
    needs_no_rebase,
)
from tipstaff.model.prices import Cost
from tipstaff.records.branch_conflicts import base_merges
from tipstaff.records.branch_costs import cost_by_branch
from tipstaff.records.branches import require_branches
from tipstaff.records.history import references
from tipstaff.records.under_way import steps_under_way
from tipstaff.records.work import pulls_by_branch, work_or_empty
from tipstaff.workspace.context import Context, Record


@Record
def load_base_conflicts(context: Context) -> list[BaseConflict]:
    active = [
        it
        for it in require_branches(context)
        if it.state == "active" and it.base_tip and has_commits_to_land(it) and not needs_no_rebase(it)
    ]
    if not active:
        return []
    pulls = pulls_by_branch(work_or_empty(context))
    due = [it for it in active if is_due_to_merge(it, pulls[it.name]) and _agents_sign(context, it)]
    merges = base_merges(context, due)
    under_way = steps_under_way(context, [it for it in due if merges[it.name].conflicts])
    return [
        BaseConflict(
            branch=branch,
            files=merges[branch.name].conflicts,
            behind=merges[branch.name].behind,
            base_ref=_ref_at(context, branch.base, branch.base_tip),
            branch_ref=_ref_at(context, branch.name, branch.tip),
            pull_requests=[pull for pull in pulls[branch.name] if pull.state == "open"],
            agents_sign=_agents_sign(context, branch),
            command=under_way[branch.name].command if branch.name in under_way else "",
            overwritten=overwritten_on_the_way(
                branch.worktree or context.repo.root, branch.tip, branch.base_tip
            ),
        )
        for branch in due
        # One that shares no history with its base has nothing to be merged from.
        if merges[branch.name].merges != "clean" and branch.fork
    ]


def _agents_sign(context: Context, branch: Branch) -> str:
    return agents_sign(branch, cost_by_branch(context).get(branch.name) or Cost())


def _ref_at(context: Context, branch: str, commit: str) -> str:
    """Names the copy of a branch that is at this commit, or else the commit."""
    copies = (it for it in references(context).get(branch, ()) if it.commit == commit)
    return next((it.short_name for it in copies), commit)
