"""What has become of the work branches that pull requests are for, as in a stack."""

from tipstaff.model.pull_steps import WorkBase
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_landings import current_pulls, is_landed_on
from tipstaff.records.branches import load_branches
from tipstaff.records.sources import work_readings
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk


def work_base(context: Context, pull: PullRequest) -> WorkBase | None:
    """Follows its base down the stack. None if it is for the trunk, or for a long-lived branch."""
    name, passed = pull.base, {pull.branch} if not pull.fork else set()
    if not name or name in passed or is_landed_on(context, name):
        return None
    while name and name not in passed and not is_landed_on(context, name):
        passed.add(name)
        lower = current_pulls(context).get(name)
        if lower and lower.state == "open":
            return WorkBase(waits_for=lower.subject)
        if not lower:
            branch = next((it for it in load_branches(context) if it.name == name), None)
            if branch and not branch.remainder and branch.state != "unknown":
                return WorkBase(real_base=branch.base)
            # A forge keeps no pull request open for a deleted branch, so one that is missing is not fetched.
            if branch or (pull.host and name not in _given_up(context)):
                return WorkBase(waits_for=name)
        name = lower.base if lower else ""
    return WorkBase(real_base=name if name and name not in passed else load_trunk(context).name or "")


def missed_its_base(context: Context, pull: PullRequest) -> bool:
    """Tells whether it was merged into a work branch that had landed already, and so leads nowhere."""
    if not (pull.merged_at and pull.base) or is_landed_on(context, pull.base):
        return False
    if lower := current_pulls(context).get(pull.base):
        return lower.merged_at is not None and lower.merged_at <= pull.merged_at
    branch = next((it for it in load_branches(context) if it.name == pull.base), None)
    if branch and branch.landed_at:
        return branch.landed_at <= pull.merged_at
    return branch is None and pull.base in _given_up(context)


@Record
def _given_up(context: Context) -> set[str]:
    """Names the branches of the pull requests that were closed unmerged."""
    readings = work_readings(context).values()
    pulls = (it for reading in readings for it in (*(reading.pull_requests or ()), *reading.closed_pulls))
    return {it.branch for it in pulls if it.state == "closed" and not it.fork}
