"""Counts a session's spend as it goes, and holds it against the budgets."""

import os
import time

from tipstaff.guard import words
from tipstaff.guard.decision import Checkout, GuardAnswer
from tipstaff.guard.ledger_view import guard_store, open_impatiently
from tipstaff.guard.session import Session
from tipstaff.guard.spending import Place, spent_without_hooks
from tipstaff.model.budgets import Budget, Spent, added_up, catch_up, limited_scopes
from tipstaff.store import guard_records
from tipstaff.store.opening import store_exists

_RECORD_EVERY_SECONDS = 60
"""Where no other session shares a budget with this one."""


def meter(session: Session, checkout: Checkout, standing: GuardAnswer) -> None:
    """Marks `standing` as over budget if it is."""
    state, place, moment = session.state, checkout.place(standing), session.event.moment
    scopes, has_ledger = limited_scopes(session.context.policy), checkout.ledger_is_readable
    is_due = moment in ("turn_end", "end") or time.time() - state.recorded_at > _RECORD_EVERY_SECONDS
    with session.outcome.surviving("spend"):
        if not scopes and state.place and state.place != place:
            _count(session, state.place, has_ledger)
        elif scopes or is_due:
            _count(session, place, has_ledger)
    state.place = place
    is_shared = bool(set(scopes) - {"session"})
    if state.spend is not None and (is_due or is_shared):
        state.unrecorded_spend |= state.new_spend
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
    from tipstaff.adapters.agents.spend import session_costs

    totals = added_up(
        Spent(
            session=event.session,
            agent=event.agent,
            day=key.day,
            branch=place.branch,
            task_id=place.task,
            model=key.model,
            tokens=cost.tokens,
            cache_read_tokens=cost.cache_read_tokens,
            usd=cost.usd or 0.0,
            unpriced_tokens=cost.unpriced_tokens,
        )
        for key, cost in session_costs(context, event.agent, event.transcript, event.session).items()
    )
    if state.spend is None:
        # The cache is disposable, and what was put down to an earlier branch must not be counted again.
        is_known = has_ledger and store_exists(context)
        rows = guard_records.recorded_spend(guard_store(context), event.session) if is_known else []
        state.spend = {row.key: row for row in rows if row.session == event.session}
    state.new_spend |= {row.key: row for row in catch_up(state.spend, totals)}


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
