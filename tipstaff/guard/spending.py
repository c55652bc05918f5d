"""Counts a session's spend as it goes, and adds it to the ledger's for the budgets."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC

from msgspec import Struct
from msgspec.structs import asdict, replace

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.adapters.agents.turns import claim_digest, counted_turns
from tipstaff.guard.ledger_view import LedgerView, guard_store, recorded_totals
from tipstaff.model.budgets import Budget, SpendTotal, budget_of, latest_totals, limited_scopes
from tipstaff.model.spend_reports import (
    DatedReport,
    HashedClaim,
    SpendReport,
    counted_in,
    new_reports,
    running_total,
    totals_of,
)
from tipstaff.model.times import moment_of
from tipstaff.store import guard_records
from tipstaff.store.opening import run_store, store_exists
from tipstaff.workspace.context import Context

_RECORD_EVERY_SECONDS = 60
"""Where no other session shares a budget with this one."""


class SpendTarget(Struct, frozen=True):
    """What spend is put down to."""

    branch: str = ""
    task: str = ""


class Meter(Struct):
    """How far a session's spend has been counted, and what of it the ledger still lacks."""

    target: SpendTarget | None = None
    worker: str = ""
    totals: dict[str, SpendTotal] | None = None
    """None until the log is first read."""
    counted: dict[int, int] = {}
    """The size of each of the latest turns that `totals` includes."""
    counted_until: int = 0
    """It includes every turn before this time."""
    claims: list[HashedClaim] = []
    """Those that were reported."""
    unrecorded: dict[str, SpendReport] = {}
    is_due: bool = False
    """Whether those are to be recorded now."""
    last_due_at: float = 0
    has_counted_others: bool = False
    """Whether the logs of sessions that had no hooks were looked through."""

    @property
    def is_overdue(self) -> bool:
        return time.time() - self.last_due_at > _RECORD_EVERY_SECONDS

    def mark_due(self) -> None:
        self.is_due = bool(self.unrecorded)
        if self.totals is not None:
            self.last_due_at = time.time()

    def add_reports(self, reports: Iterable[SpendReport]) -> None:
        """Add later reports to those that wait to be recorded, leaving one for each key."""
        for report in reports:
            if earlier := self.unrecorded.get(report.key):
                report = replace(
                    report, turns=earlier.turns + report.turns, claims=earlier.claims + report.claims
                )
            self.unrecorded[report.key] = report

    def known_totals(self) -> list[SpendTotal]:
        return [*self.unrecorded.values(), *(self.totals or {}).values()]


def count_new_spend(
    context: Context, event: HookEvent, meter: Meter, target: SpendTarget, recorded: Sequence[DatedReport]
) -> Meter:
    """Give the meter with what is new in the session's logs put down to the target.

    `recorded` are the session's reports in the ledger, where the meter may have missed some.
    """
    logged, claims, settled_until = _read_logs(context, event, meter, target)
    totals = latest_totals([*(running_total(it) for _, it in recorded), *(meter.totals or {}).values()])
    reports = new_reports(totals, counted_in(recorded, logged) | meter.counted, logged)
    if not reports and event.moment in ("turn_end", "end"):
        # A report also tells of the last commit, which may be new where no spend is.
        own = [it for it in logged if it.key in totals][-1:]
        reports = [replace(it, **asdict(totals[it.key]), turns=[]) for it in own]
    until = max(meter.counted_until, settled_until)
    counted = {turn.id: turn.size for total in logged for turn in total.turns if turn.at >= until}
    meter = replace(
        meter, totals=totals, counted=counted, counted_until=until, unrecorded={**meter.unrecorded}
    )
    if reports:
        reports[-1].claims = [claim for claim in claims if claim not in meter.claims]
        meter.claims = claims
    meter.add_reports(reports)
    return meter


def _read_logs(
    context: Context, event: HookEvent, meter: Meter, target: SpendTarget
) -> tuple[list[SpendReport], list[HashedClaim], int]:
    """Give the totals by day and model with their latest turns, the claims, and where those turns begin."""
    # Without a budget, the log is read only once a minute.
    from tipstaff.adapters.agents.session_costs import session_costs

    whose = SpendReport(
        session=event.session,
        agent=event.agent,
        day="",
        branch=target.branch,
        task_id=target.task,
        worker=meter.worker,
    )
    spent = session_costs(context, event.agent, event.transcript, event.session)
    parts = [
        replace(whose, day=key.day, model=key.model, **asdict(cost) | {"usd": cost.usd or 0.0})
        for key, cost in spent.costs.items()
    ]
    for batch in spent.batches:
        recent = batch.between(meter.counted_until, None)
        for part in recent.by_day() if recent else ():
            day = moment_of(part.first_at).date().isoformat()
            parts.append(replace(whose, day=day, model=part.origin.model, turns=counted_turns(part)))
    claims = [(at, claim_digest(task), taken) for at, task, taken in spent.claims]
    return totals_of(parts), claims, spent.settled_until


def budgets_at(
    context: Context,
    ledger: LedgerView | None,
    target: SpendTarget,
    session: str,
    unrecorded: Sequence[SpendTotal],
) -> list[Budget]:
    """Give the budgets of the session, the target and today, with what was spent against each."""
    subjects = {"session": session, "task": target.task or target.branch, "day": _today(context)}
    budgets = []
    for scope in limited_scopes(context.policy):
        if subject := subjects[scope]:
            recorded = (
                recorded_totals(context, ledger, scope, subject) if ledger and scope != "session" else []
            )
            rows = [
                it for it in latest_totals([*recorded, *unrecorded]).values() if it.subject(scope) == subject
            ]
            budget = budget_of(context.policy, scope, subject, rows)
            budgets.append(replace(budget, is_branch=scope == "task" and not target.task))
    return budgets


def spent_without_hooks(context: Context, target: SpendTarget, session: str = "") -> list[SpendReport]:
    """Give what other sessions' logs show for the target or today, and the ledger lacks."""
    # It reads every log and tracker, which a session does only once.
    from tipstaff.records.budgets import unrecorded_spend

    store = guard_store(context) if store_exists(context) else None
    local = context.variant(
        policy=context.policy,
        only_sources=lambda spec: spec.reach != "network",
        provided={run_store: store} if store else {},
    )
    recorded = guard_records.spend_reports(store) if store else []
    return unrecorded_spend(local, recorded, session, (target.task or target.branch, _today(context)))


def _today(context: Context) -> str:
    return context.now.astimezone(UTC).date().isoformat()
