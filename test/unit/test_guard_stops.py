"""Where a stop reaches, and what an ordinary call costs."""

import json
import os
import shlex
import socket
import subprocess
import time
import uuid

import pytest

from support.hub import Hub
from support.live_session import LiveSession
from support.sandbox import Sandbox
from tipstaff.store.guard_records import interventions
from tipstaff.store.opening import open_store
from tipstaff.store.rows import INTENT, RESULT
from tipstaff.workspace import stamps

EXPORT = ".beads/issues.jsonl"


@pytest.fixture(autouse=True)
def exact_clock(monkeypatch):
    """So that what a test has just written is cached, as anything older would be."""
    monkeypatch.setattr(stamps, "_CLOCK_TICK_NS", 0)


def set_status(repo, status, day=1):
    row = {"id": "bd-7", "status": status, "updated_at": f"2026-06-{day:02}T00:00:00Z"}
    repo.write(EXPORT, json.dumps(row) + "\n")


def worktree(repo, branch, name="other"):
    repo.git("worktree", "add", "--quiet", "-b", branch, folder := repo.root.parent / name)
    return Sandbox(folder)


def record(repo, name, **fields):
    with open_store(repo.context(), write=True) as store:
        store.record(name, **fields)


def is_refused(checkout, home, **fields):
    return bool(LiveSession(checkout.root, home).ask(**fields).refusal)


@pytest.fixture
def running(repo):
    set_status(repo, "in_progress")
    repo.commit()
    return repo


@pytest.fixture
def stopped(running):
    running.git("switch", "--quiet", "--create", "bd-7")
    set_status(running, "deferred")
    return running


def test_the_third_refusal_ends_the_session_and_saving_is_never_refused(stopped, home):
    session = LiveSession(stopped.root, home)
    answers = [session.ask(command=line) for line in ("make", "git commit -am x", "make", "make", "git push")]
    assert [(bool(it.refusal), bool(it.ending)) for it in answers] == [
        *((True, False), (False, False), (True, False), (True, True), (False, False))
    ]
    assert answers[0].refusal == (
        "tipstaff: the task bd-7 is stopped. Do no more work on it."
        " Save your work with git, report where it stands, and end your turn."
    )
    with open_store(stopped.context()) as store:
        assert [it.kind for it in interventions(store, session.id)] == ["ended"]
    set_status(stopped, "in_progress")
    assert not session.ask().refusal
    set_status(stopped, "deferred")
    assert not session.ask().ending


def test_two_hooks_for_one_call_count_once(stopped, home):
    session = LiveSession(stopped.root, home)
    assert [bool(session.ask(tool_use_id=it).ending) for it in "aabbcc"] == [False] * 4 + [True] * 2


def edits(session, count):
    """Logs a reply of so many calls, and says which of them end the session."""
    names = [uuid.uuid4().hex for _ in range(count)]
    session.reply(
        [{"type": "tool_use", "id": it, "name": "Edit", "input": {"file_path": it}} for it in names]
    )
    return [bool(session.ask(tool_name="Edit", tool_use_id=it).ending) for it in names]


def test_the_calls_of_one_reply_count_once_and_a_new_prompt_gives_new_chances(stopped, home):
    session = LiveSession(stopped.root, home)
    assert edits(session, 4) + edits(session, 3) + edits(session, 2) == [False] * 7 + [True] * 2
    time.sleep(0.002)
    session.prompt("Commit what you have.")
    assert edits(session, 1) + edits(session, 1) + edits(session, 1) == [False, False, True]


def test_without_a_log_the_end_of_a_batch_tells_the_replies_apart(stopped, home):
    session = LiveSession(stopped.root, home)
    session.transcript.unlink()
    session.ask("SessionStart")
    for _ in range(2):
        assert not any(session.ask().ending for _ in range(3))
        session.ask("PostToolBatch")
    assert session.ask().ending


def test_a_reply_that_reaches_the_log_late_counts_once(stopped, home):
    session = LiveSession(stopped.root, home)
    session.run("ls")
    for _ in range(2):
        assert not session.ask().ending
        session.log_call("make", "refused", failed=True)
        assert not session.ask().ending
        session.ask("PostToolBatch")
    assert session.ask().ending


def test_a_log_that_is_no_longer_written_does_not_put_off_the_end(stopped, home):
    session = LiveSession(stopped.root, home)
    assert edits(session, 2) + [bool(session.ask().ending) for _ in range(2)] == [False] * 3 + [True]


def test_each_subagent_has_its_own_chances_and_is_not_told_how_to_go_on(stopped, home):
    session = LiveSession(stopped.root, home)
    assert not any(session.ask(agent_id=it).ending for it in ("a", "b", "c", "a", ""))
    assert session.ask(agent_id="a").ending.endswith("replies were refused.")


@pytest.mark.parametrize(
    ("event", "fields"),
    [("task.state", {"task": "t-1", "state": "stopped"}), ("agent.held", {"agent": "w 1", "reason": "slow"})],
)
def test_the_command_that_the_person_is_given_lifts_the_stop(repo, home, event, fields):
    repo.commit()
    repo.git("switch", "--quiet", "--create", "t-1")
    record(repo, "task.state", task="t-1", state="running", agent="w 1")
    record(repo, event, **fields)
    session = LiveSession(repo.root, home)
    assert session.ask().refusal
    _, *arguments = shlex.split(session.finish("Saved.").notice.split("`")[1])
    repo.run(*arguments, expect=0)
    assert not session.ask().refusal


def test_a_refused_try_at_saving_is_told_the_way_that_passes(stopped, home):
    session = LiveSession(stopped.root, home)
    refusal = session.ask(command="git commit -am wip && git pull --rebase && git push").refusal
    assert "No part of this command was run" in refusal
    assert not session.ask(command=" && ".join(refusal.split("`")[1::2])).refusal


@pytest.mark.parametrize("discards", [True, False])
def test_a_stopped_agent_may_leave_its_worktree_but_not_throw_its_work_away(stopped, home, discards):
    arguments = {"action": "remove", "discard_changes": discards}
    assert is_refused(stopped, home, tool_name="ExitWorktree", tool_input=arguments) == discards


def test_a_stash_may_not_take_the_stop_away(stopped, home):
    assert is_refused(stopped, home, command="git stash")
    stopped.commit()
    assert not is_refused(stopped, home, command="git stash")


@pytest.mark.parametrize("parent_is_known", [True, False])
def test_a_subagent_in_its_own_worktree_is_stopped_with_its_parent(running, home, parent_is_known):
    running.git("switch", "--quiet", "--create", "bd-7")
    own = worktree(running, "worktree-agent-a1", "repo/.claude/worktrees/agent-a1")
    session = LiveSession(running.root, home)
    assert not (parent_is_known and session.ask().refusal)
    set_status(running, "deferred")
    assert session.ask(cwd=str(own.root), agent_id="a1").refusal


@pytest.mark.parametrize("how", ["rebase --merge main", "rebase --apply main"])
def test_a_branch_in_mid_rebase_is_still_the_tasks(repo, home, how):
    repo.commit()
    repo.git("branch", "t-1")
    for branch in ("main", "t-1"):
        repo.git("switch", "--quiet", branch)
        repo.write("file", branch)
        repo.commit()
    record(repo, "task.state", task="t-1", state="stopped")
    assert subprocess.run(["git", *how.split()], cwd=repo.root, capture_output=True).returncode
    assert is_refused(repo, home)


@pytest.mark.parametrize("where", ["uncommitted", "committed", "not checked out", "untracked"])
def test_a_stop_on_the_trunk_reaches_a_worktree(repo, home, where):
    repo.write(".gitignore", ".beads\n" if where == "untracked" else "")
    set_status(repo, "in_progress")
    repo.commit()
    other = worktree(repo, "bd-7")
    assert not is_refused(other, home)
    for status in ("deferred", "open"):
        repo.git("switch", "--quiet", "main")
        set_status(repo, status)
        if where in ("committed", "not checked out"):
            repo.commit()
        if where == "not checked out":
            repo.git("switch", "--quiet", "--detach", "bd-7")
        assert is_refused(other, home) == (status == "deferred")


def test_the_branchs_newer_copy_does_not_hide_a_stop(running, home):
    other = worktree(running, "bd-7")
    set_status(running, "deferred", day=2)
    set_status(other, "in_progress", day=3)
    assert is_refused(other, home)


@pytest.mark.parametrize("restarted_on_trunk", [True, False])
def test_a_stop_that_both_copies_began_with_is_lifted_in_either(repo, home, restarted_on_trunk):
    set_status(repo, "deferred")
    repo.commit()
    other = worktree(repo, "bd-7")
    assert is_refused(other, home)
    set_status(repo if restarted_on_trunk else other, "in_progress", day=2)
    assert not is_refused(other, home)
    set_status(other if restarted_on_trunk else repo, "deferred", day=3)
    assert is_refused(other, home)


@pytest.mark.parametrize(
    "policy",
    [
        "sources: {beads: {enabled: false}}",
        "sources: {beads: {statuses: {deferred: running}}}",
        "trunk: bd-7\nsources: {beads: {enabled: false}}",
        "<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs\n",
    ],
)
@pytest.mark.parametrize("trunk_has_policy", [True, False])
def test_a_branchs_own_policy_lifts_no_stop(running, home, policy, trunk_has_policy):
    if trunk_has_policy:
        running.policy("act: {enabled: true}")
        running.commit()
    running.git("switch", "--quiet", "--create", "bd-7")
    running.policy(policy)
    set_status(running, "deferred")
    assert is_refused(running, home)


def test_a_change_to_one_of_many_task_files_is_seen(repo, home):
    repo.write("backlog/config.yml", "statuses: [To Do, In Progress, Deferred, Done]\n")
    repo.git("switch", "--quiet", "--create", "task-2-slug")
    for status in ("In Progress", "Deferred"):
        repo.write("backlog/tasks/task-2 - Two.md", f"---\nid: task-2\nstatus: {status}\n---\n")
        assert is_refused(repo, home) == (status == "Deferred")


def test_a_tracker_that_is_set_up_later_is_found(repo, home):
    repo.git("switch", "--quiet", "--create", "bd-7")
    assert not is_refused(repo, home)
    set_status(repo, "deferred")
    assert is_refused(repo, home)


def test_a_broken_ledger_does_not_hide_the_worktree_in_which_act_made_a_stop(running, home):
    runner, own = worktree(running, "runner", "runner"), worktree(running, "bd-7")
    assert not is_refused(own, home)
    set_status(runner, "deferred")
    action = {"action_id": "a1", "cycle": "c1", "kind": "k", "action": "stop_task", "target": "bd-7"}
    action |= {"source": "beads", "details": {"checkout": str(runner.root)}}
    record(running, INTENT, **action)
    record(running, RESULT, status="done", **action)
    assert is_refused(own, home)
    for file in (running.root / ".git/tipstaff").iterdir():
        file.unlink()
    running.write(".git/tipstaff/ledger.sqlite", "not a database" * 100)
    session = LiveSession(own.root, home)
    assert session.ask().refusal and "ledger" in session.faults


def test_the_ledger_is_followed_event_by_event(repo, home):
    repo.git("switch", "--quiet", "--create", "agent/t-1")
    for name, fields, refused in (
        ("task.created", {"task": "t-10"}, False),
        ("task.state", {"task": "t-10", "state": "stopped"}, False),
        ("task.state", {"task": "t-1", "state": "running", "agent": "w1"}, False),
        ("agent.held", {"agent": "w1", "reason": "why"}, True),
        ("agent.resumed", {"agent": "w1"}, False),
        ("task.state", {"task": "t-1", "state": "stopped"}, True),
    ):
        record(repo, name, **fields)
        assert is_refused(repo, home) == refused, name
    for file in (repo.root / ".git/tipstaff").iterdir():
        file.unlink()
    for _ in range(7):
        record(repo, "task.created", task="t-10")
    assert not is_refused(repo, home)


def test_an_ordinary_call_lists_nothing_though_the_ledger_and_the_work_move(
    running, home, tmp_path, monkeypatch
):
    (tmp_path / "bd").write_text(f"#!/bin/sh\necho run >>{tmp_path}/runs\ncat {running.root}/{EXPORT}\n")
    (tmp_path / "bd").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    record(running, "task.created", task="t-1")
    sessions = [LiveSession(worktree(running, name, name).root, home) for name in ("bd-7", "plain")]
    assert not any(session.ask().refusal for session in sessions)
    with monkeypatch.context() as patch:
        for name in ("store.audit.read_audit", "store.guard_records.task_ids", "guard.trackers._read"):
            patch.setattr(f"tipstaff.{name}", None)
        for number, session in enumerate(sessions * 2):
            record(running, "task.state", task=f"t-{number}", state="running")
            Sandbox(session.folder).write(f"new-{number}", "work")
            assert not session.ask().refusal and not session.faults
    assert (tmp_path / "runs").read_text() == "run\n"
    set_status(running, "deferred")
    assert sessions[0].ask().refusal


def test_a_database_that_does_not_answer_lets_calls_through_and_is_told_once(repo, home):
    session = LiveSession(repo.root, home)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = {"TIPSTAFF_STORE": f"postgresql://fleet:secret@127.0.0.1:{silent.getsockname()[1]}/db"}
        first, second = (
            repo.run("guard", "--claude", stdin=json.dumps(session.payload()), env=store, expect=0)
            for _ in range(2)
        )
    assert "calls go ahead" in first.rows[0]["systemMessage"] and "secret" not in first.out
    assert (second.out, second.err) == ("", "")


def test_outside_a_repository_the_guard_is_silent(repo, home):
    done = repo.run("guard", "--codex", stdin=json.dumps(LiveSession(home, home).payload()), expect=0)
    assert (done.out, done.err) == ("", "")


def test_text_that_was_cut_in_the_middle_of_a_character_lifts_no_stop(stopped, home):
    payload = LiveSession(stopped.root, home).payload(command="make \ud83d")
    stopped.run("guard", "--claude", stdin=json.dumps(payload), expect=2)


def test_what_act_did_on_a_hub_holds_until_the_hub_says_otherwise(repo, home, monkeypatch):
    with Hub() as hub:
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        hub.agent("agent_busy")
        task = hub.task("running", tokens=10**6, owner_agent_id="agent_busy")
        repo.git("switch", "--quiet", "--create", f"agent/{task}")
        assert not is_refused(repo, home) and hub.requests == []
        repo.run("act", "--apply", expect=0)
        session = LiveSession(repo.root, home)
        assert f"the task {task} is stopped" in session.ask().refusal
        hub.move(task, "running")
        assert "the agent agent_busy is held" in session.ask().refusal
        hub.hold("agent_busy", None)
        assert not session.ask().refusal
