"""Shares with their 95% intervals, and Cohen's kappa."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import hypot, sqrt

from msgspec import Struct

_Z = 1.959964


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float
    count: int
    """The independent observations behind it."""


def share(hits: float, total: int, count: int | None = None) -> Estimate | None:
    """Wilson's interval. `count` is smaller than `total` where observations come in groups."""
    if not total:
        return None
    count, value = count or total, hits / total
    centre = value + _Z**2 / (2 * count)
    margin = _Z * sqrt(value * (1 - value) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    low, high = (centre - margin) / scale, (centre + margin) / scale
    return Estimate(value, min(value, max(0.0, low)), max(value, min(1.0, high)), count)


def is_above(one: Estimate, other: Estimate) -> bool:
    """Whether Newcombe's interval for the difference of two shares lies above zero."""
    return one.value - other.value > hypot(one.value - one.low, other.high - other.value)


def chance_agreement(ones: Sequence[Hashable], others: Sequence[Hashable]) -> float:
    """How often two raters would agree if each drew its labels at random, as often as it gave them."""
    counts = Counter(others)
    return sum(counts[label] for label in ones) / len(ones) ** 2


def kappa(agreement: float, by_chance: float) -> float:
    return (agreement - by_chance) / (1 - by_chance)
