"""Finds tipstaff's hooks in a coding agent's settings, and adds them."""

import os
import re
import shutil
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookCheckouts, Wired
from tipstaff.errors import BadInput, ParseError
from tipstaff.formats.files import read_bytes, write_atomically
from tipstaff.formats.text import decode
from tipstaff.git.repo import Repo
from tipstaff.hooks.agent_lines import Line, plain_call, read_line, write_line
from tipstaff.hooks.agent_time import USUAL_SECONDS, seconds_to_install, turn_end_seconds
from tipstaff.hooks.changes import FileChange
from tipstaff.hooks.scripts import program_folder
from tipstaff.hooks.settings_file import SettingsFile

_EXCLUDED = "# tipstaff hooks install\n/{}\n"


def checkouts_of(repo: Repo) -> HookCheckouts:
    # The first entry of a bare repository is no checkout, and a removed worktree stays listed.
    first, *linked = repo.worktrees
    main = first if os.path.exists(f"{first}/.git") else repo.root
    return HookCheckouts(
        repo.root, main, [it for it in linked if it != main and os.path.isdir(it)], os.getcwd()
    )


def open_settings(agent: AgentHooks, path: str, root: str = "") -> SettingsFile:
    shown = path.removeprefix(f"{root}/") if root else path
    return SettingsFile(path, shown, comments=agent.allows_comments, required=agent.required_settings)


def mentions_us(agent: AgentHooks, path: str) -> bool:
    """Says whether a file calls tipstaff for this agent, even if it cannot be parsed."""
    try:
        text = decode(read_bytes(path))
    except (OSError, ParseError):
        return False
    return bool(re.search(rf"tipstaff\b[^\n;&|]* (guard|episode) [^\n;&|]*--{agent.name}\b", text))


def wired_in(agent: AgentHooks, file: SettingsFile) -> list[Wired]:
    return [
        Wired(event, number, position, entry.get("matcher"), hook)
        for event in agent.events | agent.other_events
        for number, entry in enumerate(file.entries(event))
        for position, hook in enumerate(entry.get("hooks", []) if agent.groups_hooks else [entry])
        if plain_call(agent, event) in str(hook.get(agent.command_key))
    ]


def line_in(agent: AgentHooks, wired: Wired) -> Line | None:
    return read_line(agent, wired.event, str(wired.hook[agent.command_key]))


def finds_tipstaff(agent: AgentHooks, wired: Wired) -> bool:
    """Says whether the hook would find the program. One that a person has changed is taken to."""
    line = line_in(agent, wired)
    if line is None or "PATH" in line.before or not line.call.startswith("tipstaff "):
        return True
    return bool(shutil.which("tipstaff") or shutil.which("tipstaff", path=line.folder))


def install(agent: AgentHooks, repo: Repo | None, needed_seconds: int = 0) -> list[FileChange]:
    """Installs the hooks for a repository, or with None for the user.

    A time-out that a person has set stays, unless the tests at the end of a turn need more.
    """
    files = settings_files(agent, repo)
    found = [wired_in(agent, file) for file in files]
    # A program runs equal commands once, so every file gets the spelling that is there already.
    working = (line_in(agent, it) for wired in found for it in wired if finds_tipstaff(agent, it))
    plain = (it for it in working if it and "PATH" not in it.before and it.call.startswith("tipstaff "))
    folder = next((it.folder for it in plain), _folder_to_name(agent))
    changes = [_add(agent, *it, folder, needed_seconds) for it in zip(files, found, strict=True)]
    if repo:
        _prepare_clone(agent, repo)
        changes[0].next_steps += _steps_in_repository(agent, repo, files[0])
    if agent.trust_step and (repo or agent.user_hooks_need_trust):
        changes[0].next_steps.append(agent.trust_step)
    return changes


def settings_files(agent: AgentHooks, repo: Repo | None) -> list[SettingsFile]:
    if repo is None:
        return [open_settings(agent, agent.user_file())]
    checkouts = checkouts_of(repo)
    paths = [path for path in (agent.shared_file(checkouts), agent.private_file(checkouts)) if path]
    for path in paths:
        real = os.path.realpath(path)
        # A link in a clone must not steer a write out of it.
        if not real.startswith((f"{checkouts.current}/", f"{checkouts.main}/")):
            shown = path.removeprefix(f"{repo.root}/")
            raise BadInput(f"{shown} leads out of the work tree, to {real}; nothing was written")
    return [open_settings(agent, path, repo.root) for path in paths]


def _add(agent: AgentHooks, file: SettingsFile, wired: list[Wired], folder: str, needed: int) -> FileChange:
    renewed = []
    for it in wired:
        if line := line_in(agent, it):
            wanted = line if finds_tipstaff(agent, it) else replace(line, folder=folder)
            if (command := write_line(agent, it.event, wanted)) != it.hook[agent.command_key]:
                it.hook[agent.command_key] = command
                renewed.append(it.event)
        allowed = turn_end_seconds(agent, it)
        if allowed and (allowed < needed or (line and allowed == USUAL_SECONDS)):
            it.hook[agent.timeout_key] = agent.timeout(it.event, seconds_to_install(agent, it.event))
            renewed.append(it.event)
    missing = [event for event in agent.events if all(it.event != event for it in wired)]
    for event in missing:
        hook = {
            "type": "command",
            agent.command_key: write_line(agent, event, Line("", folder, plain_call(agent, event), "")),
            agent.timeout_key: agent.timeout(event, seconds_to_install(agent, event)),
        }
        matcher = {"matcher": "*"} if agent.events[event] == "before_call" else {}
        file.hooks.setdefault(event, []).append(matcher | {"hooks": [hook]} if agent.groups_hooks else hook)
    if not renewed and not missing:
        return FileChange(file.shown, "already installed")
    file.save()
    done = {"updated": dict.fromkeys(renewed), "installed": missing}
    return FileChange(file.shown, "; ".join(f"{verb} {', '.join(it)}" for verb, it in done.items() if it))


def _folder_to_name(agent: AgentHooks) -> str:
    """Names a folder only where PATH cannot be relied on, since the file may be shared with the team."""
    on_path = agent.keeps_path and shutil.which("tipstaff") and not os.environ.get("VIRTUAL_ENV")
    return "" if on_path else program_folder()


def _steps_in_repository(agent: AgentHooks, repo: Repo, shared: SettingsFile) -> list[str]:
    checkouts = checkouts_of(repo)
    steps = []
    owner = repo if shared.path.startswith(f"{repo.root}/") else Repo.discover(checkouts.main)
    if owner.ask("status", "--porcelain", "--ignored", "--untracked-files=all", "--", shared.path):
        who = "other clones" if agent.private_file(checkouts) else "new worktrees and other clones"
        steps.append(f"commit {shared.shown}, so that {who} get the hooks")
    if agent.files_read_in(repo.root, checkouts, subfolder=True) == [agent.user_file()]:
        steps.append(
            f"{agent.title} reads {shared.shown} only when it is started in the top folder;"
            f" to guard it in subfolders too: tipstaff hooks install --{agent.name} --user"
        )
    return steps


def _prepare_clone(agent: AgentHooks, repo: Repo) -> None:
    checkouts = checkouts_of(repo)
    for folder in _worktree_folders(agent, checkouts):
        with suppress(FileExistsError):
            os.mkdir(folder)
    if private := agent.private_file(checkouts):
        relative = os.path.relpath(private, checkouts.main)
        path, listed = _exclude_file(repo)
        entry = _EXCLUDED.format(relative).encode()
        if entry not in listed and not Repo.discover(checkouts.main).ignores(relative):
            write_atomically(path, listed + (b"\n" if listed[-1:] not in b"\n" else b"") + entry)


def restore_clone(agent: AgentHooks, repo: Repo) -> None:
    checkouts = checkouts_of(repo)
    for folder in _worktree_folders(agent, checkouts):
        with suppress(OSError):
            os.rmdir(folder)
    if (private := agent.private_file(checkouts)) and not os.path.exists(private):
        path, listed = _exclude_file(repo)
        if (entry := _EXCLUDED.format(os.path.relpath(private, checkouts.main)).encode()) in listed:
            write_atomically(path, listed.replace(entry, b""))


def _worktree_folders(agent: AgentHooks, checkouts: HookCheckouts) -> list[str]:
    name = os.path.dirname(agent.shared_name)
    return [f"{linked}/{name}" for linked in checkouts.linked] if agent.needs_folder_in_worktrees else []


def _exclude_file(repo: Repo) -> tuple[str, bytes]:
    path = os.path.realpath(os.path.join(repo.common_dir, "info", "exclude"))
    return path, read_bytes(path) if os.path.exists(path) else b""
