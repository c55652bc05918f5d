"""Branches and worktrees, and whether the work on them has landed."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Commit(Struct, array_like=True, frozen=True, gc=False):
    id: str
    parents: tuple[str, ...]
    at: datetime
    """When it was committed. A rebase changes this, and keeps `authored_at`."""
    authored_at: datetime
    author: str
    """`Name <address>`."""
    subject: str
    trailers: tuple[tuple[str, str], ...] = ()
    """The `Key: value` lines that end its message, such as `Co-Authored-By`."""


class Landing(Struct, array_like=True, frozen=True, gc=False):
    """How one change stands to the branch that it is meant for, its base."""

    state: Literal["landed", "unlanded", "empty", "unknown"]
    """`empty` if it never had a commit of its own."""
    reason: str = ""
    """How it landed, what reverted it, or why that is not known."""
    fork: str = ""
    """The commit of the base that the change starts from."""
    commits: tuple[str, ...] = ()
    """Its own, newest first."""
    files: tuple[str, ...] = ()
    landed_as: str = ""
    """The commit of the base that brought it in."""
    landed_at: datetime | None = None
    reverted_by: str = ""

    @property
    def holds_work(self) -> bool:
        """Whether it is known to change something that the base lacks."""
        return self.state == "unlanded" and bool(self.files or not self.fork)


class Branch(Struct, frozen=True, kw_only=True):
    """The record `branches` lists these, the most recent first. The trunk is not among them.

    A local branch, its copies on remotes and its worktree are one `Branch`.
    """

    name: str
    """Without a remote's name. For a detached worktree, its folder."""
    tip: str
    state: Literal["active", "stranded", "landed", "unknown"]
    reason: str = ""
    """How it landed, what reverted it, or why the state is not known."""
    task: str | None = None
    local: bool = False
    remotes: tuple[str, ...] = ()
    """The remotes that have a branch of this name."""
    pushed: bool = False
    """Whether some remote holds all of its commits."""
    worktree: str | None = None
    detached: bool = False
    uncommitted: tuple[str, ...] = ()
    """The changed and the untracked files in its worktree, apart from a tracker's own."""
    commits: tuple[Commit, ...] = ()
    """Its own, newest first. A branch that has landed keeps them."""
    files: tuple[str, ...] = ()
    """What those commits change, taken together."""
    fork: str = ""
    """The commit of the trunk that they start from."""
    last_at: datetime
    """Its last commit or uncommitted edit; with neither, when it was made."""
    landed_as: str = ""
    landed_at: datetime | None = None
    """When its commits reached the trunk. Set even if uncommitted changes keep it from being `landed`."""

    @property
    def dirty(self) -> bool:
        return bool(self.uncommitted)


class Collision(Struct, frozen=True):
    """The record `collisions` lists these: two active branches that would conflict if both were merged."""

    one: Branch
    other: Branch
    """The one that was worked on longer ago."""
    files: tuple[str, ...]
