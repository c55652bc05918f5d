"""Finds the merged pull requests whose work is not on the trunk, because they were for a work branch."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from tipstaff.git.reflogs import Tip
from tipstaff.git.reverts import read_revert
from tipstaff.model.work import OffTrunk, PullRequest, Work
from tipstaff.records.branch_landings import is_landed_on, landings_on
from tipstaff.records.history import references, trunk_subjects
from tipstaff.records.pull_commits import locate_as_fetched
from tipstaff.records.sources import tracker_folders
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk

_NEWEST = 500
"""How many commits of a work branch are searched for a subject."""


def says_it_merged(subject: str, pull: PullRequest) -> bool:
    """Tells whether this is the subject that git or a forge gives to the squash or the merge of it."""
    forms = (
        rf".*\(#{pull.number}\)$",
        rf"Merge pull request (#{pull.number}|'.*' \(#{pull.number}\)) from ",
        rf"Merge (branch '|remote-tracking branch '[^/']+/){re.escape(pull.branch)}'",
    )
    revert = read_revert(subject)
    return any(re.match(form, subject) for form in forms) and not (revert and revert.is_sure)


def mark_off_trunk(context: Context, work: Work) -> None:
    """Sets `off_trunk` on each such pull request that a task owns."""
    owned = (it for it in work.pull_requests if it.state == "merged" and it.task)
    if not (stacked := [it for it in owned if not is_landed_on(context, it.base)]):
        return
    by_branch = defaultdict(list)
    for pull in (*work.pull_requests, *work.closed_pulls):
        if not pull.fork:
            by_branch[pull.branch].append(pull)
    landed = _landed_by_git(context, stacked)
    for pull in (it for it in stacked if not landed.get(it.number)):
        is_seen = pull.number in landed
        chain = _carriers(pull, by_branch, partial(_has_lost, context, pull) if is_seen else lambda _: False)
        merged = [it for it in chain if it.state == "merged"]
        if any(is_landed_on(context, it.base) for it in merged):
            continue
        last, own = merged[-1], by_branch[merged[-1].base]
        pull.off_trunk = found = OffTrunk(trunk=load_trunk(context).name or "main", branch=last.base)
        if carrier := next((it for it in chain if it.state == "open"), None):
            found.carried_by = carrier.number
        elif own and (is_seen or all(it.merged_at != last.merged_at for it in own)):
            found.left_by = max(own, key=lambda it: it.opened_at).number
        else:
            # Without commits to go by, a branch that is gone may have been merged by hand.
            found.is_sure = is_seen or (not own and last.base in references(context))


def _carriers(
    pull: PullRequest, by_branch: dict[str, list[PullRequest]], has_lost: Callable[[PullRequest], bool]
) -> list[PullRequest]:
    """Lists it, and each pull request from a branch that has its work, if that merged later or is open."""
    chain, seen = [pull], {pull.number}
    for link in chain:
        if not link.merged_at:
            continue
        for other in (*(() if link.fork else by_branch[link.branch]), *by_branch[link.base]):
            # Within one second the order is not known, and is left to git.
            is_later = other.merged_at is not None and other.merged_at > link.merged_at
            if other.number not in seen and (is_later or other.state == "open"):
                seen.add(other.number)
                if other.branch != pull.base or not has_lost(other):
                    chain.append(other)
    return chain


def _has_lost(context: Context, pull: PullRequest, below: PullRequest) -> bool:
    """Tells whether the head of its base's pull request lacks its work, as it does after a forced push."""
    heads = _heads(context, [pull, below])
    if len(heads) < 2:
        return False
    head, base = heads[pull.number], heads[below.number].commit
    found = landings_on(
        context, f"below {pull.number} {below.number}", base, {head}, tracker_folders(context)
    )
    if found.of[head].state != "unlanded":
        return False
    # A rebase with conflicts changes the content, and keeps the subjects.
    own = {it.subject for it in found.commits.values() if it.id == head.commit}
    listing = context.repo.output("log", f"--max-count={_NEWEST}", "--format=%s", base, "--")
    return not any(
        it in own or says_it_merged(it, pull) for it in listing.decode(errors="replace").split("\n")
    )


def _heads(context: Context, pulls: list[PullRequest]) -> dict[int, Tip]:
    """Gives the last commit of each that this clone has, even where its base is gone."""
    trunk = load_trunk(context).name or ""
    places = locate_as_fetched(context, [replace(pull, base=trunk) for pull in pulls])
    return {number: place.head for number, place in places.items() if place.head}


def _landed_by_git(context: Context, pulls: list[PullRequest]) -> dict[int, bool]:
    """Tells whether the trunk has the work of each, where this clone can show that."""
    heads = _heads(context, pulls)
    found: dict[int, bool] = {}
    for copy, tip in enumerate(load_trunk(context).tips):
        name = f"merged pull requests {copy}"
        landings = landings_on(context, name, tip, set(heads.values()), tracker_folders(context)).of
        for number, head in heads.items():
            if landings[head].state != "unknown":
                found[number] = found.get(number) or landings[head].state != "unlanded"
    # Its branch is often deleted, but the commit that merged it goes wherever its base is merged.
    unlanded = {str(it.number): it for it in pulls if not found.get(it.number)}
    for _, _, subject in trunk_subjects(context) if unlanded else ():
        for number in re.findall(r"#(\d+)", subject):
            if (pull := unlanded.get(number)) and says_it_merged(subject, pull):
                found[pull.number] = True
    return found
