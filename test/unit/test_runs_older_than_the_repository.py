"""An agent's run does not turn stale because of how the repository came to be."""

import os
import shutil

import pytest

from support.agent_logs import Claude, codex_call, codex_header, codex_record, time, write
from support.tested import RED, Workshop
from tipstaff.engine.check import check
from tipstaff.records.tested import load_tested

PASSED, FAILED, STALE = "passed (agent)", "failed (agent)", "stale (agent)"


@pytest.fixture
def made_now(repo):
    """A branch whose commits and files are far later than the rows of any log."""
    repo.write("app.py", "first\n")
    repo.commit()
    repo.git("switch", "--create", "work")
    repo.write("app.py", "second\n")
    repo.commit()
    return repo


def log_red_run(repo, home, branch="work"):
    rows, log = Claude(repo.root, "s1", branch), home / ".claude/projects/p/s1.jsonl"
    edit = rows.call("Write", {"file_path": str(repo.root / "app.py"), "content": "second"}, at=10)
    done = rows.answer(1, 30, [{"type": "text", "text": "Done."}])
    write(log, rows.user("Go."), *edit, *rows.run("pytest", RED, True, at=20), done)
    return log


def verdict(repo):
    return load_tested(repo.context(now=time(60)))["work"].verdict


def warned(repo):
    findings = check(repo.context(now=time(60)), ["tipstaff.tests-failing"]).findings
    return [it.subject for it in findings if it.level == "WARN"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_log_that_came_after_the_repository_speaks_for_it_until_a_change(made_now, home, is_committed):
    made_now.write("new.py", "untracked\n")
    log_red_run(made_now, home)
    assert (verdict(made_now), warned(made_now)) == (FAILED, ["work"])
    made_now.write("app.py", "third\n")
    if is_committed:
        made_now.commit()
    assert (verdict(made_now), warned(made_now)) == (STALE, [])


def test_a_commit_of_what_was_there_keeps_it(made_now, home):
    made_now.write("new.py", "untracked\n")
    log_red_run(made_now, home)
    made_now.commit()
    assert verdict(made_now) == FAILED


def test_it_outlasts_a_switch(made_now, home):
    log_red_run(made_now, home)
    made_now.git("switch", "main")
    assert verdict(made_now) == FAILED
    made_now.git("switch", "work")
    assert verdict(made_now) == FAILED


def test_a_restored_log_that_names_no_branch_speaks_for_the_one_that_was_checked_out(made_now, home):
    os.utime(log_red_run(made_now, home, branch=""), (1e9, 1e9))
    assert (verdict(made_now), warned(made_now)) == (FAILED, ["work"])


def test_an_old_log_does_not_speak_for_a_new_repository_in_the_same_folder(made_now, home):
    later = log_red_run(made_now, home).stat().st_mtime + 1
    for path in (made_now.root / ".git").rglob("*"):
        os.utime(path, (later, later))
    assert verdict(made_now) == "never"


def test_a_commit_that_is_dated_after_the_run_in_an_older_history_is_a_change(repo, home):
    shop = Workshop(repo, home)
    agent = shop.agent().edits().passes().commits()
    repo.write("app.py", "later\n")
    repo.commit()
    agent.says()
    assert shop.verdict() == STALE


def test_codex_has_finished_if_only_the_turns_end_holds_its_answer(made_now, home):
    end = {"type": "task_complete", "last_agent_message": "Done."}
    write(
        home / ".codex/sessions/rollout-1.jsonl",
        codex_header(made_now.root, branch="work"),
        *codex_call("exec_command", {"cmd": "pytest"}, RED, at=10),
        codex_record(5, at=20),
        {"timestamp": time(30), "type": "event_msg", "payload": end},
    )
    assert warned(made_now) == ["work"]


def clone(repo, origin):
    repo.git("clone", origin, origin.with_name("clone"))
    for path in repo.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(origin.with_name("clone"), repo.root, dirs_exist_ok=True)
    repo.git("branch", "main", "origin/main")
    repo.git("remote", "set-head", "origin", "main")


def copy(repo, origin):
    shutil.copytree(origin, repo.root, dirs_exist_ok=True, copy_function=shutil.copy)


@pytest.mark.parametrize("bring", [clone, copy])
@pytest.mark.parametrize(("has_moved_on", "expected"), [(False, PASSED), (True, STALE)])
def test_a_clone_or_a_copy_keeps_the_run_unless_it_brings_a_commit(repo, home, bring, has_moved_on, expected):
    shop = Workshop(repo, home)
    shop.agent().edits().passes().commits()
    if has_moved_on:
        shop.save()
        shop.commit()
    bring(repo, shutil.copytree(repo.root, repo.root.with_name("origin")))
    assert shop.verdict() == expected
