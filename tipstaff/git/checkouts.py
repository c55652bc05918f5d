"""Which of a repository's checkouts a logged folder lies in, and so which task it was working on."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from tipstaff.git.repo import Repo

TaskOfCheckout = Callable[[str, str], str | None]
"""The task that a checkout's folder or its branch names."""

_LONGEST_PATH = 4096


class Checkouts:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._found: dict[str, tuple[str, str] | None] = {}

    @cached_property
    def _branches(self) -> dict[str, str | None]:
        """By root, the main one first. Git is asked only if there are linked worktrees."""
        linked = os.path.isdir(os.path.join(self._repo.common_dir, "worktrees"))
        branches = dict(self._repo.worktrees) if linked else {}
        branches.setdefault(self._repo.root, None)
        return branches

    def holds(self, folder: str) -> bool:
        if folder not in self._found:
            self._found[folder] = self._locate(folder)
        return self._found[folder] is not None

    def _locate(self, folder: str) -> tuple[str, str] | None:
        """The innermost checkout around the folder, if it is ours, and the folder without links."""
        if not os.path.isabs(folder) or "\0" in folder or len(folder) > _LONGEST_PATH:
            return None
        real = path = os.path.realpath(folder)
        passed = []
        while path not in self._branches:
            passed.append(path)
            path, name = os.path.split(path)
            if not name:
                return None
        return None if any(self._is_other_repository(inner) for inner in passed) else (path, real)

    def _is_other_repository(self, folder: str) -> bool:
        if not os.path.lexists(os.path.join(folder, ".git")):
            return False
        return os.path.dirname(_git_dir(folder)) != os.path.join(self._repo.common_dir, "worktrees")

    def task(self, folder: str, logged_branch: str, task_of: TaskOfCheckout) -> str | None:
        found = self._found[folder] if self.holds(folder) else None
        if found is None:
            return None
        root, real = found
        removed = _former_worktrees(root, real)
        is_main = root == next(iter(self._branches)) or _git_dir(root) == self._repo.common_dir
        if is_main and not removed:
            return task_of(root, logged_branch)
        # In a worktree the logged branch may be that of the session's parent, or of a sibling.
        if not removed and logged_branch in _branches_once_checked_out(root):
            return task_of(root, logged_branch) or task_of(root, self._branches[root] or "")
        own = [(former, "") for former in removed] + ([] if is_main else [(root, self._branches[root] or "")])
        if task := next(filter(None, (task_of(*checkout) for checkout in own)), None):
            return task
        is_anothers = any(branch == logged_branch for path, branch in self._branches.items() if path != root)
        return None if is_anothers else task_of(root, logged_branch)


def _former_worktrees(root: str, folder: str) -> list[str]:
    """The folders on the way down from the root that may have been worktrees, since removed."""
    candidates = []
    while folder != root:
        parent = os.path.dirname(folder)
        if not os.path.exists(folder) or os.path.basename(parent) in ("worktrees", ".worktrees"):
            candidates.append(folder)
        folder = parent
    return candidates[::-1]


def _git_dir(root: str) -> str:
    marker = os.path.join(root, ".git")
    if os.path.isfile(marker):
        with suppress(OSError, ValueError), open(marker, errors="surrogateescape") as file:
            return os.path.realpath(os.path.join(root, file.readline().removeprefix("gitdir:").strip()))
    return marker


def _branches_once_checked_out(root: str) -> set[str]:
    """A worktree that is used for one task after another shows that in its reflog."""
    try:
        with open(os.path.join(_git_dir(root), "logs", "HEAD"), errors="replace") as file:
            return set(re.findall(r"\tcheckout: moving from (\S+) to ", file.read()))
    except OSError:
        return set()
