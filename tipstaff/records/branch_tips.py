"""Each local or remote branch and each detached worktree, before its commits have been looked at."""

import os
from datetime import datetime

from msgspec import Struct

from tipstaff.git.heads import interrupted_branch
from tipstaff.git.references import Reference
from tipstaff.git.reflogs import Tip, detached_tip, read_reflog
from tipstaff.git.repo import run_git
from tipstaff.records.history import references, trunk_tips
from tipstaff.records.worktrees import is_present
from tipstaff.workspace.context import Context, Record


class BranchTips(Struct, kw_only=True):
    name: str
    tips: dict[Tip, int]
    """Here and on each remote, with the commit's time."""
    copies: list[Reference] = []
    worktrees: list[str] = []
    """Those that are there, and those that are locked while they are away."""
    made_at: datetime | None = None


@Record
def branch_tips(context: Context) -> list[BranchTips]:
    repo = context.repo
    checked_out: dict[str | None, list[str]] = {}
    for folder, branch in repo.worktrees.items():
        if is_present(folder) or folder in repo.locked_worktrees:
            busy = interrupted_branch(_git_dir(folder)) if not branch and is_present(folder) else None
            checked_out.setdefault(busy if busy in references(context) else branch, []).append(folder)
    found = []
    for name, copies in references(context).items():
        if name != trunk_tips(context)[0]:
            tips, made_at = tips_of(context, copies)
            folders = checked_out.get(name, [])
            found.append(BranchTips(name=name, tips=tips, copies=copies, worktrees=folders, made_at=made_at))
    return found + [it for folder in checked_out.get(None, ()) if (it := _detached(context, folder))]


def tips_of(context: Context, copies: list[Reference]) -> tuple[dict[Tip, int], datetime | None]:
    """Gives each distinct tip of one branch with its commit's time, and when the branch was made."""
    first, trunk = copies[0], trunk_tips(context)[0] or ""
    own, made_at = read_reflog(context.repo.common_dir, first.full_name, first.commit, trunk)
    return {own if it.commit == own.commit else Tip(it.commit): it.committed_at for it in copies}, made_at


def _detached(context: Context, folder: str) -> BranchTips | None:
    if not is_present(folder):
        commit = context.repo.locked_worktrees[folder]
        at = context.repo.ask("log", "-1", "--format=%ct", commit)
        return BranchTips(name=folder, tips={Tip(commit): int(at)}, worktrees=[folder]) if at else None
    head = run_git(folder, "log", "-1", "--format=%H %ct").stdout.decode().split()
    if len(head) != 2:
        return None
    tip, made_at = detached_tip(_git_dir(folder), head[0])
    return BranchTips(name=folder, tips={tip: int(head[1])}, worktrees=[folder], made_at=made_at)


def _git_dir(folder: str) -> str:
    return os.fsdecode(run_git(folder, "rev-parse", "--absolute-git-dir").stdout).rstrip("\n")
