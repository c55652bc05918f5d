"""The `judge.*` events in the store."""

from typing import Any

import msgspec

from tipstaff.errors import BadInput
from tipstaff.judge.settings import normalized
from tipstaff.model.events import Event, new_event
from tipstaff.store.opening import open_store, store_exists
from tipstaff.workspace.context import Context


def check(context: Context, name: str, fields: dict[str, Any]) -> None:
    """Raises BadInput if the event could not be stored."""
    try:
        msgspec.json.encode(new_event(name, context.now, **fields))
    except UnicodeEncodeError:
        raise BadInput("an argument holds bytes that are not UTF-8") from None
    except ValueError as error:
        raise BadInput(str(error)) from None


def record(context: Context, entries: list[tuple[str, dict[str, Any]]]) -> list[Event]:
    """Stores all of the events or none. They are checked first, so that a wrong call creates no store."""
    for name, fields in entries:
        check(context, name, fields)
    with open_store(context, write=True) as store, store.database.writing():
        return [store.record(name, **fields) for name, fields in entries]


def read(context: Context, name: str) -> list[Event]:
    if not store_exists(context):
        return []
    with open_store(context) as store:
        return store.named(name)


def latest_verdict(context: Context, attempt: str, gate_type: str) -> Event:
    """Gives an attempt's last verdict at this gate, or with none named at any. It may be empty."""
    for event in reversed(read(context, "judge.verdict")):
        if event["attempt"] == attempt.strip() and normalized(gate_type) in (
            "",
            normalized(event["gate_type"]),
        ):
            return event
    return {}
