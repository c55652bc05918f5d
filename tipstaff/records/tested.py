"""The record `tested`: whether each branch's tests passed, failed, are stale or have never run."""

from collections.abc import Sequence

from msgspec.structs import replace

from tipstaff.model.branches import Branch
from tipstaff.model.tested import Tested
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER
from tipstaff.records.agent_runs import own_run
from tipstaff.records.branch_trails import BranchTrails
from tipstaff.records.branches import load_branches
from tipstaff.records.sources import session_sources
from tipstaff.records.unknown_logs import unknown_logs
from tipstaff.records.verified_content import verified
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk


@Record
def load_tested(context: Context) -> dict[str, Tested]:
    """Answers for the trunk, and for each branch that has not landed or still has a worktree."""
    return tested_for(context, branches_about(context))


def is_about(branch: Branch) -> bool:
    return branch.state != "landed" or bool(branch.worktree)


@Record
def branches_about(context: Context) -> list[Branch]:
    """Lists the trunk, as a branch with no base, and then the branches that are still of interest."""
    about = [it for it in load_branches(context) if is_about(it)]
    trunk = load_trunk(context)
    if not (trunk.branch and trunk.tips):
        return about
    as_branch = Branch(
        name=trunk.branch.name,
        tip=trunk.tips[0],
        state="active",
        local=bool(trunk.branch.local),
        worktree=context.repo.worktree_of(trunk.name),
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


@Record
def trails_about(context: Context) -> BranchTrails:
    return BranchTrails(context, branches_about(context))


def tested_for(context: Context, branches: Sequence[Branch]) -> dict[str, Tested]:
    """Answers for these branches, which may include those that have landed."""
    results, about = verified(context, branches), branches_about(context)
    names = {it.name for it in about}
    others = [it for it in branches if it.name not in names]
    trails = BranchTrails(context, [*about, *others]) if others else trails_about(context)
    found = {}
    for branch in branches:
        result = results.get(branch.name)
        if not result or result.state == "stale":
            own = own_run(context, branch, trails.deeds_on(branch))
            # A run by the agent is the better guess only if it is later than the result that went stale.
            result = result if result and (result.at or EPOCH) >= (own.at or EPOCH) else own
        found[branch.name] = result
    if unread := _unread(context):
        note = f"not known for sure, since {few(unread)} could not be read in full"
        found |= {name: replace(it, notes=(*it.notes, note)) for name, it in found.items() if not it.by}
    return found


def _unread(context: Context) -> list[str]:
    """Names the sources that may hold a run that was not seen."""
    holders = {LEDGER, *(state.name for state in session_sources(context))}
    failed = {note.subject for note in context.source_notes if note.level == "ERROR"} & holders
    unread = failed | {log.source for log in unknown_logs(context)}
    return ["the ledger" if name == LEDGER else f"{name}'s logs" for name in sorted(unread)]
