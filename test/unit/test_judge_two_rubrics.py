"""A raised gate is scored on its own rubric and on the one that it was raised from."""

import pytest

from support.judging import GPT, ChatServer, change, judge, objections

BOTH = ["general@1", "owasp-asvs-l1@1"]


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        server.configure_trunk(repo, b=GPT)
        repo.git("switch", "--quiet", "--create", "work")
        change(repo, text="schema = 1\n")
        yield server


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ({}, "pass"),
        ({"correctness": 0.1}, "fail"),
        ({"authentication": 0.6}, "revise"),
        ({"correctness": 0.6, "authentication": 0.1}, "fail"),
    ],
)
def test_the_worse_outcome_counts_for_one_call_and_one_verdict(repo, server, scores, outcome):
    server.scores |= scores
    (verdict,) = judge(repo, "run", expect=0 if outcome == "pass" else 10).rows
    assert (verdict["outcome"], verdict["rubric_ids"], verdict["tokens"]) == (outcome, BOTH, 1100)
    assert len(verdict["scores"]) == 8 and len(repo.run("ledger", "export").rows) == 1
    (brief,) = server.briefs
    general, security = brief.split("# owasp-asvs-l1@1")
    assert "- correctness" in general and "does not touch scores 1" in security
    assert objections(repo) == []


def test_each_keeps_its_minimum_for_a_name_that_both_have(repo, server):
    repo.git("switch", "--quiet", "main")
    for name, dimensions in (
        ("general@1", "{Clarity: {question: Clear, minimum: 0.65}, general_clarity: Taken}"),
        ("owasp-asvs-l1@1", "{clarity: {question: Auditable, minimum: 0.2}}"),
    ):
        repo.write(f".ai/repo/rubrics/{name}.md", f"---\ndimensions: {dimensions}\n---\n")
    repo.commit()
    for name, score, outcome in (
        ("general_Clarity_2", 0.6, "fail"),
        ("owasp_asvs_l1_clarity", 0.3, "revise"),
    ):
        server.scores = {"*": 0.9, name: score}
        (verdict,) = judge(repo, "run", "work", expect=10).rows
        assert (verdict["outcome"], len(verdict["scores"])) == (outcome, 3)
    assert objections(repo) == []


def test_a_reply_that_leaves_one_rubric_out_is_malformed(repo, server):
    scores = '"input_handling": 1, "authentication": 1, "access_control": 1, "data_protection": 1'
    server.texts = [f'{{"critique": "", "scores": {{{scores}}}}}'] * 2
    assert "no score for correctness" in judge(repo, "run", expect=12).err


def test_a_replacement_is_scored_on_both_again(repo, server):
    attempt = judge(repo, "run").rows[0]["attempt"]
    again = ("--replace", f"--attempt={attempt}", "--gate-type=security")
    for how in (again, again[:1]):
        assert judge(repo, "run", *how).rows[0]["rubric_ids"] == BOTH
    scores = "input_handling=1,authentication=1,access_control=1,data_protection=1"
    assert "correctness" in judge(repo, "verdict", *again, "--judge=codex", "--score", scores, expect=15).err


def test_a_gate_or_a_rubric_that_is_named_stands_alone(repo, server):
    for how, rubric in (("--gate-type=security", BOTH[1]), ("--rubric-hint=general", BOTH[0])):
        (verdict,) = judge(repo, "run", how).rows
        assert (verdict["rubric_id"], len(verdict["scores"])) == (rubric, 4) and "rubric_ids" not in verdict
    assert ", ".join(BOTH) in judge(repo, "run", as_json=False).out
