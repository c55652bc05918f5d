"""Tells which commits of a repository a command line would leave on no branch."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from tipstaff.git.commits import git_output
from tipstaff.git.references import LOCAL, REMOTE
from tipstaff.git.repo import Repo
from tipstaff.git.trunk import BranchCopies, Trunk
from tipstaff.model.saved import Stash

TrunkOf = Callable[[Repo], Trunk]


class References:
    """One repository's references, and which of them will outlast the line."""

    def __init__(self, repo: Repo, trunk_of: TrunkOf, *, pushes: bool = False, fetches: bool = False) -> None:
        self._repo, self._trunk_of = repo, trunk_of
        self._pushes, self._fetches = pushes, fetches
        self.wiped: dict[str, list[str]] = {}
        """For each branch that is moved or deleted, where each wipe leaves it, if that is known."""

    @cached_property
    def _all(self) -> dict[str, str]:
        fields = "--format=%(refname) %(objectname) %(symref)"
        listing = git_output(self._repo.common_dir, "for-each-ref", fields, LOCAL, REMOTE, "refs/tags/")
        rows = (row.split(" ") for row in os.fsdecode(listing).split("\n")[:-1])
        return {name: commit for name, commit, points_to in rows if not points_to}

    @cached_property
    def branches(self) -> dict[str, str]:
        return {name.removeprefix(LOCAL): it for name, it in self._all.items() if name.startswith(LOCAL)}

    @cached_property
    def trunk(self) -> BranchCopies:
        """Where there is none, the branch of the main checkout stands in for it."""
        found = self._trunk_of(self._repo).branch
        if found and found.tips:
            return found
        name = next(iter(self._repo.worktrees.values()), None) or ""
        return BranchCopies(
            name, self.branches.get(name), self._all.get(f"{REMOTE}{self._repo.remote}/{name}")
        )

    def end_of(self, branch: str) -> str:
        """Gives the commit that a wiped branch surely ends at, or nothing."""
        targets = set(self.wiped[branch])
        return targets.pop() if len(targets) == 1 else ""

    @property
    def kept_commits(self) -> list[str]:
        """Gives a commit that stays reachable after the line, so that its history need not be saved."""
        trunk = self.trunk
        is_wiped = trunk.name in self.wiped
        if trunk.remote and not (is_wiped and self._pushes):
            return [trunk.remote]
        kept = self.end_of(trunk.name) if is_wiped else trunk.local
        if not kept and self._repo.branch and self._repo.branch not in self.wiped:
            kept = self._repo.head
        return [kept] if kept else []

    def stranded(self, commits: Iterable[str], also_kept: Iterable[str] = ()) -> set[str]:
        """Picks those of these commits that nothing will lead to."""
        kept = [
            commit
            for name, commit in self._all.items()
            if name.removeprefix(LOCAL) not in self.wiped and not (self._fetches and name.startswith(REMOTE))
        ]
        kept += filter(None, (*map(self.end_of, self.wiped), *also_kept))
        found = self.beyond(commits, kept)
        return self.beyond(found, self.kept_commits) if found and self._fetches else found

    def is_only_here(self, commit: str) -> bool:
        """Says whether a commit is on no remote and not on the trunk."""
        on_remotes = [it for name, it in self._all.items() if name.startswith(REMOTE)]
        return bool(self.beyond([commit], [*on_remotes, *self.trunk.tips]))

    def beyond(self, commits: Iterable[str], kept: Iterable[str]) -> set[str]:
        kept = set(kept)
        if not (wanted := set(commits) - kept):
            return set()
        lines = [*wanted, *(f"^{it}" for it in kept)]
        return wanted & {
            *git_output(self._repo.common_dir, "rev-list", "--stdin", lines=lines).decode().split()
        }


def stashes_named(repo: Repo, name: str) -> list[Stash]:
    """Gives the stash of this number or name, or all of them if it is not a plain one."""
    listing = repo.ask("log", "--walk-reflogs", "-z", "--format=%H %gs", "refs/stash", "--") or ""
    stashes = [Stash(*row.partition(" ")[::2]) for row in listing.split("\0") if row]
    number = re.fullmatch(r"([0-9]{1,9})|(?:refs/)?stash@\{([0-9]{1,9})\}", name)
    return stashes[int(number[1] or number[2]) :][:1] if number else stashes
