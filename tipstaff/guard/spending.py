"""Counts a session's spend as it goes."""

import time
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.adapters.agents.turns import claim_digest
from tipstaff.guard.spend_owners import SpendOwners, SpendTarget
from tipstaff.model.budgets import (
    SpendTotal,
    latest_totals,
)
from tipstaff.model.spend_reports import (
    DatedReport,
    HashedClaim,
    SpendReport,
    counted_in,
    new_reports,
    running_total,
)
from tipstaff.workspace.context import Context

_RECORD_EVERY_SECONDS = 60
"""Where no other session shares a budget with this one."""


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
    unread: str = ""
    """Why the log's spend could not all be read at the last count."""
    tasks_by_name: dict[str, str | None] = {}
    """Of the other branches and folders that the session has spent on."""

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
    context: Context, event: HookEvent, meter: Meter, owners: SpendOwners, recorded: Sequence[DatedReport]
) -> Meter:
    """Give the meter with what is new in the session's logs put down to its owners.

    `recorded` are the session's reports in the ledger, where the meter may have missed some.
    """
    # Without a budget, the log is read only once a minute.
    from tipstaff.adapters.agents.session_costs import report_of, session_costs, uncounted

    def whose(target: SpendTarget) -> SpendReport:
        report = SpendReport(session=event.session, agent=event.agent, day="", worker=meter.worker)
        return replace(report, branch=target.branch, task_id=target.task)

    spent, here = session_costs(context, event.agent, event.transcript, event.session), whose(owners.target)
    logged = spent.totals(here, listed_since=meter.counted_until)
    totals = latest_totals([*(running_total(it) for _, it in recorded), *(meter.totals or {}).values()])
    counted = counted_in(recorded, logged) | meter.counted
    elsewhere = [
        report_of(context, part, whose(target))
        for batch in spent.batches
        if (recent := batch.between(meter.counted_until, None)) and (new := uncounted(recent, counted))
        for piece, target in owners.elsewhere(new, spent.branch_logged_at)
        for part in piece.by_day()
    ]
    reports = new_reports(totals, counted, logged, elsewhere)
    # The check may read the log again, and one that still gives new spend is in a format that is known.
    unread = (
        "" if any(turn.tokens for it in reports for turn in it.turns) and meter.totals else spent.why_unread()
    )
    if not reports and event.moment in ("turn_end", "end"):
        # A report also tells of the last commit, which may be new where no spend is.
        own = [it for it in logged if it.key in totals][-1:]
        reports = [replace(it, **asdict(totals[it.key]), turns=[]) for it in own]
    until = max(meter.counted_until, spent.settled_until)
    counted = {turn.id: turn.size for total in logged for turn in total.turns if turn.at >= until}
    meter = replace(
        meter,
        unread=unread,
        totals=totals,
        counted=counted,
        counted_until=until,
        unrecorded={**meter.unrecorded},
    )
    if reports:
        claims = [(at, claim_digest(task), taken) for at, task, taken in spent.claims]
        reports[-1].claims = [claim for claim in claims if claim not in meter.claims]
        meter.claims = claims
    meter.add_reports(reports)
    return meter
