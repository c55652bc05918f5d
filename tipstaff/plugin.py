"""What a plug-in imports to add sources, records and rules."""

from tipstaff.adapters.source import FleetControl, PullRequestControl, Reading, Source, TaskControl
from tipstaff.adapters.trackers.statuses import STATUSES
from tipstaff.adapters.trackers.tracker import TaskStamp, Tracker, with_operand
from tipstaff.errors import ParseError, Refused, Skip, Unavailable
from tipstaff.formats.text import decode
from tipstaff.model.work import Agent, BrokenTask, Project, PullRequest, Task, Vouches
from tipstaff.records.work import load_work
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.registry import Plugin, Setting, SourceSpec

__all__ = [
    "STATUSES",
    "Agent",
    "BrokenTask",
    "Context",
    "FleetControl",
    "ParseError",
    "Plugin",
    "Project",
    "PullRequest",
    "PullRequestControl",
    "Reading",
    "Record",
    "Refused",
    "Setting",
    "Skip",
    "Source",
    "SourceSpec",
    "Task",
    "TaskControl",
    "TaskStamp",
    "Tracker",
    "Unavailable",
    "Vouches",
    "decode",
    "load_work",
    "with_operand",
]
