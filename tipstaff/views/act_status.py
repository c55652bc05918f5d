"""What `tipstaff act status` shows: the budget that is left, and what is still in force."""

from datetime import datetime

from msgspec import Struct

from tipstaff.act.budget import ActionBudget
from tipstaff.act.commands import still_running
from tipstaff.model.audit import AuditEntry
from tipstaff.records.past_actions import noticed_reversal
from tipstaff.records.work import work_or_empty
from tipstaff.store.audit import load_audit
from tipstaff.workspace.context import Context


class ActStatus(Struct):
    now: datetime
    budget: ActionBudget
    held: list[AuditEntry]
    cut_off: list[tuple[AuditEntry, str]]
    """The actions whose command outlived `act`, each with how that command stands."""

    @property
    def budget_returns_at(self) -> datetime | None:
        actions = self.budget.actions
        return None if actions.left(self.now) else actions.has_room_at(1, self.now)


def act_status(context: Context) -> ActStatus:
    entries = load_audit(context)
    work = work_or_empty(context)
    holds = [
        it
        for it in entries
        if it.action == "hold_agent" and it.in_force and not noticed_reversal(it, work, context)
    ]
    held = [*work.pauses, *holds, *work.stops.values()]
    cut_off = [(it, state) for it in entries if not it.imported and (state := still_running(context, it))]
    return ActStatus(context.now, ActionBudget(context.policy, entries), held, cut_off)
