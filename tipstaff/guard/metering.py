"""Counts a session's spend as it goes, and holds it against the budgets."""

import os
import time

from msgspec.structs import asdict, replace

from tipstaff.adapters.agents.counted_turns import claim_digest, counted_turns
from tipstaff.adapters.agents.session_costs import session_costs
from tipstaff.formats.text import comparable
from tipstaff.guard import words
from tipstaff.guard.ledger_view import guard_store, open_impatiently
from tipstaff.guard.session import Session
from tipstaff.guard.spending import Place, spent_without_hooks
from tipstaff.guard.stops import Checkout, GuardAnswer
from tipstaff.model.budgets import Budget, latest_totals, limited_scopes
from tipstaff.model.spend_reports import (
    HashedClaim,
    SpendReport,
    counted_in,
    gather,
    new_reports,
    running_total,
    totals_of,
)
from tipstaff.model.times import moment_of
from tipstaff.store import guard_records
from tipstaff.store.opening import store_exists

_RECORD_EVERY_SECONDS = 60
"""Where no other session shares a budget with this one."""


def meter(session: Session, checkout: Checkout, standing: GuardAnswer) -> None:
    """Marks `standing` as over budget if it is."""
    state, place, moment = session.state, checkout.place(standing), session.event.moment
    scopes, has_ledger = limited_scopes(session.context.policy), checkout.ledger_is_readable
    is_due = moment in ("turn_end", "end") or time.time() - state.recorded_at > _RECORD_EVERY_SECONDS
    state.worker = comparable(standing.worker or "")
    with session.outcome.surviving("spend"):
        if not scopes and state.place and state.place != place:
            _count(session, state.place, has_ledger)
        elif scopes or is_due:
            _count(session, place, has_ledger)
    state.place = place
    is_shared = bool(set(scopes) - {"session"})
    if state.spend is not None and (is_due or is_shared):
        gather(state.unrecorded_spend, state.new_spend.values())
        state.new_spend, state.recorded_at = {}, time.time()
    with session.outcome.surviving("spend"):
        if has_ledger and session.is_kept and not state.has_caught_up and is_shared:
            state.has_caught_up = True
            _count_others(session, place)
    with session.outcome.surviving("spend"):
        budgets = checkout.budgets(standing, list((state.spend or {}).values()), session.event.session)
        standing.hold_to(budgets)
        if moment == "before_call" and not standing.blocked:
            _warn_of(session, budgets)


def _count(session: Session, place: Place, has_ledger: bool) -> None:
    """What is new in the session's logs is put down to this place."""
    context, event, state = session.context, session.event, session.state
    if not (session.is_kept and os.path.exists(event.transcript)):
        return
    totals, claims, settled_until = _read_log(session, place)
    # The cache is disposable, and a resumed session may have gone on elsewhere meanwhile.
    if state.spend is None or event.moment == "start":
        if has_ledger and store_exists(context):
            _recall(session, totals)
        state.spend = state.spend or {}
    reports = new_reports(state.spend, state.counted, totals)
    if not reports and event.moment in ("turn_end", "end"):
        # A report also tells of the last commit, which may be new where no spend is.
        own = [it for it in totals if it.key in state.spend][-1:]
        reports = [replace(it, **asdict(state.spend[it.key]), turns=[]) for it in own]
    if reports:
        reports[-1].claims = [claim for claim in claims if claim not in state.claims]
        state.claims = claims
    gather(state.new_spend, reports)
    state.counted_until = until = max(state.counted_until, settled_until)
    state.counted = {turn.id: turn.size for total in totals for turn in total.turns if turn.at >= until}


def _recall(session: Session, totals: list[SpendReport]) -> None:
    """Take up what the ledger knows of the session: its spend so far, and the troubles that are not over."""
    state, store = session.state, guard_store(session.context)
    recorded = guard_records.spend_reports(store, session.event.session)
    troubles = guard_records.recorded_troubles(store, session.event.session)
    state.spend = latest_totals([*(running_total(it) for _, it in recorded), *(state.spend or {}).values()])
    state.counted = counted_in(recorded, totals) | state.counted
    ongoing = {(it.kind, it.subagent): it.ongoing for it in (*troubles, *state.unrecorded_troubles)}
    state.troubles = [trouble for trouble in ongoing if ongoing[trouble]]


def _read_log(session: Session, place: Place) -> tuple[list[SpendReport], list[HashedClaim], int]:
    """Give the totals by day and model with their latest turns, the claims, and where those turns begin."""
    event = session.event
    whose = SpendReport(
        session=event.session,
        agent=event.agent,
        day="",
        branch=place.branch,
        task_id=place.task,
        worker=session.state.worker,
    )
    spent = session_costs(session.context, event.agent, event.transcript, event.session)
    parts = [
        replace(whose, day=key.day, model=key.model, **asdict(cost) | {"usd": cost.usd or 0.0})
        for key, cost in spent.costs.items()
    ]
    for batch in spent.batches:
        recent = batch.between(session.state.counted_until, None)
        for part in recent.by_day() if recent else ():
            day = moment_of(part.first_at).date().isoformat()
            parts.append(replace(whose, day=day, model=part.origin.model, turns=counted_turns(part)))
    claims = [(at, claim_digest(task), taken) for at, task, taken in spent.claims]
    return totals_of(parts), claims, spent.settled_until


def _count_others(session: Session, place: Place) -> None:
    if rows := spent_without_hooks(session.context, place, session.event.session):
        with open_impatiently(session.context, write=True) as store:
            guard_records.record(store, rows, ())


def _warn_of(session: Session, budgets: list[Budget]) -> None:
    state = session.state
    if unchecked := next((budget for budget in budgets if budget.unpriced_tokens), None):
        session.outcome.add_fault("prices", words.unpriced(unchecked))
    nearly = {f"{it.scope} {it.subject} {it.limit}": it for it in budgets if it.is_nearly_spent}
    new = [name for name in nearly if name not in state.warned]
    if new and session.is_kept:
        state.warned += new
        state.unspoken = words.nearly_spent(nearly[new[0]])
