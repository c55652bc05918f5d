"""GitHub, through the real command and a stand-in."""

import json
import os

import pytest
from markdown_it import MarkdownIt

from support.github import TOKEN, GitHub, ago
from support.loopback import Loopback, Reply
from tipstaff.adapters.forges import catalogue
from tipstaff.adapters.forges.detection import detect
from tipstaff.errors import Unavailable
from tipstaff.model.times import parse_time
from tipstaff.records.tasks import task_text
from tipstaff.records.work import load_work
from tipstaff.system.http import client

BEAD = {"id": "bd-7vk", "title": "A bead", "status": "open", "updated_at": ago(days=1)}
PULL = {"number": 1, "state": "open", "head": {}, "created_at": ago(days=1)}


@pytest.fixture
def github(repo, monkeypatch, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\n[ -n "$STORED_BY_GH" ] && echo "$STORED_BY_GH"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with GitHub() as server:
        repo.git("remote", "add", "origin", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def add_bead(repo, **fields):
    repo.write(".beads/issues.jsonl", json.dumps(BEAD | fields) + "\n")


def work(repo):
    context = repo.context()
    loaded = load_work(context)
    assert [note.message for note in context.notes if note.subject == "forge"] == []
    return loaded


def failure(run):
    (error,) = run.of("source_failed")
    assert (run.code, error["level"], error["subject"]) == (12, "ERROR", "forge")
    return f"{error['message']} {error['fix']}"


def skipped(run):
    (skip,) = (row for row in run.rows if row["kind"] == "source_skipped")
    assert (run.code, skip["level"]) == (0, "SKIP")
    return skip["message"]


def test_every_page_is_read_with_the_api_version_pinned(repo, github):
    task = github.issue()
    first = github.pull(body=f"Fixes #{task}", at=ago(days=9))
    for _ in range(230):
        github.merge(github.pull(at=ago(days=8)), ago(days=7))
    github.pull(body=f"Closes: acme/widgets#{task}")
    assert repo.doctor(expect=0).subjects("duplicate_pull_request") == [f"#{first}"]
    assert len(github.asked("/pulls$")) == 3
    assert {request.headers["x-github-api-version"] for request in github.asked(" /api/")} == {"2022-11-28"}


def test_reviews_and_checks_are_fetched_only_where_a_rule_can_use_them(repo, github):
    live, done = github.issue(), github.issue(state="closed")
    github.pull()
    github.merge(github.pull(body=f"Fixes #{done}"), ago(hours=1))
    wanted = [github.pull(body=f"Fixes #{live}") for _ in range(2)]
    github.merge(wanted[0], ago(hours=1))
    work(repo)
    assert sorted(int(request.path.split("/")[-2]) for request in github.asked("/reviews")) == wanted


def test_a_second_run_is_answered_from_etags_and_still_sees_a_change(repo, github):
    number = github.pull(body=f"Fixes #{github.issue()}")
    first = repo.doctor().out
    github.mend()
    assert repo.doctor().out == first
    assert {request.status for request in github.requests} == {304}
    github.review(number, "ann", "APPROVED", ago(hours=1))
    assert work(repo).pull_requests[0].approved
    assert not any(file.is_file() and TOKEN.encode() in file.read_bytes() for file in repo.root.rglob("*"))


def test_a_page_added_after_a_full_one_is_seen(repo, github):
    for _ in range(100):
        github.merge(github.pull(), ago(hours=1))
    work(repo)
    github.pull()
    assert len(work(repo).pull_requests) == 101


def test_a_long_history_is_caught_up_with_and_reads_the_same(repo, github, monkeypatch):
    monkeypatch.setattr(catalogue, "LONG_HISTORY", 300)
    old_issue, revived = github.issue(at=ago(days=90)), github.pull(state="closed", at=ago(days=90))
    lands, deleted = github.pull(at=ago(days=80)), github.pull(at=ago(days=80))
    for _ in range(450):
        github.merge(github.pull(at=ago(days=70)), ago(days=60))
    github.pull(at=ago(days=2))
    work(repo)
    github.merge(lands, ago(hours=1))
    github.pulls[revived] |= {"state": "open", "updated_at": ago(hours=1)}
    github.issues[old_issue] |= {"state": "closed", "updated_at": ago(hours=1)}
    del github.pulls[deleted]
    github.mend()
    caught_up = work(repo)
    assert len(github.asked("/pulls$")) == len(github.asked("/issues$")) == 2
    for file in repo.root.glob(".git/tipstaff-cache/forge-*"):
        file.unlink()
    assert caught_up == work(repo)


@pytest.mark.parametrize(
    ("fields", "owned"),
    [
        ({"body": "fixes #1."}, True),
        ({"body": "Intro\r\n\r\n**Resolves:** #1\r\n"}, True),
        ({"body": "Closes {url}/acme/widgets/issues/1"}, True),
        ({"title": "Fix #1: the crash"}, True),
        ({"body": "Task: #1"}, True),
        ({"branch": "issue-01-crash"}, True),
        ({"body": "See #1"}, False),
        ({"title": "Follow up (#1)"}, False),
        ({"body": "Fixes #10"}, False),
        ({"body": "Fixes other/repo#1"}, False),
        ({"body": "Prefixes #1"}, False),
        ({"body": "> Fixes #1\n\n`fixes #1`\n\n<!-- Fixes #1 -->"}, False),
        ({"body": "Fixes #1", "branch": "issue-2-other"}, False),
        ({"body": "Fixes #1", "repo": {"id": 7, "full_name": "ann/widgets"}}, False),
        ({"body": "Fixes #1", "repo": None}, False),
    ],
)
def test_who_owns_a_pull_request(repo, github, fields, owned):
    repo.policy("sources: {forge: {branch_pattern: '^issue-(\\d+)'}}")
    github.issue()
    github.issue()
    github.pull(**fields | {"body": fields.get("body", "").format(url=github.url)})
    assert work(repo).pull_requests[0].task == ("#1" if owned else None)


def test_issues_are_tasks_only_where_there_is_no_tracker(repo, github):
    repo.policy("agents: {fleet: [Bot]}")
    github.issue(assignee={"login": "ann"})
    github.issue(assignee={"login": "ann"}, assignees=[{"login": "ann"}, {"login": "bot"}])
    github.issue(state="closed", state_reason="completed")
    github.issue(state="closed", state_reason="not_planned")
    github.pull()
    states = {task.id: task.state for task in work(repo).tasks.values()}
    assert states == {"#1": "open", "#2": "claimed", "#3": "completed", "#4": "cancelled"}
    add_bead(repo)
    github.mend()
    assert list(work(repo).tasks) == ["bd-7vk"]
    assert not github.asked("/issues$")
    repo.policy("sources: {forge: {issues: true}}")
    assert len(work(repo).tasks) == 5


def test_a_branch_pattern_without_a_group_is_refused(repo, github):
    repo.policy("sources: {forge: {branch_pattern: 'issue-\\d+'}}")
    assert "no group" in repo.doctor(expect=10).of("source_failed")[0]["message"]


@pytest.mark.parametrize(
    ("reviewer", "check", "state", "loops"),
    [
        ("critic[bot]", "success", "CHANGES_REQUESTED", True),
        ("ann", "success", "CHANGES_REQUESTED", False),
        ("critic[bot]", "failure", "CHANGES_REQUESTED", False),
        ("critic[bot]", "success", "DISMISSED", False),
        ("critic[bot]", "success", "COMMENTED", False),
    ],
)
def test_a_rejection_loop_shows_without_a_ledger(repo, github, reviewer, check, state, loops):
    repo.policy("agents: {fleet: ['Critic[bot]']}")
    number = github.pull(body=f"Fixes #{github.issue()}")
    for hours in (9, 5):
        github.push(number, ago(hours=hours), check)
        github.review(number, reviewer, state, ago(hours=hours - 1))
    assert repo.doctor().subjects("review_rejection_loop") == (["#1"] if loops else [])


def test_a_stalled_review_shows_without_a_ledger(repo, github):
    def awaiting(reviewer, since, **fields):
        task = github.issue(at=ago(days=9))
        number = github.pull(body=f"Fixes #{task}", at=ago(days=9), **fields)
        github.request_review(number, reviewer, since)
        return f"#{task}", number

    repo.policy("agents: {virtual: [gate]}")
    stalled = [awaiting("gate", ago(hours=3))[0], awaiting("ann", ago(days=4))[0]]
    awaiting("gate", ago(hours=1))
    awaiting("ann", ago(days=2))
    awaiting("gate", ago(days=4), draft=True)
    github.event(awaiting("gate", ago(days=4))[1], "ready_for_review", ago(minutes=5))
    github.review(awaiting("gate", ago(days=4))[1], "gate", "APPROVED", ago(days=3))
    assert repo.doctor(expect=10).subjects("stuck_reviewing") == stalled


@pytest.mark.parametrize(
    ("runs", "status", "passed"),
    [
        ([], None, None),
        (["success", "skipped", "neutral"], None, True),
        ([], "success", True),
        (["success", None], None, None),
        (["success"], "pending", None),
        (["success"], "error", False),
        (["success"] * 100 + ["timed_out"], "success", False),
    ],
)
def test_check_runs_and_statuses_count_together(repo, github, runs, status, passed):
    number = github.pull()
    for index, conclusion in enumerate(runs):
        github.check(number, conclusion, f"check {index}")
    if status:
        github.status(github.pulls[number]["head"]["sha"], status)
    assert detect(repo.context()).fetch_pull_request(number).checks_passed is passed


def test_no_token_is_a_skip_that_says_what_to_do(repo, github, monkeypatch):
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    assert "gh auth login" in skipped(repo.doctor())
    repo.policy("sources: {forge: {enabled: true}}")
    assert "no token" in failure(repo.doctor())
    assert github.requests == []
    repo.doctor(env={"STORED_BY_GH": TOKEN}, expect=0)
    assert github.asked("/pulls$")


def test_offline_and_watch_send_nothing(repo, github):
    add_bead(repo)
    assert "--offline" in skipped(repo.doctor("--offline"))
    repo.run("watch", expect=0)
    assert github.requests == []


def test_a_policys_url_needs_trust(repo, github):
    repo.git("remote", "remove", "origin")
    repo.policy(f"sources: {{forge: {{url: '{github.url}/api/v3', repository: acme/widgets}}}}")
    assert "tipstaff trust" in repo.doctor(expect=15).out
    assert github.requests == []
    repo.doctor(env={"TIPSTAFF_TRUST": "1"}, expect=0)
    assert github.asked("/pulls$")


@pytest.mark.parametrize("header", ["Location", "Link"])
def test_the_token_does_not_follow_a_pointer_to_another_server(repo, github, header):
    with Loopback() as other:
        replies = {
            "Location": Reply({}, 302, {"Location": other.url}),
            "Link": Reply([], 200, {"Link": f'<{other.url}/pulls?page=2>; rel="next"'}),
        }
        github.fault(r"/pulls\?", replies[header])
        assert "another server" in failure(repo.doctor())
        assert other.requests == []


def test_a_renamed_repository_is_followed(repo, github):
    github.pull()
    github.fault(r"widgets/pulls\?", Reply({}, 301, {"Location": "/api/v3/repositories/1/pulls?state=all"}))
    assert len(work(repo).pull_requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"message": f"Bad credentials {TOKEN}"}, 401), "GH_ENTERPRISE_TOKEN is valid"),
        (Reply(b"<html>", 500), "answered 500"),
        (Reply(b"<html>Sign in</html>"), "expected JSON"),
        (Reply(b'[{"number": 1, "sta'), "truncated"),
        (Reply(b""), "expected JSON"),
        (Reply({"message": "hello"}), "Expected `array`"),
        (Reply([PULL | {"number": "one"}]), "$[0].number"),
        (Reply([PULL | {"created_at": "soon"}]), "created_at"),
        (Reply([PULL | {"created_at": "0001-01-01T00:00:00+01:00"}]), "year"),
        (Reply([PULL | {"state": "draft"}]), "$[0].state"),
        (Reply(b"[]", 200, {"Content-Length": 99, "Connection": "close"}), "cannot reach"),
        (Reply(b"[]", 200, {"Content-Encoding": "gzip"}), "cannot reach"),
        (Reply([], 200, {"Link": '<?page=2>; rel="next"'}), "lead back"),
        (Reply({}, 302, {"Location": "pulls?again"}), "redirected"),
        (Reply({}, 429, {"Retry-After": 3600}), "rate-limiting"),
    ],
)
def test_a_bad_reply_is_an_error_and_other_sources_are_still_checked(repo, github, reply, cause):
    add_bead(repo, dependencies=[{"depends_on_id": "bd-0", "type": "blocks"}])
    github.fault(r"/pulls\?", reply)
    run = repo.doctor()
    assert cause in failure(run)
    assert run.subjects("missing_dependency") == ["bd-7vk"]
    assert TOKEN not in run.out + run.err
    assert not [row for row in run.rows if row["level"] == "OK" and "pull_request" in row["kind"]]


def test_a_servers_words_cannot_drive_the_terminal(repo, github):
    github.fault("", Reply({"message": "\x1b[2Jgone"}, 500))
    printed = repo.run("doctor", expect=12).out
    assert "gone" in printed and "\x1b" not in printed


def test_a_server_that_hangs_times_out(repo, github):
    repo.policy("sources: {forge: {timeout_seconds: 0.2}}")
    github.fault("", lambda _: github.closing.wait() and None)
    assert "timed out" in failure(repo.doctor())


@pytest.mark.parametrize("cut", ["page=2", "/reviews", "check-runs", "max_pages"])
def test_a_partial_read_is_an_error_that_keeps_its_findings(repo, github, cut):
    task = github.issue()
    older = github.pull(body=f"Fixes #{task}", at=ago(days=3))
    github.pull(body=f"Fixes #{task}", at=ago(days=2))
    for _ in range(100):
        github.pull(state="closed")
    if cut == "max_pages":
        repo.policy("sources: {forge: {max_pages: 1}}")
    github.fault(cut, Reply({}, 500))
    run = repo.doctor()
    assert "read only in part" in failure(run)
    assert run.subjects("duplicate_pull_request") == [f"#{older}"]


def test_a_token_that_may_not_read_checks_is_told_so(repo, github):
    github.pull(body=f"Fixes #{github.issue()}")
    github.fault("check-runs", Reply({"message": "Resource not accessible by personal access token"}, 403))
    assert "classic token" in failure(repo.doctor())
    assert "classic token" in repo.run("sources", expect=12).out


@pytest.fixture
def slept(monkeypatch):
    """The seconds slept, on a clock that only sleeping moves."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return sum(self)

        def time(self):
            return 0

    monkeypatch.setattr(client, "time", clock := Clock())
    monkeypatch.setattr(client, "_last_write", {})
    return clock


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (Reply({}, 429, {"Retry-After": 7}), 7),
        (Reply({}, 403, {"Retry-After": 7, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 9**11}), 7),
        (Reply({"message": "You have exceeded a secondary rate limit"}, 403), 60),
        (Reply({}, 429, {"Retry-After": "soon"}), 60),
    ],
)
def test_a_rate_limit_is_waited_out(repo, github, slept, reply, seconds):
    github.pull()
    github.fault("", reply, times=1)
    assert len(work(repo).pull_requests) == 1
    assert sum(slept) == pytest.approx(seconds)


def test_the_reset_time_is_measured_by_the_servers_clock():
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "130"}
    assert client.stated_wait(spent | {"date": "Thu, 01 Jan 1970 00:01:40 GMT"}) == 30


def test_the_look_before_acting_sees_the_last_push_and_a_reopening(repo, github):
    number = github.pull()
    forge = detect(repo.context())
    forge.read()
    github.review(number, "ann", "APPROVED", ago(hours=5))
    github.push(number, ago(hours=2), "success", made_at=ago(hours=20))
    github.event(number, "reopened", ago(hours=1))
    pull = forge.fetch_pull_request(number)
    assert (pull.approved, pull.checks_passed) == (True, True)
    assert (pull.pushed_at, pull.reopened_at) == (parse_time(ago(hours=2)), parse_time(ago(hours=1)))
    github.review(number, "ann", "CHANGES_REQUESTED", ago(minutes=1))
    assert not forge.fetch_pull_request(number).approved
    assert forge.fetch_pull_request(99) is None


def test_a_close_comments_once_and_leaves_a_second_between_writes(repo, github, slept):
    number, merged = github.pull(), github.pull()
    github.merge(merged, ago(hours=1))
    forge = detect(repo.context())
    github.fault("PATCH", Reply({}, 502), times=1)
    with pytest.raises(Unavailable, match="502"):
        forge.close_pr(number, "a duplicate")
    assert forge.close_pr(number, "a duplicate")
    assert (github.pulls[number]["state"], len(github.comments[number])) == ("closed", 1)
    assert sum(slept) == 2
    assert not (forge.close_pr(number, "") or forge.close_pr(merged, "") or forge.reopen_pr(merged, ""))
    assert forge.reopen_pr(number, "undone")
    assert (github.pulls[number]["state"], len(github.comments[number])) == ("open", 2)


@pytest.mark.parametrize("escape", ["```", "````\n", "\r```\r", "~~~", "\n\n", "</code></pre>", "\u2028"])
def test_a_users_text_in_a_comment_stays_text(repo, github, slept, escape):
    number = github.pull()
    detect(repo.context()).close_pr(number, f"{escape}\n/merge @ann <img src=x> Fixes #1 \x1b[2J")
    (comment,) = github.comments[number]
    tokens = MarkdownIt().parse(comment["body"])
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close", "fence"]
    assert "<img src=x> Fixes #1" in tokens[-1].content
    assert not any(live in comment["body"] for live in ("@ann", "\n/merge", "\x1b"))


def test_an_issues_text_is_fetched_when_it_is_asked_for(repo, github):
    number = github.issue(body="Let people search.")
    context = repo.context()
    assert task_text(context, load_work(context).tasks[f"#{number}"]) == "Let people search."
