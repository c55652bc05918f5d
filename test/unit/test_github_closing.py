"""Closing on GitHub. The stand-in serves no commits, so only those of the clone can be compared."""

import pytest

from support.branches import branch, land, numbered
from support.github import ago
from support.github_fleet import on_github
from support.loopback import Reply
from support.pulls import PAGE, before_the_close, push
from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison
from tipstaff.records.pull_comparer import Comparer


@pytest.fixture
def github(fleet, monkeypatch):
    with on_github(fleet, monkeypatch, "bot") as server:
        yield server


def retries(fleet, github, with_commits=True):
    task, numbers = github.issue(), []
    for name in ("first", "second"):
        numbers.append(github.pull(body=f"Fixes #{task}", branch=name))
        if with_commits:
            github.pulls[numbers[-1]]["head"]["sha"] = branch(fleet, name, {"app.py": numbered(l5=name)})
    return numbers


def obstacle(fleet, number):
    assert fleet.cycle(0) == [f"withheld close_pr #{number}"]
    return fleet.outcome.actions[0].obstacle


def test_the_newest_run_of_a_check_counts(fleet, github):
    older, newer = retries(fleet, github)
    github.check(older, "cancelled"), github.check(older, "success"), github.check(newer, "failure")
    assert "only one of the duplicates with passing checks" in obstacle(fleet, older)
    github.check(newer, "success")
    assert fleet.cycle(0) == [f"done close_pr #{older}"]


def test_one_that_is_set_to_merge_or_is_in_the_queue_stays(fleet, github):
    older, _ = retries(fleet, github)
    github.pulls[older]["auto_merge"] = {"enabled_by": {"login": "ann"}}
    assert "automatically" in obstacle(fleet, older)
    github.pulls[older]["auto_merge"] = None
    github.event(older, "added_to_merge_queue", ago(hours=1))
    assert "automatically" in obstacle(fleet, older)


def test_with_no_commits_to_compare_no_close_is_advised_or_made(fleet, github):
    older, _ = retries(fleet, github, with_commits=False)
    (finding,) = fleet.findings("duplicate_pull_request")
    assert finding.level == "WARN" and "close" not in finding.fix + finding.message
    assert "could not be fetched" in obstacle(fleet, older)


def test_a_trunk_that_is_behind_the_forges_proves_no_landing(fleet, github):
    number = github.pull(body=f"Fixes #{github.issue()}", branch="work")
    github.pulls[number]["head"]["sha"] = branch(fleet, "work", {"new": "work"})
    github.pulls[number]["base"]["sha"] = land(fleet, "work")
    assert fleet.cycle(0, apply=False) == [f"planned close_pr #{number}"]
    github.pulls[number]["base"]["sha"] = "1" * 40
    assert fleet.cycle(0) == []


def test_one_500_is_retried(fleet, github):
    older, _ = retries(fleet, github)
    github.fault(r"GET .*/pulls\?", Reply({}, 500), times=1)
    assert fleet.cycle(0, apply=False) == [f"planned close_pr #{older}"]


def test_only_an_agents_pull_request_is_closed(fleet, github):
    older, _ = retries(fleet, github)
    github.pulls[older]["user"] = {"login": "ann"}
    assert "ann is not listed as an agent" in obstacle(fleet, older)
    github.pulls[older]["user"] = {"login": "BOT"}
    fleet.policy("agents: {fleet: [Bot]}\nsources: {forge: {remote: hub}}")
    assert fleet.cycle(0) == [f"done close_pr #{older}"]


def test_one_that_was_pushed_to_after_its_successor_was_opened_stays(fleet, github):
    older, _ = retries(fleet, github)
    github.activity["refs/heads/first"].insert(0, {"timestamp": ago(hours=1)})
    assert "pushed to after" in obstacle(fleet, older)


@pytest.mark.parametrize("moved", ["first", "second"])
def test_a_head_that_git_shows_to_have_moved_is_not_judged_by_the_old_one(fleet, github, monkeypatch, moved):
    github.repository = fleet
    numbers = dict(zip(("first", "second"), retries(fleet, github), strict=True))
    for name, number in numbers.items():
        fleet.git("symbolic-ref", f"refs/pull/{number}/head", f"refs/heads/{name}")
    assert fleet.cycle(0, apply=False) == [f"planned close_pr #{numbers['first']}"]
    before_the_close(monkeypatch, lambda: push(fleet, moved, PAGE))
    assert f"#{numbers[moved]} has changed since it was read" in obstacle(fleet, numbers["first"])


def test_the_last_check_guards_a_forges_pull_request_and_needs_the_present_base(fleet, github, monkeypatch):
    number = github.pull(body=f"Fixes #{github.issue()}", branch="work")
    github.pulls[number]["head"]["sha"] = branch(fleet, "work", PAGE)
    monkeypatch.setattr(Comparer, "compare", lambda *_: Comparison(Landing("landed")))
    assert obstacle(fleet, number) == "merging it would still change main"
    land(fleet, "work")
    github.pulls[number]["base"]["sha"] = "1" * 40
    assert "last check: the forge's commits could not be fetched" in obstacle(fleet, number)


def test_a_successor_that_is_gone_supersedes_nothing(fleet, github, monkeypatch):
    older, newer = retries(fleet, github)
    before_the_close(monkeypatch, lambda: github.pulls.pop(newer))
    assert "has been closed" in obstacle(fleet, older)


def test_a_green_try_that_is_gone_frees_no_other(fleet, github, monkeypatch):
    older, second = retries(fleet, github)
    third = github.pull(body=github.pulls[older]["body"], branch="third")
    github.pulls[third]["head"]["sha"] = branch(fleet, "third", {"app.py": numbered(l5="third")})
    github.check(older, "success"), github.check(second, "success")
    github.review(second, "ann", "APPROVED", ago(hours=1))
    before_the_close(monkeypatch, lambda: github.pulls.pop(second))
    assert f"withheld close_pr #{older}" in fleet.cycle(0)
    assert any("only one of the duplicates" in action.obstacle for action in fleet.outcome.actions)
