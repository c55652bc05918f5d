"""What the agents' hooks keep in the ledger, and the narrow questions that the guard asks of it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tipstaff.model.budgets import SpendTotal, latest_totals
from tipstaff.model.spend_reports import DatedReport, SpendReport
from tipstaff.model.times import EPOCH
from tipstaff.model.troubles import Trouble
from tipstaff.store.rows import MICROSECOND

if TYPE_CHECKING:
    from tipstaff.store.store import Store

T = TypeVar("T")

SPEND = "session.spend"
INTERVENTION = "session.intervention"
TROUBLE = "session.trouble"
TESTS_SENT_BACK, TESTS_LEFT_FAILING = "tests_sent_back", "tests_left_failing"

Position = tuple[int, bytes]
"""An event's number and its identity, by which a replaced store is told from one that grew."""
START: Position = (0, b"")


class GuardIntervention(Struct, kw_only=True):
    """Something that the guard said to a session, or did to it."""

    at: datetime = msgspec.field(name="ts")
    session: str
    agent: str
    kind: str
    """`note`, `sent_back`, `ended`, or `refused` where the program cannot be made to end a session.

    For the tests at the end of a turn: `tests_sent_back`, and `tests_left_failing` once that is given up.
    """
    reason: str
    subagent: str = ""


def record(
    store: "Store",
    spend: Iterable[SpendTotal],
    said: Iterable[GuardIntervention],
    troubles: Iterable[Trouble] = (),
) -> None:
    with store.database.writing():
        for row in spend:
            store.record(SPEND, **msgspec.to_builtins(row))
        for it in said:
            fields = msgspec.to_builtins(it)
            del fields["ts"]
            store.record(INTERVENTION, **fields)
        for trouble in troubles:
            store.record(TROUBLE, **msgspec.to_builtins(trouble))


def interventions(store: "Store", session: str = "") -> list[GuardIntervention]:
    """Give those of one session, or of all, oldest first."""
    found = _decoded(_events(store, INTERVENTION, session), GuardIntervention)
    return [replace(it, at=EPOCH + at * MICROSECOND) for at, it in found if session in ("", it.session)]


def recorded_troubles(store: "Store", session: str = "") -> list[Trouble]:
    """Give those of one session, or of all, in the order of their recording and dated no later."""
    return [
        replace(it, at=min(it.at, EPOCH + at * MICROSECOND))
        for at, it in _decoded(_events(store, TROUBLE, session), Trouble)
        if it.at.tzinfo and it.at > EPOCH and session in ("", it.session)
    ]


def recorded_spend(store: "Store", holding: str = "", after: int = 0) -> list[SpendTotal]:
    """Give the newest totals among the events that hold this value and arrived after this position."""
    rows = _decoded(_events(store, SPEND, holding, after), SpendTotal)
    return list(latest_totals(row for _, row in rows).values())


def spend_reports(store: "Store", session: str = "", holding: str = "") -> list[DatedReport]:
    """Give every report of one session, or of all, with the time of its recording, oldest first.

    With `holding`, only those that have this value in some field.
    """
    decoder, found = msgspec.json.Decoder(SpendReport, strict=False), []
    for at, body in _events(store, SPEND, session or holding):
        try:
            found.append((at, decoder.decode(body)))
        except msgspec.DecodeError:
            # An older event may use the name of a newer field for something else. Its total still counts.
            found += [(at, SpendReport(**asdict(row))) for _, row in _decoded([(at, body)], SpendTotal)]
    return [dated for dated in found if dated[1].session == session] if session else found


def position(store: "Store") -> Position:
    """Give the position of the last event."""
    statement = (
        "SELECT seq, identity FROM tipstaff_events WHERE namespace || '' = ? ORDER BY seq DESC LIMIT 1"
    )
    rows = store.database.rows(statement, (store.database.namespace,))
    return (rows[0][0], bytes(rows[0][1])) if rows else START


def has_passed(store: "Store", earlier: Position) -> bool:
    """Say whether the store has grown from this position, and was not replaced."""
    rows = store.database.rows("SELECT identity FROM tipstaff_events WHERE seq = ?", (earlier[0],))
    return not earlier[0] or (bool(rows) and bytes(rows[0][0]) == earlier[1])


def events_after(store: "Store", after: int) -> Iterator[tuple[str, str]]:
    """Give each one's stream and JSON. One writer at a time numbers them, so none can slip in behind."""
    # The `||` keeps the planner on the primary key.
    statement = "SELECT stream, body FROM tipstaff_events WHERE seq > ? AND namespace || '' = ?"
    return store.database.stream(statement, (after, store.database.namespace))


def task_ids(store: "Store") -> list[str]:
    statement = "SELECT name FROM tipstaff_summaries WHERE namespace = ? AND kind = 'task'"
    return [name for (name,) in store.database.rows(statement, (store.database.namespace,))]


def _events(store: "Store", name: str, holding: str = "", after: int = 0) -> list[tuple[int, str]]:
    """Give the time and the JSON of each."""
    order = "seq > ? AND namespace || '' = ?" if after else "seq + 0 > ? AND namespace = ?"
    conditions = f"{order} AND stream = ? AND body LIKE ? ESCAPE '!'"
    value = msgspec.json.encode(holding).decode() if holding else ""
    pattern = "".join(f"!{letter}" if letter in "!%_" else letter for letter in value)
    parameters = (after, store.database.namespace, f"event/{name}", f"%{pattern}%")
    statement = f"SELECT micros, body FROM tipstaff_events WHERE {conditions} ORDER BY micros, seq"
    return store.database.rows(statement, parameters)


def _decoded(events: Iterable[tuple[int, str]], shape: type[T]) -> Iterator[tuple[int, T]]:
    """Decode those that have this shape. An imported event may have our name and another shape."""
    decoder = msgspec.json.Decoder(shape, strict=False)
    for at, body in events:
        with suppress(msgspec.DecodeError):
            yield at, decoder.decode(body)
