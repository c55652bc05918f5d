"""The record `pull_steps`: what each open pull request needs next."""

from collections.abc import Mapping
from contextlib import suppress

from tipstaff.errors import Skip, Unavailable
from tipstaff.model.next_steps import as_on_its_branch
from tipstaff.model.pull_steps import PullStep
from tipstaff.records.branches import load_branches
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.step_facts import step_facts
from tipstaff.records.tested import load_tested
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context, Record


@Record
def load_pull_steps(context: Context) -> dict[int, PullStep]:
    pulls = [pull for pull in work_or_empty(context).pull_requests if pull.task]
    return with_branch_steps(context, steps_for(context, pulls))


def with_branch_steps(context: Context, steps: Mapping[int, PullStep]) -> dict[int, PullStep]:
    """Makes each step agree with its branch's row in `branches`, which knows what is under way here."""
    names = {it.pull.branch for it in steps.values() if it.next != "wait" and not it.pull.fork}
    agreed = dict(steps)
    # The rules that only word their advice by this must not fail for it.
    with suppress(Skip, Unavailable):
        branches = [it for it in load_branches(context) if it.name in names and it.remainder] if names else []
        for facts in step_facts(context, branches, load_tested(context)).values() if branches else ():
            if facts.pull and (step := steps.get(facts.pull.pull.number)):
                agreed[step.pull.number] = as_on_its_branch(step, facts)
    return agreed
