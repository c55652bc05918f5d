"""The record `idle_pulls`: agents' idle pull requests that have no task, and need more work."""

from datetime import datetime

from tipstaff.model.branches import Branch, is_long_lived_name
from tipstaff.model.idle_branches import agents_sign, has_agents_name
from tipstaff.model.merges import is_update_branch
from tipstaff.model.prices import Cost
from tipstaff.model.pull_steps import IdlePull
from tipstaff.model.work import PullRequest
from tipstaff.records.branches import load_branches
from tipstaff.records.pull_needs import steps_for
from tipstaff.records.pull_steps import with_branch_steps
from tipstaff.records.tested import trails_about
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context, Record


@Record
def load_idle_pulls(context: Context) -> list[IdlePull]:
    idle_since = context.now - context.policy.minutes("judgement.human_review_minutes")
    old = [
        pull
        for pull in work_or_empty(context).pull_requests
        if pull.state == "open" and not (pull.task or pull.draft) and pull.opened_at < idle_since
    ]
    branches = {it.name: it for it in load_branches(context)} if old else {}
    left = [pull for pull in old if _is_agents_work(context, pull, branches.get(pull.branch))]
    found = [
        IdlePull(step, _last_sign_at(context, step.pull, branches.get(step.pull.branch)))
        for step in with_branch_steps(context, steps_for(context, left)).values()
        if step.needs_work
    ]
    return sorted((it for it in found if it.since < idle_since), key=lambda it: it.since)


def _is_agents_work(context: Context, pull: PullRequest, branch: Branch | None) -> bool:
    """Tells the unlanded work of the project's agents from a person's, a stranger's or an update bot's."""
    if is_update_branch(pull.branch) or is_long_lived_name(pull.branch):
        return False
    if pull.fork and not (branch and branch.local and branch.tip == pull.head):
        return False
    if branch and branch.state == "landed":
        return False
    if pull.author in context.policy["agents.fleet"] or has_agents_name(pull.branch):
        return True
    return bool(branch and (agents_sign(branch, Cost()) or trails_about(context).sessions_on(branch)))


def _last_sign_at(context: Context, pull: PullRequest, branch: Branch | None) -> datetime:
    """Counts the work on its branch in this clone too, which the forge has not seen."""
    if branch is None:
        return pull.last_sign_at
    return max(pull.last_sign_at, branch.last_at, *trails_about(context).last_turns_on(branch).values())
