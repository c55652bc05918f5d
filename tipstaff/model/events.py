"""The events of the work ledger: their fields, and checking one against them.

Every release keeps the fields and events that it does not know, so a store may hold any JSON under a name
that gets its meaning later. Only `FIELDS` is therefore checked on the way in, and it never changes. A new
field or event goes into `LATER_FIELDS`, which is applied on the way out.
"""

import math
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from tipstaff.errors import suggestion
from tipstaff.model.times import format_time, parse_time
from tipstaff.model.work import LIVE, STATES

Event = dict[str, Any]
FieldType = str | tuple[str, ...]
"""A kind of value, or the words that it may be."""

_PROJECT: dict[str, FieldType] = {"project": "id", "reason?": "text"}
FIELDS: dict[str, dict[str, FieldType]] = {
    "task.created": {
        "task": "id",
        "title?": "text",
        "project?": "id",
        "depends_on?": "ids",
        "join?": ("all_success", "all_settled"),
    },
    "task.state": {"task": "id", "state": STATES, "agent?": "id"},
    "evidence.recorded": {"task": "id", "attempt": "count", "passed": "flag", "pushed": "flag"},
    "review.requested": {"task": "id", "attempt": "count", "review": "id", "reviewer": "id", "gate?": "id"},
    "review.decided": {"task": "id", "review": "id", "outcome": ("approved", "rejected", "retracted")},
    "verification.started": {"task": "id", "review": "id", "expires_at": "time"},
    "verification.ended": {"task": "id", "review": "id"},
    "usage.recorded": {
        "task": "id",
        "agent?": "id",
        "input_tokens": "count",
        "output_tokens": "count",
        "cache_read_tokens?": "count",
    },
    "publication.recorded": {"task": "id"},
    "agent.registered": {"agent": "id", "virtual?": "flag", "human?": "flag"},
    "agent.held": {"agent": "id", "reason": "text"},
    "agent.resumed": {"agent": "id"},
    "project.registered": _PROJECT,
    "project.paused": _PROJECT,
    "project.activated": _PROJECT,
    "pr.opened": {
        "number": "count",
        "title": "text",
        "branch": "text",
        "body?": "text",
        "base?": "text",
        "fork?": "flag",
        "approved?": "flag",
    },
    "pr.merged": {"number": "count"},
    "pr.closed": {"number": "count"},
    "pr.reopened": {"number": "count"},
    "pr.checked": {"number": "count", "passed": "flag"},
    "judge.verdict": {
        "attempt": "id",
        "gate_type": "id",
        "generator": "id",
        "generator_model": "text",
        "judge": "id",
        "judge_model": "text",
        "outcome": "id",
        "scores": "scores",
        "prompt?": "text",
        "profile?": "text",
        "rubric_id?": "text",
        "escalated?": "flag",
        "scope?": "text",
        "last_resort?": "flag",
    },
    "judge.ranking": {
        "candidates": "any",
        "seed?": "any",
        "order": "list",
        "rankings": "list",
        "winner": "any",
    },
}
"""What the first release checked. It decides what an import refuses, and an event's stream and identity."""
LATER_FIELDS: dict[str, dict[str, FieldType]] = {
    "pr.opened": {"auto_merge?": "switch", "head?": "commit"},
    "judge.verdict": {
        "artifact_kind?": "text",
        "branch?": "text",
        "commit?": "commit",
        "task?": "id",
        "replaces?": "flag",
        "co_generators?": "list",
        "spend?": "list",
        "rubric_ids?": "ids",
        "checks_passed?": "flag",
        "passed_by?": "text",
        "despite?": "text",
    },
    "verify.result": {
        "result": ("passed", "flaky", "failed"),
        "tree": "commit",
        "command": "list",
        "setup?": "list",
        "seconds?": "any",
        "branch?": "text",
        "commit?": "commit",
        "uncommitted?": "flag",
        "beside_ignored?": "flag",
        "tree_with_outputs?": "commit",
        "pr?": "count",
        "base_commit?": "commit",
        "branch_tree?": "commit",
        "merged_with?": "list",
        "notes?": "list",
        "reason?": "text",
    },
    "judgement.command": {
        "action_id": "text",
        "action": "text",
        "target": "text",
        "stage": ("begun", "succeeded", "failed"),
        "place": "text",
    },
}
"""A reader gets each of these in its type, or not at all. See `readable_event`."""
OWN_ACTOR = "tipstaff"
"""The `actor` of the events with which `act` changes the ledger."""
BY_AGENT = "by_agent"
"""On any event: the coding agent inside which it was recorded."""
_ON_ANY_EVENT: dict[str, FieldType] = {f"{BY_AGENT}?": "id"}
LONGEST_ID = 500
_DEEPEST = 64
_LARGEST_COUNT = 10**15
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def new_event(name: str, at: datetime, /, **fields: Any) -> Event:
    """Makes one of our own events. Fields that are None are left out."""
    present = {key: value for key, value in fields.items() if value is not None}
    return typed_event({"ts": format_time(at, "microseconds"), "event": name, **present})


def lets_work_go_on(event: Event) -> bool:
    """Tells whether the event could lift a stop, a hold or a pause."""
    name = event["event"]
    return name in ("agent.resumed", "project.activated") or (name == "task.state" and event["state"] in LIVE)


def time_of(event: Event) -> datetime:
    return parse_time(event["ts"])


def typed_event(event: Event) -> Event:
    """Puts each known field of the event in its type. ValueError names the first fault."""
    for name in ("ts", "event"):
        if event.get(name) is None:
            misspelt = next((key for key in event if key.strip().lower() == name), None)
            raise ValueError(
                f"{name} is missing" + (f"; {misspelt!r} must be spelt {name}" if misspelt else "")
            )
    event["ts"] = _typed("ts", event["ts"], "time")
    name = event["event"] = _typed("event", event["event"], "id")
    if name not in FIELDS and name.lower() in FIELDS:
        name = event["event"] = name.lower()
    if event.get("id") not in (None, ""):
        _typed("id", event["id"], "id")
    for field, kind in FIELDS.get(name, {}).items():
        optional = field[-1] == "?"
        field = field[:-1] if optional else field
        value = event.get(field)
        if value is not None and not (optional and value == "" and kind != "text"):
            event[field] = _typed(field, value, kind)
        elif optional:
            continue
        elif kind == "text" and field in event:
            event[field] = ""
        else:
            raise ValueError(f"{name} needs the field {field}")
    for value in event.values():
        if isinstance(value, dict | list):
            _check_depth(value, _DEEPEST)
    return event


def readable_event(event: Event) -> Event | None:
    """Returns a stored event as readers see it: a later field is in its type, or is left out.

    A text that it needs is empty instead. Without any other field that it needs, it is another program's
    event of the same name, and the answer is None.
    """
    if event["event"] not in LATER_FIELDS and BY_AGENT not in event:
        return event
    seen = dict(event)
    for field, kind, is_optional in _later_fields(event["event"]):
        try:
            if event.get(field) is not None or not is_optional:
                seen[field] = _typed(field, event.get(field), kind)
        except ValueError:
            if is_optional:
                del seen[field]
            elif kind == "text":
                seen[field] = ""
            else:
                return None
    return seen


def unread_fields(event: Event) -> Iterator[tuple[str, str]]:
    """Yields each later field whose value readers will not see, with the reason."""
    if event["event"] not in LATER_FIELDS:
        return
    for field, kind, _ in _later_fields(event["event"]):
        try:
            if event.get(field) not in (None, ""):
                _typed(field, event[field], kind)
        except ValueError as error:
            yield field, str(error)


@cache
def _later_fields(name: str) -> list[tuple[str, FieldType, bool]]:
    fields = LATER_FIELDS.get(name, {}) | _ON_ANY_EVENT
    return [(field.removesuffix("?"), kind, field.endswith("?")) for field, kind in fields.items()]


def _check_depth(value: Any, room: int) -> None:
    if room < 0:
        raise ValueError(f"nested deeper than the limit of {_DEEPEST}")
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            _check_depth(item, room - 1)


def _typed(field: str, value: Any, kind: FieldType) -> Any:
    is_text = isinstance(value, str)
    is_scalar = is_text or type(value) is int
    if kind == "id":
        if is_scalar and (text := str(value).strip()) and "\0" not in text and len(text) <= LONGEST_ID:
            return text
        wanted = f"a name or id of at most {LONGEST_ID} characters"
    elif kind == "time":
        if is_text:
            try:
                parse_time(value)
            except ValueError as error:
                raise ValueError(f"{field}: {error}") from None
            return value
        wanted = "a time such as 2026-01-31T09:30:00Z"
    elif kind == "count":
        number = int(value) if is_text and value.strip().isdecimal() and len(value) < 20 else value
        if type(number) in (int, float) and 0 <= number <= _LARGEST_COUNT and number == int(number):
            return int(number)
        wanted = "a whole number, zero or more"
    elif kind == "commit":
        # A forge gives a pull request's head as an object, with the commit under `sha`.
        commit = value.get("sha") if isinstance(value, dict) else value
        if type(commit) in (str, int) and "\0" not in str(commit):
            return str(commit)
        wanted = "a commit's id, or an object with one under sha"
    elif kind == "switch" and isinstance(value, dict):
        # GitHub says that auto-merge is on by giving its settings.
        return bool(value)
    elif kind in ("flag", "switch"):
        if (flag := _FLAGS.get(str(value).strip().lower())) is not None:
            return flag
        wanted = "true or false"
    elif isinstance(kind, tuple):
        if (word := str(value).strip().lower()) in kind:
            return word
        raise ValueError(f"{field} must be one of {', '.join(kind)}, not {value!r}{suggestion(word, kind)}")
    elif kind == "text":
        if is_scalar:
            return str(value)
        wanted = "text"
    elif kind in ("ids", "list"):
        if isinstance(value, list):
            return [_typed(field, item, "id") for item in value] if kind == "ids" else value
        wanted = "a list"
    elif kind == "scores":
        if isinstance(value, dict) and all(
            type(n) in (int, float) and math.isfinite(n) for n in value.values()
        ):
            return value
        wanted = "an object of names and numbers"
    else:
        return value
    raise ValueError(f"{field} must be {wanted}, not {repr(value)[:60]}")


def fields_from_arguments(event_name: str, pairs: list[str]) -> dict[str, Any]:
    """Reads the fields of `key=value` arguments, ready for `typed_event`. An unknown field stays text."""
    fields: dict[str, Any] = {}
    for pair in [*pairs, f"event={event_name}"]:
        field, equals, text = pair.partition("=")
        if not field or not equals:
            raise ValueError(f"{pair!r} is not KEY=VALUE")
        if field in fields:
            raise ValueError(f"{field} is given twice")
        if pair.encode(errors="replace").decode() != pair:
            raise ValueError(f"{field!r} holds bytes that are not UTF-8")
        fields[field] = _from_text(event_name, field, text)
    del fields["event"]
    return fields


def _from_text(event_name: str, field: str, text: str) -> Any:
    fields = FIELDS.get(event_name.lower(), {})
    kind = fields.get(field) or fields.get(f"{field}?")
    later = LATER_FIELDS.get(event_name.lower(), {}).get(f"{field}?")
    is_compound = kind in ("ids", "list", "scores", "any")
    if text.lstrip()[:1] in ("[", "{") and (is_compound or later in ("commit", "switch", "list")):
        try:
            value = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"{field} is not JSON: {error}") from None
        if later:
            _typed(field, value, later)
        return value
    if later in ("flag", "switch") and text:
        return _typed(field, text, later)
    if not is_compound:
        return text
    if field == "seed":
        return int(text) if text.isdecimal() else text
    if kind == "scores" or field == "winner":
        return text
    return [item.strip() for item in text.split(",") if item.strip()]
