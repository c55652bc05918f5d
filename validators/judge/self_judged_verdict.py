from collections.abc import Iterator

from tipstaff.api import Finding, JudgedVerdict, by_attempt


def self_judged_verdict(verdicts: list[JudgedVerdict]) -> Iterator[Finding]:
    faults = (
        (it.verdict, f"{it.verdict.judge_model} judged its own work")
        for it in verdicts
        if it.own_model and not (it.judge_vendor == "gemini" and it.pinned)
    )
    return by_attempt("self_judged_verdict", faults)
