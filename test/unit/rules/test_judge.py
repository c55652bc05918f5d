"""Both sides of each boundary of the rules on judges."""

from support.records import findings, kinds, said, table
from tipstaff.model.judge import (
    ConfigProblem,
    Decision,
    JudgedVerdict,
    Ranking,
    ScoredVerdict,
    Vendor,
    Verdict,
)


def verdict(**fields):
    sound = {"attempt": "a1", "gate_type": "spec", "outcome": "pass", "scores": {"clarity": 0.9}}
    models = {"generator": "claude", "generator_model": "sonnet", "judge": "codex", "judge_model": "gpt"}
    return Verdict(**sound | models | fields)


def judged(needs_other_vendor=True, **fields):
    sound = {
        "verdict": verdict(),
        "gate": Decision(needs_other_vendor, "cross_vendor", False, "the gate says so", None, []),
        "judge_vendor": "codex",
        "cross_vendor": True,
        "own_model": False,
        "pinned_models": ["gpt"],
        "pinned": True,
        "escalation_refusal": "",
    }
    return JudgedVerdict(**sound | fields)


FAIL = ["FAIL a1"]


@table(
    {
        "another vendor": ([judged()], []),
        "the same vendor": ([judged(cross_vendor=False)], FAIL),
        "the gate allows it": ([judged(needs_other_vendor=False, cross_vendor=False)], []),
        "twice on one attempt": ([judged(cross_vendor=False)] * 2, FAIL),
    }
)
def test_same_vendor_verdict(given, expected):
    assert said("same_vendor_verdict", verdicts=given) == expected


@table(
    {
        "another model": (judged(), []),
        "its own model": (judged(own_model=True), FAIL),
        "Gemini's pinned model": (judged(own_model=True, judge_vendor="gemini"), []),
        "another of Gemini's": (judged(own_model=True, judge_vendor="gemini", pinned=False), FAIL),
    }
)
def test_self_judged_verdict(given, expected):
    assert said("self_judged_verdict", verdicts=[given]) == expected


@table(
    {
        "pinned": (judged(), []),
        "not pinned": (judged(pinned=False), FAIL),
        "no model stated": (judged(pinned=False, verdict=verdict(judge_model="")), FAIL),
        "a vendor with no pin": (judged(pinned=False, pinned_models=[]), FAIL),
        "a person": (judged(pinned=False, pinned_models=[], verdict=verdict(judge_model=" ")), []),
    }
)
def test_unpinned_judge_model(given, expected):
    assert said("unpinned_judge_model", verdicts=[given]) == expected


@table({"allowed": (judged(), []), "refused": (judged(escalation_refusal="not at this gate"), FAIL)})
def test_unsanctioned_escalation(given, expected):
    assert said("unsanctioned_escalation", verdicts=[given]) == expected


@table({"none": (0, ["WARN vendors"]), "one": (1, ["WARN vendors"]), "two": (2, []), "three": (3, [])})
def test_vendor_matrix_not_ready(given, expected):
    vendors = [Vendor(name, place < given, "") for place, name in enumerate(["codex", "gemini", "claude"])]
    assert said("vendor_matrix_not_ready", judge_vendors=vendors) == expected


def scored(outcome, earned, *scores):
    return ScoredVerdict(verdict(outcome=outcome, scores=dict(zip("ab", scores, strict=False))), earned, "")


UNCHECKED = ["INFO verdicts"]


@table(
    {
        "they agree": (scored("pass", "pass", 0.9), []),
        "in another letter case": (scored("PASS", "pass", 0.9), []),
        "too kind": (scored("pass", "fail", 0.1), FAIL),
        "too harsh, with a score of 1": (scored("fail", "pass", 1), FAIL),
        "too kind, with a score of 0": (scored("revise", "fail", 0), FAIL),
        "a score over 1": (scored("fail", "pass", 0.9, 1.01), UNCHECKED),
        "a score under 0": (scored("revise", "fail", -0.01), UNCHECKED),
        "a pass on another scale": (scored("pass", "pass", 8), UNCHECKED),
        "too low for a pass on any scale": (scored("pass", "fail", 0.1, 8), FAIL),
        "no scores": (scored("pass", None), UNCHECKED),
    }
)
def test_verdict_contradicts_scores(given, expected):
    assert said("verdict_contradicts_scores", scored_verdicts=[given]) == expected


def ranking(candidates="ab", **fields):
    sound = {"name": "r", "event": {}, "seed": "7", "ballots": 1, "winner": "a", "replayed_winners": ["a"]}
    return Ranking(candidates=list(candidates), **sound | fields)


@table(
    {
        "three, with a seed": (ranking("abc"), ""),
        "three, with none": (ranking("abc", seed=None, ballots=3), "3 candidates were ranked with no seed"),
        "two, with a seed": (ranking(), ""),
        "two, in both orders": (ranking(seed=None, ballots=2), ""),
        "two, in one order": (ranking(seed=None), "two candidates were judged in one order only"),
        "no replay": (ranking(replay_fault="a ballot is missing"), "it cannot be replayed"),
        "another winner": (ranking(winner="b"), "recorded b as the result"),
        "one of the possible winners": (ranking(replayed_winners=["b", "a"]), ""),
        "a tie": (ranking(winner=None, replayed_winners=[None]), ""),
    }
)
def test_best_of_not_debiased(given, expected):
    causes = [
        found.message.split(",")[0].split(":")[0]
        for found in findings("best_of_not_debiased", rankings=[given])
    ]
    assert causes == ([expected] if expected else [])


@table(
    {
        "none": ([], []),
        "two in one file": ([("a", False), ("a", False)], ["FAIL judge_config_invalid"]),
        "one in each of two": ([("a", False), ("b", False)], ["FAIL judge_config_invalid"] * 2),
        "a harmless one beside it": (
            [("a", True), ("a", False)],
            ["INFO judge_rubric_unknown", "FAIL judge_config_invalid"],
        ),
    }
)
def test_judge_config_invalid(given, expected):
    problems = [ConfigProblem(path, 1, "bad", harmless) for path, harmless in given]
    assert kinds("judge_config_invalid", judge_problems=problems) == expected
