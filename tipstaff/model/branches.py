"""Branches and worktrees, and whether the work on them has landed."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

_LONG_LIVED = (
    r"main|master|trunk|dev|devel|develop(?:ment)?|next|canary|nightly|beta|alpha|integration|staging|stage|qa|uat"
    r"|prod(?:uction)?|live|stable|lts|maint(?:enance)?|gh-pages|releases?(?:/.*)?"
    # A line of versions, as in `v1.x`, `2.4`, `release-1.2` and `4.2-stable`.
    r"|(?:(?:rel(?:ease)?|stable|maint(?:enance)?|support|lts|branch|version)[-_/]?)?"
    r"v?\d+(?:(?:\.(?:\d+|x))+|-\d+(?=-stable))"
    r"(?:[-_/](?:stable|maint(?:enance)?|lts|dev(?:elop)?|release|branch|main))?|v\d+|(?:stable|lts|support)/[^/]+"
)
# GitHub's and Mergify's, Trunk's, Graphite's and Aviator's. Only GitHub's name says where it will land.
_MERGE_QUEUE = (
    r"gh-readonly-queue/(.+)/pr-\d+-\w+"
    r"|(?:tmp-)?mergify/merge-queue/.+|trunk-(?:merge|temp)/.+|gtmq_.+|mq-(?:bot|tmp)-.+"
)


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
    """What the remainder changes; once it has landed, what all of its commits do."""
    landed_as: str = ""
    """The commit of the base that brought it in, or the part of it before the remainder."""
    landed_at: datetime | None = None
    reverted_by: str = ""
    remainder: tuple[str, ...] = ()
    """Those of its commits that come after the last point up to which it has landed, newest first."""
    start: str = ""
    """The commit that the remainder's change is measured from: that point, or else the fork."""

    @property
    def holds_work(self) -> bool:
        """Tells whether it is known to change something that the base lacks."""
        return self.state == "unlanded" and bool(self.files or not self.fork)


class Branch(Struct, frozen=True, kw_only=True):
    """The record `branches` lists these, the most recent first. The trunk is not among them.

    A local branch, its copies on remotes and its worktree are one `Branch`.
    """

    name: str
    """Without a remote's name. For a detached worktree, its folder."""
    tip: str
    state: Literal["active", "stranded", "landed", "reverted", "unknown"]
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
    remainder: tuple[Commit, ...] = ()
    """Those after the last point up to which it has landed."""
    files: tuple[str, ...] = ()
    """What the remainder changes, taken together; once it has landed, what all of its commits do."""
    base: str = ""
    """The name of the branch that it is meant for: the trunk, or a long-lived one."""
    base_tip: str = ""
    fork: str = ""
    """The commit of the base that its commits start from."""
    stacked_on: str | None = None
    """The branch whose unlanded commits it is built on."""
    last_at: datetime
    """Its last commit or uncommitted edit; with neither, when it was made."""
    landed_as: str = ""
    landed_at: datetime | None = None
    """When its commits, or those before the remainder, reached the base. It may be `active` all the same."""
    reverted_by: str = ""
    """The commit of the base that took its work out again."""

    @property
    def dirty(self) -> bool:
        return bool(self.uncommitted)

    @property
    def landed_until(self) -> datetime | None:
        """Gives the time at which the work on its landed part ended, if only a part has landed."""
        if not self.landed_at or self.state in ("landed", "unknown"):
            return None
        left = {commit.id for commit in self.remainder}
        ended = max((it.authored_at for it in self.commits if it.id not in left), default=self.landed_at)
        began = min((it.authored_at for it in self.remainder), default=self.last_at)
        # Seeing a change through to its landing is work on that change.
        return self.landed_at if ended <= self.landed_at < began else ended


class Collision(Struct, frozen=True):
    """The record `collisions` lists these: two active branches that would conflict if both were merged."""

    one: Branch
    other: Branch
    """The one that was worked on longer ago."""
    files: tuple[str, ...]


def is_long_lived_name(name: str) -> bool:
    return re.fullmatch(_LONG_LIVED, name) is not None


def has_version(name: str) -> bool:
    return any(map(str.isdigit, name))


def queued_for(name: str) -> str | None:
    """Gives the branch that a merge queue's is for, or "" if it does not say. None if it is no queue's."""
    found = re.fullmatch(_MERGE_QUEUE, name)
    return found[1] or "" if found else None
