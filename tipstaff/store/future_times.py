"""Warns of events that are dated in the future."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from tipstaff.model.events import time_of
from tipstaff.model.finding import Finding
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER, Task
from tipstaff.store.rows import CLOCKS_DIFFER_BY, FAR_AHEAD, can_be_redated

if TYPE_CHECKING:
    from tipstaff.store.store import Store

_MINUTE = timedelta(minutes=1)


def future_times(store: "Store", tasks: list[Task], now: datetime) -> Finding | None:
    soon = now + CLOCKS_DIFFER_BY
    ahead = {
        f"task/{task.id}": task.updated_at for task in tasks if task.updated_at and task.updated_at > soon
    }
    for stream, at in store.arrived_dated_after(soon).items():
        # A wrong zone is still there to be mended. A wild date that has been dealt with is not.
        if at <= now + FAR_AHEAD or (can_be_redated(stream) and _is_still_ahead(store, stream, soon)):
            ahead[stream] = at
    if not ahead:
        return None
    latest = max(ahead.values())
    lead = format_age(latest - now + _MINUTE / 2)
    names = list(dict.fromkeys(map(_name_of, sorted(ahead))))
    return Finding(
        level="WARN",
        category="sources",
        kind="future_times",
        subject=LEDGER,
        message=f"holds times in the future, by up to {lead} ({few(names)})",
        fix="check the clock of what writes them, and give each time its zone; one without is read as UTC",
        reproduce="tipstaff ledger export",
        evidence={"latest": format_time(latest), "about": names},
    )


def _is_still_ahead(store: "Store", stream: str, moment: datetime) -> bool:
    return any(time_of(event) > moment for event in store.events(stream)[-1:])


def _name_of(stream: str) -> str:
    kind, _, name = stream.partition("/")
    return f"#{name}" if kind == "pr" else name or f"{kind}s"
