"""Where tipstaff was wired to git's hooks, and whether git reaches those calls from this worktree."""

import glob
import os
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from tipstaff.git.repo import Repo
from tipstaff.hooks import husky
from tipstaff.hooks.calls import Calls, best_of
from tipstaff.hooks.own_hook import generator_of, renamed_hook
from tipstaff.hooks.scripts import HOOKS, INSTALLED_FROM, UNINSTALLED, default_folder, read_script
from tipstaff.model.hooks import Hook

_TRACKED_FOLDERS = (husky.FOLDER, ".githooks")


def read_wiring(repo: Repo) -> list[Hook]:
    """Gives, for each hook that was wired, the call that comes nearest to working."""
    clone = _Clone(repo)
    hooks = []
    for name in (*HOOKS, "pre-merge-commit"):
        hook = best_of(Calls(repo, name).of_hook(os.path.join(repo.hooks_dir, name)))
        if hook is None and name in HOOKS and (lost := next(clone.lost_calls(name), None)):
            hook = replace(lost, executable=True, swallowed_by="", not_reached=clone.cause(name), fix="")
        if hook:
            renamed = clone.shown(renamed_hook(hook.path, name))
            hooks.append(replace(hook, path=clone.shown(hook.path), renamed=renamed))
    return hooks


def hook_files(repo: Repo, name: str) -> list[str]:
    """Lists the hook, and whatever a manager may have renamed or moved it to."""
    folders = map(glob.escape, dict.fromkeys([repo.hooks_dir, default_folder(repo)]))
    patterns = [f"{folder}/{pattern}" for folder in folders for pattern in (name, f"{name}.*", f"*/{name}")]
    return [path for pattern in patterns for path in sorted(glob.glob(pattern)) if path[-7:] != ".sample"]


class _Clone:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def shown(self, path: str) -> str:
        return path.removeprefix(f"{self._repo.root}/")

    @cached_property
    def _settings(self) -> dict[str, str]:
        """Gives the clone's own settings. A `core.hooksPath` for the whole machine sets up nothing here."""
        return self._repo.own_settings()

    def lost_calls(self, name: str) -> Iterator[Hook]:
        """Yields the signs that a hook was meant to call tipstaff, the most telling first."""
        repo, calls = self._repo, Calls(self._repo, name)
        if self._has_had_hooks:
            folders = [husky.scripts_folder(repo), *map(repo.path, _TRACKED_FOLDERS)]
            for folder in filter(None, folders):
                yield from calls.of_script(os.path.join(folder, name))
            yield from calls.of_lefthook()
            yield from calls.of_pre_commit(installed=False)
        for path in hook_files(repo, name):
            if not generator_of(read_script(path)):
                yield from calls.of_script(path)
        # A relative `core.hooksPath` means another folder in each worktree.
        relative = self._settings.get("core.hookspath")
        if relative and repo.git_dir != repo.common_dir:
            main = next(iter(repo.worktrees))
            yield from Calls(repo, name, main).of_script(os.path.join(main, relative, name))
        # `hooks install` was run, though its hook has been overwritten without a trace.
        if INSTALLED_FROM in self._settings and UNINSTALLED not in self._settings:
            yield Hook(os.path.join(repo.hooks_dir, name), True, 1, "", name)

    @cached_property
    def _has_had_hooks(self) -> bool:
        """Says whether hooks were ever set up here. Nobody expects a fresh clone to run the project's."""
        if self._settings.get("core.hookspath", os.devnull) not in (os.devnull, ""):
            return True
        if os.path.isdir(self._repo.path(f"{husky.FOLDER}/_")) and self._repo.ignores(f"{husky.FOLDER}/_/h"):
            return True
        paths = glob.glob(f"{glob.escape(default_folder(self._repo))}/*")
        scripts = (read_script(path) for path in paths if not path.endswith(".sample"))
        # Git LFS writes its hooks during a clone, unasked.
        return any(script and "git lfs " not in script for script in scripts)

    def cause(self, name: str) -> str:
        """Says why git does not reach the call, in words that are the same for both hooks."""
        folder = self._repo.hooks_dir
        shown = self.shown(folder)
        if not os.path.isdir(folder):
            return f"git looks for hooks in {shown}, and this worktree has no such folder"
        script = read_script(os.path.join(folder, name))
        if not script:
            return f"git looks for hooks in {shown}, and finds none for that"
        owner = f"{generator_of(script)}'s" if generator_of(script) else "another"
        return f"git runs {owner} hook in {shown}, which does not lead to tipstaff"
