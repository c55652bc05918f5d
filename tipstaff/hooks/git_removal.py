"""Takes the calls of `watch` out of git's hooks in every worktree, and says what still calls tipstaff."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from tipstaff.errors import BadInput
from tipstaff.formats.files import is_at_or_below, read_bytes, write_atomically
from tipstaff.git.repo import Repo
from tipstaff.hooks import husky, lefthook, lefthook_edit, own_hook
from tipstaff.hooks.calls import Calls
from tipstaff.hooks.changes import STILL_CALLS, FileChange, is_tracked, worktrees_step
from tipstaff.hooks.git import edited, writable
from tipstaff.hooks.own_hook import generator_of, own_text
from tipstaff.hooks.own_script import KEPT
from tipstaff.hooks.scripts import HOOKS, INSTALLED_FROM, UNINSTALLED, is_ours, read_script
from tipstaff.hooks.wiring import hook_files

_NOT_OURS = "not ours; left alone"


def uninstall(repo: Repo, all_worktrees: bool = False) -> list[FileChange]:
    """Removes the calls. Another worktree's tracked file is someone's work, so it takes `all_worktrees`."""
    outcomes = dict(_remove(repo, lambda _: True))
    for name in HOOKS:
        if not any(os.path.basename(it).startswith(name) for it in outcomes):
            path = os.path.join(repo.hooks_dir, name)
            outcomes[path] = _NOT_OURS if os.path.lexists(path) else "not installed"
    others, spared = list(_other_worktrees(repo)), set[str]()
    for other in others:

        def may_edit(path: str, root: str = other.root) -> bool:
            if not all_worktrees and is_at_or_below(path, root) and is_tracked(root, path):
                spared.add(path)
            return path not in spared

        with suppress(BadInput):  # What cannot be edited there is named below.
            outcomes.update(_remove(other, may_edit))
    changes = {path: FileChange(_shown(repo, path), outcome) for path, outcome in outcomes.items()}
    own = (
        path for path, it in outcomes.items() if it.startswith("removed") and is_at_or_below(path, repo.root)
    )
    if tracked := [path for path in own if is_tracked(repo.root, path)]:
        files = " and ".join(_shown(repo, path) for path in tracked)
        changes[tracked[0]].next_steps.append(f"commit {files}, so that other clones lose the call")
    remaining = dict(call for it in (repo, *others) for call in _remaining_calls(it))
    for path, line in remaining.items():
        said = f"{STILL_CALLS} on line {line}"
        steps = [] if path in spared else [f"take the call out of {_shown(repo, path)}, line {line}"]
        outcome = f"{_NOT_OURS}, and {said}" if outcomes.get(path) == _NOT_OURS else said
        changes[path] = FileChange(_shown(repo, path), outcome, steps, still_calls=True)
    if first := next((path for path in remaining if path in spared), None):
        changes[first].next_steps.append(worktrees_step())
    _forget_folder(repo, is_needed=any(INSTALLED_FROM in read_script(path) for path in remaining))
    return list(changes.values())


def _shown(repo: Repo, path: str) -> str:
    return path.removeprefix(f"{repo.root}/")


def _other_worktrees(repo: Repo) -> Iterator[Repo]:
    for root in repo.worktrees:
        if root != repo.root and os.path.exists(f"{root}/.git"):
            with suppress(BadInput):
                yield Repo.discover(root)


def _forget_folder(repo: Repo, is_needed: bool) -> None:
    """Unsets where tipstaff is, unless calls that remain find it by that setting."""
    if is_needed and INSTALLED_FROM in repo.own_settings():
        repo.output("config", "--local", UNINSTALLED, "true")
        return
    for setting in (INSTALLED_FROM, UNINSTALLED):
        repo.ask("config", "--local", "--unset-all", setting)


def _remaining_calls(repo: Repo) -> Iterator[tuple[str, int]]:
    """Gives each call that git reaches, or will reach once the project's manager has been run."""
    for name in HOOKS:
        calls = Calls(repo, name)
        found = calls.of_script(_husky_script(repo, name))
        try:
            found = [*found, *calls.of_hook(os.path.join(repo.hooks_dir, name)), *calls.of_lefthook()]
        except BadInput as error:  # A manager's file that names tipstaff, and cannot be parsed.
            yield getattr(error, "path", repo.root), getattr(error, "line", 1)
        yield from ((call.path, call.line) for call in found if call.executable and not call.not_reached)


def _remove(repo: Repo, may_edit: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    path = lefthook.configuration_file(repo.root)
    if path and INSTALLED_FROM in read_script(path):
        content = edited(path, lefthook_edit.without_call, list(HOOKS))
        if content != read_bytes(path) and may_edit(path):
            write_atomically(writable(repo, path), content)
            yield path, "removed"
    for name in HOOKS:
        yield from _remove_from_husky(repo, name, may_edit)
        yield from _remove_own_hooks(repo, name, may_edit)


def _husky_script(repo: Repo, name: str) -> str:
    return os.path.join(husky.scripts_folder(repo) or repo.path(husky.FOLDER), name)


def _remove_from_husky(repo: Repo, name: str, may_edit: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    path = _husky_script(repo, name)
    script = read_script(path)
    rest = husky.without_call(script, name)
    if rest == script or not may_edit(path):
        return
    if rest != husky.NEW_SCRIPT:
        write_atomically(writable(repo, path), os.fsencode(rest))
    else:
        os.unlink(path)
    yield path, "removed"


def _remove_own_hooks(repo: Repo, name: str, may_edit: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    for path in hook_files(repo, name):
        if is_ours(own_text(path)) and may_edit(path):
            yield path, own_hook.remove(path, name)
    path = os.path.join(repo.hooks_dir, name)
    still_launches_us = INSTALLED_FROM in read_script(_husky_script(repo, name))
    if read_script(path) == husky.LAUNCHER and not still_launches_us and may_edit(path):
        os.unlink(path)
        yield path, "removed"
    # A manager that overwrote our hook has no use for the copy of its own that we kept.
    if generator_of(read_script(path + KEPT)) and KEPT not in read_script(path):
        os.unlink(path + KEPT)
