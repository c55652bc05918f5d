"""Work that nobody is attending to."""

from datetime import datetime

from msgspec import Struct

from tipstaff.model.pull_steps import PullStep
from tipstaff.model.work import PullRequest, Task

CLAIMED = ("claimed", "running")


class Sign(Struct, gc=False):
    """A sign of life."""

    at: datetime
    task: str
    """The task that showed it, which may be a descendant of the one in question."""
    what: str


class AbandonedClaim(Struct, gc=False):
    """The record `abandoned_claims` lists these, longest idle first."""

    task: Task
    last_sign: Sign | None
    """None if nothing about the task has a time, so that it cannot be judged."""
    release_command: str = ""
    """What hands it back in its tracker."""
    close_command: str = ""
    landed: str = ""
    """What suggests that its work is finished, if anything does."""
    made_on: str = ""
    """The branch or worktree that holds the claim, if this checkout shows the task as open."""
    repeats: str = ""
    """`subtask` if one of its subtasks is abandoned too, `tracker` if its whole tracker was left behind."""
    pull_steps: list[PullStep] = []
    """What each open pull request of the task, or of a subtask, needs. Such a task is not handed back."""
    may_be_in_review: str = ""
    """Its pushed branch, if the forge could not be asked for a pull request. It is not handed back either."""
    off_trunk: list[PullRequest] = []
    """Those that were merged into a work branch, and have not landed. It is not closed or handed back."""


class UnpushedWork(Struct):
    """The record `unpushed` lists these: what one abandoned or stopped task alone holds."""

    task: Task
    commits: dict[str, list[str]] = {}
    """By branch, or by folder for a detached worktree. Newest first."""
    files: dict[str, list[str]] = {}
    """Uncommitted changes, by worktree."""
    detached: list[str] = []
    """The keys of `commits` that are folders."""
    unseen: list[str] = []
    """Branches that were pushed once, to where this clone does not fetch from. They cannot be judged."""
    remote: str = ""
    """Where it could be pushed."""
    obstacle: str = ""
    """Why a commit or a plain push will not do, as during and after a rebase."""
    command: str = ""
    """What to do in that case."""
