"""What a branch's reflog tells: whether commits were made on it, which the graph forgets once it merges."""

import os
import re
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from tipstaff.git.log import from_timestamp
from tipstaff.git.references import LOCAL, REMOTE
from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries

_MAKES_A_COMMIT = r"(?:commit|cherry-pick|revert|am)\b[^:]*: ?(.*)"
_MAKES_A_MERGE = r"(?:merge|pull)\b.*: Merge made by "
_START = r"branch: (?:Created from|Reset to) (.*)"
_COPIED = r"Branch: copied (\S+) to "
_RENAMED = r"Branch: renamed refs/heads/(\S+) to "
_MOVES_TO = r"(?:merge|pull(?: -\S+)* \S+) (\S+): Fast-forward|(?:reset: moving|branch: Reset) to (\S+)$"
_STEPS_BACK = r"reset: moving to (?:HEAD|@)[~^]"


class Tip(Struct, array_like=True, frozen=True):
    """A commit at the head of a branch, with what is known of how it got there."""

    commit: str
    made: tuple[str, ...] = ()
    """For each commit that was made on the branch, its id and its subject."""
    unused: bool = False
    """Whether the branch is known never to have had a commit of its own."""

    @property
    def last_made(self) -> str:
        return self.made[::2][-1]


def detached_tip(git_dir: str, commit: str) -> tuple[Tip, datetime | None]:
    """Gives a worktree's tip, and when it was last checked out."""
    if not (entries := reflog_entries(git_dir, "HEAD")):
        return Tip(commit), None
    recent = _since_last(entries, "checkout:")
    made = _made(recent)
    # It may have left its own work for a while. Git names the commit that it left only if it was detached.
    left = f"checkout: moving from {commit} "
    came_back = commit in _made(entries) and any(it.message.startswith(left) for it in entries)
    has_work = made or came_back or any(re.match(_MAKES_A_MERGE, it.message) for it in recent)
    return Tip(commit, made, not has_work), from_timestamp(recent[0].at)


def read_reflog(common_dir: str, reference: str, commit: str, trunk: str) -> tuple[Tip, datetime | None]:
    """Gives a branch's tip, and when the branch was made."""
    if not (entries := own_entries(common_dir, reference)):
        return Tip(commit), None
    made = _made(entries)
    is_logged = entries[-1].commit == commit
    unused = not made and is_logged and _Moves(common_dir, reference, entries, trunk).bring_no_work()
    return Tip(commit, made, unused), from_timestamp(entries[0].at)


def last_commit_time(common_dir: str, reference: str) -> int | None:
    """Tells when a commit was last made on a branch, in seconds."""
    entries = reversed(own_entries(common_dir, reference))
    return next((entry.at for entry in entries if entry.message.startswith("commit")), None)


def own_entries(common_dir: str, reference: str) -> list[ReflogEntry]:
    """Leaves out what a copy of a branch inherits from the original's reflog."""
    return _since_last(reflog_entries(common_dir, reference), _COPIED)


def _since_last(entries: list[ReflogEntry], pattern: str) -> list[ReflogEntry]:
    matches = re.compile(pattern).match
    return entries[max((index for index, it in enumerate(entries) if matches(it.message)), default=0) :]


def _made(entries: list[ReflogEntry]) -> tuple[str, ...]:
    return tuple(
        word
        for new, _, message in entries
        if (it := re.match(_MAKES_A_COMMIT, message))
        for word in (new, it[1])
    )


class _Moves:
    """The moves of a branch on which no commit was made. Work can also come by a pull, a merge or a reset."""

    def __init__(self, common_dir: str, reference: str, entries: list[ReflogEntry], trunk: str) -> None:
        self._common_dir = common_dir
        self._entries = entries
        self._trunk = trunk
        former = (it[1] for entry in entries if (it := re.match(_RENAMED, entry.message)))
        self._names = {reference.removeprefix(LOCAL), *former}

    def bring_no_work(self) -> bool:
        """Tells whether it was cut from something else, and has only followed that or the trunk since."""
        first = self._entries[0].message
        start = re.match(_START, first) or re.match(_COPIED, first)
        if not start or self._may_be_own_copy(start[1]):
            return False
        followed = {self._trunk, self._branch_in(start[1])} - {"HEAD", "@"}
        return all(
            entry.commit == before.commit or self._follows(entry, followed)
            for before, entry in pairwise(self._entries)
        )

    def _may_be_own_copy(self, source: str) -> bool:
        """Tells whether it began as its own copy on a remote, whose commits it then inherited."""
        if source == "FETCH_HEAD":
            return True
        if source.startswith(LOCAL) or not source.endswith(tuple(f"/{name}" for name in self._names)):
            return False
        if (branch := self._branch_in(source)) != source:
            return branch in self._names
        # What stands before the name is a folder of local branches, or a remote that has since gone.
        return not reflog_entries(self._common_dir, LOCAL + source)

    def _follows(self, entry: ReflogEntry, followed: set[str]) -> bool:
        move = re.match(_MOVES_TO, entry.message)
        if move and self._branch_in(move[1] or move[2]) in followed:
            return True
        if re.match(_STEPS_BACK, entry.message):
            return True
        # A plain pull or a rebase names no branch, so look whether one of those was there first.
        folders = [LOCAL, *(f"{REMOTE}{remote}/" for remote in self._remotes)]
        from_here = (*(f"merge {name}:" for name in self._names), "update by push")
        return any(
            theirs.commit == entry.commit
            and (theirs.at < entry.at or (theirs.at == entry.at and not theirs.message.startswith(from_here)))
            for folder in folders
            for name in followed
            for theirs in reflog_entries(self._common_dir, folder + name)
        )

    def _branch_in(self, revision: str) -> str:
        """Drops the remote, and git's folders, from a branch's name."""
        short = re.sub(r"^(?:refs/)?remotes/", "", revision)
        remote = next((it for it in self._remotes if short.startswith(f"{it}/")), None)
        return short.removeprefix(f"{remote}/") if remote else revision.removeprefix(LOCAL)

    @cached_property
    def _remotes(self) -> list[str]:
        """Lists the remotes, the longest name first. Asking git would cost a process for each branch."""
        with suppress(OSError), open(os.path.join(self._common_dir, "config"), errors="replace") as file:
            return sorted(re.findall(r'(?m)^\[remote "(.*)"\]', file.read()), key=len, reverse=True)
        return []
