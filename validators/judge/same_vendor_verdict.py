from collections.abc import Iterator

from tipstaff.api import Finding, JudgedVerdict, by_attempt


def same_vendor_verdict(verdicts: list[JudgedVerdict]) -> Iterator[Finding]:
    faults = (
        (it.verdict, f"{it.judge_vendor} judged its own vendor's work, but {it.gate.reason}")
        for it in verdicts
        if it.gate.required_cross_vendor and not it.cross_vendor
    )
    return by_attempt("same_vendor_verdict", faults)
