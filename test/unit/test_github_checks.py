"""Which runs of a check count, through REST and through GraphQL."""

import pytest

from support.github import GitHub
from support.loopback import Reply
from tipstaff.adapters.forges import github as adapter
from tipstaff.records.work import load_work


def run(conclusion, suite=1, **fields):
    return {"conclusion": conclusion, "suite": suite, **fields}


LINT = run("success", name="lint")
CASES = {
    "failed, then skipped": ([LINT, run("failure"), run("skipped")], False),
    "failed, then skipped in a new suite": ([LINT, run("failure"), run("skipped", 2)], False),
    "failed, then neutral": ([LINT, run("failure"), run("neutral")], False),
    "failed, then cancelled": ([LINT, run("failure"), run("cancelled")], False),
    "failed, and is running again": ([LINT, run("failure"), run(None)], None),
    "failed, then passed": ([run("failure"), run("success")], True),
    "passed, then failed": ([run("success"), run("failure")], False),
    "passed, then skipped": ([run("success"), run("skipped", 2)], True),
    "passed, then went stale": ([run("success"), run("stale")], False),
    "another app's passed": ([run("failure"), run("success", 2, app=2)], False),
    "another workflow's passed": ([run("failure", workflow=1), run("success", 2, workflow=2)], False),
    "another event's passed": (
        [run("failure", workflow=1, event="push"), run("success", 2, workflow=1)],
        False,
    ),
    "its workflow ran again": ([run("failure", workflow=1), run("success", 2, workflow=1)], True),
    "a suite of no known workflow passed": ([run("failure"), run("success", 2)], False),
    "displaced": ([run("cancelled"), run("success", 2)], True),
    "went stale, and ran again": ([run("stale"), run("success", 2)], True),
    "cancelled, and another app's passed": ([run("cancelled"), run("success", 2, app=2)], False),
    "cancelled in another workflow": ([run("cancelled", workflow=1), run("success", 2, workflow=2)], False),
}


@pytest.fixture
def github(repo, monkeypatch):
    with GitHub() as server:
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def results(repo, github, cases):
    for title in cases:
        number = github.pull(title, f"Fixes #{github.issue()}")
        for fields in CASES[title][0]:
            github.check(number, **fields)
    return {pull.title: pull.checks_passed for pull in load_work(repo.context()).pull_requests}


@pytest.mark.parametrize("batch_above", [100, 0], ids=["REST", "GraphQL"])
def test_only_a_verdict_of_the_same_check_replaces_a_failure(repo, github, monkeypatch, batch_above):
    monkeypatch.setattr(adapter, "BATCH_ABOVE", batch_above)
    assert results(repo, github, CASES) == {title: passed for title, (_, passed) in CASES.items()}
    assert bool(github.spent["graphql"]) == (not batch_above)


JUDGE, VERIFY = "tipstaff/judge", "tipstaff/verify"
STATUSES = [
    ([(JUDGE, "success")], None),
    ([("ci", "success"), (JUDGE, "failure")], True),
    ([(VERIFY, "success"), (JUDGE, "error")], True),
    ([(VERIFY, "failure"), (JUDGE, "success")], False),
    ([(VERIFY, "failure"), (VERIFY, "success")], True),
    ([("ci", "success"), (VERIFY, "error")], None),
    ([("ci", "error"), (VERIFY, "success")], False),
    ([*((f"ci/{n}", "success") for n in range(100)), ("last", "failure")], False),
]


@pytest.mark.parametrize("batch_above", [100, 0], ids=["REST", "GraphQL"])
def test_our_status_for_the_tests_is_a_check_and_that_for_the_judge_is_none(
    repo, github, monkeypatch, batch_above
):
    monkeypatch.setattr(adapter, "BATCH_ABOVE", batch_above)
    for statuses, _ in STATUSES:
        number = github.pull(body=f"Fixes #{github.issue()}")
        for context, state in statuses:
            github.status(github.pulls[number]["head"]["sha"], state, context)
    pulls = sorted(load_work(repo.context()).pull_requests, key=lambda pull: pull.number)
    assert [pull.checks_passed for pull in pulls] == [passed for _, passed in STATUSES]


def test_a_token_that_cannot_read_actions_takes_each_suite_for_a_check(repo, github):
    github.fault(r"GET .*/actions/runs", Reply({"message": "Resource not accessible by integration"}, 403))
    assert results(repo, github, ["its workflow ran again"]) == {"its workflow ran again": False}
