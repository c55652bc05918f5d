"""Adds tipstaff's hooks to a coding agent's settings, and takes them out."""

import os
import shlex
import shutil
from contextlib import suppress

from msgspec import Struct

from tipstaff.adapters.agents.hooks import AgentHooks, HookCheckouts, Wired
from tipstaff.errors import BadInput
from tipstaff.formats.files import read_bytes, write_atomically
from tipstaff.git.repo import Repo
from tipstaff.hooks.scripts import program_folder
from tipstaff.hooks.settings_file import SettingsFile
from tipstaff.sessions.shell import read_shell

_TIMEOUT_SECONDS = 30
# Exit 2 blocks the agent, and it is also what a broken or older tipstaff gives. So it is passed
# on only from a guard that shows it can run.
_ONLY_A_REAL_BLOCK = " || {{ [ $? = 2 ] && tipstaff guard {}--help >/dev/null 2>&1 && exit 2; exit 1; }}"
_NEVER_BLOCK = " || exit 1"
_PATH_SETTING = 'PATH="$PATH":'
_EXCLUDED = "# tipstaff hooks install\n/{}\n"


class SettingsChange(Struct):
    path: str
    outcome: str
    next_steps: list[str] = []
    """What is left for the person to do."""


def checkouts_of(repo: Repo) -> HookCheckouts:
    # The first entry of a bare repository is no checkout, and a removed worktree stays listed.
    first, *linked = repo.worktrees
    main = first if os.path.exists(f"{first}/.git") else repo.root
    return HookCheckouts(
        repo.root, main, [it for it in linked if it != main and os.path.isdir(it)], os.getcwd()
    )


def open_settings(agent: AgentHooks, path: str, root: str = "") -> SettingsFile:
    shown = path.removeprefix(f"{root}/") if root else path
    return SettingsFile(path, shown, comments=agent.allows_comments)


def wired_in(agent: AgentHooks, file: SettingsFile) -> list[Wired]:
    return [
        Wired(event, number, position, group.get("matcher"), hook)
        for event in agent.events
        for number, group in enumerate(file.groups(event))
        for position, hook in enumerate(group.get("hooks", []))
        if _call(agent, event) in str(hook.get("command"))
    ]


def named_folder(agent: AgentHooks, wired: Wired) -> str | None:
    """Gives where the hook looks for tipstaff besides PATH: empty if nowhere, None if it was rewritten."""
    command, ours = str(wired.hook.get("command")), _command(agent, wired.event)
    if command == ours:
        return ""
    setting = read_shell(command.removesuffix(ours)) if command.endswith(f"; {ours}") else None
    words = [word for it in setting.commands for word in it.words] if setting else []
    if len(words) == 1 and command.startswith(_PATH_SETTING):
        return words[0].removeprefix("PATH=$PATH:")
    return None


def finds_tipstaff(agent: AgentHooks, wired: Wired) -> bool:
    folder = named_folder(agent, wired)
    return folder is None or bool(shutil.which("tipstaff") or shutil.which("tipstaff", path=folder))


def install(agent: AgentHooks, repo: Repo | None) -> list[SettingsChange]:
    """Installs the hooks for a repository, or with None for the user."""
    files = _files(agent, repo)
    found = [wired_in(agent, file) for file in files]
    # A program runs equal commands once, so every file gets the spelling that is there already.
    working = (named_folder(agent, it) for wired in found for it in wired if finds_tipstaff(agent, it))
    folder = next((it for it in working if it is not None), _folder_to_name(agent))
    changes = [_add(agent, file, wired, folder) for file, wired in zip(files, found, strict=True)]
    if repo:
        _prepare_clone(agent, repo)
        changes[0].next_steps += _steps_in_repository(agent, repo, files[0])
    changes[0].next_steps += [agent.trust_step] if agent.trust_step else []
    return changes


def uninstall(agent: AgentHooks, repo: Repo | None) -> list[SettingsChange]:
    files = _files(agent, repo)
    found = [wired_in(agent, file) for file in files]
    changes = [_remove(agent, file, wired) for file, wired in zip(files, found, strict=True)]
    if repo and any(found):
        _restore_clone(agent, repo)
    return changes[:1] + [change for change, wired in zip(changes[1:], found[1:], strict=True) if wired]


def _files(agent: AgentHooks, repo: Repo | None) -> list[SettingsFile]:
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


def _add(agent: AgentHooks, file: SettingsFile, wired: list[Wired], folder: str) -> SettingsChange:
    setting = f"{_PATH_SETTING}{shlex.quote(folder)}; " if folder else ""
    lost = [it for it in wired if not finds_tipstaff(agent, it)]
    for it in lost:
        it.hook["command"] = setting + _command(agent, it.event)
    missing = [event for event in agent.events if all(it.event != event for it in wired)]
    for event in missing:
        timeout = agent.timeout(event, _TIMEOUT_SECONDS)
        hook = {"type": "command", "command": setting + _command(agent, event), "timeout": timeout}
        matcher = {"matcher": "*"} if agent.events[event] == "before_call" else {}
        file.hooks.setdefault(event, []).append(matcher | {"hooks": [hook]})
    if not (events := [it.event for it in lost] + missing):
        return SettingsChange(file.shown, "already installed")
    file.save()
    return SettingsChange(file.shown, f"installed {', '.join(events)}")


def _remove(agent: AgentHooks, file: SettingsFile, wired: list[Wired]) -> SettingsChange:
    ours = [it for it in wired if str(it.hook["command"]).endswith(_command(agent, it.event))]
    for it in reversed(ours):
        groups = file.hooks[it.event]
        del groups[it.group]["hooks"][it.position]
        if not groups[it.group]["hooks"]:
            del groups[it.group]
        if not groups:
            del file.hooks[it.event]
    if ours:
        file.save()
    events = ", ".join(dict.fromkeys(it.event for it in ours))
    theirs = [f"take out the {it.event} hook, which was edited by hand" for it in wired if it not in ours]
    return SettingsChange(file.shown, f"removed {events}" if ours else "not installed", theirs)


def _call(agent: AgentHooks, event: str) -> str:
    moment = agent.events[event]
    command = f"episode {moment}" if moment in ("start", "end", "compact") else "guard"
    return f"tipstaff {command} --{agent.name}"


def _command(agent: AgentHooks, event: str) -> str:
    if agent.events[event] != "before_call":
        return _call(agent, event) + _NEVER_BLOCK
    # Every release knows --claude, and hooks that are installed already have this spelling.
    return _call(agent, event) + _ONLY_A_REAL_BLOCK.format(
        "" if agent.name == "claude" else f"--{agent.name} "
    )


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


def _restore_clone(agent: AgentHooks, repo: Repo) -> None:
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
