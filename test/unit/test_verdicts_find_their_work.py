"""A verdict counts for its work however it was recorded, and however the work was shown to be green."""

import json

import pytest

from support.judging import GPT, ChatServer, judge
from support.tested import Workshop
from support.verdicts import Laptop
from tipstaff.records.branch_verdicts import branch_verdicts, last_verdicts
from tipstaff.records.rejections import load_rejections

BY_CLAUDE = ("--generator", "claude")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    with ChatServer() as server:
        server.scores["*"] = 0.1
        yield server


@pytest.fixture
def laptop(tmp_path, server):
    laptop = Laptop(tmp_path / "repo")
    server.configure_trunk(laptop, "\nverify: {command: [test, '!', -e, broken]}", b=GPT)
    laptop.task()
    laptop.start("task-1-search")
    return laptop


def record_verdict(laptop, attempt, *more):
    work = ("--attempt", attempt, "--judge", "b", "--score", "correctness=0.1", "--critique", "Slow.")
    return judge(laptop, "verdict", *work, *(more or ("--gate-type", "code", *BY_CLAUDE))).rows[0]


@pytest.mark.parametrize("form", ["task-1-search@{:.12}", "{}", "{:.7}", "HEAD@{:.9}"])
def test_an_attempt_that_names_a_commit_is_about_that_commit(laptop, form):
    for _ in range(2):
        commit = laptop.change()
        laptop.verified()
        record_verdict(laptop, form.format(commit))
    assert laptop.said() == ["task-1 2 stop_task"]
    assert last_verdicts(laptop.context(now=None))["task-1-search"].verdict.critique == "Slow."
    assert record_verdict(laptop, commit[:10])["earlier_verdict"]["attempt"] == form.format(commit)
    assert judge(laptop, "run", *BY_CLAUDE, expect=10).rows[0]["earlier_verdicts"] == 2


def test_an_attempt_that_only_looks_like_a_commit_is_about_no_branch(laptop):
    laptop.change()
    laptop.git("tag", "1234567")
    for attempt in ("1234567", "spec.md@0badcafe"):
        record_verdict(laptop, attempt)
    assert branch_verdicts(laptop.context(now=None)) == []


def test_an_imported_verdict_may_shorten_its_commit(laptop):
    for number in range(2):
        commit = laptop.change()
        laptop.verified()
        laptop.judged(attempt=f"try-{number}", commit=commit[:8], branch=None)
    assert laptop.said() == ["task-1 2 stop_task"]


@pytest.mark.parametrize("place", [{"branch": "task-1-search"}, {"task": "task-1"}])
def test_a_verdict_that_names_no_commit_is_on_the_tip_of_its_time(laptop, place):
    commits = []
    for number in (1, 2):
        laptop.write("work.txt", f"try {number}\n")
        # Both are made in one second, so only the results tell which came before the first verdict.
        commits.append(laptop.commit(at="2026-02-01T00:00:00Z"))
        result = {"event": "verify.result", "ts": f"2026-02-01T00:00:00.{number}1Z", "result": "passed"}
        result |= {"tree": laptop.git("rev-parse", "HEAD^{tree}"), "commit": commits[-1], "command": ["true"]}
        verdict = {
            "event": "judge.verdict",
            "ts": f"2026-02-01T00:00:00.{number}2Z",
            "attempt": f"try-{number}",
        }
        verdict |= {"gate_type": "code", "generator": "claude", "generator_model": "", "judge": "codex"}
        verdict |= {"judge_model": GPT, "outcome": "fail", "scores": {"correctness": 0.1}} | place
        laptop.run("ledger", "import", "-", stdin=f"{json.dumps(result)}\n{json.dumps(verdict)}", expect=0)
    assert [it.commit for it in branch_verdicts(laptop.context(now=None))] == commits
    assert laptop.said() == ["task-1 2 stop_task"]
    assert last_verdicts(laptop.context(now=None))["task-1-search"].is_current


def test_a_replacement_stays_on_the_work_and_at_the_gate_of_what_it_replaces(laptop):
    laptop.rounds(1)
    laptop.change("schema.txt")
    laptop.verified()
    judge(laptop, "run", *BY_CLAUDE, "--attempt", "second", expect=10)
    record_verdict(laptop, "second", "--replace")
    last = last_verdicts(laptop.context(now=None))["task-1-search"]
    assert (last.is_current, last.verdict.critique, last.verdict.gate) == (True, "Slow.", "code")
    assert laptop.said() == ["task-1 2 stop_task"]


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({}, ["task-1 2 stop_task"]),
        ({"replaces": True}, []),
        ({"last_resort": True}, []),
        ({"judge": "human"}, []),
    ],
)
def test_asking_again_until_it_passes_ends_no_loop_and_shows(laptop, how, said):
    laptop.rounds(2, attempt="same")
    laptop.git("commit", "--quiet", "--amend", "--message", "Only the message")
    laptop.judged("revise", attempt="same")
    laptop.judged("pass", attempt="same", **how)
    assert laptop.said() == said
    for command in (["status"], ["context"], ["tasks", "show", "task-1"]):
        assert "(verdict 3 on it; the first was fail)" in laptop.run(*command).out


def test_a_branch_that_is_squashed_by_a_soft_reset_keeps_its_verdicts(laptop):
    laptop.rounds(2)
    laptop.git("reset", "--soft", "main")
    laptop.commit("All in one")
    assert last_verdicts(laptop.context(now=None))["task-1-search"].is_current
    laptop.rounds(1)
    assert laptop.said() == ["task-1 3 stop_task"]


@pytest.mark.parametrize(("stray", "said"), [("notes.txt", ["task-1 2"]), ("readme", [])])
def test_a_pass_beside_an_untracked_file_is_green_but_licenses_nothing(laptop, stray, said):
    laptop.change()
    laptop.write(stray, "Not for the commit.\n")
    for number in range(2):
        laptop.write("work.txt", f"try {number}\n")
        laptop.git("commit", "--quiet", "--message", "Try", "work.txt")
        laptop.run("verify", expect=0)
        judge(laptop, "run", *BY_CLAUDE, expect=10)
    assert laptop.said() == said


def test_a_failure_beside_an_untracked_file_refuses_until_the_commit_alone_passes(laptop, server):
    laptop.change()
    laptop.write("broken", "")
    laptop.run("verify", expect=10)
    assert "those that are not committed" in judge(laptop, "run", *BY_CLAUDE, expect=15).err
    assert not server.requests
    laptop.run("verify", "task-1-search", expect=0)
    judge(laptop, "run", *BY_CLAUDE, expect=10)


def test_an_orchestrators_red_evidence_refuses_until_there_is_newer_work(laptop, server):
    laptop.change()
    for passed, code in ((False, 15), (True, 10), (False, 15)):
        laptop.record("evidence.recorded", task="task-1", attempt=1, passed=passed, pushed=True)
        said = judge(laptop, "run", *BY_CLAUDE, expect=code).err
    assert "the checks of attempt 1 at task-1 failed" in said and len(server.briefs) == 1
    laptop.write("work.txt", "mended\n")
    laptop.commit(at="2099-01-01T00:00:00Z")
    judge(laptop, "run", *BY_CLAUDE, expect=10)


def test_an_agents_own_pass_is_green_but_licenses_nothing_and_its_failure_only_warns(repo, home, server):
    server.configure_trunk(repo, b=GPT)
    agent = Workshop(repo, home).agent()
    for _ in range(2):
        agent.edits().passes().commits()
        assert judge(repo, "run", expect=10).rows[0]["passed_by"] == "agent"
    agent.passes().edits().commits()
    assert "passed_by" not in judge(repo, "run", expect=10).rows[0]
    agent.edits().fails().commits()
    assert "the tests of work failed in claude's own run" in judge(repo, "run", expect=10).err
    (rejected,) = load_rejections(repo.context(now=None)).rejected
    assert [it.may_license for it in rejected.rejections] == [False, False]
