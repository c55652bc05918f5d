"""The record `branches`: each local or remote branch and each worktree once, with its state."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from tipstaff.errors import Skip
from tipstaff.git.commits import graph
from tipstaff.git.log import moment
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Branch, Landing
from tipstaff.model.long_lived import queued_for
from tipstaff.records.bases import pulls_by_branch
from tipstaff.records.branch_landings import OnBase, branch_landings
from tipstaff.records.branch_tips import BranchTips, branch_tips
from tipstaff.records.history import references
from tipstaff.records.join import task_index
from tipstaff.records.sources import read_sources
from tipstaff.records.stacks import stacked_on
from tipstaff.records.worktrees import is_present, last_edit, uncommitted
from tipstaff.workspace.context import Context, Record

_MOST_AT_STAKE_FIRST = ("unlanded", "unknown", "landed", "empty")


class _Checkout(NamedTuple):
    """Of a branch's worktrees, the one that has the most at stake."""

    folder: str | None = None
    files: list[str] = []
    obstacle: str = ""
    """Why its files are not known."""


@Record
def load_branches(context: Context) -> list[Branch]:
    found = branch_tips(context)
    names = {one.name for one in found}
    told = [it for state in read_sources(context) if state.reading for it in state.reading.branches]
    branches = [*_from_git(context, found), *(branch for branch in told if branch.name not in names)]
    return sorted(branches, key=lambda branch: (-branch.last_at.timestamp(), branch.name))


def require_branches(context: Context) -> list[Branch]:
    if not (branches := load_branches(context)):
        raise Skip("no branch or worktree besides the trunk")
    return branches


@Record
def every_landing(context: Context) -> dict[tuple[str, Tip], OnBase]:
    """Answers for all branches at once, since one may have landed inside another."""
    return branch_landings(context, {one.name: one.tips for one in branch_tips(context)})


def _from_git(context: Context, found: list[BranchTips]) -> list[Branch]:
    on_remotes = {copy.commit for copies in references(context).values() for copy in copies if copy.remote}
    unpushed = {tip.commit for one in found for tip in one.tips} - on_remotes
    if on_remotes and unpushed:
        unpushed &= graph(context.repo.common_dir, unpushed, on_remotes).keys()
    branches = [_branch(context, one, unpushed) for one in found]
    made = {one.name: tip.made for one in found for tip in one.tips if tip.made or tip.unused}
    lower = stacked_on(branches, made, pulls_by_branch(context))
    return [replace(it, stacked_on=lower[it.name]) if it.name in lower else it for it in branches]


def _branch(context: Context, found: BranchTips, unpushed: set[str]) -> Branch:
    landings = {tip: every_landing(context)[found.name, tip] for tip in found.tips}
    tip = _leading(found.tips, {tip: it.landing for tip, it in landings.items()})
    landing, base, base_tip, commits = landings[tip]
    if tip.unused and (landing.state == "landed" or landing.reverted_by):
        # What it was cut from has landed. It has not begun.
        landing = Landing("empty")
    folder, files, obstacle = _checkout(context, found.worktrees, landing.state == "landed")
    times = [
        moment(found.tips[tip]) if landing.state != "empty" else found.made_at or moment(found.tips[tip])
    ]
    if folder and files:
        times = [moment(last_edit(folder, files)[0]), *(times if landing.commits else ())]
    if obstacle:
        landing = replace(landing, state="unknown", reason=obstacle)
    is_work = base != found.name and queued_for(found.name) is None
    is_idle = context.now - max(times) >= context.policy.minutes("judgement.stranded_minutes")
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
        last_at=max(times),
        landed_as=landing.landed_as,
        landed_at=landing.landed_at,
        reverted_by=landing.reverted_by,
    )


def _checkout(context: Context, folders: list[str], has_landed: bool) -> _Checkout:
    checkouts = []
    for folder in folders:
        if not is_present(folder):
            checkouts.append(_Checkout(folder, [], "its worktree is locked, and out of reach"))
        elif (files := uncommitted(context, folder)) is None:
            checkouts.append(_Checkout(folder, [], "its worktree cannot be read"))
        else:
            checkouts.append(_Checkout(folder, files.work or (files.of_trackers if has_landed else [])))
    return max(checkouts, key=lambda it: (len(it.files), it.obstacle), default=_Checkout())


def _leading(tips: dict[Tip, int], landings: dict[Tip, Landing]) -> Tip:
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
