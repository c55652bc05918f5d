"""The record `branches`: each local or remote branch and each worktree once, with its state."""

import os
from datetime import datetime
from typing import Literal

from msgspec import Struct

from tipstaff.errors import Skip
from tipstaff.git.commits import graph
from tipstaff.git.log import moment
from tipstaff.git.references import Reference
from tipstaff.git.reflogs import Tip, detached_tip, read_reflog
from tipstaff.git.repo import run_git
from tipstaff.model.branches import Branch, Landing
from tipstaff.records.history import references, trunk_tips
from tipstaff.records.join import task_index
from tipstaff.records.landings import Landings, trunk_landings
from tipstaff.records.sources import read_sources
from tipstaff.records.worktrees import is_present, last_edit, uncommitted_files
from tipstaff.workspace.context import Context, Record

_MOST_AT_STAKE_FIRST = ("unlanded", "unknown", "landed", "empty")


class _Found(Struct, kw_only=True):
    """A branch or a detached worktree, before its commits have been looked at."""

    name: str
    tips: dict[Tip, int]
    """Here and on each remote, with the commit's time."""
    copies: list[Reference] = []
    worktree: str | None = None
    made_at: datetime | None = None


@Record
def load_branches(context: Context) -> list[Branch]:
    found = [*_named(context), *_detached(context)]
    names = {one.name for one in found}
    told = [it for state in read_sources(context) if state.reading for it in state.reading.branches]
    branches = [*_from_git(context, found), *(branch for branch in told if branch.name not in names)]
    return sorted(branches, key=lambda branch: (-branch.last_at.timestamp(), branch.name))


def require_branches(context: Context) -> list[Branch]:
    if not (branches := load_branches(context)):
        raise Skip("no branch or worktree besides the trunk")
    return branches


def _from_git(context: Context, found: list[_Found]) -> list[Branch]:
    tips = {tip for one in found for tip in one.tips}
    landings = trunk_landings(context, tips)
    on_remotes = {copy.commit for copies in references(context).values() for copy in copies if copy.remote}
    unpushed = {tip.commit for tip in tips} - on_remotes
    if on_remotes and unpushed:
        unpushed &= graph(context.repo.common_dir, unpushed, on_remotes).keys()
    return [_branch(context, one, landings, unpushed) for one in found]


def tips_of(context: Context, copies: list[Reference]) -> tuple[dict[Tip, int], datetime | None]:
    """Each distinct tip of one branch with its commit's time, and when the branch was made."""
    first, trunk = copies[0], trunk_tips(context)[0] or ""
    own, made_at = read_reflog(context.repo.common_dir, first.full_name, first.commit, trunk)
    return {own if it.commit == own.commit else Tip(it.commit): it.committed_at for it in copies}, made_at


def _named(context: Context) -> list[_Found]:
    checked_out = {name: folder for folder, name in context.repo.worktrees.items() if is_present(folder)}
    found = []
    for name, copies in references(context).items():
        if name != trunk_tips(context)[0]:
            tips, made_at = tips_of(context, copies)
            found.append(
                _Found(name=name, tips=tips, copies=copies, worktree=checked_out.get(name), made_at=made_at)
            )
    return found


def _detached(context: Context) -> list[_Found]:
    found = []
    for folder, name in context.repo.worktrees.items():
        if name is None and is_present(folder):
            head = run_git(folder, "log", "-1", "--format=%H %ct").stdout.decode().split()
            git_dir = os.fsdecode(run_git(folder, "rev-parse", "--absolute-git-dir").stdout).rstrip("\n")
            if len(head) == 2:
                tip, made_at = detached_tip(git_dir, head[0])
                found.append(_Found(name=folder, tips={tip: int(head[1])}, worktree=folder, made_at=made_at))
    return found


def _branch(context: Context, found: _Found, landings: Landings, unpushed: set[str]) -> Branch:
    tip = _leading(found.tips, landings)
    landing = landings.of[tip]
    files = uncommitted_files(context, found.worktree) if found.worktree else []
    times = [
        moment(found.tips[tip]) if landing.state != "empty" else found.made_at or moment(found.tips[tip])
    ]
    if found.worktree and files:
        times = [moment(last_edit(found.worktree, files)[0]), *(times if landing.commits else ())]
    if files is None:
        landing = Landing("unknown", "its worktree cannot be read", commits=landing.commits)
    is_idle = context.now - max(times) >= context.policy.minutes("judgement.stranded_minutes")
    is_linked = found.worktree not in (None, next(iter(context.repo.worktrees)))
    folder = found.worktree if found.worktree and is_linked else ""
    return Branch(
        name=found.name,
        tip=tip.commit,
        state=_state(landing, bool(files), is_idle),
        reason=_reason(landing, bool(files)),
        task=task_index(context).of_checkout(folder, found.name if found.copies else None),
        local=not found.copies or not found.copies[0].remote,
        remotes=tuple(copy.remote for copy in found.copies if copy.remote),
        pushed=all(it.commit not in unpushed for it in found.tips),
        worktree=found.worktree,
        detached=not found.copies,
        uncommitted=tuple(files or ()),
        commits=tuple(landings.commits[commit] for commit in landing.commits),
        remainder=tuple(landings.commits[commit] for commit in landing.remainder),
        files=landing.files,
        base=trunk_tips(context)[0] or "",
        base_tip="".join(trunk_tips(context)[1][-1:]),
        fork=landing.fork,
        last_at=max(times),
        landed_as=landing.landed_as,
        landed_at=landing.landed_at,
        reverted_by=landing.reverted_by,
    )


def _leading(tips: dict[Tip, int], landings: Landings) -> Tip:
    """Of a branch's copies, the one that speaks for it. One that is merely behind another has no say."""
    if len(tips) == 1:
        return next(iter(tips))
    behind = {commit for tip in tips for commit in landings.of[tip].commits[1:]}
    # A copy that never left the trunk says nothing either, whether or not that can be shown.
    own = [tip for tip in tips if tip.commit not in behind and landings.of[tip].commits] or list(tips)
    return min(own, key=lambda tip: (_MOST_AT_STAKE_FIRST.index(landings.of[tip].state), -tips[tip]))


def _state(
    landing: Landing, dirty: bool, is_idle: bool
) -> Literal["active", "stranded", "landed", "unknown"]:
    if dirty or landing.state == "unlanded":
        return "stranded" if is_idle else "active"
    return "active" if landing.state == "empty" else landing.state


def _reason(landing: Landing, dirty: bool) -> str:
    if landing.state == "empty":
        return "it has no commit of its own"
    return "its commits have landed" if dirty and landing.landed_as else landing.reason
