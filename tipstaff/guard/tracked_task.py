"""A checkout's task as the trackers have it."""

from msgspec import Struct

from tipstaff.model.finding import Finding
from tipstaff.model.work import Task
from tipstaff.workspace.stamps import Stamps


class TrackedTask(Struct):
    task: Task | None
    name: str
    """The branch's or the folder's name, whichever declares it."""
    folders: list[str]
    """Where the trackers keep their files."""
    failures: list[Finding]
    stamps: Stamps
    key: str = ""
    action: str = ""
    """What `act` had last done to the task when this was read."""
    acted_in: str = ""
