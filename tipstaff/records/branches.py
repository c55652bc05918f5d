"""The record `branches`: each local or remote branch and each worktree once, with its state."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import Skip
from tipstaff.git.checkouts import interrupted_branch
from tipstaff.git.commits import graph
from tipstaff.git.log import from_timestamp
from tipstaff.git.references import GitRef, head_of
from tipstaff.git.reflogs import Tip, detached_tip, read_reflog
from tipstaff.git.repo import run_git
from tipstaff.model.branches import Branch, Landing, queued_for
from tipstaff.model.work import PullRequest
from tipstaff.records.branch_landings import LandingOnBase, branch_landings, current_pulls
from tipstaff.records.history import references
from tipstaff.records.sources import work_readings
from tipstaff.records.tasks import task_index
from tipstaff.records.worktrees import is_present, last_edit, uncommitted
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_MOST_AT_STAKE_FIRST = ("unlanded", "unknown", "landed", "empty")


class _ListedBranch(Struct, kw_only=True):
    """A branch or a detached worktree, before its commits have been looked at."""

    name: str
    tips: dict[Tip, int]
    """Here and on each remote, with the commit's time."""
    copies: list[GitRef] = []
    worktrees: list[str] = []
    """Those that are there, and those that are locked while they are away."""
    made_at: datetime | None = None


class _Worktree(NamedTuple):
    """Of a branch's worktrees, the one that has the most at stake."""

    folder: str | None = None
    files: list[str] = []
    obstacle: str = ""
    """Why its files are not known."""


@Record
def load_branches(context: Context) -> list[Branch]:
    found = _listed_branches(context)
    names = {one.name for one in found}
    from_sources = [it for reading in work_readings(context).values() for it in reading.branches]
    branches = [*_from_git(context, found), *(branch for branch in from_sources if branch.name not in names)]
    return sorted(branches, key=lambda branch: (-branch.last_at.timestamp(), branch.name))


def require_branches(context: Context) -> list[Branch]:
    if not (branches := load_branches(context)):
        raise Skip("no branch or worktree besides the trunk")
    return branches


@Record
def every_landing(context: Context) -> dict[tuple[str, Tip], LandingOnBase]:
    """Answers for all branches at once, since one may have landed inside another."""
    return branch_landings(context, {one.name: one.tips for one in _listed_branches(context)})


def tips_of(context: Context, copies: list[GitRef]) -> tuple[dict[Tip, int], datetime | None]:
    """Gives each distinct tip of one branch with its commit's time, and when the branch was made."""
    first, trunk = copies[0], load_trunk(context).name or ""
    own, made_at = read_reflog(context.repo.common_dir, first.full_name, first.commit, trunk)
    return {own if it.commit == own.commit else Tip(it.commit): it.committed_at for it in copies}, made_at


@Record
def _listed_branches(context: Context) -> list[_ListedBranch]:
    repo = context.repo
    checked_out: dict[str | None, list[str]] = {}
    for folder, branch in repo.worktrees.items():
        if is_present(folder) or folder in repo.locked_worktrees:
            busy = interrupted_branch(_git_dir(folder)) if not branch and is_present(folder) else None
            checked_out.setdefault(busy if busy in references(context) else branch, []).append(folder)
    found = []
    for name, copies in references(context).items():
        if name != load_trunk(context).name:
            tips, made_at = tips_of(context, copies)
            folders = checked_out.get(name, [])
            found.append(
                _ListedBranch(name=name, tips=tips, copies=copies, worktrees=folders, made_at=made_at)
            )
    return found + [it for folder in checked_out.get(None, ()) if (it := _detached_worktree(context, folder))]


def _detached_worktree(context: Context, folder: str) -> _ListedBranch | None:
    if not is_present(folder):
        commit = context.repo.locked_worktrees[folder]
        at = context.repo.ask("log", "-1", "--format=%ct", commit)
        return _ListedBranch(name=folder, tips={Tip(commit): int(at)}, worktrees=[folder]) if at else None
    if not (head := head_of(folder)):
        return None
    tip, made_at = detached_tip(_git_dir(folder), head.commit)
    return _ListedBranch(name=folder, tips={tip: head.committed_at}, worktrees=[folder], made_at=made_at)


def _git_dir(folder: str) -> str:
    return os.fsdecode(run_git(folder, "rev-parse", "--absolute-git-dir").stdout).rstrip("\n")


def _from_git(context: Context, found: list[_ListedBranch]) -> list[Branch]:
    on_remotes = {copy.commit for copies in references(context).values() for copy in copies if copy.remote}
    unpushed = {tip.commit for one in found for tip in one.tips} - on_remotes
    if on_remotes and unpushed:
        unpushed &= graph(context.repo.common_dir, unpushed, on_remotes).keys()
    branches = [_branch(context, one, unpushed) for one in found]
    made = {one.name: tip.made for one in found for tip in one.tips if tip.made or tip.unused}
    lower = _branches_below(branches, made, current_pulls(context))
    return [replace(it, stacked_on=lower[it.name]) if it.name in lower else it for it in branches]


def _branch(context: Context, found: _ListedBranch, unpushed: set[str]) -> Branch:
    landings = {tip: every_landing(context)[found.name, tip] for tip in found.tips}
    tip = _leading_tip(found.tips, {tip: it.landing for tip, it in landings.items()})
    landing, base, base_tip, commits = landings[tip]
    if tip.unused and (landing.state == "landed" or landing.reverted_by):
        # What it was cut from has landed. It has not begun.
        landing = Landing("empty")
    folder, files, obstacle = _worktree_with_most_changes(context, found.worktrees, landing.state == "landed")
    last_at = from_timestamp(found.tips[tip])
    if landing.state == "empty" and found.made_at:
        last_at = found.made_at
    if folder and files:
        edited_at = from_timestamp(last_edit(folder, files)[0])
        last_at = max(edited_at, last_at) if landing.commits else edited_at
    if obstacle:
        landing = replace(landing, state="unknown", reason=obstacle)
    is_work = base != found.name and queued_for(found.name) is None
    is_idle = context.now - last_at >= context.policy.minutes("judgement.stranded_minutes")
    is_linked = folder not in (None, next(iter(context.repo.worktrees)))
    return Branch(
        name=found.name,
        tip=tip.commit,
        state=_state(landing, bool(files), is_idle and (is_work or bool(files))),
        reason=_reason(landing, bool(files)),
        task=task_index(context).of_checkout(
            folder if folder and is_linked else "", found.name if found.copies else None
        ),
        local=not found.copies or not found.copies[0].remote,
        remotes=tuple(copy.remote for copy in found.copies if copy.remote),
        pushed=all(it.commit not in unpushed for it in found.tips),
        worktree=folder,
        detached=not found.copies,
        uncommitted=tuple(files),
        commits=tuple(map(commits.__getitem__, landing.commits)),
        remainder=tuple(map(commits.__getitem__, landing.remainder)),
        files=landing.files,
        base=base,
        base_tip=base_tip,
        fork=landing.fork,
        last_at=last_at,
        landed_as=landing.landed_as,
        landed_at=landing.landed_at,
        reverted_by=landing.reverted_by,
    )


def _worktree_with_most_changes(context: Context, folders: list[str], has_landed: bool) -> _Worktree:
    worktrees = []
    for folder in folders:
        if not is_present(folder):
            worktrees.append(_Worktree(folder, [], "its worktree is locked, and out of reach"))
        elif (files := uncommitted(context, folder)) is None:
            worktrees.append(_Worktree(folder, [], "its worktree cannot be read"))
        else:
            worktrees.append(_Worktree(folder, files.work or (files.of_trackers if has_landed else [])))
    return max(worktrees, key=lambda it: (len(it.files), it.obstacle), default=_Worktree())


def _leading_tip(tips: dict[Tip, int], landings: dict[Tip, Landing]) -> Tip:
    """Picks the copy of a branch that speaks for it. One that is merely behind another has no say."""
    if len(tips) == 1:
        return next(iter(tips))
    behind = {commit for tip in tips for commit in landings[tip].commits[1:]}
    # A copy that never left the trunk says nothing either, whether or not that can be shown.
    own = [tip for tip in tips if tip.commit not in behind and landings[tip].commits] or list(tips)
    return min(
        own,
        key=lambda tip: (
            _MOST_AT_STAKE_FIRST.index(landings[tip].state),
            bool(landings[tip].reverted_by),
            -tips[tip],
        ),
    )


def _state(
    landing: Landing, dirty: bool, is_idle: bool
) -> Literal["active", "stranded", "landed", "reverted", "unknown"]:
    if not dirty and landing.state in ("landed", "unknown"):
        return landing.state
    if not is_idle or not (dirty or landing.state == "unlanded"):
        return "active"
    return "reverted" if landing.reverted_by and not dirty else "stranded"


def _reason(landing: Landing, dirty: bool) -> str:
    if landing.state == "empty":
        return landing.reason or "it has no commit of its own"
    return "its commits have landed" if dirty and landing.state == "landed" else landing.reason


def _branches_below(
    branches: Sequence[Branch], made: Mapping[str, Sequence[str]], pulls: Mapping[str, PullRequest]
) -> dict[str, str]:
    """Gives, by name, the nearest branch whose unlanded commits each one starts from.

    `made` has the commits that were made on each, which show it even after the lower one has moved on.
    """
    unlanded = {it.name: it for it in branches if it.remainder and not (it.reverted_by or it.detached)}
    ends = {it.tip: name for name, it in sorted(unlanded.items(), reverse=True)}
    makers = {commit: name for name in unlanded for commit in made.get(name, ())}
    found = {}
    for branch in (it for it in branches if it.remainder and not it.reverted_by):
        pull = pulls.get(branch.name)
        if pull and pull.state == "open" and pull.base in unlanded and pull.base != branch.base:
            found[branch.name] = pull.base
            continue
        parents, commit = {it.id: it.parents for it in branch.remainder}, branch.tip
        while commit in parents:
            lower = makers.get(commit) or (ends.get(commit) if commit != branch.tip else None)
            if lower and lower != branch.name and (commit != branch.tip or branch.name in made):
                found[branch.name] = lower
                break
            commit = "".join(parents[commit][:1])
    return found
