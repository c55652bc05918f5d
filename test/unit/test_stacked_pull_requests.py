"""No advice merges into a work branch, and the findings follow a rebase that is under way."""

import pytest

from support.branches import branch, commit, land, numbered
from support.following import Follower
from support.github import account, ago, hosting
from support.sandbox import Sandbox
from support.verifying import Project
from tipstaff.records.pull_steps import load_pull_steps

OLD, LATER = ago(days=5), ago(days=-30)


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "repo")
    commit(made, {"app": numbered()})
    return made


@pytest.fixture
def github(project, tmp_path, monkeypatch):
    with hosting(project, tmp_path / "hosted", monkeypatch) as server:
        server.repository.git("switch", "-q", "--detach")
        project.git("remote", "set-url", "--push", "origin", tmp_path / "hosted")
        project.git("push", "-q", "origin", "main")
        project.write(
            ".ai/repo/policy.yaml",
            project.git("show", "main:.ai/repo/policy.yaml") + "\nagents: {fleet: [builder]}\n",
        )
        project.git("commit", "-qam", "Name the agent")
        project.git("push", "-q", "origin", "main")
        yield server


@pytest.fixture
def user(project, github, monkeypatch):
    follower = Follower(project)
    follower.stand_in(monkeypatch, "gh")
    return follower


def opened(project, github, name, *commits, base="main", **task):
    branch(project, name, *(commits or [{name: "1"}, {name: "2"}]), base=base)
    project.git("push", "-q", "origin", name)
    number = github.pull(body=f"Fixes #{github.issue(at=OLD, **task)}", branch=name, at=OLD, author="builder")
    github.pulls[number]["base"]["ref"] = base
    note_push(project, github, number, name)
    return number


def note_push(project, github, number, name):
    head = github.pulls[number]["head"]["sha"] = github.timelines[number][0]["sha"] = project.git(
        "rev-parse", name
    )
    github.repository.git("update-ref", f"refs/pull/{number}/head", head)
    github.check(number, "success")


def squash(project, github, name, number):
    land(project, name)
    project.git("push", "-q", "origin", "main")
    github.merge(number, ago(days=4))


def fixes(project):
    return [it["fix"] for it in project.doctor(now=LATER).rows if it["level"] in ("WARN", "FAIL")]


def test_the_top_of_a_stack_is_rebased_and_retargeted_before_it_lands(project, github, user):
    lower = opened(project, github, "lower")
    upper = opened(project, github, "upper", base="lower", assignee=account("builder"))

    def take(step):
        command = user.rows()["upper"]["command"]
        assert command in fixes(project)
        return user.take("upper", step).splitlines()

    assert user.rows()["upper"]["next"] == "wait"
    assert not [it for it in fixes(project) if f"merge {upper}" in it or "or merge it" in it]
    squash(project, github, "lower", lower)
    take("rebase")
    project.verify("upper")
    user.paste(user.rows()["upper"]["command"])
    note_push(project, github, upper, "upper")
    words = take("rebase")
    assert words[2:5] == ["pr", "edit", str(upper)] and words[-1] == "--base=main"
    github.pulls[upper]["base"]["ref"] = "main"
    assert take("land")[2:5] == ["pr", "merge", str(upper)]


@pytest.mark.parametrize(
    ("fate", "cause"),
    [
        ("unproposed", "stack"),
        ("landed", "base"),
        ("closed", "stack"),
        ("gone", "base"),
        ("unfetched", "stack"),
    ],
)
def test_what_became_of_the_base_decides(project, github, fate, cause):
    if fate in ("closed", "gone"):
        github.pulls[opened(project, github, "lower")]["state"] = "closed"
    else:
        branch(project, "lower", {"lower": "1"})
        project.git("push", "-q", "origin", "lower")
    upper = opened(project, github, "upper", base="lower")
    if fate == "landed":
        land(project, "lower")
    if fate in ("gone", "unfetched"):
        project.git("branch", "-D", "lower")
        project.git("branch", "-Dr", "origin/lower")
    step = load_pull_steps(project.context())[upper]
    assert (step.cause, step.real_base) == (cause, "main" * (cause == "base"))


def test_the_new_base_is_the_long_lived_branch_below_the_whole_stack(project, github):
    project.git("branch", "develop")
    project.git("push", "-q", "origin", "develop")
    bottom = opened(project, github, "bottom", base="develop")
    assert load_pull_steps(project.context())[bottom].next == "land"
    github.merge(opened(project, github, "middle", base="bottom"), OLD)
    top = opened(project, github, "top", base="middle")
    assert load_pull_steps(project.context())[top].why == f"is stacked on #{bottom}, which lands first"
    github.merge(bottom, ago(days=4))
    assert load_pull_steps(project.context())[top].real_base == "develop"


def test_work_that_was_merged_into_a_landed_branch_is_proposed_again(project, github, user):
    lower = opened(project, github, "lower")
    upper = opened(project, github, "agent/upper", {"upper": "1"}, base="lower")
    github.merge(upper, ago(days=3))
    assert "remove" not in user.rows()["agent/upper"]["next_reason"]
    squash(project, github, "lower", lower)
    assert "into lower, which had landed already" in user.rows()["agent/upper"]["next_reason"]
    user.take("agent/upper", "rebase")
    project.verify("agent/upper")
    assert {"create", "--base=main"} < {*user.take("agent/upper", "land").splitlines()}


@pytest.mark.parametrize("task", [{}, {"assignee": account("builder")}], ids=["open", "claimed"])
def test_the_findings_follow_a_rebase(project, github, user, task):
    opened(project, github, "agent/a", {"app": numbered(l5="ours")}, **task)
    commit(project, {"app": numbered(l5="theirs")})
    project.git("push", "-q", "origin", "main")
    user.take("agent/a", "rebase", expect=1)
    row = user.rows()["agent/a"]
    assert row["command"].endswith("rebase --continue") and set(fixes(project)) == {row["command"]}
    assert {it["fix"] for it in project.doctor().of("conflicts_with_base")} <= {row["command"]}
    tree = Sandbox(project.root.with_name("repo-agent-a"))
    tree.write("app", numbered(l5="both"))
    tree.git("add", "app")
    user.paste(row["command"])
    project.verify("agent/a")
    (fix,) = set(fixes(project))
    assert fix == user.rows()["agent/a"]["command"] and "--force-with-lease" in fix
    user.paste(fix)
    assert github.repository.git("rev-parse", "agent/a") == project.git("rev-parse", "agent/a")


def test_only_branches_asks_for_a_test_of_a_pull_request_with_no_checks(project, github, user):
    number = opened(project, github, "a", assignee=account("builder"))
    github.pulls[number]["head"]["sha"] = branch(project, "b", {"b": "1"})
    project.git("branch", "-M", "b", "a")
    project.git("push", "-qf", "origin", "a", f"a:refs/pull/{number}/head")
    step = load_pull_steps(project.context())[number]
    assert step.advice == "has no checks on record and merges cleanly: merge it"
    assert user.rows()["a"]["next"] == "verify"
