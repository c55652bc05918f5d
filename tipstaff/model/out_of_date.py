"""The ways in which a tracker falls behind the work that it describes."""

from datetime import datetime

from msgspec import Struct

from tipstaff.model.work import PullRequest, Task


class TaskCommit(Struct, gc=False):
    """A commit, and the task that its subject declares, if any."""

    commit: str
    at: datetime
    subject: str
    task: str | None = None


class LandedTask(Struct):
    """The record `landed_tasks` lists these: a live task, and what shows that its work is on the trunk."""

    task: Task
    pull_requests: list[PullRequest] = []
    commits: list[TaskCommit] = []
    """Newest first."""
    branches: list[str] = []
    close_command: str = ""


class LeftBehind(Struct):
    """The record `trackers_left_behind` lists these."""

    source: str
    path: str
    changed_at: datetime
    commits_since: int
    live: list[Task]
    is_export: bool = False
    """Whether the tasks came from a file that may lag behind the tracker's own database."""


class OverwrittenTask(Struct):
    task: Task
    commit: str
    """The one that put the older copy there. Empty if that is not committed yet."""
    parent: str
    """The commit that still has the newer copy."""
    lost_state: str
    lost_at: datetime
    """The time of the newer copy."""


class Overwrite(Struct):
    """The record `overwrites` lists these: one tracker's tasks that are older than they once were."""

    source: str
    path: str
    tasks: list[OverwrittenTask]


class FinishedSpec(Struct):
    """The record `finished_specs` lists these: wholly ticked, and of a kind that is then archived."""

    task: Task
    since: datetime
    boxes: int
    archive_command: str
