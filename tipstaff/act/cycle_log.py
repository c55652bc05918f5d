"""What each cycle leaves in the ledger for the next, and the plans that rehearsals keep."""

from contextlib import suppress

import msgspec

from tipstaff.act.action import Action
from tipstaff.act.checker import ActionChecker
from tipstaff.act.verbs import VERBS
from tipstaff.model.events import Event, time_of
from tipstaff.model.reviews import stalled_tasks
from tipstaff.model.work import LEDGER
from tipstaff.records.past_actions import noticed_reversal, reverser
from tipstaff.records.sources import expected_sources, read_sources
from tipstaff.store.audit import CYCLE, REHEARSAL, load_audit, write_lapse, write_plan, write_reversal
from tipstaff.store.opening import run_store
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_PLAN = "{0.status} {0.verb} {0.kind} {0.target}"


def sources_read_before(context: Context) -> frozenset[str]:
    """Names the sources that earlier cycles read, on whichever machine."""
    store = run_store(context)
    events = [it for name in (CYCLE, REHEARSAL) if (it := store.last_named(name, context.now))]
    if names := _texts(max(events, key=time_of, default=None), "sources"):
        return frozenset(names)
    # A cycle that lists none says as much through its actions.
    own = [entry for entry in load_audit(context) if not entry.undo]
    return frozenset(own[-1].facts.read if own else ())


def _texts(event: Event | None, field: str) -> list[str]:
    with suppress(msgspec.ValidationError):
        return msgspec.convert((event or {}).get(field), list[str])
    return []


def record_cycle(store: Store, checker: ActionChecker) -> None:
    """Records what the sources show of earlier actions, and that this cycle has begun."""
    context, work = checker.context, checker.snapshot.work
    with store.database.writing():
        for entry in (it for it in load_audit(context) if it.in_force):
            if since := noticed_reversal(entry, work, context):
                write_reversal(store, entry, since, reverser(entry, context))
            elif VERBS[entry.action].has_lapsed(checker.inputs, entry):
                write_lapse(store, entry)
        _record(store, CYCLE, checker)


def record_rehearsal(store: Store, checker: ActionChecker, actions: list[Action]) -> None:
    """Keeps each plan that the last rehearsal did not have, so that a week of them can be read."""
    known = set(_texts(store.last_named(REHEARSAL, checker.context.now), "plans"))
    with store.database.writing():
        for action in actions:
            if _PLAN.format(action) not in known:
                write_plan(store, checker.as_plan(action))
        _record(store, REHEARSAL, checker, plans=[_PLAN.format(action) for action in actions])


def _record(store: Store, name: str, checker: ActionChecker, **fields: list[str]) -> None:
    context = checker.context
    states = read_sources(context)
    sources = {LEDGER} | {it.name for it in states if it.reading or it.name in expected_sources(context)}
    stalled = stalled_tasks(checker.snapshot.work, context.policy, context.now)
    store.record(name, cycle=checker.cycle, stalled=stalled, sources=sorted(sources), **fields)
