"""Finds the folders and worktrees that a command line names. Each is looked at once."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from tipstaff.errors import BadInput
from tipstaff.formats.files import is_at_or_below
from tipstaff.git.checkouts import first_line
from tipstaff.git.repo import Repo, run_git
from tipstaff.sessions.arguments import TEXT, is_known
from tipstaff.tidy.holdings import Holdings


class Disk:
    """The `Surroundings` of `sessions/wipes.py`, as they really are."""

    def __init__(self) -> None:
        self.home = os.path.expanduser("~")
        self._repos: dict[str, Repo | None] = {}
        self._holdings: dict[str, Holdings] = {}
        self._first_seen: dict[str, Repo] = {}

    def matching(self, pattern: str) -> list[str]:
        if found := [it for it in (os.path.normpath(pattern), pattern) if os.path.isdir(it)]:
            return found[:1]
        return [os.path.normpath(it) for it in sorted(glob.glob(pattern)) if os.path.isdir(it)]

    def top_of(self, folder: str) -> str:
        repo = self.repo_of(folder)
        return repo.root if repo else folder

    def alias(self, folder: str, name: str) -> str:
        answer = run_git(folder if os.path.isdir(folder) else "/", "config", "--get", f"alias.{name}")
        return os.fsdecode(answer.stdout).removesuffix("\n")

    def submodules(self, folder: str) -> list[str]:
        repo = self.repo_of(folder)
        if not (repo and os.path.exists(repo.path(".gitmodules"))):
            return []
        inner = (repo.path(it) for it in self.holdings(repo).submodules)
        own = [it for it in inner if self.top_of(it) == it]
        return [it for submodule in own for it in (submodule, *self.submodules(submodule))]

    def recurses_into_submodules(self, repo: Repo) -> bool:
        has_any = os.path.exists(repo.path(".gitmodules"))
        return has_any and repo.ask("config", "--type=bool", "submodule.recurse") == "true"

    def repo_of(self, folder: str) -> Repo | None:
        """Gives the worktree that a folder is in, if any."""
        folder = os.path.realpath(folder)
        if folder not in self._repos:
            self._repos[folder] = None
            with suppress(BadInput):
                repo = Repo.discover(folder)
                self._repos[folder] = self._repos[repo.root] = self._repos.get(repo.root) or repo
        return self._repos[folder]

    def holdings(self, repo: Repo) -> Holdings:
        if repo.root not in self._holdings:
            self._holdings[repo.root] = Holdings(repo, self._worktrees(repo))
        return self._holdings[repo.root]

    def is_checked_out(self, repo: Repo, branch: str) -> bool:
        return branch in self._worktrees(repo).values()

    def worktrees_around(self, folder: str) -> Iterator[Repo]:
        """Gives the worktree that a folder is in, and then its repository's others."""
        if repo := self.repo_of(folder):
            yield from self._existing([repo.root, *self._worktrees(repo)])
        else:
            yield from self._existing(_linked_worktrees(folder))  # It may be a bare repository.

    def worktrees_named(self, repo: Repo, folder: str, name: str) -> Iterator[Repo]:
        """Gives the linked worktrees that `git worktree remove` may take a name for: a path, or its end."""
        linked = list(self._worktrees(repo))[1:]
        if is_known(name) and (folder or os.path.isabs(name)):
            paths = {os.path.realpath(it) for it in self.matching(os.path.join(folder, name))}
            linked = [it for it in linked if it in paths or it.endswith(f"/{name}")]
        return self._existing(linked)

    def linked_worktrees_at(self, folder: str, path: str) -> Iterator[Repo]:
        """Gives those that go if a path is removed. It runs no git unless there is one."""
        start = folder.removesuffix(TEXT)
        known = _linked_worktrees(start)
        pattern = os.path.join(start if is_known(folder) else TEXT, path)
        if not is_known(pattern):
            wanted = os.path.normpath(pattern if is_known(path[:1]) else TEXT).replace(TEXT, "*")
            return self._existing(
                [it for it in known if fnmatchcase(it, wanted) or fnmatchcase(it, f"{wanted}/*")]
            )
        targets = [it for it in self.matching(pattern) if not os.path.islink(it)]
        found = [it for it in known for target in targets if is_at_or_below(it, os.path.realpath(target))]
        return self._existing([*found, *(it for it in targets if _common_folder(it, only_linked=True))])

    def _worktrees(self, repo: Repo) -> dict[str, str | None]:
        return self._first_seen.setdefault(repo.common_dir, repo).worktrees

    def _existing(self, folders: list[str]) -> Iterator[Repo]:
        for folder in dict.fromkeys(map(os.path.realpath, folders)):
            if (repo := self.repo_of(folder)) and repo.root == folder:
                yield repo


def _linked_worktrees(folder: str) -> list[str]:
    """Lists those of the repository that a folder is in, from git's files."""
    is_bare = all(os.path.exists(os.path.join(folder, it)) for it in ("HEAD", "objects"))
    while not (is_bare or os.path.lexists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder)):
        folder = os.path.dirname(folder)
    common = folder if is_bare else _common_folder(folder)
    entries = sorted(glob.glob(os.path.join(glob.escape(common), "worktrees", "*")))
    return [os.path.dirname(os.path.realpath(os.path.join(it, first_line(it, "gitdir")))) for it in entries]


def _common_folder(top: str, *, only_linked: bool = False) -> str:
    named = first_line(top, ".git").removeprefix("gitdir:").strip()
    own = os.path.join(top, named or ".git")
    common = first_line(own, "commondir")
    return os.path.realpath(os.path.join(own, common)) if common or not only_linked else ""
