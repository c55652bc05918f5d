"""Which branches with no pull request `ready_to_land` warns of, and that it is the one finding for them."""

import subprocess

import pytest

from support.agent_logs import time
from support.branches import branch, commit, land, numbered, revert, start
from support.records import table
from support.sandbox import NOW, Sandbox
from support.tested import Workshop
from support.trackers import BEADS, ago, alarms, bead, card
from support.verdicts import Laptop
from support.verifying import Project
from tipstaff.engine.check import check

RULE = "ready-to-land"
DAY = 24 * 60 * 60
WORK = {"app.py": numbered(l5="work")}
NAME = "claude/web-1"


@pytest.fixture
def project(tmp_path):
    return start(Project(tmp_path / "project"))


@pytest.fixture
def pushing(repo, tmp_path):
    """A repository with a remote that is no forge."""
    start(repo).git("init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    return repo


def warnings(repo, now=NOW):
    found = check(repo.context(now=now)).findings
    return sorted(f"{it.level} {it.kind}" for it in found if it.level in ("ERROR", "FAIL", "WARN"))


def push(repo):
    repo.git("push", "--quiet", "--all", "origin")


def with_task(repo, status="closed", days=10, files=WORK, at=10):
    commit(repo, {BEADS: bead("web-1", status, days)}, "Track it", ago(20))
    branch(repo, NAME, files, at=ago(at))


def test_only_verified_work_that_has_waited_and_merges_is_named(project):
    for name, days in {"waits": 3.01, "recent": 3, "untested": 9, "develop": 9, "renovate/x": 9}.items():
        branch(project, name, {name.replace("/", "-"): "work"}, at=ago(days))
    for name, files in {"red": {"broken": ""}, "low": {"low": ""}, "dirty": {"dirty": ""}}.items():
        branch(project, name, files, at=ago(9))
    branch(project, "high", {"high": ""}, base="low", at=ago(9))
    branch(project, "stale", {"stale": ""}, at=ago(9))
    project.git("branch", "waits-too", "waits")
    for name in ("waits", "recent", "develop", "renovate/x", "red", "low", "high", "dirty", "stale"):
        project.verify(name, expect=10 if name == "red" else 0)
    project.git("worktree", "add", "--quiet", "../dirty", "dirty")
    project.write("../dirty/more", "not committed")
    project.git("switch", "--quiet", "stale")
    commit(project, {"stale": "more"}, at=ago(8))
    project.git("switch", "--quiet", "main")
    found = alarms(project, RULE)
    assert list(found) == ["low", "waits"]
    assert found["low"].message == (
        "merges cleanly into main, and has waited for 9 days (the limit is 3 days);"
        " its tests passed in tipstaff verify; this is the only copy"
    )


def test_verified_work_is_not_named_once_it_conflicts_or_was_taken_out(project):
    for name, files in {"conflicts": WORK, "reverted": {"one": ""}, "waits": {"two": ""}}.items():
        branch(project, name, files, at=ago(9))
        project.git("switch", "--quiet", name)
        project.verify()
        project.git("switch", "--quiet", "main")
    land(project, "reverted")
    revert(project)
    commit(project, {"app.py": numbered(l5="theirs")})
    assert list(alarms(project, RULE)) == ["waits"]


def test_verified_work_that_a_judge_sent_back_is_not_named(project):
    laptop = Laptop(project.root)
    for name, outcome in {"passed": "pass", "rejected": "revise"}.items():
        laptop.start(name)
        commit(laptop, {name: "work"}, at=ago(9))
        project.verify()
        laptop.judged(outcome)
    assert list(alarms(project, RULE)) == ["passed"]


def test_the_fix_lands_a_branch_with_an_odd_name(project):
    name = "claude/it's-$(x);&!{a,b}"
    branch(project, name, WORK, at=ago(9))
    project.verify(name)
    subprocess.run(["bash", "-c", alarms(project, RULE)[name].fix], cwd=project.root, check=True)
    assert project.git("show", "main:app.py") == WORK["app.py"].strip()
    assert not alarms(project, RULE)


def test_an_agents_own_run_is_not_enough_and_its_turns_start_the_wait_again(tmp_path, home):
    shop = Workshop(Project(tmp_path / "project"), home)
    agent = shop.agent().edits().commits().passes()

    def named():
        return [
            it.subject for it in check(shop.repo.context(now=later), [RULE]).findings if it.level == "WARN"
        ]

    later = time(4 * DAY)
    assert named() == []
    shop.repo.verify()
    assert named() == ["work"]
    shop.clock = 2 * DAY
    agent.runs("git log")
    assert named() == []


@table(
    {
        "done": ({}, True),
        "done just now": ({"days": 2}, False),
        "with a recent commit": ({"at": 2}, False),
        "in progress": ({"status": "in_progress"}, False),
        "only the tracker's files": ({"files": {".beads/notes.md": "x"}}, False),
    }
)
def test_a_done_tasks_pushed_branch_needs_no_test_result(pushing, given, expected):
    with_task(pushing, **given)
    assert not alarms(pushing, RULE)
    push(pushing)
    assert list(alarms(pushing, RULE)) == [NAME] * expected


def test_it_says_what_is_not_known_of_a_branch_that_is_only_on_the_remote(pushing):
    with_task(pushing)
    push(pushing)
    pushing.git("clone", "--quiet", "../remote.git", "../clone")
    clone = Sandbox(pushing.root.with_name("clone"))
    finding = alarms(clone, RULE)[NAME]
    assert finding.message.endswith(
        "; its task web-1 is marked done; no run of its tests is known; pull requests were not read"
    )
    subprocess.run(["bash", "-c", finding.fix], cwd=clone.root, check=True)
    assert clone.git("show", "main:app.py") == WORK["app.py"].strip()


def test_a_task_that_is_done_only_on_its_branch_counts_and_is_not_handed_back(pushing):
    path = "backlog/tasks/task-1 - Search-page.md"
    commit(
        pushing, {path: card("task-1", "In Progress"), "backlog/config.yml": "project_name: x\n"}, at=ago(20)
    )
    branch(pushing, "claude/task-1", WORK, at=ago(10))
    push(pushing)
    assert warnings(pushing) == ["WARN abandoned_claim", "WARN stranded_work"]
    pushing.git("switch", "--quiet", "claude/task-1")
    commit(pushing, {path: card("task-1", "Done")}, at=ago(9))
    pushing.git("switch", "--quiet", "main")
    push(pushing)
    assert warnings(pushing) == ["WARN ready_to_land"]


def test_a_done_tasks_branch_is_not_named_if_other_work_took_its_place(pushing):
    with_task(pushing)
    branch(pushing, f"{NAME}-again", {"other.py": "work"}, at=ago(8))
    push(pushing)
    assert list(alarms(pushing, RULE)) == [f"{NAME}-again"]
    land(pushing, f"{NAME}-again", message="web-1: add the search page")
    pushing.git("branch", "--delete", "--force", f"{NAME}-again")
    pushing.git("push", "--quiet", "origin", "main", f":{NAME}-again")
    assert not alarms(pushing, RULE)


@table(
    {
        "in progress": (("in_progress", WORK), ["WARN ready_to_land"]),
        "done": (("closed", WORK), ["WARN ready_to_land"]),
        "done, and red": (("closed", {"broken": ""}), ["WARN stranded_work"]),
        "blocked": (("blocked", WORK), ["WARN stranded_work"]),
    }
)
def test_one_finding_speaks_for_a_tasks_verified_branch(project, tmp_path, given, expected):
    status, files = given
    project.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    with_task(project, status, files=files)
    push(project)
    project.run("verify", NAME)
    assert warnings(project, now="2100-01-01T00:00:00Z") == expected


def test_the_loss_of_a_tasks_only_copy_is_another_cause(project):
    with_task(project, "in_progress")
    project.verify(NAME)
    assert warnings(project, now="2100-01-01T00:00:00Z") == ["WARN ready_to_land", "WARN unpushed_work"]


def test_the_rule_that_it_stands_for_still_blocks_and_comes_back_without_it(pushing):
    with_task(pushing)
    push(pushing)
    (row,) = pushing.doctor(expect=0).of("ready_to_land")
    assert row["evidence"]["stands_for"] == [{"kind": "stranded_work", "subject": NAME}]
    assert list(alarms(pushing, "stranded-work")) == [NAME]
    pushing.policy("rules: {tipstaff.stranded-work: {class: blocking}}")
    assert (warnings(pushing), check(pushing.context()).exit_code) == (["FAIL ready_to_land"], 10)
    pushing.policy("rules: {tipstaff.ready-to-land: {enabled: false}}")
    assert warnings(pushing) == ["WARN stranded_work"]
    pushing.policy("tipstaff: 1")
    waiving = ("waive", "--reason", "later", "--until", "2099-01-01")
    pushing.run(*waiving, row["fingerprint"], expect=0)
    assert warnings(pushing) == ["WARN stranded_work"]
    pushing.run("waive", "--remove", "--all", expect=0)
    pushing.run(*waiving, "--all", expect=0)
    assert warnings(pushing) == []


def test_a_verified_detached_worktree_is_ready(project):
    folder = project.root.with_name("loose")
    project.git("worktree", "add", "--quiet", "--detach", folder)
    commit(Sandbox(folder), WORK, at=ago(5))
    project.verify(str(folder))
    (finding,) = check(project.context(), [RULE]).findings
    assert (finding.kind, finding.subject) == ("ready_to_land", str(folder))


def test_of_two_that_collide_only_the_first_is_told_to_land(project):
    branch(project, "a", WORK, at=ago(5))
    branch(project, "b", {"app.py": numbered(l5="other")}, {"more": ""}, at=ago(5))
    for name in "ab":
        project.verify(name)
    assert warnings(project) == ["WARN ready_to_land"] * 2
    second, first = sorted(check(project.context(), [RULE]).findings, key=lambda it: it.subject)
    assert first.message.endswith("a will then need a rebase") and " merge " in first.fix
    assert second.fix.startswith("land b first")
    branch(project, "c", {"app.py": numbered(l5="unfinished")}, at=ago(1))
    assert "WARN colliding_work" in warnings(project)
