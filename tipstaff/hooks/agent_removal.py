"""Takes tipstaff's hooks out of a coding agent's settings, and says what still calls tipstaff."""

import os
from collections.abc import Iterator
from contextlib import suppress

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.adapters.agents.hooks import AgentHooks, Wired
from tipstaff.errors import BadInput
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.repo import Repo
from tipstaff.hooks.agent_lines import without_line
from tipstaff.hooks.agents import (
    checkouts_of,
    line_in,
    mentions_us,
    open_settings,
    restore_clone,
    settings_files,
    wired_in,
)
from tipstaff.hooks.changes import STILL_CALLS, FileChange, is_tracked, worktrees_step
from tipstaff.hooks.settings_file import SettingsFile


def uninstall(agent: AgentHooks, repo: Repo | None, all_worktrees: bool = False) -> list[FileChange]:
    """Uninstalls the hooks of a repository, or with None the user's.

    A file that git tracks in another worktree is part of someone's work, so it takes `all_worktrees`.
    """
    files = settings_files(agent, repo)
    found = [wired_in(agent, file) for file in files]
    first, *others = (_remove(agent, file, wired) for file, wired in zip(files, found, strict=True))
    changes = [first, *(it for it in others if it.outcome != "not installed")]
    if repo is None:
        return changes + list(_still_calling_here(agent))
    if found[0] and _differs_from_commit(repo, agent, files[0].path):
        first.next_steps.append(f"commit {first.path}, so that other clones and new worktrees lose the hooks")
    changes += _remove_from_worktrees(agent, repo, {it.path for it in files}, all_worktrees)
    if any(found):
        restore_clone(agent, repo)
    if mentions_us(agent, agent.user_file()):
        step = f"tipstaff hooks uninstall --{agent.name} --user"
        changes.append(FileChange(agent.user_file(), f"{STILL_CALLS}, in every repository", [step], True))
    return changes + list(_borrowed(agent, repo))


def _remove(agent: AgentHooks, file: SettingsFile, wired: list[Wired]) -> FileChange:
    removed: list[str] = []
    shortened = False
    for it in reversed(wired):
        line = line_in(agent, it)
        if (rest := without_line(agent, it.event, line) if line else None) is None:
            continue
        removed.insert(0, it.event)
        if rest:
            it.hook[agent.command_key], shortened = rest, True
        else:
            _delete(agent, file, it)
    if removed:
        file.save()
    done = f"removed {', '.join(dict.fromkeys(removed))}" if removed else "not installed"
    change = FileChange(file.shown, done + ("; the commands that you added stay" if shortened else ""))
    if mentions_us(agent, file.path):
        events = [it for it, hooks in file.hooks.items() if f" --{agent.name}" in str(hooks)]
        where = ", ".join(events) or "a setting"
        change.outcome, change.still_calls = f"{STILL_CALLS} at {where}, as written by hand", True
        change.next_steps.append(f"take tipstaff out of {where} in {file.shown}")
    return change


def _delete(agent: AgentHooks, file: SettingsFile, wired: Wired) -> None:
    entries = file.hooks[wired.event]
    if agent.groups_hooks:
        del entries[wired.group]["hooks"][wired.position]
    if not entries[wired.group].get("hooks"):
        del entries[wired.group]
    if not entries:
        del file.hooks[wired.event]


def _differs_from_commit(repo: Repo, agent: AgentHooks, path: str) -> bool:
    owner = repo if is_at_or_below(path, repo.root) else Repo.discover(checkouts_of(repo).main)
    committed = owner.ask("cat-file", "blob", f"HEAD:{agent.shared_name}") or ""
    return f"tipstaff guard --{agent.name}" in committed and not mentions_us(agent, path)


def _files_of_worktrees(agent: AgentHooks, repo: Repo) -> dict[str, str]:
    """Gives each file that calls tipstaff in some worktree, with that worktree."""
    checkouts = checkouts_of(repo)
    private = agent.private_file(checkouts)
    files: dict[str, str] = {}
    for root in (checkouts.main, *checkouts.linked):
        own = [f"{root}/{os.path.relpath(private, checkouts.main)}"] if private else []
        read = [it for it in agent.files_read_in(root, checkouts) if it == f"{root}/{agent.shared_name}"]
        files |= {path: root for path in (*read, *own) if mentions_us(agent, path)}
    return files


def _remove_from_worktrees(
    agent: AgentHooks, repo: Repo, done: set[str], all_worktrees: bool
) -> list[FileChange]:
    changes, tracked = [], []
    for path, root in _files_of_worktrees(agent, repo).items():
        if path in done:
            continue
        if not all_worktrees and is_tracked(root, path):
            tracked.append(FileChange(path, STILL_CALLS, still_calls=True))
            continue
        change = FileChange(
            path, f"{STILL_CALLS}, and cannot be edited", [f"take tipstaff out of {path}"], True
        )
        # A link in a clone must not steer a write out of it.
        if is_at_or_below(os.path.realpath(path), root):
            with suppress(BadInput, OSError):
                file = open_settings(agent, path)
                change = _remove(agent, file, wired_in(agent, file))
        changes.append(change)
    if tracked:
        tracked[0].next_steps.append(worktrees_step(f"--{agent.name} "))
    return changes + tracked


def _still_calling_here(agent: AgentHooks) -> Iterator[FileChange]:
    """Names this repository's files, which go on calling tipstaff when the user's no longer do."""
    try:
        repo = Repo.discover()
    except BadInput:
        return
    files = _files_of_worktrees(agent, repo)
    reach = " --all-worktrees" if set(files.values()) - {repo.root} else ""
    for number, path in enumerate(files):
        steps = [] if number else [f"tipstaff hooks uninstall --{agent.name}{reach}"]
        yield FileChange(path.removeprefix(f"{repo.root}/"), STILL_CALLS, steps, True)


def _borrowed(agent: AgentHooks, repo: Repo) -> Iterator[FileChange]:
    """Names the files of another agent, whose hooks this one runs too."""
    if other := HOOKED_AGENTS.get(agent.also_runs):
        paths = [path for path, root in _files_of_worktrees(other, repo).items() if root == repo.root]
        for number, path in enumerate(paths):
            steps = [] if number else [f"tipstaff hooks uninstall --{other.name}"]
            outcome = f"{STILL_CALLS}, and {agent.title} runs these hooks too"
            yield FileChange(path.removeprefix(f"{repo.root}/"), outcome, steps, True)
