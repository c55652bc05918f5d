"""The next step of a branch whose remote is on a forge."""

import pytest

from support.branches import branch, commit
from support.fleet import Fleet
from support.following import Follower
from support.github import ago, hosting
from support.verifying import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "repo")


@pytest.fixture
def github(project, tmp_path, monkeypatch):
    with hosting(project, tmp_path / "hosted", monkeypatch) as server:
        # The server takes no pushes, and asks git for a token.
        project.git("remote", "set-url", "--push", "origin", tmp_path / "hosted")
        project.git("fetch", "-q", tmp_path / "hosted", "main:refs/remotes/origin/main")
        yield server


@pytest.fixture
def user(project, github, monkeypatch):
    follower = Follower(project)
    follower.stand_in(monkeypatch, "gh")
    return follower


def opened(project, github, name, check="success", **fields):
    head = branch(project, name, {name: ""})
    project.git("push", "-q", "origin", name)
    number = github.pull(branch=name, **fields)
    github.pulls[number]["head"]["sha"] = head
    if check:
        github.check(number, check)
    return number


def test_a_tested_branch_is_pushed_and_proposed_and_never_merged_here(project, github, user):
    tip = branch(project, "a", {"a": ""})
    last_line = user.take("a", "verify").splitlines()[-1]
    assert last_line == user.rows()["a"]["command"] == user.rows("--offline")["a"]["command"]
    words = user.take("a", "land").splitlines()
    assert words[2:4] == ["pr", "create"] and {"--head=a", "--base=main"} < {*words}
    assert github.repository.git("rev-parse", "a") == tip != project.git("rev-parse", "main")


def test_each_pull_request_gives_its_branch_the_step(project, github, user):
    opened(project, github, "draft", draft=True)
    opened(project, github, "red", "failure")
    opened(project, github, "unchecked", None)
    github.request_review(opened(project, github, "in-review"), "ann", ago(hours=1))
    github.merge(opened(project, github, "merged"), ago(hours=1))
    number = opened(project, github, "green")
    assert user.steps() == [
        ("green", "land"),
        ("unchecked", "verify"),
        ("red", "mend"),
        ("draft", "wait"),
        ("in-review", "wait"),
        ("merged", "wait"),
    ]
    assert user.rows()["merged"]["command"] == "git fetch origin"
    words = user.take("green", "land").splitlines()
    assert words[2:5] == ["pr", "merge", str(number)] and words[-1] == project.git("rev-parse", "green")
    for arguments in (["green"], ["--pr", number]):
        assert project.run("verify", *arguments).out.splitlines()[-1] == user.rows()["green"]["command"]
    assert " merge " not in project.run("verify", "draft").out.splitlines()[-1]


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_green_pull_request_is_not_merged_without_the_local_commits(project, github, user, is_rewritten):
    opened(project, github, "a")
    project.git("switch", "-q", "a")
    if is_rewritten:
        project.git("reset", "-q", "--soft", "main")
    tip = commit(project, {"more": ""})
    user.take("a", "verify")
    assert not user.take("a", "land")
    assert github.repository.git("rev-parse", "a") == tip
    assert user.steps() == [("a", "wait")]


def test_a_pull_request_with_commits_that_this_clone_lacks_is_fetched_first(project, github, user):
    github.push(opened(project, github, "a"), ago(hours=1), "success")
    project.verify("a")
    assert [(it["next"], it["command"]) for it in user.rows().values()] == [("wait", "git fetch origin")]


def test_a_checkout_of_a_forks_pull_request_is_not_proposed_again(project, github, user):
    number = github.pull(branch="patch-1", repo={"id": 99, "full_name": "stranger/widgets"})
    github.pulls[number]["head"]["sha"] = branch(project, "theirs", {"a": ""})
    github.check(number, "success")
    assert user.take("theirs", "land").splitlines()[2:5] == ["pr", "merge", str(number)]


def test_a_ledgers_pull_requests_do_not_stand_for_those_of_a_forge_that_was_not_read(project, github, user):
    branch(project, "a", {"a": ""})
    project.verify("a")
    ledger = Fleet(project.root)
    ledger.task("other", "open", ago=10)
    ledger.pull(7, "other", ago=10)
    ledger.save()
    assert user.rows()["a"]["next_reason"].endswith("it has no pull request")
    assert user.rows("--offline")["a"]["next_reason"].endswith("the forge was not read")
