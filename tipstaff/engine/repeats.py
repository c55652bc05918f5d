"""Leaves one finding for a cause that several rules have found."""

from tipstaff.errors import worst_exit
from tipstaff.model.finding import VIOLATIONS, Finding


def without_repeats(findings: list[Finding]) -> list[Finding]:
    """Drops the violations that another one speaks for.

    This goes by what the run has found, so a rule that is off, waived or not asked for silences no other.
    """
    shown = {(it.kind, it.subject): it for it in findings if it.level in VIOLATIONS}
    dropped = set()
    # Those that replace others go first, so that none yields to a finding that is then dropped.
    # Of those, one that is itself replaced goes last, so that it takes no other with it.
    replaced = {other for finding in shown.values() for other in finding.stands_for}
    for key, finding in sorted(shown.items(), key=lambda it: (not it[1].stands_for, it[0] in replaced)):
        if key not in shown:
            continue
        if any(other in shown for other in finding.yields_to if other != key):
            dropped.add(id(shown.pop(key)))
            continue
        for other in finding.stands_for:
            if other != key and (repeat := shown.pop(other, None)):
                _take_over(finding, repeat)
                dropped.add(id(repeat))
    return [it for it in findings if id(it) not in dropped]


def _take_over(finding: Finding, repeat: Finding) -> None:
    """Keeps what the repeat would have done: fail the run, and tell what `act` may do."""
    if repeat.exit_code and not finding.exit_code:
        finding.level = repeat.level
    finding.exit_code = worst_exit((finding.exit_code, repeat.exit_code))
    finding.licenses = tuple(dict.fromkeys(finding.licenses + repeat.licenses))
    replaced = [*finding.evidence.get("stands_for", ()), {"kind": repeat.kind, "subject": repeat.subject}]
    finding.evidence = finding.evidence | {"stands_for": replaced}
