"""Task trackers kept in the repository."""

import os

from tipstaff.model.work import STATES
from tipstaff.workspace.registry import Setting, SourceSpec

STATUSES = Setting(
    {},
    "maps a tracker's own status to one of our states",
    {"type": "object", "additionalProperties": {"enum": list(STATES)}},
)
_SETTINGS = {
    "backlog": {
        "path": Setting("", "empty finds the folder as Backlog.md does"),
        "stopped_status": Setting(
            "", "what `act` sets; empty takes the project's first status that means stopped"
        ),
    },
    "beads": {"path": Setting(".beads")},
    "taskmaster": {"path": Setting(".taskmaster/tasks/tasks.json")},
}
_APPROVALS = {"backlog": f"{__name__}.backlog:approvals"}

# Every public module here is a tracker, so that adding one takes one file.
SOURCES = [
    SourceSpec(
        name,
        # No hook has a rule about spec folders, and they do not take the place of a forge's issues.
        "local" if name == "specs" else "tree",
        f"{__name__}.{name}:detect",
        {} if name == "specs" else _SETTINGS.get(name, {}) | {"statuses": STATUSES},
        approvals=_APPROVALS.get(name),
    )
    for name in sorted(
        file[:-3] for file in os.listdir(__path__[0]) if file.endswith(".py") and file[0] != "_"
    )
]
