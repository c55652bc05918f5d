"""Against the real Backlog.md program."""

import os
import subprocess

import pytest

from support.sandbox import tool
from tipstaff.adapters.trackers.backlog import detect

TITLE = '- Fix: "it\'s" $(touch x) <b> #1 @me'


@pytest.fixture
def backlog(repo, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(tool("backlog")) + os.pathsep + os.environ["PATH"])

    def run(*arguments):
        command = ["backlog", *arguments]
        done = subprocess.run(
            command, cwd=repo.root, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("init", "Shop", "--defaults", "--integration-mode", "none", "--task-prefix", "shop")
    return run


def add_status(repo, status):
    config = repo.root / "backlog/config.yml"
    config.write_text(config.read_text().replace('"Done"]', f'"{status}", "Done"]'))


def test_what_it_writes_is_read(repo, backlog):
    backlog("task", "create", "-s", "In Progress", "-a", "@agent", "--", TITLE)
    backlog("task", "create", "Waits", "--dep", "shop-1")
    backlog("task", "create", "Part", "--parent", "1")
    backlog("task", "create", "Finished", "-s", "Done")
    backlog("task", "create", "Dropped")
    backlog("task", "create", "Idea", "--draft")
    backlog("task", "complete", "3")
    backlog("task", "archive", "4")
    rows = repo.run("tasks", "--all", "--json", expect=0).rows
    assert {r["id"]: (r["title"], r["state"], r["owner"], r["parent"], r["depends_on"]) for r in rows} == {
        "SHOP-1": (TITLE, "running", "@agent", None, []),
        "SHOP-1.1": ("Part", "open", None, "SHOP-1", []),
        "SHOP-2": ("Waits", "open", None, None, ["SHOP-1"]),
        "SHOP-3": ("Finished", "completed", None, None, []),
        "SHOP-4": ("Dropped", "cancelled", None, None, []),
    }
    rows = repo.doctor(now=None, expect=0).rows
    assert {r["level"] for r in rows if r["category"] == "tasks" and "spec" not in r["kind"]} == {"OK"}


def test_the_fix_for_an_abandoned_claim_mends_it(repo, backlog):
    backlog("task", "create", "Search", "-s", "In Progress")
    (finding,) = repo.doctor(now="2999-01-01").of("abandoned_claim")
    subprocess.run(finding["fix"], shell=True, cwd=repo.root, check=True, capture_output=True)
    assert not repo.doctor(now="2999-01-01").of("abandoned_claim")


@pytest.mark.parametrize(("status", "policy"), [("Deferred", "{}"), ("On hold", "{stopped_status: on-hold}")])
def test_a_task_is_stopped_and_restarted(repo, backlog, status, policy):
    add_status(repo, status)
    repo.policy(f"sources: {{backlog: {policy}}}")
    backlog("task", "create", "-s", "In Progress", "--", TITLE)
    source = detect(repo.context("act"))
    task = source.fetch_task("SHOP-1")
    assert source.stop_task(task, "reason")
    assert status in backlog("task", "view", "1", "--plain")
    assert source.start_task(task, task.state, task.status, "reason")
    assert "In Progress" in backlog("task", "view", "1", "--plain")
    assert source.fetch_task("SHOP-1").title == TITLE


def deadlock(repo, backlog):
    """SHOP-2 waits for a task that will never be done."""
    add_status(repo, "Won't Do")
    backlog("task", "create", "Dropped", "-s", "Won't Do")
    backlog("task", "create", "--dep", "shop-1", "--", TITLE)
    repo.commit()


def states(repo):
    return [row["state"] for row in repo.run("tasks", "--all", "--json", expect=0).rows]


def test_act_stops_a_deadlocked_task_and_undo_restarts_it(repo, backlog):
    add_status(repo, "Deferred")
    deadlock(repo, backlog)
    (action,) = repo.run("act", "--apply", "--json", expect=0).rows
    assert (action["action"], action["target"], action["status"]) == ("stop_task", "SHOP-2", "done")
    assert "Deferred" in backlog("task", "view", "2", "--plain")
    assert states(repo) == ["cancelled", "stopped"]
    repo.run("act", "undo", action["id"], expect=0)
    assert "To Do" in backlog("task", "view", "2", "--plain")
    assert states(repo) == ["cancelled", "open"]


def test_act_says_what_a_project_with_no_stopped_status_needs(repo, backlog):
    deadlock(repo, backlog)
    cycle = repo.run("act", "--apply")
    assert cycle.code in (12, 15)
    assert "add Deferred to its statuses" in cycle.out + cycle.err
    assert repo.git("status", "--porcelain") == ""


def test_a_repositorys_status_hook_runs_only_once_it_is_trusted(repo, backlog):
    add_status(repo, "Deferred")
    backlog("task", "create", "Search", "-s", "In Progress")
    with (repo.root / "backlog/config.yml").open("a") as config:
        config.write("onStatusChange: 'touch hooked'\n")
    repo.run("ledger", "record", "usage.recorded", "task=SHOP-1", "input_tokens=300000", "output_tokens=0")
    assert "not trusted" in repo.run("act", "--apply", expect=15).out
    assert not (repo.root / "hooked").exists()
    assert "touch hooked" in repo.run("trust", expect=0).out
    repo.run("act", "--apply", expect=0)
    assert (repo.root / "hooked").exists()


def test_a_stop_bites_in_a_work_tree_whose_copy_of_the_task_has_not_heard(repo, backlog):
    add_status(repo, "Deferred")
    backlog("task", "create", "Search", "-s", "In Progress")
    repo.commit()
    other = repo.root.with_name("other")
    repo.git("worktree", "add", "-b", "tasks/shop-1-search", other)
    repo.run("ledger", "record", "usage.recorded", "task=SHOP-1", "input_tokens=300000", "output_tokens=0")
    repo.run("-C", other, "guard", expect=0)
    repo.run("act", "--apply", expect=0)
    repo.run("-C", other, "guard", expect=15)
    assert repo.run("-C", other, "doctor", "--json").subjects("task_stopped") == ["SHOP-1"]
    backlog("task", "edit", "1", "-s", "In Progress")
    repo.run("-C", other, "guard", expect=0)


def test_a_task_is_completed_and_put_back(repo, backlog):
    backlog("task", "create", "Search", "-s", "In Progress")
    source = detect(repo.context("act"))
    task = source.fetch_task("SHOP-1")
    assert source.complete_task(task, "reason")
    assert "Done" in backlog("task", "view", "1", "--plain")
    assert source.reopen_task(task, task.state, task.status, "reason")
    assert "In Progress" in backlog("task", "view", "1", "--plain")
