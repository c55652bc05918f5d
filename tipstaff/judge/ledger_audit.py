"""Turns recorded verdicts and rankings into the outcomes and pairs that an audit counts. Pure."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import combinations

from tipstaff.errors import BadInput
from tipstaff.judge.answer import count
from tipstaff.judge.best_of import check_permutation
from tipstaff.judge.review import ballots_of, shown_orders
from tipstaff.judge.tables import plain
from tipstaff.model.events import Event, time_of
from tipstaff.model.judge import JudgedVerdict
from tipstaff.model.judge_audit import Outcome, Pair

_TOGETHER = timedelta(seconds=1)


def outcomes_of(verdicts: Sequence[JudgedVerdict]) -> list[Outcome]:
    return [
        Outcome(
            it.verdict.judge_model.strip(),
            plain(it.verdict.gate_type),
            None if it.unknown_family else not it.cross_vendor,
            plain(it.verdict.outcome) == "pass",
        )
        for it in verdicts
        if it.verdict.judge_model.strip()
    ]


def pairs_of(rankings: Sequence[Event], verdicts: Sequence[Event]) -> list[Pair]:
    return [pair for event in rankings for pair in _pair(event, _judge_of(event, verdicts))]


def _judge_of(ranking: Event, events: Sequence[Event]) -> str:
    """An earlier `judge run` named its judge only in the verdicts that it recorded with the ranking."""
    if model := str(ranking.get("judge_model") or "").strip():
        return model
    at, names = time_of(ranking), ranking["order"]
    verdicts = (it for it in events if it.get("file") in names)
    return next((it["judge_model"] for it in verdicts if timedelta() <= at - time_of(it) < _TOGETHER), "")


def _pair(event: Event, model: str) -> Iterator[Pair]:
    """At most one, since those of one ranking would not be independent: the two that were shown first."""
    order = [str(name) for name in event["order"]]
    # Two candidates are asked for in their order, and then in the other.
    shown = shown_orders(event) or ([order, order[::-1]] if len(order) == 2 else [])
    try:
        ballots = list(zip(shown, ballots_of(event["rankings"]), strict=False))
        for names in (names for ballot in ballots for names in ballot):
            check_permutation("a ballot", names, order)
    except BadInput:
        return  # best-of-not-debiased reports it.
    for (one, one_ranked), (other, other_ranked) in combinations(ballots if model and order else (), 2):
        if (a := one[0]) != (b := other[0]):
            ab, ba = ("A" if it.index(a) < it.index(b) else "B" for it in (one_ranked, other_ranked))
            length_a, length_b = (count(event, "lengths", name) for name in (a, b))
            longer = None if length_a == length_b else "A" if length_a > length_b else "B"
            yield Pair(model, ab, ba, {a: "A", b: "B"}.get(str(event.get("gold"))), longer)
            return
