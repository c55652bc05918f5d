"""The record `tested`: whether each branch's tests passed, failed, are stale or have never run."""

from collections.abc import Sequence

from msgspec.structs import replace

from tipstaff.model.branches import Branch
from tipstaff.model.tested import Tested
from tipstaff.records.branches import load_branches
from tipstaff.records.verified_content import verified
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk


@Record
def load_tested(context: Context) -> dict[str, Tested]:
    """Answers for the trunk, and for each branch that has not landed or still has a worktree."""
    return tested_for(context, branches_about(context))


@Record
def branches_about(context: Context) -> list[Branch]:
    """Lists the trunk, as a branch with no base, and then the branches that are still of interest."""
    about = [it for it in load_branches(context) if it.state != "landed" or it.worktree]
    trunk = load_trunk(context)
    if not (trunk.branch and trunk.tips):
        return about
    folder = next((it for it, name in context.repo.worktrees.items() if name == trunk.name), None)
    as_branch = Branch(
        name=trunk.branch.name,
        tip=trunk.tips[0],
        state="active",
        local=bool(trunk.branch.local),
        worktree=folder,
        last_at=context.now,
    )
    return [as_branch, *about]


def tested_here(context: Context) -> Tested | None:
    """Answers for what this checkout has, be that the trunk, a branch or a detached HEAD."""
    here = [it for it in branches_about(context) if it.worktree == context.repo.root]
    here = here or [it for it in branches_about(context) if it.name == context.repo.branch]
    if not here:
        return None
    return tested_for(context, [replace(here[0], worktree=context.repo.root)])[here[0].name]


def tested_for(context: Context, branches: Sequence[Branch]) -> dict[str, Tested]:
    results = verified(context, branches)
    return {it.name: results.get(it.name) or Tested(branch=it.name, worktree=it.worktree) for it in branches}
