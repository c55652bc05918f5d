"""An event that was already stored at some moment did not happen after it, whatever its date says.

Stored events never change. A `judgement.redated` event names those that were dated in the future, and
they are read as if they had come just before it. So the order survives an export.
"""

from contextlib import suppress
from datetime import datetime

from tipstaff.model.events import Event, time_of
from tipstaff.model.times import format_time, parse_time
from tipstaff.store.rows import MICROSECOND, REDATED, row_of

FIRST_DATED = "first_dated"
"""On an event that is read at another time than it gives: the time that it gives."""


def first_dated(event: Event) -> datetime:
    with suppress(KeyError, ValueError):
        return parse_time(str(event[FIRST_DATED]))
    return time_of(event)


def mark_of(event: Event) -> str:
    """Gives a short name for the event, the same before and after it is redated."""
    stored = dict(event)
    stored["ts"] = first_dated(event).isoformat()
    stored.pop(FIRST_DATED, None)
    return row_of(stored)[0][:8].hex()


def redated(stream: list[Event]) -> list[Event]:
    """Puts a stream that is in order of time into its true order."""
    if not any(event["event"] == REDATED for event in stream):
        return stream
    times: dict[str, str] = {}
    events = []
    for event in stream:
        if event["event"] == REDATED:
            before = format_time(time_of(event) - MICROSECOND, "microseconds")
            if isinstance(marks := event.get("events"), list):
                for mark in marks:
                    times.setdefault(str(mark), before)
        elif times and (time := times.get(mark_of(event))):
            events.append(event | {"ts": time, FIRST_DATED: event["ts"]})
        else:
            events.append(event)
    return sorted(events, key=time_of)
