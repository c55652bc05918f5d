"""Picks out of a cycle's outcome what the webhook has not been told yet."""

import re
from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from tipstaff.act.action import Action
from tipstaff.act.cycle_result import CycleResult
from tipstaff.model.finding import VIOLATIONS, Finding
from tipstaff.model.wording import printable
from tipstaff.system.programs import without_program_output

_ORDER = ("failed", "unknown", "done", "planned", "withheld", "deferred")


class Fault(Struct):
    text: str
    seen_on: date
    place: str = ""
    """The checkout that has it. Another host's good cycle says nothing about this one's token."""


class Told(Struct, kw_only=True):
    """What the webhook knows to be the case."""

    by_rule: dict[str, list[str]] = {}
    """Findings, and what became of their actions. Each begins with the finding's fingerprint."""
    faults: list[Fault] = []
    unsent: list[tuple[str, str]] = []
    """Lines that no later cycle would repeat, and that the webhook did not take."""


class Line(Struct):
    text: str
    about: str = ""
    """The task or pull request to link to."""
    repeats: bool = True
    """Whether the next cycle would have this to say too."""


class Witness(Struct):
    """The checkout in which a cycle ran."""

    place: str
    today: date
    has_run_before: bool
    """A throwaway runner has not, and will not be there to see its fault end."""


def news(outcome: CycleResult, told: Told, witness: Witness) -> tuple[list[Line], Told]:
    """Gives what is new, and what will have been told once that is sent."""
    findings = [it for it in outcome.findings if it.level in VIOLATIONS]
    by_rule = _still_so(outcome, told, {finding.fingerprint for finding in findings})
    known = {key for keys in told.by_rule.values() for key in keys}

    def is_new(finding: Finding | None, what: str) -> bool:
        key = f"{finding.fingerprint if finding else ''} {what}"
        by_rule.setdefault(_rule_of(finding), set()).add(key)
        return key not in known

    lines, faults = _about_faults(outcome, told, witness)
    lines += [Line(text, about, repeats=False) for text, about in told.unsent]
    lines += [Line(f"recovered: {text}", repeats=False) for text in outcome.recoveries]
    for action in sorted(outcome.actions, key=lambda action: _ORDER.index(action.status)):
        happened = action.status in ("done", "unknown")
        if happened or is_new(action.finding, f"{action.status} {action.verb} {action.target}"):
            lines.append(Line(printable(_said_of(action)), action.target, repeats=not happened))
    if outcome.acted:
        lines.append(Line(f"undo: tipstaff act undo --cycle {outcome.cycle}", repeats=False))
    lines += [
        Line(f"{it.level}: {it.subject} ({it.kind}): {without_program_output(it.message)}", it.subject)
        for it in findings
        if is_new(it, str(it.level))
    ]
    return lines, Told(by_rule={rule: sorted(keys) for rule, keys in by_rule.items() if keys}, faults=faults)


def _rule_of(finding: Finding | None) -> str:
    return finding.rule.partition("@")[0] if finding else ""


def _still_so(outcome: CycleResult, told: Told, found: set[str]) -> dict[str, set[str]]:
    """A finding is over only once its rule has seen everything, or each outage would bring it up again."""
    result = outcome.checked
    unsure = {rule.id for rule in result.rules} - result.complete if result else told.by_rule.keys()
    return {
        rule: {key for key in keys if rule in unsure or key.partition(" ")[0] in found}
        for rule, keys in told.by_rule.items()
    }


def _about_faults(outcome: CycleResult, told: Told, witness: Witness) -> tuple[list[Line], list[Fault]]:
    now = {
        _gist(text): text for text in (printable(without_program_output(it)) for _, it in outcome.problems)
    }
    faults = {_gist(fault.text): fault for fault in told.faults}
    lines = [Line(f"error: {text} (in {witness.place})") for gist, text in now.items() if gist not in faults]
    for gist, text in now.items():
        known = faults.get(gist, Fault(text, witness.today))
        place = known.place or (witness.place if witness.has_run_before else "")
        faults[gist] = Fault(known.text, witness.today, place)
    lasting = now.keys() | {_gist(outcome.switched_off)}
    gone = [
        faults.pop(gist).text
        for gist, fault in list(faults.items())
        if outcome.checked and gist not in lasting and _could_be_seen(fault, witness)
    ]
    return [*lines, *map(Line, _recovered(gone, list(now.values())))], list(faults.values())


def _could_be_seen(fault: Fault, witness: Witness) -> bool:
    """A host that has not had its fault for a whole day is taken to be gone."""
    return fault.place in ("", witness.place) or (witness.today - fault.seen_on).days > 1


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
