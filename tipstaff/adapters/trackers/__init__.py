"""Task trackers kept in the repository."""

from functools import partial
from typing import Any

from tipstaff.model.work import STATES
from tipstaff.workspace.registry import Setting, SourceSpec, resolve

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
_USUAL_PLACES = {
    "backlog": ("backlog", ".backlog", "backlog.config.yml"),
    "specs": ("specs", ".specify", ".kiro", "openspec"),
    "taskmaster": (".taskmaster", "tasks"),
}
"""Where none of these is there, and the policy names no other place, a tracker is not even imported."""


def _detect(name: str, context: Any) -> Any:
    usual = _SETTINGS.get(name, {}).get("path")
    is_moved = usual and context.policy[f"sources.{name}.path"] != usual.default
    if name in _USUAL_PLACES and not is_moved and not any(map(context.tree.exists, _USUAL_PLACES[name])):
        return None
    return resolve(f"{__name__}.{name}:detect")(context)


# Every public module here is a tracker, so that adding one takes one file.
SOURCES = [
    SourceSpec(
        name,
        # No hook has a rule about spec folders, and they do not take the place of a forge's issues.
        "local" if name == "specs" else "tree",
        partial(_detect, name),
        {} if name == "specs" else _SETTINGS.get(name, {}) | {"statuses": STATUSES},
        approvals=_APPROVALS.get(name),
    )
    for name in ("backlog", "beads", "specs", "taskmaster")
]
