"""Warns of an orchestrator whose times lie in the future."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from tipstaff.model.events import time_of
from tipstaff.model.finding import Finding
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER
from tipstaff.records.join import JoinedTasks
from tipstaff.store.opening import run_store
from tipstaff.store.rows import CLOCKS_DIFFER_BY, FAR_AHEAD, can_be_redated
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.store.store import Store

_HALF_A_MINUTE = timedelta(seconds=30)


def note_future_times(context: Context, joined: JoinedTasks) -> None:
    soon = context.now + CLOCKS_DIFFER_BY
    for source, reading in joined.readings.items():
        tasks = () if reading.tracker else reading.tasks
        ahead = {task.id: task.updated_at for task in tasks if task.updated_at and task.updated_at > soon}
        if source == LEDGER:
            ahead |= _arrived_ahead(run_store(context), soon)
        if ahead:
            context.note(_warning(source, ahead, context.now))


def _arrived_ahead(store: "Store", soon: datetime) -> dict[str, datetime]:
    def is_still_ahead(stream: str) -> bool:
        return can_be_redated(stream) and any(time_of(event) > soon for event in store.events(stream)[-1:])

    # A wrong zone is still there to be mended. A wild date that has been dealt with is not.
    arrived = store.arrived_dated_after(soon).items()
    return {_name_of(it): at for it, at in arrived if at <= soon + FAR_AHEAD or is_still_ahead(it)}


def _name_of(stream: str) -> str:
    kind, _, name = stream.partition("/")
    return f"#{name}" if kind == "pr" else name or f"{kind}s"


def _warning(source: str, ahead: dict[str, datetime], now: datetime) -> Finding:
    latest, names = max(ahead.values()), sorted(ahead)
    lead = format_age(latest - now + _HALF_A_MINUTE)
    return Finding(
        level="WARN",
        category="sources",
        kind="future_times",
        subject=source,
        message=f"holds times in the future, by up to {lead} ({few(names)})",
        fix="check the clock of what writes them, and give each time its zone; one without is read as UTC",
        reproduce="tipstaff doctor",
        evidence={"latest": format_time(latest), "about": names},
    )
