"""Tells whether an event may be the last before work is lost. Every call asks this, so it runs no git."""

import os

from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.sessions.git_calls import may_wipe


def may_lose_work(hooks: AgentHooks, event: HookEvent) -> bool:
    if event.moment == "before_call":
        return event.removes_worktree or _may_wipe(event.command or "", event.command_folder or event.folder)
    if event.moment == "turn_end" and hooks.removes_worktrees_early:
        return any(os.path.isfile(_nearest_git(it)) for it in (event.folder, event.home_folder) if it)
    return event.moment == "end"


def _may_wipe(line: str, folder: str) -> bool:
    if not may_wipe(line, has_linked_worktrees=True):
        return False
    git = _nearest_git(folder)
    return may_wipe(line, has_linked_worktrees=not os.path.isdir(git) or os.path.isdir(f"{git}/worktrees"))


def _nearest_git(folder: str) -> str:
    """Gives the `.git` at or above the folder, or nothing. In a linked worktree it is a file."""
    folder = os.path.realpath(folder)
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return git
