"""Picks out of a cycle's outcome what the webhook has not been told yet."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tipstaff.act.action import Action
from tipstaff.act.outcome import Outcome
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.system.programs import without_program_output

_ORDER = ("failed", "unknown", "done", "planned", "withheld", "deferred")


class Told(Struct, kw_only=True):
    """What the webhook knows to be the case."""

    by_rule: dict[str, list[str]] = {}
    """Findings, and what became of their actions. Each begins with the finding's fingerprint."""
    faults: list[str] = []
    unsent: list[tuple[str, str]] = []
    """Lines that no later cycle would repeat, and that the webhook did not take."""


class Line(Struct):
    text: str
    about: str = ""
    """The task or pull request to link to."""
    repeats: bool = True
    """Whether the next cycle would have this to say too."""


def news(outcome: Outcome, told: Told) -> tuple[list[Line], Told]:
    """Gives what is new, and what will have been told once that is sent."""
    findings = [it for it in outcome.findings if it.level in VIOLATIONS]
    by_rule = _still_so(outcome, told, {finding.fingerprint for finding in findings})
    known = {key for keys in told.by_rule.values() for key in keys}

    def is_new(finding: Finding | None, what: str) -> bool:
        key = f"{finding.fingerprint if finding else ''} {what}"
        by_rule.setdefault(_rule_of(finding), set()).add(key)
        return key not in known

    lines, faults = _about_faults(outcome, told)
    lines += [Line(text, about, repeats=False) for text, about in told.unsent]
    lines += [Line(f"recovered: {text}", repeats=False) for text in outcome.recoveries]
    for action in sorted(outcome.actions, key=lambda action: _ORDER.index(action.status)):
        happened = action.status in ("done", "unknown")
        if happened or is_new(action.finding, f"{action.status} {action.verb} {action.target}"):
            lines.append(Line(_said_of(action), action.target, repeats=not happened))
    lines += [
        Line(f"{it.level}: {it.subject} ({it.kind}): {without_program_output(it.message)}", it.subject)
        for it in findings
        if is_new(it, str(it.level))
    ]
    return lines, Told(by_rule={rule: sorted(keys) for rule, keys in by_rule.items() if keys}, faults=faults)


def _rule_of(finding: Finding | None) -> str:
    return finding.rule.partition("@")[0] if finding else ""


def _still_so(outcome: Outcome, told: Told, found: set[str]) -> dict[str, set[str]]:
    """A finding is over only once its rule has seen everything, or each outage would bring it up again."""
    result = outcome.checked
    unsure = {rule.id for rule in result.rules} - result.complete if result else told.by_rule.keys()
    return {
        rule: {key for key in keys if rule in unsure or key.partition(" ")[0] in found}
        for rule, keys in told.by_rule.items()
    }


def _about_faults(outcome: Outcome, told: Told) -> tuple[list[Line], list[str]]:
    now = {_gist(text): text for text in (without_program_output(it) for _, it in outcome.problems)}
    before = {_gist(text): text for text in told.faults}
    lines = [Line(f"error: {text}") for gist, text in now.items() if gist not in before]
    if outcome.checked is None:
        return lines, list((now | before).values())
    lines += map(
        Line, _recovered([text for gist, text in before.items() if gist not in now], list(now.values()))
    )
    return lines, [before.get(gist, text) for gist, text in now.items()]


def _gist(fault: str) -> str:
    """A fault is the same one though a time, a count or a port in it has changed."""
    return re.sub(r"\d+", "", fault.partition("  fix: ")[0])


def _recovered(gone: list[str], present: list[str]) -> Iterator[str]:
    """A source that now fails in another way has not recovered."""
    failing = {text.partition(": ")[0] for text in present}
    for text in gone:
        if text.partition(": ")[0] not in failing:
            yield f"recovered, this is no longer so: {text.partition('  fix: ')[0]}"


def _said_of(action: Action) -> str:
    status = "would have" if action.status == "planned" else action.status
    reason = without_program_output(action.obstacle or action.cause)
    return f"{status}: {action.verb} {action.target} ({action.kind}): {reason}"
