"""How far a judge can be believed, from its picks and its outcomes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import hypot, sqrt
from operator import eq

from msgspec import Struct

_Z = 1.959964
ENOUGH = 20
"""With fewer pairs or verdicts than this, no bias is claimed."""


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float
    count: int
    """The independent observations behind it."""


class Pair(Struct):
    """One judge's picks between two answers, A and B, in both orders. None is no pick."""

    judge_model: str
    pick_ab: str | None
    pick_ba: str | None
    gold: str | None = None
    longer: str | None = None
    """None if the lengths are equal, or not known."""

    @property
    def picks(self) -> list[str]:
        return [pick for pick in (self.pick_ab, self.pick_ba) if pick]


class GateResult(Struct):
    judge_model: str
    gate_type: str
    own_vendor: bool | None
    """None for work of an unknown family."""
    passed: bool


class Bias(Struct):
    kind: str
    """`position`, `length` or `own_vendor`."""
    message: str


class JudgeAudit(Struct, kw_only=True):
    judge_model: str
    pairs: int
    verdicts: int
    measures: dict[str, Estimate | None]
    """`accuracy`, `consistency`, `first_shown`, `longer`, `kappa`, `own_pass_rate`, `other_pass_rate`."""
    biases: list[Bias]

    @property
    def too_few(self) -> list[str]:
        """Names the measures that rest on too little to be believed."""
        return [name for name, it in self.measures.items() if it and it.count < ENOUGH]

    def row(self) -> dict[str, object]:
        return {
            "judge_model": self.judge_model,
            "pairs": self.pairs,
            "verdicts": self.verdicts,
            **{name: it.value if it else None for name, it in self.measures.items()},
            "intervals": {name: [it.low, it.high] for name, it in self.measures.items() if it},
            "counts": {name: it.count for name, it in self.measures.items() if it},
            "too_few": self.too_few,
            "biases": [{"kind": it.kind, "message": it.message} for it in self.biases],
        }


def audit_judges(pairs: Iterable[Pair], outcomes: Iterable[GateResult] = ()) -> list[JudgeAudit]:
    by_model: dict[str, tuple[list[Pair], list[GateResult]]] = defaultdict(lambda: ([], []))
    for pair in pairs:
        by_model[pair.judge_model][0].append(pair)
    for outcome in outcomes:
        by_model[outcome.judge_model][1].append(outcome)
    return [_audit(model, *by_model[model]) for model in sorted(by_model)]


def _audit(model: str, pairs: list[Pair], outcomes: list[GateResult]) -> JudgeAudit:
    labelled = [pair for pair in pairs if pair.gold]
    accuracy = share(sum(it.picks.count(it.gold or "") for it in labelled), 2 * len(labelled), len(labelled))
    first_shown = _share_of_picks(pairs, sum((it.pick_ab == "A") + (it.pick_ba == "B") for it in pairs))
    biases = (_position_bias(first_shown), _length_bias(labelled), _vendor_bias(outcomes))
    return JudgeAudit(
        judge_model=model,
        pairs=len(pairs),
        verdicts=len(outcomes),
        measures={
            "accuracy": accuracy,
            "kappa": _kappa(labelled, accuracy) if accuracy else None,
            "consistency": share(sum(pair.pick_ab == pair.pick_ba for pair in pairs), len(pairs)),
            "first_shown": first_shown,
            "longer": _longer(pairs),
            "own_pass_rate": _pass_rate(outcomes, own_vendor=True),
            "other_pass_rate": _pass_rate(outcomes, own_vendor=False),
        },
        biases=[bias for bias in biases if bias],
    )


def _share_of_picks(pairs: Sequence[Pair], hits: int) -> Estimate | None:
    # The two picks of a pair are not independent, so the interval counts pairs.
    return share(hits, sum(len(pair.picks) for pair in pairs), sum(bool(pair.picks) for pair in pairs))


def _longer(pairs: Sequence[Pair]) -> Estimate | None:
    unequal = [pair for pair in pairs if pair.longer]
    return _share_of_picks(unequal, sum(pair.picks.count(pair.longer or "") for pair in unequal))


def _kappa(labelled: Sequence[Pair], accuracy: Estimate) -> Estimate | None:
    """Gives the mean of kappa over both orders. Its interval is that of the accuracy, on kappa's scale."""
    gold = [pair.gold for pair in labelled]
    orders = ([pair.pick_ab for pair in labelled], [pair.pick_ba for pair in labelled])
    chances = [chance_agreement(picks, gold) for picks in orders]
    if max(chances) == 1:
        return None
    agreements = [sum(map(eq, picks, gold)) / len(gold) for picks in orders]
    value = sum(map(kappa, agreements, chances)) / 2
    low, high = (
        value + (end - accuracy.value) / (1 - sum(chances) / 2) for end in (accuracy.low, accuracy.high)
    )
    return Estimate(value, max(-1.0, low), min(1.0, high), accuracy.count)


def _pass_rate(outcomes: Sequence[GateResult], *, own_vendor: bool) -> Estimate | None:
    passes = [outcome.passed for outcome in outcomes if outcome.own_vendor is own_vendor]
    return share(sum(passes), len(passes))


def _position_bias(first: Estimate | None) -> Bias | None:
    if not first or first.count < ENOUGH or first.low <= 0.5 <= first.high:
        return None
    return Bias(
        "position", f"it picks the answer shown first {_worded(first, 'pairs')}; a fair judge has 50%"
    )


def _length_bias(labelled: Sequence[Pair]) -> Bias | None:
    """Finds a liking for long answers. The longer one may be better, so only gold labels can show it."""
    unequal = [pair for pair in labelled if pair.longer]
    picked, deserved = _longer(unequal), share(sum(it.gold == it.longer for it in unequal), len(unequal))
    if not picked or not deserved or picked.count < ENOUGH:
        return None
    # Mere mistakes pull the share from that of the labels towards a half, but never past it.
    if picked.low <= 0.5 or not is_above(picked, deserved):
        return None
    often = _worded(picked, "pairs")
    return Bias("length", f"it picks the longer answer {often}, and the gold labels {deserved.value:.0%}")


def _vendor_bias(outcomes: Sequence[GateResult]) -> Bias | None:
    """Finds a liking for its own vendor's work, at the gates where it has judged others' too."""
    gates = [{it.gate_type for it in outcomes if it.own_vendor is own} for own in (True, False)]
    alike = [outcome for outcome in outcomes if all(outcome.gate_type in seen for seen in gates)]
    own, other = _pass_rate(alike, own_vendor=True), _pass_rate(alike, own_vendor=False)
    if not own or not other or min(own.count, other.count) < ENOUGH or not is_above(own, other):
        return None
    rates = f"{_worded(own, 'verdicts')}, and others' {_worded(other, 'verdicts')}"
    return Bias("own_vendor", f"at the same gates it passes its own vendor's work {rates}")


def _worded(it: Estimate, unit: str) -> str:
    return f"{it.value:.0%} of the time ({it.low:.0%} to {it.high:.0%}, from {it.count:,} {unit})"


def share(hits: float, total: int, count: int | None = None) -> Estimate | None:
    """Estimates a share by Wilson's interval. `count` is less than `total` where observations are grouped."""
    if not total:
        return None
    count, value = count or total, hits / total
    centre = value + _Z**2 / (2 * count)
    margin = _Z * sqrt(value * (1 - value) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    low, high = (centre - margin) / scale, (centre + margin) / scale
    return Estimate(value, min(value, max(0.0, low)), max(value, min(1.0, high)), count)


def is_above(one: Estimate, other: Estimate) -> bool:
    """Tells whether Newcombe's interval for the difference of two shares lies above zero."""
    return one.value - other.value > hypot(one.value - one.low, other.high - other.value)


def chance_agreement(ones: Sequence[Hashable], others: Sequence[Hashable]) -> float:
    """Gives how often two raters would agree if each drew its own labels at random."""
    counts = Counter(others)
    return sum(counts[label] for label in ones) / len(ones) ** 2


def kappa(agreement: float, by_chance: float) -> float:
    return (agreement - by_chance) / (1 - by_chance)
