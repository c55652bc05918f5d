import itertools
from collections import Counter

import pytest

from tipstaff.errors import BadInput
from tipstaff.judge.best_of import ballot_orders, borda_count, shuffled


# Worked out with sha256sum and shell arithmetic, from the description in docs/judges.md.
@pytest.mark.parametrize(
    ("seed", "order"), [("0", "hfcbgade"), ("42", "hecbfagd"), ("release-1", "hgeacbdf")]
)
def test_a_seed_gives_the_same_order_for_ever(seed, order):
    assert "".join(shuffled("abcdefgh", seed)) == order


def test_every_order_is_about_as_likely():
    counts = Counter("".join(shuffled("abc", str(seed))) for seed in range(6000))
    assert set(counts) == {"".join(order) for order in itertools.permutations("abc")}
    assert all(900 < count < 1100 for count in counts.values())


def test_borda_prefers_broad_support_to_most_first_places():
    result = borda_count("abcd", ["abcd", "abcd", "cbda", "dbca", "bcda"])
    assert (result.winner, result.points) == ("b", {"b": 11, "c": 8, "a": 6, "d": 5})


def test_a_tie_goes_to_more_first_places_and_then_to_the_later_shown():
    result = borda_count("acdb", ["abcd", "abcd", "cbad", "dbac"])
    assert (result.leaders, result.winner) == (["a", "b"], "a")
    assert borda_count("abc", ["abc", "bca", "cab"]).winner == "c"
    assert borda_count("cba", ["abc", "bca", "cab"]).winner == "a"


def test_of_two_any_flip_is_a_tie():
    assert borda_count("ab", ["ba", "ba"]).winner == "b"
    assert borda_count("ab", ["ab", "ba"]).winner is None
    assert borda_count("ab", ["ab", "ba", "ab"]).winner is None


@pytest.mark.parametrize(("ranking", "said"), [("ab", "lacks c"), ("abca", "repeats a"), ("abcd", "adds d")])
def test_a_ranking_must_be_a_permutation(ranking, said):
    with pytest.raises(BadInput, match=f"ranking 2 .* {said}"):
        borda_count("abc", ["abc", ranking])


@pytest.mark.parametrize("ballots", [2, 3, 4, 5, 25])
def test_no_place_in_the_order_can_choose_the_winner_but_a_steady_judge_does(ballots):
    for count in range(3, 9):
        names = list("abcdefgh"[:count])
        shown = ballot_orders(names, ballots)
        by_place = borda_count(names, shown, shown)
        assert len(shown) == ballots and max(by_place.points.values()) - min(by_place.points.values()) <= 1
        assert by_place.winner is None
        assert borda_count(names, [order[::-1] for order in shown], shown).winner is None
        for best in names:
            assert (
                borda_count(names, [sorted(order, key=best.__ne__) for order in shown], shown).winner == best
            )
