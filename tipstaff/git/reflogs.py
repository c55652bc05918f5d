"""What a branch's reflog tells: whether commits were made on it, which the graph forgets once it merges."""

import os
import re
from datetime import datetime

from msgspec import Struct

from tipstaff.git.log import moment

_ENTRY = r"(?m)^\w+ (\w+) .*> (\d+) [-+]\d+(?:\t(.*))?$"
_MAKES_A_COMMIT = r"(?:commit|cherry-pick|revert|am)\b[^:]*: ?(.*)"
_START = r"branch: (?:Created from|Reset to) (.*)"
_FOLLOWS = r"(?:pull|rebase|reset|Branch: renamed|merge)\b"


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
    """A worktree's tip, and when it was last checked out."""
    entries = _entries(os.path.join(git_dir, "logs", "HEAD"))
    start = max((index for index, entry in enumerate(entries) if entry[2].startswith("checkout:")), default=0)
    made = _made(entries[start:])
    return Tip(commit, made, not made), moment(int(entries[start][1])) if entries else None


def read_reflog(common_dir: str, reference: str, commit: str, trunk: str) -> tuple[Tip, datetime | None]:
    """A branch's tip, and when the branch was made."""
    if not (entries := _entries(os.path.join(common_dir, "logs", reference))):
        return Tip(commit), None
    made = _made(entries)
    start = re.match(_START, entries[0][2])
    # One that starts from its copy on a remote inherits the commits of that.
    starts_bare = start is not None and not start[1].endswith(reference.removeprefix("refs/heads"))
    unused = starts_bare and not made and all(_only_follows(said, trunk) for _, _, said in entries[1:])
    return Tip(commit, made, unused), moment(int(entries[0][1]))


def _entries(path: str) -> list[tuple[str, str, str]]:
    """Oldest first: the new commit, the time and the message."""
    try:
        with open(path, errors="replace", encoding="utf-8") as file:
            return re.findall(_ENTRY, file.read())
    except OSError:
        return []


def _made(entries: list[tuple[str, str, str]]) -> tuple[str, ...]:
    return tuple(
        word for new, _, said in entries if (it := re.match(_MAKES_A_COMMIT, said)) for word in (new, it[1])
    )


def _only_follows(said: str, trunk: str) -> bool:
    action = said.partition(":")[0]
    if action.startswith(("merge ", "pull ")):
        return action.endswith(trunk) or action.startswith("pull -")
    return bool(re.match(_FOLLOWS, said))
