"""What `act` does, has done and still holds, as lines, tables and JSON."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tipstaff.act.action import Action
from tipstaff.act.cycle_result import CycleResult
from tipstaff.model.audit import PARTS, AuditEntry
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import few
from tipstaff.report.blocks import Block, Table
from tipstaff.views.act_status import ActStatus

_DEFERRED_SHOWN = 5


class ActionLines:
    """Words each action for a pipe as it is taken. `ActionScreen` does the same for a terminal."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._deferred: list[str] = []

    def add(self, action: Action) -> Iterator[str]:
        self._counts[action.status] += 1
        if action.status == "deferred":
            self._deferred.append(action.target)
            if len(self._deferred) > _DEFERRED_SHOWN:
                return
        recorded = f"  ({action.entry.id})" if action.entry and action.status != "planned" else ""
        text = action.obstacle or action.cause
        yield f"{action.status:<8} {action.verb:<12} {action.target}  {action.kind}: {text}{recorded}"

    def close(self, command: str, advice: str) -> Iterator[str]:
        if rest := self._deferred[_DEFERRED_SHOWN:]:
            yield f"deferred {len(rest):,} more: {few(rest)}"
        yield totals(command, self._counts) + (f"; {advice}" if advice else "")


def totals(command: str, counts: Counter[str]) -> str:
    by_status = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return f"{command}: {by_status or 'nothing to do'}"


def action_as_object(action: Action) -> dict[str, Any]:
    recorded = action.entry if action.status != "planned" else None
    return {
        "action": action.verb,
        "target": action.target,
        "kind": action.kind,
        "reason": action.obstacle or action.cause,
        "status": action.status,
        "cause": action.cause,
        "reach": action.reach or None,
        "id": recorded.id if recorded else None,
        "cycle": recorded.cycle if recorded else None,
    }


def cycle_advice(result: CycleResult) -> str:
    statuses = {action.status for action in result.actions}
    if "planned" in statuses:
        return "nothing was changed; " + ("act is switched off" if result.switched_off else "--apply does it")
    return f"to reverse it: tipstaff act undo --cycle {result.cycle}" if result.acted else ""


def cycle_as_object(result: CycleResult, applied: bool) -> dict[str, object]:
    return {
        "event": "cycle",
        "ts": format_time(datetime.now(UTC)),
        "cycle": result.cycle or None,
        "applied": applied,
        "exit_code": result.exit_code(applied),
        "actions": dict(Counter(action.status for action in result.actions)),
        "actions_left": result.actions_left,
        "errors": [message for _, message in result.problems],
    }


def log_table(entries: list[AuditEntry]) -> Table:
    rows = [
        (it.id, it.cycle, it.action, it.target, _standing(it), it.kind, it.error or it.reason)
        for it in entries
    ]
    return Table(("ID", "CYCLE", "ACTION", "TARGET", "STATUS", "KIND", "REASON"), rows)


def _standing(entry: AuditEntry) -> str:
    if entry.rehearsed:
        return "would have" if entry.status == "planned" else f"would have {entry.status}"
    remarks = [entry.status]
    if entry.by_agent:
        remarks.append(f"run by {entry.by_agent}")
    if entry.reversed_at:
        remarks.append(f"reversed by {entry.reversed_by}")
    elif entry.lapsed:
        remarks.append("task finished since")
    return ", ".join(remarks)


def entry_as_object(entry: AuditEntry) -> dict[str, Any]:
    names = (
        "id",
        "cycle",
        "action",
        "target",
        "kind",
        "reason",
        "status",
        "actor",
        "rule",
        "subject",
        "evidence",
    )
    return {name: getattr(entry, name) for name in names} | {
        "ts": format_time(entry.at),
        "error": entry.error or None,
        "reverses": entry.reverses or None,
        "reversed_by": entry.reversed_by or None,
        "by_agent": entry.by_agent or None,
        "rehearsed": entry.rehearsed,
        **{part: [member[0] for member in entry.members(part)] for part in PARTS if part in entry.details},
    }


def act_status_lines(status: ActStatus, offers_undo: bool) -> Iterator[Block]:
    now, actions, redeploys = status.now, status.budget.actions, status.budget.redeploys
    more = f"; more in {format_age(status.budget_returns_at - now)}" if status.budget_returns_at else ""
    yield f"{actions.left(now):,} of {actions.limit:,} actions left in this hour{more}"
    yield f"{redeploys.left(now):,} of {redeploys.limit:,} redeploys left in this day"
    if not status.held:
        yield "act holds nothing"
        return
    rows = [(it.id, it.action, _targets(it), it.kind, format_age(now - it.at)) for it in status.held]
    yield Table(("ID", "ACTION", "TARGET", "KIND", "FOR"), rows)
    for entry, state in status.cut_off:
        yield f"{entry.action} {entry.target} (action {entry.id}) was cut off, and {state}"
    if offers_undo and not status.cut_off:
        yield "to reverse one: tipstaff act undo ID"


def act_status_as_object(status: ActStatus) -> dict[str, Any]:
    actions, redeploys = status.budget.actions, status.budget.redeploys
    return {
        "actions_left": actions.left(status.now),
        "max_actions_per_hour": actions.limit,
        "redeploys_left": redeploys.left(status.now),
        "max_redeploys_per_day": redeploys.limit,
        "budget_returns_at": format_time(status.budget_returns_at) if status.budget_returns_at else None,
        "held": list(map(entry_as_object, status.held)),
    }


def _targets(entry: AuditEntry) -> str:
    members = [member[0] for part in PARTS for member in entry.members(part)]
    return f"{entry.target} ({few(members)})" if members else entry.target
