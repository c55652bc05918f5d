"""The steps of branches on which a rebase, or the like, has begun and is not yet pushed."""

from tipstaff.git.operations import unfinished_operation
from tipstaff.model.branches import Branch
from tipstaff.model.next_steps import NextStep, step_under_way
from tipstaff.records.branch_places import branch_places
from tipstaff.records.step_facts import step_facts
from tipstaff.records.tested import is_about, load_tested
from tipstaff.workspace.context import Context


def steps_under_way(context: Context, branches: list[Branch]) -> dict[str, NextStep]:
    """Gives the step of each branch that is in a rebase or the like, or has parted from its remote's copy."""
    places = branch_places(context)
    branches = [it for it in branches if is_about(it) and (it.worktree or it.remotes)]
    copies = places.copies(branches)
    branches = [
        it
        for it in branches
        if (it.worktree and unfinished_operation(it.worktree))
        or copies[it.name].drift in ("rewritten", "diverged")
    ]
    facts = step_facts(context, branches, load_tested(context)) if branches else {}
    return {name: step for name, it in facts.items() if (step := step_under_way(it))}
