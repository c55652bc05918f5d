from collections.abc import Iterator

from tipstaff.api import Finding, ScoredVerdict, by_attempt, counted, few


def verdict_contradicts_scores(scored_verdicts: list[ScoredVerdict]) -> Iterator[Finding]:
    faults = []
    unchecked = []
    for scored in scored_verdicts:
        verdict = scored.verdict
        outcome = verdict.outcome.lower()
        on_our_scale = all(0 <= score <= 1 for score in verdict.scores.values())
        # On any scale, a score as low as this is no pass.
        too_low = outcome == "pass" and scored.earned != "pass"
        if scored.earned is None or not (on_our_scale or too_low):
            unchecked.append(verdict.attempt)
        elif outcome != scored.earned:
            faults.append(
                (verdict, f"recorded as {outcome}, but its scores give {scored.earned}: {scored.why}")
            )
    yield from by_attempt("verdict_contradicts_scores", faults)
    if unchecked:
        yield Finding(
            level="INFO",
            kind="verdict_unscored",
            subject="verdicts",
            message=f"not checked, for lack of scores from 0 to 1: {counted(len(unchecked), 'verdict')}"
            f" ({few(dict.fromkeys(unchecked))})",
            evidence={"attempts": unchecked},
        )
