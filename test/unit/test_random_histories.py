"""A seeded share of the random histories; `make bench ROWS=histories` runs many more.

`SEEDS="7 12" pytest test/unit/test_random_histories.py -k answers` runs other seeds.
"""

import os

import pytest

from support.history_properties import STEPS, try_history
from support.history_truth import truth_of
from support.random_histories import KINDS, History
from support.sandbox import Sandbox

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "").split()] or range(8)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_answers_and_the_closes_agree_with_what_happened(fleet, seed):
    if failures := try_history(fleet, seed).failures:
        pytest.fail("\n".join([f"in {fleet.root}", *failures.values()]), pytrace=False)


def test_the_seeds_make_every_kind_of_history(tmp_path):
    made, truths = set(), set()
    for seed in SEEDS:
        history = History(Sandbox(tmp_path / str(seed)).root, seed)
        for _ in range(STEPS):
            history.step()
        made |= set(+history.made)
        truths |= {truth_of(history, work).kind for work in history.branches}
    assert KINDS - made == set()
    assert truths >= {"landed", "unlanded", "partly landed", "taken out"}
