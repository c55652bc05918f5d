from collections.abc import Iterator

from tipstaff.api import Finding, JudgedVerdict, by_attempt, counted, few


def same_vendor_verdict(verdicts: list[JudgedVerdict]) -> Iterator[Finding]:
    doubtful = [it for it in verdicts if it.gate.required_cross_vendor and not it.cross_vendor]
    faults = (
        (it.verdict, f"{it.judge_vendor} judged its own vendor's work, but {it.gate.reason}")
        for it in doubtful
        if not it.unknown_family
    )
    yield from by_attempt("same_vendor_verdict", faults)
    if unchecked := [it.verdict.attempt for it in doubtful if it.unknown_family]:
        yield Finding(
            level="INFO",
            kind="verdict_family_unknown",
            subject="verdicts",
            message=f"not checked, since the family of the generator's model is unknown:"
            f" {counted(len(unchecked), 'verdict')} ({few(dict.fromkeys(unchecked))})",
            evidence={"attempts": unchecked},
        )
