"""Holds a checkout's work against the budgets, from the ledger and from the session at hand."""

from collections.abc import Sequence
from datetime import UTC

from msgspec import Struct

from tipstaff.guard.ledger_view import guard_store
from tipstaff.model.budgets import Budget, SpendTotal, budget_of, latest_totals, limited_scopes
from tipstaff.model.spend_reports import SpendReport
from tipstaff.store import guard_records
from tipstaff.store.opening import run_store, store_exists
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name


class Place(Struct, frozen=True):
    """What spend is put down to."""

    branch: str = ""
    task: str = ""


class _Recorded(Struct):
    position: tuple[int, bytes]
    rows: list[SpendTotal]


def budgets_at(
    context: Context, place: Place, session: str, own: Sequence[SpendTotal], with_ledger: bool
) -> list[Budget]:
    today = context.now.astimezone(UTC).date().isoformat()
    subjects = {"session": session, "task": place.task or place.branch, "day": today}
    budgets = []
    for scope in limited_scopes(context.policy):
        if subject := subjects[scope]:
            shared = with_ledger and scope != "session" and store_exists(context)
            rows = latest_totals([*(_recorded(context, scope, subject) if shared else ()), *own]).values()
            budget = budget_of(
                context.policy, scope, subject, [it for it in rows if it.subject(scope) == subject]
            )
            budget.is_branch = scope == "task" and not place.task
            budgets.append(budget)
    return budgets


def spent_without_hooks(own: Context, place: Place, session: str = "") -> list[SpendReport]:
    """What other sessions' logs show for this task or today, and the ledger lacks. It reads every log."""
    from tipstaff.records.budgets import unrecorded_spend

    context = own.variant(own.reach, own.tree, own.tree)
    context.policy = own.policy
    context.sources = [source for source in context.sources if source.reach != "network"]
    known = []
    if store_exists(context):
        context.provide(run_store, guard_store(own))
        known = guard_records.spend_reports(guard_store(own))
    subjects = (place.task or place.branch, context.now.astimezone(UTC).date().isoformat())
    return unrecorded_spend(context, known, session, subjects)


def _recorded(context: Context, scope: str, subject: str) -> list[SpendTotal]:
    store = guard_store(context)
    name = cache_name(scope, "spend", context.repo.root)
    key = ascii((subject, store.database.location, store.database.namespace))
    known, position = context.cache.load(name, _Recorded, key), guard_records.position(store)
    if known and known.position == position:
        return known.rows
    if not (known and guard_records.has_passed(store, known.position)):
        known = _Recorded((0, b""), [])
    new = guard_records.recorded_spend(store, subject, known.position[0])
    rows = list(latest_totals([*known.rows, *new]).values())
    context.cache.save(name, _Recorded(position, rows), key)
    return rows
