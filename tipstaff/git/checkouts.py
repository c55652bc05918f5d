"""A repository's checkouts: which one a logged folder lies in, and which branch that is or was on."""

import os
import re
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from tipstaff.formats.digests import sha256_hex
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.repo import Repo

# In the middle of a rebase or a bisection HEAD is detached, and one of these names the branch.
_INTERRUPTED = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_LONGEST_PATH = 4096
_WORKTREE_FOLDERS = ("worktrees", ".worktrees")
SWITCH = r"checkout: moving from (\S+) to (\S+)$"
RENAME = r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)$"


class CheckoutLocation(Struct, frozen=True):
    root: str
    """The innermost checkout around the folder."""
    is_main: bool
    gone: tuple[str, ...] = ()
    """The folders on the way down from the root that may have been worktrees, since removed."""

    @property
    def removed_worktree(self) -> str:
        """Gives the first of the `gone` folders that lay where worktrees are kept."""
        return next((path for path in self.gone if is_worktree_place(path)), "")


def interrupted_branch(git_dir: str) -> str | None:
    """Names the branch that git has HEAD detached from for a while."""
    named = next(filter(None, (first_line(git_dir, name) for name in _INTERRUPTED)), "")
    return named.removeprefix("refs/heads/") if named not in ("", "detached HEAD") else None


def first_line(*path: str) -> str:
    """Reads the first line of a file, which is empty if it cannot be read."""
    with suppress(OSError, ValueError), open(os.path.join(*path), "rb") as file:
        return os.fsdecode(file.readline()).strip()
    return ""


def is_worktree_place(folder: str) -> bool:
    """Tells whether a folder lies where agents keep their worktrees."""
    return os.path.basename(os.path.dirname(folder)) in _WORKTREE_FOLDERS


def is_detached(name: str) -> bool:
    """Tells whether what a log or a reflog gives as a branch is no branch."""
    return name in ("", "HEAD") or (len(name) in (40, 64) and not name.strip("0123456789abcdef"))


class Checkouts:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._found: dict[str, CheckoutLocation | None] = {}
        self._histories: dict[str, list[tuple[int, str]]] = {}

    @cached_property
    def branches(self) -> dict[str, str | None]:
        """Gives each checkout's branch by its root, the main one first."""
        linked = os.path.isdir(os.path.join(self._repo.common_dir, "worktrees"))
        branches = dict(self._repo.worktrees) if linked else {}
        branches.setdefault(self._repo.root, None)
        return branches

    @property
    def main_root(self) -> str:
        return next(iter(self.branches))

    def holds(self, folder: str) -> bool:
        return self.locate(folder) is not None

    def locate(self, folder: str) -> CheckoutLocation | None:
        """Finds the checkout around a folder, if it is this repository's.

        The folder may be given as `sha256:` and the digest of a root.
        """
        if folder not in self._found:
            self._found[folder] = self._locate(self._by_digest.get(folder, folder))
        return self._found[folder]

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        return {f"sha256:{sha256_hex(os.fsencode(root))}": root for root in self.branches}

    def _locate(self, folder: str) -> CheckoutLocation | None:
        if not is_a_path(folder):
            return None
        path, passed = os.path.realpath(folder), []
        while path not in self.branches:
            passed.append(path)
            path, name = os.path.split(path)
            if not name:
                return None
        if any(self._is_other_repository(inner) for inner in passed):
            return None
        is_main = path == self.main_root or self._git_dir(path) == self._repo.common_dir
        gone = [inner for inner in reversed(passed) if not os.path.exists(inner) or is_worktree_place(inner)]
        return CheckoutLocation(path, is_main, tuple(gone))

    def _is_other_repository(self, folder: str) -> bool:
        if not os.path.lexists(os.path.join(folder, ".git")):
            return False
        return os.path.dirname(self._git_dir(folder)) != os.path.join(self._repo.common_dir, "worktrees")

    def _git_dir(self, root: str) -> str:
        marker = os.path.join(root, ".git")
        if os.path.isfile(marker):
            return os.path.realpath(os.path.join(root, first_line(marker).removeprefix("gitdir:").strip()))
        return marker if os.path.exists(marker) else self._git_dirs_of_removed_worktrees.get(marker, marker)

    @cached_property
    def _git_dirs_of_removed_worktrees(self) -> dict[str, str]:
        """Gives git's folder for each worktree, by the `.git` that it points back to, which may be gone."""
        parent = os.path.join(self._repo.common_dir, "worktrees")
        folders = [os.path.join(parent, name) for name in os.listdir(parent)] if os.path.isdir(parent) else []
        return {first_line(os.path.join(folder, "gitdir")): folder for folder in folders}

    def head(self, root: str) -> str:
        """Gives a checkout's branch, or its commit if it is detached."""
        named = first_line(os.path.join(self._git_dir(root), "HEAD")).removeprefix("ref: refs/heads/")
        if named == ".invalid":  # The references are in a reftable.
            return self._repo.worktrees.get(root) or ""
        return named

    def history(self, root: str) -> list[tuple[int, str]]:
        """Lists the branches that a checkout has been on, each from a time in seconds, the first from 0."""
        if root not in self._histories:
            entries = reflog_entries(self._git_dir(root), "HEAD")
            switch, rename = re.compile(SWITCH), re.compile(RENAME)
            switches = [(entry.at, it[1], it[2]) for entry in entries if (it := switch.match(entry.message))]
            history = [(0, switches[0][1])] if switches else [(0, "")]
            history += [(at, name) for at, _, name in switches]
            for old, new in (it.groups() for entry in entries if (it := rename.match(entry.message))):
                history = [(at, new if name == old else name) for at, name in history]
            history[-1] = history[-1][0], self.head(root)
            self._histories[root] = history
        return self._histories[root]

    def branch_at(self, root: str, seconds: int) -> str:
        return [name for since, name in self.history(root) if since <= max(seconds, 0)][-1]


def is_a_path(folder: str) -> bool:
    return os.path.isabs(folder) and "\0" not in folder and len(folder) <= _LONGEST_PATH
