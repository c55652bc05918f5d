"""Installs the calls of `watch`, in the place where the hook manager in use will keep them."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from tipstaff.errors import BadInput, ParseError, Unavailable
from tipstaff.formats.files import read_bytes, write_atomically
from tipstaff.formats.text import decode, encode_like
from tipstaff.git.repo import Repo
from tipstaff.hooks import husky, lefthook, lefthook_edit, own_hook
from tipstaff.hooks.calls import Calls, best_of, is_sound
from tipstaff.hooks.own_hook import OwnHook, own_text
from tipstaff.hooks.own_script import KEPT
from tipstaff.hooks.scripts import (
    HOOKS,
    INSTALLED_FROM,
    UNINSTALLED,
    default_folder,
    is_ours,
    program_folder,
    read_script,
    shell_of,
)
from tipstaff.hooks.wiring import hook_files

_Step = tuple[str, Callable[[], str]]
"""A path, and the change to make there, which returns what it did."""

_SHARED = "installed; commit it, and whoever commits here will need tipstaff"


def install(repo: Repo) -> Iterator[tuple[str, str]]:
    """Installs the calls, and yields each path with what was done to it."""
    if os.path.exists(repo.hooks_dir) and not os.path.isdir(repo.hooks_dir):
        raise Unavailable(f"{repo.hooks_dir} is not a folder", fix="git config --unset core.hooksPath")
    # Every refusal comes before the first change.
    steps = list(_plan(repo))
    repo.output("config", "--local", INSTALLED_FROM, program_folder())
    repo.ask("config", "--local", "--unset-all", UNINSTALLED)
    for path, change in steps:
        yield path, change()


def _plan(repo: Repo) -> Iterator[_Step]:
    scripts = husky.scripts_folder(repo)
    configuration = lefthook.configuration_file(repo.root)
    uses_lefthook = any(lefthook.is_stub(_managers_hook(repo, name)) for name in HOOKS)
    if configuration and (uses_lefthook or not scripts):
        yield _add_to_lefthook(repo, configuration)
    elif scripts or (repo.hooks_dir == default_folder(repo) and husky.is_expected(repo)):
        yield from (_add_to_husky(repo, scripts or repo.path(husky.FOLDER), name) for name in HOOKS)
    for name in HOOKS:
        path, theirs = os.path.join(repo.hooks_dir, name), _managers_hook(repo, name)
        if configuration and lefthook.is_stub(theirs):
            yield from _hand_over(repo, name)
        elif scripts and husky.has_launchers(repo.hooks_dir) and (not theirs or husky.is_launcher(theirs)):
            yield from _hand_over(repo, name)
            if not husky.launched_script(path) and not is_ours(read_script(path)):
                yield path, partial(_write_launcher, writable(repo, path))
        elif scripts != repo.hooks_dir:
            # Also where a manager has yet to write this hook: ours serves until it does.
            hook = OwnHook(repo.hooks_dir, name)
            yield hook.path, hook.write


def _managers_hook(repo: Repo, name: str) -> str:
    """Gives the script that git would run if ours were not there."""
    path = os.path.join(repo.hooks_dir, name)
    return read_script(path + KEPT if is_ours(read_script(path)) else path)


def _hand_over(repo: Repo, name: str) -> Iterator[_Step]:
    """Removes our hook of an earlier install, since the manager makes the call from now on."""
    path = os.path.join(repo.hooks_dir, name)
    for ours in (other for other in hook_files(repo, name) if is_ours(own_text(other))):
        yield ours, partial(own_hook.remove, ours, name)
    if os.path.isfile(path) and not os.access(path, os.X_OK):
        yield path, partial(_make_executable, path)


def _add_to_lefthook(repo: Repo, path: str) -> _Step:
    missing = [name for name in HOOKS if not any(map(is_sound, Calls(repo, name).of_lefthook()))]
    for name in missing:
        if call := best_of(Calls(repo, name).of_lefthook()):
            message = f"{call.path}:{call.line} calls tipstaff already, but cannot stop git"
            raise BadInput(message, fix="tipstaff doctor --rule hook-wiring")
    if not missing:
        return path, lambda: "already installed"
    content = edited(path, lefthook_edit.with_call, missing)
    return path, partial(_write, writable(repo, path), content, _SHARED)


def edited(path: str, edit: Callable[[str, str, str], str], names: list[str]) -> bytes:
    """Gives a file's bytes after an edit for each of the hooks."""
    try:
        original = read_bytes(path)
        text = decode(original)
        for name in names:
            text = edit(path, text, name)
    except ParseError as error:
        raise error.at(path) from None
    return encode_like(original, text)


def _add_to_husky(repo: Repo, folder: str, name: str) -> _Step:
    path = os.path.join(folder, name)
    script = read_script(path)
    run_by_git = folder == repo.hooks_dir
    if any(map(is_sound, Calls(repo, name).of_script(path, errexit=not run_by_git))):
        needs_mode = run_by_git and not os.access(path, os.X_OK)
        return path, partial(_make_executable, path) if needs_mode else lambda: "already installed"
    if not shell_of(script) or (not script and os.path.exists(path) and os.path.getsize(path)):
        raise BadInput(f"{path} is not a shell script", fix=f"make it run: tipstaff watch --hook {name}")
    content = os.fsencode(husky.with_call(script if os.path.exists(path) else husky.NEW_SCRIPT, name))
    return path, partial(_write, writable(repo, path), content, _SHARED, 0o755 if run_by_git else None)


def writable(repo: Repo, path: str) -> str:
    """Gives the path to write to. A link in a clone must not steer a write out of the work tree."""
    return repo.path_to_write(os.path.relpath(path, repo.root)) if path.startswith(f"{repo.root}/") else path


def _write(path: str, content: bytes, outcome: str, mode: int | None = None) -> str:
    write_atomically(path, content, mode=mode)
    return outcome


def _make_executable(path: str) -> str:
    os.chmod(path, 0o755)
    return "made executable"


def _write_launcher(path: str) -> str:
    write_atomically(os.path.join(os.path.dirname(path), ".gitignore"), b"*")
    return _write(path, husky.LAUNCHER.encode(), "written, since husky has not been run here", 0o755)
