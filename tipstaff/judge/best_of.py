"""Best of N: a shuffle that any Python replays, and the Borda count. Pure."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from tipstaff.errors import BadInput
from tipstaff.model.wording import few

METHOD = "tipstaff/1"
"""Marks an event whose shuffle and tie-break are the ones here."""
TIE_BREAK = "more first places, then later in the shuffled order"


class BordaCount(Struct):
    winner: str | None
    """None if the pick followed the order."""
    points: dict[str, int]
    leaders: list[str]
    """Those with the most points, before the tie-break."""


def shuffled(candidates: Sequence[str], seed: str) -> list[str]:
    """Shuffles by Fisher-Yates, drawing from SHA-256: the standard library's shuffle may change."""
    order = list(candidates)
    for last in range(len(order) - 1, 0, -1):
        draw = hashlib.sha256(f"{seed}:{last}".encode(errors="backslashreplace")).digest()
        other = int.from_bytes(draw) % (last + 1)
        order[last], order[other] = order[other], order[last]
    return order


def check_candidates(candidates: Sequence[str]) -> None:
    if len(candidates) < 2:
        raise BadInput("a choice needs at least two candidates")
    if not all(name.strip() for name in candidates):
        raise BadInput("a candidate has no name")
    if twice := [name for name, count in Counter(candidates).items() if count > 1]:
        raise BadInput(f"a candidate is given twice: {few(twice)}")


def check_permutation(label: str, names: Sequence[str], candidates: Sequence[str]) -> None:
    given, wanted = Counter(names), Counter(candidates)
    faults = {
        "lacks": [name for name in wanted if name not in given],
        "repeats": [name for name in wanted if given[name] > 1],
        "adds": [name for name in given if name not in wanted],
    }
    if causes := [f"{verb} {few(listed)}" for verb, listed in faults.items() if listed]:
        raise BadInput(f"{label} is not a permutation of the candidates: it {' and '.join(causes)}")


def ballot_orders(order: Sequence[str], ballots: int) -> list[list[str]]:
    """Gives an order for each ballot, so that every candidate stands about equally far forward."""
    first, half = list(order), (len(order) + 1) // 2
    orders = [first] if ballots == 1 else []
    if ballots % 2 and ballots > 1:
        second = first[half:] + first[:half]
        orders = [first, second, sorted(first, key=lambda it: -first.index(it) - second.index(it))]
    while len(orders) < ballots:
        start = len(orders) // 2 % len(first)
        turned = first[start:] + first[:start]
        orders += [turned, turned[::-1]]
    return orders


def borda_count(
    order: Sequence[str], rankings: Sequence[Sequence[str]], shown: Sequence[Sequence[str]] = ()
) -> BordaCount:
    """Counts the rankings.

    Of N candidates, a ranking's first gets N - 1 points and its last none. `shown` has the order that each
    ranking was made from, where that is known.
    """
    if not rankings:
        raise BadInput("there is no ranking")
    points = dict.fromkeys(order, 0)
    for number, ranking in enumerate(rankings, 1):
        check_permutation(f"ranking {number}", ranking, order)
        for below, name in enumerate(reversed(ranking)):
            points[name] += below
    firsts = Counter(ranking[0] for ranking in rankings)
    # Judges favour what they read first, so of two equals the later one did better.
    standings = sorted(order, key=lambda name: (points[name], firsts[name]))[::-1]
    leaders = [name for name in standings if points[name] == points[standings[0]]]
    tie = len(firsts) > 1 and (len(order) == 2 or _picks_by_place(order, rankings, shown))
    return BordaCount(None if tie else standings[0], {name: points[name] for name in standings}, leaders)


def _picks_by_place(
    order: Sequence[str], rankings: Sequence[Sequence[str]], shown: Sequence[Sequence[str]]
) -> bool:
    """Tells whether every ranking begins with whoever stood in one and the same place."""
    for number, seen in enumerate(shown, 1):
        check_permutation(f"shown order {number}", seen, order)
    if len(shown) != len(rankings):
        return False
    return len({seen.index(ranking[0]) for seen, ranking in zip(shown, rankings, strict=True)}) == 1
