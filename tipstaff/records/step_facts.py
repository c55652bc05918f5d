"""Gathers the facts on which each branch's next step rests."""

import re
from collections.abc import Mapping, Sequence

from tipstaff.errors import TipstaffError
from tipstaff.git.ignored_files import overwritten_on_the_way
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.model.branch_commands import Copies
from tipstaff.model.branch_facts import BranchFacts
from tipstaff.model.branches import Branch
from tipstaff.model.merges import BaseMerge, landed_part_end
from tipstaff.model.pull_steps import PullStep
from tipstaff.model.tested import Tested
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_conflicts import base_merges
from tipstaff.records.branch_places import branch_places
from tipstaff.records.branch_sessions import last_session
from tipstaff.records.branches import load_branches
from tipstaff.records.forks import listed_pulls
from tipstaff.records.pull_bases import missed_its_base
from tipstaff.records.pulls_read import were_pulls_read
from tipstaff.records.sources import work_readings
from tipstaff.records.stored_results import stored_results
from tipstaff.records.work import work_or_empty
from tipstaff.verify.settings import verify_settings
from tipstaff.workspace.context import Context

_STASHED_ON = r"(?:WIP on|On) ([^:]+): "


def step_facts(
    context: Context, branches: Sequence[Branch], tests: Mapping[str, Tested]
) -> dict[str, BranchFacts]:
    if not branches:
        return {}
    places, merges = branch_places(context), base_merges(context, load_branches(context))
    copies, stashes = places.copies(branches), _stashes(context)
    pulls, ended = _open_pulls(context, branches, merges), _ended_pulls(context)
    carriers = {it.stacked_on for it in load_branches(context)}
    has_command = any(it.remainder for it in branches) and _has_verify_command(context)
    merged = {
        (it.commit, it.base_commit) for it in stored_results(context) if it.passes and not it.merged_with
    }
    idle_since = context.now - context.policy.minutes("judgement.stranded_minutes")
    is_shallow = bool(context.repo.shallow_commits())
    were_read = were_pulls_read(context)
    found = {}
    for branch in branches:
        name, tested, pull = branch.name, tests[branch.name], pulls.get(branch.name)
        place, has_passed = places.workplace(name, branch.worktree), tested.state == "passed"
        is_merge = merges[name].behind == 0 or (branch.tip, branch.base_tip) in merged
        ended_pull = ended.get((name, branch.tip))
        found[name] = BranchFacts(
            branch=branch,
            copies=copies[name],
            place=place,
            rebase_place=places.workplace(name, branch.worktree, may_switch=False),
            overwritten=_overwritten(branch, copies[name], merges[name], pull),
            base=places.base_state(branch, may_land=has_passed and bool(branch.remainder)),
            other_checkout=places.other_checkout(branch),
            merge=merges[name],
            tested=tested,
            worktree=places.worktree_state(branch),
            session=last_session(context, branch, place.folder),
            stash=stashes.get(name, ""),
            is_idle=branch.last_at <= idle_since,
            is_shallow=is_shallow,
            carries_others=name in carriers,
            has_verify_command=has_command,
            is_merge_tested=has_passed and tested.by == "verify" and is_merge,
            host=places.host,
            were_pulls_read=were_read,
            pull=pull,
            is_newer_than_pull=pull is not None and _is_newer(context, branch, pull.pull.head),
            ended_pull=ended_pull,
            missed_its_base=ended_pull is not None and missed_its_base(context, ended_pull),
        )
    return found


def _overwritten(branch: Branch, copies: Copies, merge: BaseMerge, pull: PullStep | None) -> tuple[str, ...]:
    if not branch.worktree or branch.dirty:
        return ()
    if copies.drift in ("behind", "diverged"):
        return overwritten_on_the_way(branch.worktree, copies.pushed)
    must_rebase = merge.conflicts or landed_part_end(branch) or (pull and pull.next == "rebase")
    return overwritten_on_the_way(branch.worktree, branch.base_tip) if must_rebase else ()


def _has_verify_command(context: Context) -> bool:
    try:
        return bool(verify_settings(context).command)
    except TipstaffError:
        return True  # `verify` says what is wrong with the trunk's policy.


def _stashes(context: Context) -> dict[str, str]:
    """Gives the newest stash that was made on each branch."""
    entries = reflog_entries(context.repo.common_dir, "refs/stash")
    return {
        found[1]: f"stash@{{{len(entries) - place}}}"
        for place, entry in enumerate(entries, 1)
        if (found := re.match(_STASHED_ON, entry.message))
    }


def _open_pulls(
    context: Context, branches: Sequence[Branch], merges: Mapping[str, BaseMerge]
) -> dict[str, PullStep]:
    """Gives the step of each branch's own pull request, or else of one whose head is its tip."""
    listed = sorted(
        (it for it in listed_pulls(context).values() if it.state == "open"), key=lambda it: it.opened_at
    )
    by_name, by_head = {it.branch: it for it in listed if not it.fork}, {it.head: it for it in listed}
    numbers, known = {}, {}
    for branch in branches:
        if branch.remainder and (pull := by_name.get(branch.name) or by_head.get(branch.tip)):
            numbers[branch.name] = pull.number
            # Where the head is not the tip, the step is to make it so, however it merges.
            known[pull.number] = merges[branch.name] if branch.tip.startswith(pull.head) else BaseMerge()
    if not numbers:
        return {}
    from tipstaff.records.pull_needs import steps_for  # It loads what fetches a pull request's commits.

    steps = steps_for(
        context, [it for it in work_or_empty(context).pull_requests if it.number in known], known
    )
    return {name: steps[number] for name, number in numbers.items() if number in steps}


def _ended_pulls(context: Context) -> dict[tuple[str, str], PullRequest]:
    """Gives those that were closed or merged, by branch and head."""
    readings = work_readings(context).values()
    pulls = [it for reading in readings for it in reading.pull_requests or () if it.state != "open"]
    pulls += [it for reading in readings for it in reading.closed_pulls]
    return {
        (it.branch, it.head): it for it in sorted(pulls, key=lambda it: it.state == "merged") if not it.fork
    }


def _is_newer(context: Context, branch: Branch, head: str) -> bool:
    """Tells whether the branch has gone on from a pull request's head, or has been rewritten since."""
    if branch.tip.startswith(head):
        return False
    is_below = any(commit.id.startswith(head) for commit in branch.commits)
    return is_below or branch_places(context).once_had(branch.name, head)
