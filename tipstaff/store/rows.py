"""How an event is stored: what makes it the same as another, and which events it is read with."""

import re
from datetime import datetime, timedelta

import msgspec

from tipstaff.formats.digests import blake2b_16
from tipstaff.model.events import BY_AGENT, FIELDS, LONGEST_ID, Event, readable_event, time_of
from tipstaff.model.times import EPOCH

Row = tuple[bytes, str, int, str]
"""Identity, stream, time in microseconds, and JSON."""

MICROSECOND = timedelta(microseconds=1)
CLOCKS_DIFFER_BY = timedelta(minutes=1)
FAR_AHEAD = timedelta(days=1)
"""No mistaken zone, and no correction of a clock, moves a time as far as this."""

INTENT = "judgement.intent"
RESULT = "judgement.result"
COMMAND = "judgement.command"
"""One of the policy's commands is about to begin, or has ended."""
REVERSED = "judgement.reversed"
"""Someone reversed an action behind our back, and a cycle noticed."""
LAPSED = "judgement.lapsed"
"""The task that an action stopped has been finished."""
REDATED = "judgement.redated"
"""Lists the events of a stream that were already there at its own time, though they are dated later."""
AUDIT_EVENTS = (INTENT, RESULT, COMMAND, REVERSED, LAPSED)

_AUDIT_STREAMS = [f"{origin}/{name}" for origin in ("event", "imported") for name in AUDIT_EVENTS]
_WORK_STREAM = rf"agent|project|pr/[0-9]{{1,16}}|task/[^\0]{{1,{LONGEST_ID}}}"


def can_be_redated(stream: object) -> bool:
    return stream in _AUDIT_STREAMS or (isinstance(stream, str) and bool(re.fullmatch(_WORK_STREAM, stream)))


def stream_of(event: Event) -> str:
    """Names the stream that it is read with: `task/ID`, `pr/N`, `agent`, `project` or `event/NAME`."""
    name = event["event"]
    topic = name.partition(".")[0]
    if name in FIELDS and topic in ("agent", "project"):
        return str(topic)
    if name in FIELDS and topic == "pr":
        return f"pr/{event['number']}"
    if name == REDATED and can_be_redated(event.get("stream")):
        return str(event["stream"])
    task = str(event.get("task", ""))
    # An unknown event joins a task's timeline too, if what it names could be a task.
    names_task = name in FIELDS or (0 < len(task) <= LONGEST_ID and task.isprintable())
    return f"task/{task}" if names_task and topic not in ("judge", "judgement") else f"event/{name}"


def micros_of(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def row_of(event: Event, *, imported: bool = False) -> Row:
    """Gives the event's row. An imported audit record has streams of its own, so it cannot pass for ours."""
    micros, stream = micros_of(time_of(event)), stream_of(event)
    if imported and stream.removeprefix("event/") in AUDIT_EVENTS:
        stream = stream.replace("event/", "imported/")
    identity = _identity(event, micros, without=BY_AGENT)
    return identity, stream, micros, msgspec.json.encode(event).decode()


def whole_identity(event: Event) -> bytes:
    """Returns the identity in which `by_agent` counts like any other field, as in the first release."""
    return _identity(event, micros_of(time_of(event)))


def former_identities(event: Event) -> list[bytes]:
    """Returns the other identities under which a release may have stored this line."""
    former = [whole_identity(event)] if BY_AGENT in event else []
    if event["event"] == "pr.opened" and (seen := readable_event(event)):
        # The second release gave these two their types before it stored them.
        names = [name for name in ("auto_merge", "head") if name in seen and type(event[name]) is not dict]
        if typed := {name: seen[name] for name in names if seen[name] is not event[name]}:
            former.append(row_of(event | typed)[0])
    return former


def _identity(event: Event, micros: int, without: str | None = None) -> bytes:
    if event.get("id") not in (None, ""):
        return blake2b_16(b"id " + str(event["id"]).encode())
    content = event | {"ts": micros}
    if without:
        content.pop(without, None)
    return blake2b_16(msgspec.json.encode(content, order="sorted"))
