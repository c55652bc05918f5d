"""`judge audit` and biased-judge."""

import json

import pytest

from support.judging import judge
from tipstaff.engine.check import check
from tipstaff.judge.rankings import ranking_fields
from tipstaff.model.judge_audit import GateResult, Pair, audit_judges, share
from tipstaff.store.opening import open_store


def pairs(gold=None, longer=None, **counts):
    """`AB=3` is three pairs with A picked in one order and B in the other. N is no pick."""
    picks = (tuple(None if it == "N" else it for it in name) for name, n in counts.items() for _ in range(n))
    return [Pair("m", ab, ba, gold, longer) for ab, ba in picks]


def biases(picked=(), outcomes=()):
    return [bias.kind for bias in audit_judges(picked, outcomes)[0].biases]


def test_the_interval_is_wilsons():
    # The worked example of Newcombe (1998): 81 of 263.
    found = share(81, 263)
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_the_measures_of_a_small_set_worked_out_on_paper():
    (audit,) = audit_judges(pairs("A", "A", AA=2, AB=1, NN=1) + pairs("B", None, BB=3, AB=1))
    row = audit.row()
    assert [row[name] for name in ("pairs", "accuracy", "consistency")] == [8, 12 / 16, 6 / 8]
    assert (row["first_shown"], row["longer"]) == (9 / 14, 5 / 6)
    # In each order 6 of 8 agree, and 7/16 would by chance.
    assert row["kappa"] == pytest.approx(5 / 9)
    assert "first_shown" in row["too_few"] and row["own_pass_rate"] is None


@pytest.mark.parametrize(
    ("picked", "found"),
    [
        (pairs(AB=48, AA=26, BB=26), ["position"]),
        (pairs(BA=48, AA=26, BB=26), ["position"]),
        (pairs(AB=3, BA=2, AA=48, BB=47), []),
        (pairs(AB=19), []),
        (pairs(AB=20), ["position"]),
        (pairs(None, "A", AA=100), []),
        (pairs("A", "A", AA=100), []),
        (pairs("B", "A", AA=80, BB=20), ["length"]),
        (pairs("B", "A", AA=30, BB=70), []),
    ],
)
def test_a_bias_is_claimed_only_where_the_interval_shows_it(picked, found):
    assert biases(picked) == found


def test_leniency_to_its_own_vendor_counts_only_at_the_same_gates():
    def rate(gate, own, passed):
        return [GateResult("m", gate, own, number < passed) for number in range(40)]

    own = rate("lint_class", True, 38)
    assert biases(outcomes=own + rate("lint_class", False, 20)) == ["own_vendor"]
    assert biases(outcomes=own + rate("lint_class", False, 34)) == []
    assert biases(outcomes=own + rate("security", False, 20)) == []


ROW = {"item": "1", "judge_model": "m", "verdict_ab": "A", "verdict_ba": "b"}


def test_a_file_needs_neither_gold_nor_lengths(repo):
    repo.write("pairs.jsonl", f"{json.dumps(ROW)}\r\n\r\n".encode("utf-8-sig"))
    (row,) = judge(repo, "audit", "pairs.jsonl").rows
    assert [row[name] for name in ("pairs", "first_shown", "accuracy", "kappa", "longer")] == [
        1,
        1,
        *[None] * 3,
    ]
    assert "too few" in judge(repo, "audit", "pairs.jsonl", as_json=False).out


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (ROW | {"verdict_ba": "C"}, "verdict_ba must be A, B"),
        (ROW | {"len_a": "long"}, "len_a must be a number"),
        (ROW | {"judge_model": None}, "judge_model must name"),
        ({"judge_model": "m", "verdict_ab": "A"}, "verdict_ba is missing"),
    ],
)
def test_a_bad_row_is_named(repo, row, said):
    repo.write("pairs.jsonl", f"{json.dumps(ROW)}\n{json.dumps(row)}\n")
    assert f"pairs.jsonl:2: {said}" in judge(repo, "audit", "pairs.jsonl", expect=2).err


def test_the_ledgers_rankings_and_verdicts_are_audited_and_a_bias_warns(repo):
    def rank(times, **models):
        with open_store(repo.context(), write=True) as store:
            for model, second in list(models.items()) * times:
                ranking = {
                    "candidates": list("ab"),
                    "order": list("ab"),
                    "rankings": [list("ab"), list(second)],
                }
                store.record("judge.ranking", **ranking, winner="", judge_model=model)

    def findings():
        return [(it.level, it.subject) for it in check(repo.context(), ["biased-judge"]).findings]

    assert "too few" in judge(repo, "audit").err
    rank(10, fair="ab", first="ba", broken="a")
    assert [level for level, _ in findings()] == ["SKIP"]
    rank(10, fair="ab", first="ba")
    assert findings() == [("WARN", "first")]
    work = ("--attempt", "a", "--gate-type", "lint_class", "--judge", "gemini", "--score")
    judge(
        repo, "verdict", "--generator", "gemini", *work, "correctness=1,completeness=1,clarity=1,restraint=1"
    )
    judge(repo, "verdict", "--generator", "codex", *work, "correctness=0")
    row = judge(repo, "audit").rows[-1]
    assert (row["verdicts"], row["own_pass_rate"], row["other_pass_rate"]) == (2, 1, 0)


def test_a_ranking_without_a_model_is_that_of_the_verdicts_recorded_with_it(repo):
    work = {"attempt": "x", "gate_type": "spec", "generator": "claude", "generator_model": "", "file": "a"}
    with open_store(repo.context(), write=True) as store:
        store.record("judge.verdict", **work, judge="codex", judge_model="gpt-5.4", outcome="pass", scores={})
        store.record("judge.ranking", **ranking_fields(list("ab"), [list("ba"), list("ba")], ""))
    (row,) = judge(repo, "audit").rows
    assert (row["judge_model"], row["pairs"], row["consistency"]) == ("gpt-5.4", 1, 1)
