from collections.abc import Iterator
from datetime import datetime
from typing import Any

from tipstaff.api import (
    Branch,
    Finding,
    IdleBranch,
    command,
    counted,
    dollars,
    few,
    format_age,
    format_time,
    is_long_lived,
)

_MOST_LISTED = 20
"""Of the branches that are only on a remote. Agents in the cloud leave hundreds, which are one heap."""
_NOT_ASKED = "; pull requests were not read"


def stranded_work(
    idle_branches: list[IdleBranch], branches: list[Branch], now: datetime
) -> Iterator[Finding]:
    in_review = {idle.branch.name for idle in idle_branches if _is_in_hand(idle)}
    moving = (branch for branch in branches if branch.state == "active" or branch.name in in_review)
    carried_on = {commit.id for branch in moving for commit in branch.commits}
    left = [
        idle
        for idle in idle_branches
        if idle.branch.name not in in_review
        and not idle.is_unpushed_work
        and (idle.branch.dirty or (_has_work_to_land(idle.branch) and idle.branch.tip not in carried_on))
        and idle.agents_sign
    ]
    stranded = [idle for idle in left if idle.branch.state == "stranded"]
    heap = [idle for idle in stranded if not idle.branch.local and not idle.cost.tokens]
    if len(heap) > _MOST_LISTED:
        stranded = [idle for idle in stranded if idle.branch.local or idle.cost.tokens]
    for idle in sorted(stranded, key=lambda idle: not _is_only_copy(idle.branch)):
        yield _finding(idle, now)
    if len(heap) > _MOST_LISTED:
        yield _heap(heap, now)
    if unknown := [idle.branch for idle in left if idle.branch.state == "unknown"]:
        names = [branch.name for branch in unknown]
        yield Finding(
            level="SKIP",
            kind="landing_unknown",
            subject=unknown[0].name,
            message=f"cannot tell whether {few(names)} landed: {unknown[0].reason}",
            reproduce="tipstaff branches",
            evidence={"branches": names},
        )


def _is_in_hand(idle: IdleBranch) -> bool:
    """Tells whether its pull request is open, or was merged and nothing has been added since."""
    branch = idle.branch
    return any(
        pull.state == "open"
        or (pull.merged_at and pull.merged_at >= branch.last_at and not _is_only_copy(branch))
        for pull in idle.pull_requests or ()
    )


def _has_work_to_land(branch: Branch) -> bool:
    """Tells whether it holds work for the trunk. One that shares no history with that holds a tool's data."""
    may_have = branch.state == "unknown" and branch.fork != branch.tip
    return not is_long_lived(branch) and bool(branch.files or may_have)


def _is_only_copy(branch: Branch) -> bool:
    return branch.dirty or not branch.pushed


def _finding(idle: IdleBranch, now: datetime) -> Finding:
    branch, cost = idle.branch, idle.cost
    commits = () if branch.reverted_by else branch.remainder
    held = [f"{counted(len(commits), 'commit')} to {few(branch.files)}"] if commits else []
    if branch.dirty:
        held.append(f"uncommitted changes to {few(branch.uncommitted)} in {branch.worktree}")
    price = f" (about {dollars(cost.usd, cost.unpriced_tokens)} at list prices)" if cost.usd else ""
    closed = [pull.subject for pull in idle.pull_requests or () if pull.state == "closed"]
    return Finding(
        kind="stranded_work",
        subject=branch.name,
        title=commits[0].subject if commits else "",
        message=f"idle for {format_age(now - branch.last_at)}, and not landed: {', and '.join(held)}; "
        + (f"its earlier commits landed as {branch.landed_as[:8]}; " if commits and branch.landed_as else "")
        + (f"it cost {cost.tokens:,} tokens{price}; " if cost.tokens else "")
        + _copies(branch, bool(commits))
        + (f"; {few(closed)} closed unmerged" if closed else "")
        + (_NOT_ASKED if idle.pull_requests is None and branch.remotes else ""),
        fix=idle.command or _fix(branch),
        evidence=_evidence(idle),
        cost=cost.tokens,
    )


def _copies(branch: Branch, has_commits: bool) -> str:
    if not has_commits or not branch.pushed:
        return "this is the only copy" + (" of its last commits" if has_commits and branch.remotes else "")
    where = few(branch.remotes) or "a remote"
    return f"its commits are on {where}" + (", but this is the only copy of the rest" if branch.dirty else "")


def _fix(branch: Branch) -> str:
    if branch.dirty or branch.detached:
        return "commit it to a branch and land that, or remove the worktree"
    name = (
        branch.name
        if branch.local
        else f"{branch.remotes[0]}/{branch.name}"
        if branch.remotes
        else branch.tip
    )
    left = {commit.id for commit in branch.remainder}
    starts = dict.fromkeys(it[:12] for commit in branch.remainder for it in commit.parents if it not in left)
    if len(starts) == 1:
        look = command("git log --stat", f"{next(iter(starts))}..{name}")
    else:
        look = command("git log --stat", name, *(f"^{start}" for start in starts))
    return f"land it{'' if branch.pushed else ', push it'} or delete it; see {look}"


def _evidence(idle: IdleBranch) -> dict[str, Any]:
    branch = idle.branch
    return {
        "branch": branch.name,
        "task": branch.task,
        "worktree": branch.worktree,
        "last_at": format_time(branch.last_at),
        "commits": len(branch.remainder),
        "files": list(branch.files) if branch.remainder else [],
        "base": branch.base,
        "landed_as": branch.landed_as or None,
        "uncommitted": list(branch.uncommitted),
        "only_copy": _is_only_copy(branch),
        "tokens": idle.cost.tokens,
        "usd": idle.cost.usd,
        "agents_by": idle.agents_sign,
        "pull_requests_read": idle.pull_requests is not None,
    }


def _heap(heap: list[IdleBranch], now: datetime) -> Finding:
    branches = [idle.branch for idle in heap]
    ages = sorted(now - branch.last_at for branch in branches)
    return Finding(
        kind="stranded_work",
        subject=f"{min((remote for branch in branches for remote in branch.remotes), default='remotes')}/*",
        message=f"{len(heap):,} agents' branches on the remote have not landed, and have been idle for"
        f" {format_age(ages[0])} to {format_age(ages[-1])}: {few(branch.name for branch in branches)}"
        + (_NOT_ASKED if heap[0].pull_requests is None else ""),
        fix="land those that you want, and delete the others; see tipstaff branches",
        evidence={"branches": [branch.name for branch in branches], "only_copy": False},
    )
