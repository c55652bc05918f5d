"""`usage`, `doctor` and the guard share one reading of each log."""

import os
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

import pytest

from support.live_session import PRICES, LiveSession
from support.sandbox import Sandbox
from tipstaff.adapters.agents import claude, logs
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.source import reads_steps
from tipstaff.guard.recent_steps import read_turn
from tipstaff.records.sessions import listed_sessions, load_sessions
from tipstaff.records.spend import logged_expenses
from tipstaff.sessions import marks


@pytest.fixture
def session(repo, home):
    return LiveSession(repo.root, home)


@pytest.fixture
def decoded(monkeypatch):
    """How often each line was decoded."""
    counts, decode = Counter(), logs.decode_row
    monkeypatch.setattr(logs, "decode_row", lambda line, row: counts.update([line]) or decode(line, row))
    return counts


def commands(context):
    return [step.command for it in load_sessions(context) for step in it.steps if step.number]


def without_steps(repo):
    return repo.context().variant(provided={reads_steps: False})


def test_doctor_decodes_each_line_once_even_if_it_asks_for_the_spend_first(repo, session, decoded):
    session.log_call("make")
    session.reply(usd=1)
    context = repo.context()
    assert sum(it.batch.tokens for it in logged_expenses(context)) == 10**6
    assert commands(context) == ["make"]
    assert list(decoded.values()) == [1] * 4


def test_each_reads_on_from_where_another_stopped(repo, session, decoded):
    session.run("make")
    session.log_call("cargo build")
    assert listed_sessions(without_steps(repo))[0].calls == 2
    session.log_call("npm test")
    assert commands(repo.context()) == ["make", "cargo build", "npm test"]
    session.run("make")
    session.finish("Done.")
    assert list(decoded.values()) == [1] * 10


@pytest.mark.parametrize("chunk", [1, 3, 200])
def test_a_log_that_is_read_bit_by_bit_gives_what_it_gives_at_once(session, monkeypatch, chunk):
    monkeypatch.setattr(logs, "_STEPS_A_CHUNK", chunk)

    def read(earlier=None):
        path = str(session.transcript)
        return logs.read_log(claude.AGENT, path, stamp_of(os.stat(path)), earlier, logs.in_any_folder)

    def answer(tokens, hour):
        message = {"id": "msg_01again", "usage": {"output_tokens": tokens}}
        session._row("assistant", message, datetime(2026, 6, 1, hour, tzinfo=UTC))

    answer(1, 5)
    session.reply([{"type": "tool_use", "id": "slow", "name": "Bash", "input": {"command": "make"}}])
    log = read()
    for number in range(8):
        session.log_call("ls")
        session.reply(usd=1, at=datetime(2026, 6, 1, 9 - number, tzinfo=UTC))
        log = read(log)
    answer(7, 6)
    session._row("user", {"content": [{"type": "tool_result", "tool_use_id": "slow", "is_error": True}]})
    log, whole = read(log), read()
    assert log.steps() == whole.steps() and log.steps()[1].outcome == "failed"
    assert [sorted(it.rows()) for it in log.batches] == [sorted(it.rows()) for it in whole.batches]
    assert [(it.first_at, it.last_at, it.tokens) for it in log.batches] == [
        (it.first_at, it.last_at, it.tokens) for it in whole.batches
    ]


def test_the_guard_finds_the_prompt_of_a_turn_far_behind_its_last_steps(repo, session, monkeypatch):
    monkeypatch.setattr(logs, "_STEPS_A_CHUNK", 7)
    session.log_call("ls")
    session.prompt("Write a failing test.")
    for _ in range(200):
        session.log_call("make")
    event = hooks_of("claude").event(session.payload("PostToolBatch"))
    prompt, *calls = read_turn(repo.context(), event).steps
    assert prompt.marks == (marks.WANTS_RED,) and [it.number for it in calls] == list(range(52, 202))


def test_no_steps_are_read_of_another_projects_log_nor_for_usage(repo, home, tmp_path, session, monkeypatch):
    read = []
    monkeypatch.setattr(claude, "_step_of_call", lambda *call: read.append(call) or claude.Step("call"))
    session.log_call("ours")
    assert listed_sessions(without_steps(repo))
    LiveSession(Sandbox(tmp_path / "other").root, home).log_call("theirs")
    assert listed_sessions(repo.context()) and read == []
    load_sessions(repo.context())
    assert read == [("Bash", {"command": "ours"})]


def test_a_file_that_a_call_makes_is_named_though_the_guard_saw_the_call_first(repo, session, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_BUDGET_SESSION_USD", "100")
    path = str(repo.root / "new.py")
    session.reply([{"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": path}}])
    session.ask()
    repo.write("new.py", "")
    session._row("user", {"content": [{"type": "tool_result", "tool_use_id": "1", "content": "done"}]})
    assert load_sessions(repo.context())[0].steps[-1].paths == (path,)


def test_the_rules_on_sessions_are_checked_in_full_though_a_tracker_is_not_there(repo, session):
    session.log_call("make")
    repo.policy("sources: {beads: {enabled: true}}")
    run = repo.run("doctor", "--rule", "session-loop", "--json", "-v", expect=12)
    assert {row["kind"]: row["level"] for row in run.rows} == {"source_failed": "ERROR", "session_loop": "OK"}


def test_a_session_stands_without_the_table_of_prices(repo, home, monkeypatch):
    LiveSession(repo.root, home, model="claude-sonnet-4-5").reply(usd=1)
    monkeypatch.setitem(sys.modules, "tipstaff.adapters.agents.list_prices", None)
    [found] = load_sessions(repo.context())
    assert (found.usd, found.unpriced_tokens, len(found.steps)) == (None, 10**6, 2)


def test_a_crash_on_the_steps_loses_no_spend_and_lifts_no_budget(repo, session, monkeypatch):
    repo.policy(PRICES + "budgets: {session_usd: 1}")
    monkeypatch.setattr(claude, "_step_of_call", lambda *_: [][0])
    session.log_call("make")
    session.reply(usd=2)
    assert "has spent $2.00" in session.ask().refusal
    assert [it.usd for it in listed_sessions(repo.context())] == [2]
    with pytest.raises(IndexError):
        load_sessions(repo.context())


KILLED_WHILE_COPIES_WORK = """
import os
from tipstaff.system import parallel
parallel._cores = lambda: 2
list(parallel.map_in_processes(abs, [1, 2], 2, lambda: os.kill(os.getpid(), 9)))
"""


def test_no_copy_keeps_the_output_of_a_killed_run_open():
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_COPIES_WORK], capture_output=True, timeout=60)
    assert killed.returncode == -9
