"""A tracker's own statuses, as our states."""

from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from tipstaff.adapters.source import unknown_status_note
from tipstaff.model.finding import Finding
from tipstaff.model.work import STATES, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Setting

UNKNOWN = "unknown"
STATUSES = Setting(
    {},
    "maps a tracker's own status to one of our states",
    {"type": "object", "additionalProperties": {"enum": list(STATES)}},
)

_STOCK = {
    "open": ("open", "todo", "pending", "pinned"),
    "running": ("inprogress", "hooked"),
    "reviewing": ("review", "inreview"),
    "blocked": ("blocked",),
    "stopped": ("deferred", "stopped"),
    "completed": ("closed", "done", "completed"),
    "cancelled": ("cancelled", "canceled", "tombstone", "wontdo", "wontfix"),
}


def status_key(status: str) -> str:
    """Gives what all spellings of a status share, such as `In Progress` and `in_progress`."""
    if not status.isascii():
        status = normalize("NFKC", status)
    return "".join(filter(str.isalnum, status.casefold())) or status.strip()


class Statuses(dict[str, str]):
    """Maps a status to its state. It is a dictionary, so that each spelling is worked out only once."""

    def __init__(self, context: Context, source: str) -> None:
        self.context = context
        self.source = source
        self.meanings = {word: state for state, words in _STOCK.items() for word in words}
        stopped = status_key(context.policy.get(f"sources.{source}.stopped_status", ""))
        if stopped and stopped not in self.meanings:
            self.meanings[stopped] = "stopped"
        mapped = context.policy.get(f"sources.{source}.statuses", {})
        self.mapped = {status_key(status): state for status, state in mapped.items()}
        self.meanings |= self.mapped

    def declare(self, status: str, state: str, over_stock: bool = False) -> None:
        """Learn a status from the tracker's own configuration. The policy has the last word."""
        word = status_key(status)
        if word not in (self.mapped if over_stock else self.meanings):
            self.meanings[word] = state
            self.clear()

    def __missing__(self, status: str) -> str:
        state = self[status] = self.meanings.get(status_key(status), UNKNOWN)
        return state

    def first_meaning(self, state: str, statuses: Iterable[str]) -> str | None:
        return next((status for status in statuses if self[status] == state), None)

    def report_unknown(self, tasks: list[Task]) -> None:
        """Leaves one note for each status that nothing maps."""
        if UNKNOWN not in self.values() or self.context.reach == "tree":
            return
        groups: dict[str, list[Task]] = {}
        for task in tasks:
            if task.state == UNKNOWN:
                groups.setdefault(status_key(task.status), []).append(task)
        for group in groups.values():
            self.context.note(self._unknown_note(group))

    def _unknown_note(self, tasks: list[Task]) -> Finding:
        status = Counter(task.status for task in tasks).most_common(1)[0][0]
        ids = [task.id for task in tasks]
        cause = f"the status {status!r} is unknown" if status else "no status is given"
        mapping = f"map it under sources.{self.source}.statuses in the policy, to one of: {', '.join(STATES)}"
        fix = mapping if status else "give each task a status"
        return unknown_status_note(self.source, status, ids, cause, fix)
