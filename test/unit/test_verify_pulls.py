"""`tipstaff verify --pr`, and the refusal to run a fork's code however it is named."""

import json

import pytest

from support.branches import branch, commit
from support.github import hosting
from support.loopback import Reply
from support.sandbox import Sandbox
from support.verifying import LIST_FILES, Project

FORK = {"id": 99, "full_name": "stranger/widgets"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "repo", f"{LIST_FILES}; test ! -e broken")


@pytest.fixture
def github(project, tmp_path, monkeypatch):
    with hosting(project, tmp_path / "hosted", monkeypatch) as server:
        yield server


def opened(github, name, files, **fields):
    """Opens a pull request whose commits only the forge has."""
    hosted = github.repository
    number = github.pull(branch=name, **fields)
    head = github.pulls[number]["head"]["sha"] = branch(hosted, "scratch", files)
    hosted.git("update-ref", f"refs/pull/{number}/head", head)
    hosted.git("branch", *(["-D", "scratch"] if "repo" in fields else ["-m", "scratch", name]))
    return head


def test_the_forges_present_head_and_base_are_tested(project, github):
    branch(project, "work", {"broken": "the local copy"})
    head = opened(github, "work", {"work": ""})
    base = commit(github.repository, {"later": ""})
    before = project.git("for-each-ref")
    row = project.verify("--pr", "1")
    assert [row[it] for it in ("branch", "pr", "commit", "base_commit")] == ["work", 1, head, base]
    assert project.seen == {"work", "later"}
    assert "the local branch differs" in row["caveats"][0]
    assert project.git("for-each-ref") == before


def test_several_are_merged_one_upon_another(project, github):
    for name in ("a", "broken", "b"):
        opened(github, name, {name: ""})
    run = project.run("verify", "--pr", "1", "--pr", "2", "--pr=#3", expect=10)
    assert "#1 and #3 can land together on main\n#2 breaks the rest\n" in run.out


def test_a_head_that_has_just_moved_is_not_tested(project, github):
    opened(github, "work", {"work": ""})
    github.repository.git("update-ref", "refs/pull/1/head", branch(github.repository, "new", {"new": ""}))
    assert "has changed since it was read" in project.run("verify", "--pr", "1", expect=12).err
    assert project.runs == 0


def test_a_jobs_shallow_and_detached_checkout_will_do(project, github, tmp_path):
    hosted = github.repository
    head = opened(github, "work", {"work": ""})
    commit(hosted, {"later": ""})
    job = Sandbox(tmp_path / "job")
    job.git("fetch", "-q", "--depth=1", f"file://{hosted.root}", f"+{head}:refs/remotes/pull/1/head")
    job.git("checkout", "-q", "--detach", head)
    job.git("remote", "add", "origin", github.remote)
    policy = tmp_path / "policy.yaml"
    policy.write_text("verify: {command: [sh, check.sh]}\n")
    job.run("verify", "--pr", "1", "--policy", policy, expect=0)
    assert project.seen == {"work", "later"}


@pytest.mark.parametrize("origin", [FORK, None], ids=["fork", "deleted fork"])
def test_a_fork_runs_only_when_allowed_and_is_not_taken_for_our_branch(project, github, origin):
    opened(github, "main", {"theirs": ""}, repo=origin)
    assert project.run("verify", "--pr", "1", expect=15).err.endswith("tipstaff verify --pr 1 --allow-fork\n")
    assert project.runs == 0
    assert project.verify("--pr", "1", "--allow-fork")["branch"] is None
    assert project.seen == {"theirs"}


def test_a_forks_commits_are_refused_by_any_name(project, github):
    head = opened(github, "patch", {"theirs": ""}, repo=FORK)
    project.git("fetch", "-q", github.repository.root, head)
    project.git("branch", "copy", head)
    project.git("branch", "develop", head)
    branch(project, "upon", {"ours": ""}, base="copy")
    for name in ("copy", "develop", "upon", "refs/heads/copy", head):
        assert "commits of #1" in project.run("verify", name, expect=15).err
    assert project.runs == 0
    project.verify("upon", "--allow-fork")
    project.git("update-ref", "refs/remotes/origin/taken", head)
    project.verify("copy")


@pytest.mark.parametrize("how", ["reflog", "refspec", "upstream", "FETCH_HEAD", "name"])
def test_a_pull_requests_head_counts_as_a_forks_while_the_forge_cannot_say(project, github, how):
    head = opened(github, "work", {"work": ""})
    project.git("config", "core.logAllRefUpdates", how == "reflog")
    target = {"refspec": "refs/remotes/origin/pr/1", "name": "refs/pull/1/head"}.get(how, "refs/heads/x")
    options = [] if how == "FETCH_HEAD" else ["--no-write-fetch-head"]
    project.git("fetch", "-q", *options, github.repository.root, f"pull/1/head:{target}")
    if how == "refspec":
        project.git("config", "--add", "remote.origin.fetch", "+refs/pull/*/head:refs/remotes/origin/pr/*")
    if how == "upstream":
        project.git("config", "branch.x.merge", "refs/pull/1/head")
    project.git("branch", "copy", head)
    assert "may come from a fork" in project.run("verify", "copy", "--offline", expect=15).err
    project.verify("copy")


def test_a_branch_on_another_remote_counts_as_a_forks(project, github):
    ours = branch(project, "work", {"ours": ""})
    project.git("update-ref", "refs/remotes/stranger/work", branch(project, "x", {"x": ""}, base="work"))
    project.git("branch", "-D", "x")
    assert project.verify("work")["commit"] == ours
    assert "may be a fork" in project.run("verify", "stranger/work", expect=15).err


def tell_ledger(project, number, **fields):
    event = {"event": "pr.opened", "ts": "2026-05-01T12:00:00Z", "number": number, "title": "Work"} | fields
    project.run("ledger", "import", "-", stdin=json.dumps(event), expect=0)


def test_the_ledgers_pull_request_is_found_in_the_clone(project):
    head = branch(project, "work", {"work": ""})
    tell_ledger(project, 1, branch="work")
    tell_ledger(project, 2, branch="work", fork=True)
    tell_ledger(project, 3, branch="elsewhere", head=head)
    assert project.verify("--pr", "1")["commit"] == head
    project.run("verify", "--pr", "2", expect=15)
    project.run("verify", "--pr", "3", expect=15)


def test_the_ledger_does_not_answer_for_a_forge_that_is_down(project, github):
    branch(project, "work", {"work": ""})
    tell_ledger(project, 1, branch="work")
    github.fault(r"GET .*/pulls", Reply({}, 401))
    assert "could not be read" in project.run("verify", "--pr", "1", expect=12).err
    assert "forge" in project.run("verify", "work", expect=0).err
