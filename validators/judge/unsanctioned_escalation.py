from collections.abc import Iterator

from tipstaff.api import Finding, JudgedVerdict, by_attempt


def unsanctioned_escalation(verdicts: list[JudgedVerdict]) -> Iterator[Finding]:
    faults = ((it.verdict, it.escalation_refusal) for it in verdicts if it.escalation_refusal)
    return by_attempt("unsanctioned_escalation", faults)
