"""Puts what the findings license into groups that go together, in the order in which to try them."""

from datetime import datetime

from tipstaff.act.action import FLEET_VERBS, Action
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import FLEET, Finding, Intervention
from tipstaff.model.times import EPOCH


def interventions(findings: list[Finding]) -> list[list[Action]]:
    """Costliest first. A hold comes before its stop: once the task is stopped, its finding is gone."""
    groups: dict[tuple[str, str], dict[tuple[str, str], Action]] = {}
    for finding in sorted(findings, key=lambda finding: (-finding.cost, finding.symptom)):
        steps = [(step.verb, step.target) for step in finding.licenses if not _is_on_fleet(step)]
        stop = next((step for step in steps if step[0] == "stop_task"), None)
        for step in steps:
            group = groups.setdefault(stop if stop and step[0] == "hold_agent" else step, {})
            group.setdefault(step, Action.licensed(*step, finding))
    return [
        sorted(group.values(), key=lambda action: action.verb != "hold_agent") for group in groups.values()
    ]


def _is_on_fleet(step: Intervention) -> bool:
    """A task or an agent may be called `fleet` too."""
    return step.verb in FLEET_VERBS and step.target == FLEET


def failing_last(groups: list[list[Action]], entries: list[AuditEntry]) -> list[list[Action]]:
    """What failed at its last try goes behind the rest, and such targets take turns."""
    failed_at: dict[tuple[str, str], datetime] = {}
    for entry in entries:
        failed_at[entry.action, entry.target] = entry.at if entry.status == "failed" else EPOCH
    return sorted(groups, key=lambda group: max(failed_at.get((a.verb, a.target), EPOCH) for a in group))


def licensing(findings: list[Finding], verb: str) -> list[Finding]:
    return [finding for finding in findings if Intervention(verb, FLEET) in finding.licenses]
