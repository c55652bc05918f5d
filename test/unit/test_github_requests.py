"""How many requests a large repository costs on GitHub, and that the cheaper ways find the same."""

import shutil

import pytest

from support.branches import branch, numbered, start
from support.github import GitHub, ago
from support.loopback import Reply
from support.sandbox import NOW
from tipstaff.adapters.forges import github as adapter
from tipstaff.engine.check import check
from tipstaff.records.work import load_work

JOB_LIMIT = 1000


@pytest.fixture
def github(fleet, monkeypatch):
    fleet.policy("agents: {fleet: [bot, 'critic[bot]'], virtual: [lint, style]}")
    start(fleet)
    monkeypatch.setattr(adapter, "_WRITE_GAP_SECONDS", 0)
    with GitHub() as server:
        server.repository = fleet
        fleet.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def opened(github, at, check="success", task=None, **fields):
    task = task or github.issue(at=at, assignee={"login": "bot"})
    number = github.pull(body=f"Fixes #{task}", at=at, **fields)
    github.check(number, check)
    return number


def add_duplicates(fleet, github, count):
    """Gives the older of each pair."""
    heads = [branch(fleet, name, {"app.py": numbered(l5=name)}) for name in ("first", "second")]
    older = []
    for _ in range(count):
        task = github.issue()
        for head in heads:
            number = github.pull(body=f"Fixes #{task}")
            github.pulls[number]["head"]["sha"] = github.timelines[number][0]["sha"] = head
            github.check(number, "success")
        older.append(number - 1)
    return older


def add_usual_ones(github, count):
    """A quarter each: new, awaiting a team, approved, and idle."""
    for index in range(count):
        number = opened(github, ago(days=9) if index % 4 == 3 else ago(hours=1))
        if index % 4 == 1:
            github.request_team(number, "owners", ago(hours=1))
        if index % 4 == 2:
            github.review(number, "ann", "APPROVED", ago(minutes=5))


def add_one_of_each_kind(fleet, github):
    old = ago(days=9)
    red_successor = add_duplicates(fleet, github, 1)[0] + 1
    github.check(red_successor, "failure")
    for result in ("success", "failure", None):
        opened(github, old, result)
    for state in ("error", "pending", "success"):
        github.status(github.pulls[opened(github, old, "skipped")]["head"]["sha"], state)
    github.check(opened(github, old, "cancelled"), "success")
    opened(github, old, draft=True)
    github.push(opened(github, old), ago(days=5), "success")
    github.push(opened(github, old), ago(hours=5), "success")
    for reviewer in ("critic[bot]", "ann", "Copilot"):
        github.request_review(opened(github, old), reviewer, ago(days=8))
    for days in ((8, 8), (8, 1)):
        number = opened(github, old)
        for team, since in zip(("web", "api"), days, strict=True):
            github.request_team(number, team, ago(days=since))
    for event in ("reopened", "ready_for_review", "added_to_merge_queue"):
        github.request_review(number := opened(github, old), "lint", ago(days=8))
        github.event(number, event, ago(minutes=5))
    for state in ("APPROVED", "DISMISSED"):
        github.review(opened(github, old), "ann", state, ago(days=8))
    github.review(opened(github, old), "ann", "COMMENTED", ago(hours=8))
    for is_deleted in (False, True):
        number = opened(github, old)
        for hours in (9, 5):
            github.push(number, ago(hours=hours), "success")
            head = github.pulls[number]["head"]["sha"]
            github.event(number, "head_ref_force_pushed", ago(hours=hours), commit_id=head)
            github.review(number, "critic[bot]", "CHANGES_REQUESTED", ago(hours=hours - 1))
            github.deleted_commits |= {head} if is_deleted and hours == 9 else set()
    number = opened(github, old)
    for gate in ("critic[bot]", "lint", "style"):
        github.review(number, gate, "CHANGES_REQUESTED", ago(days=8))
    # Only a second page shows the failure, the reopening and the approval.
    number = opened(github, old, "failure")
    for index in range(101):
        github.check(number, "success", f"check {index}")
        github.event(number, "ready_for_review" if index < 100 else "reopened", ago(days=8))
        github.review(number, "ann", "DISMISSED" if index < 100 else "APPROVED", ago(days=8))
    github.merge(opened(github, old), ago(days=1))
    opened(github, old, task=github.issue(state="closed", state_reason="not_planned"))


@pytest.fixture
def read(fleet, github, monkeypatch):
    """Gives the context of a cold run, in which the given ways of saving requests are used."""

    def context(batches=False, sparing=False):
        monkeypatch.setattr(adapter, "BATCH_ABOVE", 0 if batches else 10**6)
        monkeypatch.setattr(adapter, "SPARE_ABOVE", -1 if sparing else 10**6)
        shutil.rmtree(fleet.root / ".git/tipstaff-cache", ignore_errors=True)
        github.requests.clear()
        return fleet.context(now=NOW)

    return context


@pytest.mark.parametrize(
    ("count", "has_graphql", "most"), [(250, True, 350), (1000, True, 400), (250, False, 900)]
)
def test_a_cold_cycle_with_20_closes_fits_a_jobs_token(fleet, github, count, has_graphql, most):
    github.has_graphql, github.limit = has_graphql, JOB_LIMIT
    older = add_duplicates(fleet, github, 20)
    add_usual_ones(github, count - 40)
    # The stand-in's dates are long past, and would make every pull request idle.
    fleet.ahead = fleet.context(now=NOW).now - fleet.now()
    assert sorted(fleet.cycle(0)) == sorted(f"done close_pr #{number}" for number in older)
    assert github.spent["core"] <= most and github.spent["graphql"] <= count / 10


def test_250_idle_pull_requests_fit_without_graphql(fleet, github):
    github.has_graphql, github.limit = False, JOB_LIMIT
    for _ in range(250):
        opened(github, ago(days=9))
    assert len(fleet.doctor().of("idle_pull_request")) == 250
    assert github.spent["core"] < 800


def test_batches_give_the_same_records_as_rest(fleet, github, read):
    add_one_of_each_kind(fleet, github)
    expected = load_work(read())
    assert load_work(read(batches=True)) == expected
    # Copilot's, the teams asked at two times, and the long one; the deleted commit's, and the long one.
    assert (len(github.asked("/timeline")), len(github.asked("/reviews"))) == (4, 3)


def test_sparing_gives_the_same_findings_and_plan(fleet, github, read):
    add_one_of_each_kind(fleet, github)
    fleet.ahead = fleet.context(now=NOW).now - fleet.now()
    expected, requests, plan = check(read()).findings, len(github.requests), fleet.cycle(apply=False)
    kinds = {finding.kind for finding in expected if finding.level in ("WARN", "FAIL")}
    assert kinds >= {"idle_pull_request", "review_rejection_loop", "too_many_gates", "stuck_reviewing"}
    assert any(line.startswith("withheld close_pr") for line in plan)
    assert check(read(sparing=True)).findings == expected
    assert len(github.requests) < requests
    assert fleet.cycle(apply=False) == plan


def test_nothing_is_spared_where_a_users_own_rule_may_use_it(fleet, github, read):
    opened(github, ago(hours=1))
    assert load_work(read(sparing=True)).pull_requests[0].checks_passed is None
    fleet.own_rule("#2", ("close_pr", "#2"))
    assert load_work(read(sparing=True)).pull_requests[0].checks_passed


def test_sparing_dates_a_long_idle_pull_request_by_its_last_change(github, read):
    github.review(opened(github, ago(days=9)), "ann", "COMMENTED", ago(days=8))
    (finding,) = (it for it in check(read(sparing=True)).findings if it.kind == "abandoned_claim")
    assert "for 8 days" in finding.message and not github.asked("/timeline")


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"message": "Not Found"}, 404),
        Reply(b"<html>", 502),
        Reply([]),
        Reply({"errors": [{"type": "RATE_LIMITED"}]}, 200, {"X-RateLimit-Remaining": 0, "Retry-After": 3600}),
        Reply({"data": {"nodes": []}}),
        Reply({"data": {"nodes": [None]}}),
        Reply({"data": {"nodes": [{}]}}),
    ],
)
@pytest.mark.parametrize("query", ["Pulls", "Checks"])
def test_what_graphql_does_not_give_is_read_by_rest(github, read, reply, query):
    github.review(opened(github, ago(days=1)), "ann", "APPROVED", ago(hours=1))
    github.fault("graphql", lambda request: reply if f"query {query}" in request.body["query"] else None)
    context = read(batches=True)
    (pull,) = load_work(context).pull_requests
    assert (pull.approved, pull.checks_passed, context.notes) == (True, True, [])


@pytest.mark.parametrize("path", [["nodes", 0, "statusCheckRollup"], []])
def test_checks_that_were_refused_do_not_pass_for_none(github, read, path):
    opened(github, ago(days=1))
    refused = {"data": {"nodes": [{"statusCheckRollup": None}]}, "errors": [{"path": path}]}
    github.fault("graphql", lambda request: Reply(refused) if "Checks" in request.body["query"] else None)
    github.fault("check-runs", Reply({"message": "Resource not accessible by integration"}, 403))
    assert load_work(read(batches=True)).partial == {"forge"}


def test_a_query_that_times_out_is_sent_again_and_spoils_no_other(github, read):
    add_usual_ones(github, 75)
    github.fault("graphql", lambda _: None, times=1)
    github.fault("graphql", Reply(b"", 502), times=3)
    assert load_work(read(batches=True)).partial == set()
    assert len(github.asked("/reviews")) == 25
