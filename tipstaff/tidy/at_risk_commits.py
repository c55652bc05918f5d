"""Tells which commits of a repository a command line would leave on no branch."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from tipstaff.formats import limits
from tipstaff.git.commits import git_output
from tipstaff.git.references import LOCAL, REMOTE
from tipstaff.git.repo import Repo
from tipstaff.git.trunk import BranchCopies, Trunk
from tipstaff.model.saved import Stash
from tipstaff.tidy.git_objects import needed_objects

TrunkOf = Callable[[Repo], Trunk]

_MOST_SPARE_COMMITS = 100
_MOST_SPARE_BYTES = 4 * limits.MEGABYTE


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

    def kept_commits(self, saved: Iterable[str], may_go: str | None = None) -> list[str]:
        """Gives the commits whose history a save of these can do without. `may_go` is a branch.

        Only the trunk is sure to outlast a save, so what other branches hold is copied too if it is little.
        """
        wanted, kept = {*filter(None, saved)}, self._lasting
        some = self._walk(wanted, kept, f"--max-count={_MOST_SPARE_COMMITS + 1}")
        are_few = len(some) <= _MOST_SPARE_COMMITS
        if are_few and sum(it.size for it in needed_objects(self._repo, some, kept)) <= _MOST_SPARE_BYTES:
            return kept
        rows = self._walk(wanted, [*kept, *self._left(may_go)], "--boundary")
        return sorted({*kept, *wanted.difference(rows), *(it[1:] for it in rows if it.startswith("-"))})

    @property
    def _lasting(self) -> list[str]:
        """Gives a commit of the trunk that stays reachable after the line, or what stands in for one."""
        trunk = self.trunk
        is_wiped = trunk.name in self.wiped
        if trunk.remote and not (is_wiped and self._pushes):
            return [trunk.remote]
        kept = self.end_of(trunk.name) if is_wiped else trunk.local
        if not kept and self._repo.branch and self._repo.branch not in self.wiped:
            kept = self._repo.head
        return [kept] if kept else []

    def _left(self, may_go: str | None = None) -> list[str]:
        """Lists where the references are that the line leaves."""
        gone = {*self.wiped, *({may_go} - {self.trunk.name} if may_go else ())}
        untouched = (
            commit
            for name, commit in self._all.items()
            if name.removeprefix(LOCAL) not in gone and not (self._fetches and name.startswith(REMOTE))
        )
        return [*untouched, *filter(None, map(self.end_of, self.wiped))]

    def stranded(self, commits: Iterable[str], also_kept: Iterable[str] = ()) -> set[str]:
        """Picks those of these commits that nothing will lead to."""
        found = self._beyond(commits, [*self._left(), *filter(None, also_kept)])
        return self._beyond(found, self._lasting) if found and self._fetches else found

    def is_only_here(self, commit: str) -> bool:
        """Says whether a commit is on no remote and not on the trunk. Without one, other branches count."""
        on_remotes = [it for name, it in self._all.items() if name.startswith(REMOTE)]
        return bool(
            self._beyond([commit], [*on_remotes, *(self.trunk.tips or self._left(self._repo.branch))])
        )

    def _beyond(self, commits: Iterable[str], kept: list[str]) -> set[str]:
        wanted = set(commits)
        return wanted.intersection(self._walk(wanted, kept))

    def _walk(self, commits: set[str], kept: list[str], *options: str) -> list[str]:
        if commits.issubset(kept):
            return []
        lines = [*commits, *(f"^{it}" for it in set(kept))]
        return (
            git_output(self._repo.common_dir, "rev-list", *options, "--stdin", lines=lines).decode().split()
        )


def stashes_named(repo: Repo, name: str) -> list[Stash]:
    """Gives the stash of this number or name, or all of them if it is not a plain one."""
    listing = repo.ask("log", "--walk-reflogs", "-z", "--format=%H %gs", "refs/stash", "--") or ""
    stashes = [Stash(*row.partition(" ")[::2]) for row in listing.split("\0") if row]
    number = re.fullmatch(r"([0-9]{1,9})|(?:refs/)?stash@\{([0-9]{1,9})\}", name)
    return stashes[int(number[1] or number[2]) :][:1] if number else stashes
