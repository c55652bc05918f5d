"""What an audit of judges counts: outcomes and pairs, from the ledger or from a file of JSON lines."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import combinations
from typing import Any

from tipstaff.errors import BadInput, ParseError, suggestion
from tipstaff.formats.jsonl import numbered_lines, parse_object
from tipstaff.judge.backends.answer import count_at
from tipstaff.judge.best_of import check_permutation
from tipstaff.judge.inputs import opened
from tipstaff.judge.replay import ballots_of, shown_orders
from tipstaff.judge.settings import normalized
from tipstaff.model.events import Event, time_of
from tipstaff.model.judge import JudgedVerdict
from tipstaff.model.judge_audit import GateResult, Pair

_TOGETHER = timedelta(seconds=1)
_REQUIRED = ("judge_model", "verdict_ab", "verdict_ba")
_OPTIONAL = ("gold", "len_a", "len_b")


def outcomes_of(verdicts: Sequence[JudgedVerdict]) -> list[GateResult]:
    return [
        GateResult(
            it.verdict.judge_model.strip(),
            normalized(it.verdict.gate_type),
            None if it.unknown_family else not it.cross_vendor,
            normalized(it.verdict.outcome) == "pass",
        )
        for it in verdicts
        if it.verdict.judge_model.strip()
    ]


def pairs_of(rankings: Sequence[Event], verdicts: Sequence[Event]) -> list[Pair]:
    return [pair for event in rankings for pair in _pair_in_ranking(event, _judge_of(event, verdicts))]


def _judge_of(ranking: Event, events: Sequence[Event]) -> str:
    """Names the model that made a ranking.

    An earlier `judge run` named its judge only in the verdicts that it recorded with the ranking.
    """
    if model := str(ranking.get("judge_model") or "").strip():
        return model
    at, names = time_of(ranking), ranking["order"]
    verdicts = (it for it in events if it.get("file") in names)
    return next((it["judge_model"] for it in verdicts if timedelta() <= at - time_of(it) < _TOGETHER), "")


def _pair_in_ranking(event: Event, model: str) -> Iterator[Pair]:
    """Yields the two candidates that were shown first. More pairs would not be independent."""
    order = [str(name) for name in event["order"]]
    # Two candidates are asked for in their order, and then in the other.
    shown = shown_orders(event) or ([order, order[::-1]] if len(order) == 2 else [])
    try:
        ballots = list(zip(shown, ballots_of(event["rankings"]), strict=False))
        for names in (names for ballot in ballots for names in ballot):
            check_permutation("a ballot", names, order)
    except BadInput:
        return  # best-of-not-debiased reports it.
    if not (model and order):
        return
    for (one, one_ranked), (other, other_ranked) in combinations(ballots, 2):
        if (a := one[0]) != (b := other[0]):
            ab, ba = ("A" if it.index(a) < it.index(b) else "B" for it in (one_ranked, other_ranked))
            length_a, length_b = (count_at(event, "lengths", name) for name in (a, b))
            longer = None if length_a == length_b else "A" if length_a > length_b else "B"
            yield Pair(model, ab, ba, {a: "A", b: "B"}.get(str(event.get("gold"))), longer)
            return


def read_pairs(path: str) -> list[Pair]:
    """Reads a file of JSON lines, each with one judge's picks in both orders."""
    with opened(path) as file:
        pairs = [_pair_in_row(parse_object(line, number), number) for number, line in numbered_lines(file)]
    if not pairs:
        raise BadInput(f"{path} holds no verdicts")
    return pairs


def _pair_in_row(given: dict[str, Any], line: int) -> Pair:
    row = {key.strip().lower(): value for key, value in given.items()}
    if missing := [key for key in _REQUIRED if key not in row]:
        others = set(row) - {*_REQUIRED, *_OPTIONAL}
        near = next((key for key in sorted(others) if suggestion(key, missing[:1], 0.8)), None)
        raise ParseError(f"{missing[0]} is missing" + (f"; is {near} meant for it?" if near else ""), line)
    model = row["judge_model"]
    if not isinstance(model, str) or not model.strip():
        raise ParseError("judge_model must name a model", line)
    a, b = _length(row, "len_a", line), _length(row, "len_b", line)
    longer = None if a is None or b is None or a == b else "A" if a > b else "B"
    picks = (_pick(row, key, line) for key in ("verdict_ab", "verdict_ba", "gold"))
    return Pair(model.strip(), next(picks), next(picks), next(picks), longer)


def _pick(row: dict[str, Any], key: str, line: int) -> str | None:
    word = "" if row.get(key) is None else str(row[key]).strip().upper()
    if word not in ("A", "B", "TIE", ""):
        raise ParseError(f"{key} must be A, B, tie or null, not {repr(row[key])[:60]}", line)
    return word if word in ("A", "B") else None


def _length(row: dict[str, Any], key: str, line: int) -> float | None:
    if row.get(key) in (None, ""):
        return None
    try:
        if (length := float(str(row[key]))) >= 0:
            return length
    except ValueError:
        pass
    raise ParseError(f"{key} must be a number, zero or more, not {repr(row[key])[:60]}", line)
