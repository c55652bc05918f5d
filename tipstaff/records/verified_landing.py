"""The command that lands what `verify` has just found to pass, as `branches` would give it."""

from collections.abc import Sequence

from msgspec.structs import replace

from tipstaff.model.branch_commands import in_turn, merge_locally
from tipstaff.model.merged_work import Candidate
from tipstaff.model.merges import BaseMerge
from tipstaff.model.next_steps import NextStep, step_once_verified
from tipstaff.model.tested import Tested
from tipstaff.records.branch_places import branch_places
from tipstaff.records.branches import load_branches
from tipstaff.records.history import references
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.step_facts import step_facts
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context

_LOOK = NextStep("wait", "", "tipstaff branches")


def landing_step(context: Context, passed: Sequence[Candidate]) -> NextStep:
    """Lands those of the first one's base, in this order, as far as the first that something holds up."""
    base, places = passed[0].base, branch_places(context)
    passed = [it for it in passed if it.base == base]
    steps = _of_pulls(context, passed) if passed[0].pr else _of_branches(context, passed)
    ready = next((count for count, step in enumerate(steps) if step.next != "land"), len(steps))
    if not ready:
        return steps[0]
    if passed[0].pr or places.host:
        return NextStep("land", "", in_turn(*(step.command for step in steps[:ready])))
    heads = [it.head for it in passed[:ready]]
    is_on_remote = any(copy.remote for it in heads for copy in references(context).get(it.name, ()))
    place = places.workplace(base.name, base.worktree)
    return NextStep("land", "", merge_locally(heads, base, place, is_on_remote=is_on_remote))


def _of_pulls(context: Context, passed: Sequence[Candidate]) -> list[NextStep]:
    merges = {it.pr or 0: BaseMerge("clean") for it in passed}
    pulls = [it for it in work_or_empty(context).pull_requests if it.number in merges]
    steps = steps_for(context, pulls, merges)
    return [
        NextStep(step.next, step.summary, step.command) if step and step.command else _LOOK
        for step in (steps.get(it.pr or 0) for it in passed)
    ]


def _of_branches(context: Context, passed: Sequence[Candidate]) -> list[NextStep]:
    names = {it.name for it in passed}
    branches = [it for it in load_branches(context) if it.name in names]
    tests = {name: Tested(branch=name, state="passed", by="verify") for name in names}
    facts = step_facts(context, branches, tests)
    steps = []
    for candidate in passed:
        known = facts.get(candidate.name)
        # A pull request would not hold the copy that was tested.
        if not known or (known.host and known.branch.tip != candidate.head.commit):
            steps.append(_LOOK)
        else:
            steps.append(step_once_verified(replace(known, is_merge_tested=True)))
    return steps
