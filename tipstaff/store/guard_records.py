"""What the agents' hooks keep in the ledger, and the narrow questions that the guard asks of it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from tipstaff.model.budgets import Spent, latest

if TYPE_CHECKING:
    from tipstaff.store.store import Store

SPEND = "session.spend"
INTERVENTION = "session.intervention"


class Intervention(Struct, kw_only=True):
    """Something that the guard said to a session, or did to it."""

    at: datetime = msgspec.field(name="ts")
    session: str
    agent: str
    kind: str
    """`note`, `sent_back`, `ended`, or `refused` where the program cannot be made to end a session."""
    reason: str
    subagent: str = ""


def record(store: "Store", spend: Iterable[Spent], said: Iterable[Intervention]) -> None:
    with store.engine.writing():
        for row in spend:
            store.record(SPEND, **msgspec.structs.asdict(row))
        for it in said:
            fields = msgspec.to_builtins(it)
            del fields["ts"]
            store.record(INTERVENTION, **fields)


def interventions(store: "Store", session: str) -> list[Intervention]:
    """Oldest first."""
    return list(_decoded(_bodies(store, INTERVENTION, holding=session), Intervention, session=session))


def recorded_spend(store: "Store", holding: str = "", after: int = 0) -> list[Spent]:
    """The newest totals: of the events that hold this value, and that arrived after this position."""
    return list(latest(_decoded(_bodies(store, SPEND, holding, after), Spent)).values())


def position(store: "Store") -> tuple[int, bytes]:
    """The last event's number, and its identity, by which a replaced store is told from one that grew."""
    statement = (
        "SELECT seq, identity FROM tipstaff_events WHERE namespace || '' = ? ORDER BY seq DESC LIMIT 1"
    )
    rows = store.engine.rows(statement, (store.engine.namespace,))
    return (rows[0][0], bytes(rows[0][1])) if rows else (0, b"")


def has_passed(store: "Store", earlier: tuple[int, bytes]) -> bool:
    rows = store.engine.rows("SELECT identity FROM tipstaff_events WHERE seq = ?", (earlier[0],))
    return not earlier[0] or (bool(rows) and bytes(rows[0][0]) == earlier[1])


def events_after(store: "Store", after: int) -> Iterator[tuple[str, str]]:
    """The stream and the JSON of each. One writer at a time numbers them, so none can slip in behind."""
    # The `||` keeps the planner on the primary key.
    statement = "SELECT stream, body FROM tipstaff_events WHERE seq > ? AND namespace || '' = ?"
    return store.engine.stream(statement, (after, store.engine.namespace))


def task_ids(store: "Store") -> list[str]:
    statement = "SELECT name FROM tipstaff_summaries WHERE namespace = ? AND kind = 'task'"
    return [name for (name,) in store.engine.rows(statement, (store.engine.namespace,))]


def _bodies(store: "Store", name: str, holding: str, after: int = 0) -> Iterator[str]:
    order = "seq > ? AND namespace || '' = ?" if after else "seq + 0 > ? AND namespace = ?"
    statement = f"SELECT body FROM tipstaff_events WHERE {order} AND stream = ? AND body LIKE ? ESCAPE '!'"
    value = msgspec.json.encode(holding).decode() if holding else ""
    pattern = "".join(f"!{letter}" if letter in "!%_" else letter for letter in value)
    parameters = (after, store.engine.namespace, f"event/{name}", f"%{pattern}%")
    return (body for (body,) in store.engine.rows(f"{statement} ORDER BY micros, seq", parameters))


def _decoded(bodies: Iterable[str], shape: Any, **wanted: str) -> Iterator[Any]:
    """An imported event may have our name and another shape."""
    decoder = msgspec.json.Decoder(shape, strict=False)
    for body in bodies:
        with suppress(msgspec.DecodeError):
            it = decoder.decode(body)
            if all(getattr(it, name) == value for name, value in wanted.items()):
                yield it
