"""The `judge.*` events in the store."""

from typing import Any

import msgspec

from tipstaff.errors import BadInput
from tipstaff.judge.places import with_places
from tipstaff.judge.settings import normalized
from tipstaff.model.events import Event, new_event
from tipstaff.store.opening import open_store, store_exists
from tipstaff.workspace.context import Context

_VERDICT = "judge.verdict"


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
        # Read under the write lock, so that of two runs at once the later one names the other.
        earlier = store.named(_VERDICT) if entries[0][0] == _VERDICT else []
        return [
            store.record(
                name, **fields, **(_earlier_fields(context, earlier, fields) if name == _VERDICT else {})
            )
            for name, fields in entries
        ]


def _earlier_fields(context: Context, verdicts: list[Event], fields: dict[str, Any]) -> dict[str, Any]:
    """Names the first verdict on the same commit, even a withdrawn one, so that asking again shows."""
    *earlier, new = with_places(context.repo, [*verdicts, fields])
    same = [it for it in earlier if new.get("commit") and it.get("commit") == new["commit"]]
    if not same:
        return {}
    first = {name: same[0][name] for name in ("outcome", "ts", "attempt", "judge_model")}
    return {"earlier_verdict": first, "earlier_verdicts": len(same)}


def read(context: Context, name: str) -> list[Event]:
    if not store_exists(context):
        return []
    with open_store(context) as store:
        return store.named(name)


def latest_verdict(context: Context, attempt: str, gate_type: str) -> Event:
    """Gives an attempt's last verdict at this gate, or with none named at any. It may be empty."""
    for event in reversed(read(context, _VERDICT)):
        if event["attempt"] == attempt.strip() and normalized(gate_type) in (
            "",
            normalized(event["gate_type"]),
        ):
            return event
    return {}
