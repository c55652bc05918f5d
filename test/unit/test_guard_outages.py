"""A guard that cannot use the store leaves a trace, which `doctor` reports."""

import json
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.live_session import LiveSession
from support.sandbox import TIPSTAFF, Sandbox
from tipstaff.model.times import format_time
from tipstaff.store.outages import KIND, record_outage

PASSWORD = "Tr0ub4dor"
TRACE = ".git/tipstaff/guard-outage.json"


@pytest.fixture
def port():
    """A port of our own, which refuses connections until the test makes it listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture
def down(repo, port):
    repo.commit()
    return {"TIPSTAFF_STORE": f"postgresql://app:{PASSWORD}@127.0.0.1:{port.getsockname()[1]}/fleet"}


def call(repo, home, env, agent="claude", name="PreToolUse"):
    payload = LiveSession(repo.root, home).payload(name)
    if agent == "gemini":
        payload |= {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    repo.run("guard", f"--{agent}", stdin=json.dumps(payload), env=env, expect=0)


def reported(repo, calls):
    """Waits for the trace, which a hook does not do on a slow machine."""
    path = Path(repo.context().repo.common_dir, "..", TRACE)
    for _ in range(600):
        if path.exists() and f'"calls":{calls},' in path.read_text():
            break
        time.sleep(0.05)
    (finding,) = repo.doctor(now=None, expect=0).of(KIND)
    assert (finding["level"], finding["evidence"]["calls"]) == ("WARN", calls)
    return finding


def levels(repo, *arguments, now=None, **options):
    return [it["level"] for it in repo.doctor(*arguments, now=now, **options).of(KIND)]


def test_every_agents_calls_and_one_by_hand_are_counted_for_every_worktree(repo, home, down, tmp_path):
    repo.git("worktree", "add", "--quiet", tmp_path / "other")
    for agent in ("claude", "codex", "gemini"):
        call(repo, home, down, agent)
    repo.run("guard", env=down, expect=12)
    assert stat.S_IMODE((repo.root / TRACE).stat().st_mode) == 0o600

    finding = reported(Sandbox(tmp_path / "other"), 4)

    assert "4 calls went unchecked" in finding["message"] and "refused" in finding["message"]
    assert finding["evidence"]["first"] in finding["message"] and "tipstaff guard" in finding["fix"]
    assert PASSWORD not in json.dumps(finding) + (repo.root / TRACE).read_text()


def test_a_server_that_hangs(repo, home, port, down):
    port.listen()
    call(repo, home, down)
    assert "no answer within" in reported(repo, 1)["message"]


@pytest.mark.parametrize("url", [f"mysql://app:{PASSWORD}@db", f"postgresql://app:a@b/{PASSWORD}@db/x"])
def test_a_bad_url(repo, home, url):
    call(repo, home, {"TIPSTAFF_STORE": url})
    message = reported(repo, 1)["message"]
    assert "TIPSTAFF_STORE" in message and PASSWORD not in message


def test_a_missing_driver(repo, home, down, monkeypatch):
    monkeypatch.setattr("support.sandbox._START", [TIPSTAFF])
    (home / "psycopg.py").write_text("raise ImportError")
    call(repo, home, down | {"PYTHONPATH": str(home)})
    assert "psycopg" in reported(repo, 1)["message"]


def test_a_damaged_file_that_has_since_been_moved_aside(repo, home):
    ledger = repo.write(".git/tipstaff/ledger.sqlite", "not a database" * 100)
    call(repo, home, {})
    ledger.unlink()
    assert "damaged" in reported(repo, 1)["message"]


def test_a_sound_store_leaves_no_trace(repo):
    repo.run("ledger", "record", "task.created", "task=a", expect=0)
    repo.run("guard", expect=0)
    assert not (repo.root / TRACE).exists()


def test_only_a_persons_doctor_clears_it_and_a_new_outage_is_counted_afresh(repo, down):
    repo.run("guard", env=down, expect=12)
    trace = (repo.root / TRACE).read_bytes()
    assert "1 call went unchecked" in repo.run("status").out
    repo.run("watch", expect=0)
    assert levels(repo, "--rule", "stranded-work") == []
    assert levels(repo, env={"CLAUDECODE": "1"}) == ["WARN"]

    assert levels(repo) == ["WARN"]
    assert levels(repo) == ["INFO"]
    assert levels(repo, now=format_time(datetime.now(UTC) + timedelta(hours=25))) == []
    assert (repo.root / TRACE).read_bytes() == trace

    repo.run("guard", env=down, expect=12)
    reported(repo, 1)


def test_calls_side_by_side_are_all_counted_after_a_spoilt_trace(repo, monkeypatch):
    repo.write(TRACE, b"\xff" * 999)
    assert levels(repo) == []
    ours = repo.context().repo
    # A pause between reading and writing gives the others their chance.
    monkeypatch.setattr("tipstaff.store.outages._read_at", lambda *_: time.sleep(0.002))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda it: record_outage(ours, f"cause {it}", unchecked_call=True), range(200)))
    assert len(reported(repo, 200)["evidence"]["causes"]) == 3
