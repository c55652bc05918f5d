"""The outcome that scores earn."""

from collections.abc import Mapping

from tipstaff.errors import BadInput
from tipstaff.judge.rubric import Rubric
from tipstaff.judge.settings import JudgeSettings, plain

OUTCOMES = ("pass", "revise", "fail")


def outcome_of(tables: JudgeSettings, rubric: Rubric | None, scores: Mapping[str, float]) -> tuple[str, str]:
    """The outcome, and why. A minimum that a rubric sets above the pass score comes first."""
    own = {plain(it.name): it.minimum for it in rubric.dimensions if it.minimum is not None} if rubric else {}
    worst_first = sorted(scores, key=scores.__getitem__)
    for name in worst_first:
        if scores[name] < (minimum := own.get(plain(name), tables.minimum_score)):
            return "fail", f"{name} is {scores[name]}, under its minimum of {minimum}"
    if scores[name := worst_first[0]] < tables.pass_score:
        return "revise", f"{name} is {scores[name]}, under {tables.pass_score} but not under its minimum"
    return "pass", f"every score is {tables.pass_score} or more"


def checked_scores(scores: Mapping[str, object]) -> dict[str, float]:
    if not scores:
        raise BadInput("a verdict needs at least one score", fix="--score NAME=0.8")
    checked: dict[str, float] = {}
    for name, score in scores.items():
        if not name.strip():
            raise BadInput("a score has no name")
        if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
            raise BadInput(f"the score for {name} must be a number from 0 to 1, not {repr(score)[:60]}")
        if plain(name) in map(plain, checked):
            raise BadInput(f"{name} is scored twice")
        checked[name.strip()] = score
    return checked
