"""What references and reflogs still show of work whose worktree is detached or gone. Times are in seconds."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property

from tipstaff.errors import Unavailable
from tipstaff.git.checkouts import is_detached
from tipstaff.git.commits import existing_commits
from tipstaff.git.references import LOCAL, REMOTE, head_of, list_references
from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.git.trunk import Trunk

_MERGED_LOCALLY = r"merge (\S+): "
_MERGE_SUBJECT = r"(?m)^Merge (?:(?:remote-tracking )?branch '([^']+)'|pull request .*? from (\S+))"
_SLACK = 3600
"""A worktree is made a little before the first turn in it, and committed in a little after the last."""
_LATEST = 2**37
"""A commit may claim any time, and a later one than this is no date."""
_MERGED_WITHIN = 7 * 24 * 3600


class BranchActivity:
    def __init__(self, repo: Repo, trunk: Callable[[], Trunk]) -> None:
        self._repo = repo
        self._find_trunk = trunk
        self._reflogs: dict[str, list[ReflogEntry]] = {}
        self._holders: dict[str, list[str]] = {}

    @cached_property
    def trunk(self) -> str:
        return self._find_trunk().name or self._repo.branch or ""

    @cached_property
    def tips(self) -> dict[str, str]:
        """Gives the commit of each local branch."""
        return {it.branch: it.commit for it in list_references(self._repo.common_dir, LOCAL)}

    @cached_property
    def committed_at(self) -> dict[str, int]:
        """Gives the time of each branch's last commit, here or on a remote."""
        times: dict[str, int] = {}
        # Git lists nothing if one branch is damaged, and spend is counted all the same.
        with suppress(Unavailable):
            for it in list_references(self._repo.common_dir, LOCAL, REMOTE, dated=True):
                times[it.branch] = max(times.get(it.branch, 0), min(it.committed_at, _LATEST))
        return times

    def head_committed_at(self, worktree: str) -> int:
        head = head_of(worktree)
        return min(head.committed_at, _LATEST) if head else 0

    def known_commits(self, commits: Collection[str]) -> set[str]:
        """Picks the full ids that name a commit of this repository."""
        asked = [commit for commit in commits if len(commit) >= 40 and is_detached(commit)]
        return existing_commits(self._repo.common_dir, asked).intersection(asked) if asked else set()

    def was_worked_on(self, branch: str, first: int, last: int) -> bool:
        """Tells whether this repository had that branch at that time, and not just one of its name."""
        moved = any(first - _SLACK <= at <= last + _SLACK for _, at, _ in self._reflog(branch))
        merged = (
            not self._reflog(branch) and 0 <= self.merged_locally.get(branch, -1) - first <= _MERGED_WITHIN
        )
        return (moved or merged) and branch != self.trunk

    def made_from(self, commit: str, first: int, last: int) -> str:
        """Names the one branch that was started in this time from a detached HEAD at or after a commit."""
        starts = {
            branch: start
            for branch in self.tips
            for start, at, message in self._reflog(branch)[:1]
            if first - 1 <= at <= last + _SLACK and message.endswith("from HEAD")
        }
        made = [branch for branch, start in starts.items() if start == commit]
        made = made or [branch for branch, start in starts.items() if self._continues(start, commit)]
        return made[0] if len(made) == 1 else ""

    def _continues(self, commit: str, start: str) -> bool:
        """Tells whether the commit was made after the start, and only one branch has ever been at it."""
        return len(self._branches_by_commit.get(commit, ())) == 1 and self._repo.is_ancestor(start, commit)

    def started_on(self, commit: str, checked_out: str) -> str:
        """Names the branch, other than the trunk, that a worktree at this commit was made from."""
        branches = self._branches_by_commit.get(commit, set())
        if checked_out in branches and checked_out != self.trunk:
            return checked_out
        is_on_one_branch = (
            len(branches) == 1 and self.trunk not in branches and self.trunk not in self.holders(commit)
        )
        return next(iter(branches)) if is_on_one_branch else ""

    @cached_property
    def _branches_by_commit(self) -> dict[str, set[str]]:
        """Gives for each commit the branches that are, or once were, at it."""
        found: dict[str, set[str]] = {}
        for branch, tip in self.tips.items():
            for commit in (tip, *(entry.commit for entry in self._reflog(branch))):
                found.setdefault(commit, set()).add(branch)
        return found

    def holders(self, commit: str) -> list[str]:
        """Lists the local branches that have the commit."""
        if commit not in self._holders:
            self._holders[commit] = []
            # A log may name a commit that this clone lacks.
            with suppress(Unavailable):
                holders = list_references(self._repo.common_dir, f"--contains={commit}", LOCAL)
                self._holders[commit] = [it.branch for it in holders]
        return self._holders[commit]

    @cached_property
    def merged_locally(self) -> dict[str, int]:
        """Gives the time at which the main checkout last merged each branch."""
        entries = reflog_entries(self._repo.common_dir, "HEAD")
        return {it[1]: entry.at for entry in entries if (it := re.match(_MERGED_LOCALLY, entry.message))}

    @cached_property
    def merged_into_trunk(self) -> set[str]:
        """Gives the branches that the trunk's reflog or merge commits name, even deleted ones."""
        message = (entry.message for entry in self._reflog(self.trunk))
        names = {text[6:].partition(":")[0] for text in message if text.startswith("merge ")}
        if tip := self._find_trunk().newest(self._repo):
            subjects = self._repo.ask("log", "--merges", "--format=%s", "--max-count=5000", tip) or ""
            for local, pulled in re.findall(_MERGE_SUBJECT, subjects):
                # GitHub puts the owner before the branch, and Gitea does not.
                names |= {local, pulled, pulled.partition("/")[2]}
        return {name.removeprefix(f"{self._repo.remote}/") for name in names} - {""}

    def _reflog(self, branch: str) -> list[ReflogEntry]:
        if branch not in self._reflogs:
            self._reflogs[branch] = reflog_entries(self._repo.common_dir, LOCAL + branch)
        return self._reflogs[branch]
