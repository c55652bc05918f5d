"""Who `tipstaff status` says is working, stuck or waiting, and what it says was spent."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest
from pexpect.popen_spawn import PopenSpawn

from support.knowledge import add_candidate
from support.live_session import PRICES, LiveSession
from support.sandbox import NOW, TIPSTAFF
from support.screen import on_screen
from tipstaff.report.status import status_lines
from tipstaff.views.status import status_of


def status(repo, minutes_on=0):
    context = repo.context(now=(datetime.now(UTC) + timedelta(minutes=minutes_on)).isoformat())
    try:
        return status_of(context)
    finally:
        context.close()


def kinds(items):
    return [(item.kind, item.subject) for item in items]


def record(repo, *events):
    rows = "".join(json.dumps({"ts": datetime.now(UTC).isoformat(), **event}) + "\n" for event in events)
    repo.run("ledger", "import", "-", stdin=rows, expect=0)


def test_a_session_works_then_waits_and_then_is_gone(repo, home):
    session = LiveSession(repo.root, home)
    session.log_call("make")
    assert [(it.agent, it.session, it.branch) for it in status(repo).working] == [
        ("claude", session.id, "main")
    ]
    assert not status(repo).waiting and not status(repo, 16).working
    session.reply("Done. Shall I push?")
    assert (status(repo).working, kinds(status(repo).waiting)) == ([], [("turn_ended", session.id)])
    assert not status(repo, 61).waiting


def test_a_call_waits_for_a_person_only_after_a_long_silence(repo, home):
    session = LiveSession(repo.root, home)
    session.reply([{"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "make"}}])
    assert status(repo).working and not status(repo).waiting
    assert kinds(status(repo, 20).waiting) == [("call_unanswered", session.id)]


def test_a_session_that_the_guard_ended_is_stopped_until_it_goes_on(repo, home):
    repo.policy(PRICES + "budgets: {session_usd: 1}\n")
    session = LiveSession(repo.root, home)
    session.reply(usd=2)
    assert all(session.ask().refusal for _ in range(8))
    assert kinds(status(repo).stuck) == [("session_ended", session.id), ("over_budget", session.id)]
    assert not status(repo).working and not status(repo).waiting
    repo.policy(PRICES + "budgets: {session_usd: 5}\n")
    session.log_call("make")
    assert not status(repo).stuck and status(repo).working


def test_todays_spend_stands_against_the_budgets(repo, home):
    repo.policy(PRICES + "budgets: {day_usd: 10, session_usd: 20}\n")
    small, large = LiveSession(repo.root, home, "small"), LiveSession(repo.root, home, "large")
    large.reply(usd=12, at=datetime.fromisoformat("2026-05-31T23:59:00Z"))
    large.reply(usd=3, at=datetime.fromisoformat("2026-06-01T00:01:00Z"))
    small.reply(usd=1, at=datetime.fromisoformat("2026-06-01T00:02:00Z"))
    shown = on_screen(repo.root, "status", "--now", NOW)
    start = shown.index("Spend, estimated at list prices") + 1
    assert [line.split() for line in shown[start : start + 3]] == [
        ["today", "(UTC)", "████░░░░░░", "$4.00", "of", "$10.00"],
        ["session", "████████░░", "$15.00", "of", "$20.00", "large"],
        ["session", "░░░░░░░░░░", "$1.00", "of", "$20.00", "small"],
    ]
    (row,) = repo.run("status", "--json", "--now", NOW, expect=0).rows
    assert (row["today"]["usd"], row["budgets"][0]["budget_usd"]) == (4, 10)


def test_a_fleets_tasks_and_agents_go_where_they_belong(repo):
    states = {"a": "running", "b": "stopped", "c": "needs_input", "d": "needs_review", "e": "open"}
    record(
        repo,
        *({"event": "task.created", "task": name, "title": name} for name in states),
        *({"event": "task.state", "task": name, "state": state} for name, state in states.items()),
        {"event": "agent.registered", "agent": "w"},
        {"event": "agent.held", "agent": "w", "reason": "odd"},
    )
    add_candidate(repo, "one", f"{datetime.now(UTC):%F}")
    repo.commit()
    found = status(repo)
    assert [it.task for it in found.working] == ["a"]
    assert kinds(found.stuck) == [("task_stopped", "b"), ("agent_held", "w")]
    assert {("needs_input", "c"), ("needs_review", "d"), ("knowledge_to_review", "one")} <= {
        *kinds(found.waiting)
    }


def test_an_abandoned_claim_is_not_work(repo):
    task = {"id": "bd-1", "status": "in_progress", "updated_at": "2026-01-01T00:00:00Z"}
    repo.write(".beads/issues.jsonl", json.dumps(task) + "\n")
    assert (status(repo).working, kinds(status(repo).stuck)) == ([], [("abandoned_claim", "bd-1")])


def test_a_source_that_cannot_be_read_is_never_shown_as_quiet(repo):
    repo.write(".git/tipstaff/ledger.sqlite", "not a database" * 100)
    found = status(repo)
    shown = list(status_lines(found))
    assert found.exit_code == 12 and shown[0] == "Working: none known"
    assert "  today (UTC)  $0.00, and no budget; may be more" in shown
    assert shown[shown.index("Not read:") + 1].startswith("  error  ledger")


@pytest.mark.parametrize("rows", [16, 24, 40])
def test_it_fits_the_terminals_height_and_says_what_it_left_out(repo, rows):
    task = {"status": "in_progress", "updated_at": NOW, "title": "a long title " * 9}
    repo.write(".beads/issues.jsonl", "".join(json.dumps(task | {"id": f"bd-{n}"}) + "\n" for n in range(30)))
    shown = on_screen(repo.root, "status", "--now", NOW, rows=rows)
    assert len(shown) < rows
    assert shown[0] == f"Working  ({30 - sum(' bd-' in line for line in shown)} more not shown)"


def test_following_in_a_pipe_prints_each_change(repo):
    following = PopenSpawn([TIPSTAFF, "status", "--follow", "--json"], cwd=repo.root, timeout=60)

    def next_line():
        following.expect("\n")
        return following.before

    try:
        assert json.loads(next_line())["budgets"] == []
        repo.policy("budgets: {day_usd: 7}")
        assert json.loads(next_line())["budgets"][0]["budget_usd"] == 7
    finally:
        following.kill(signal.SIGTERM)
    assert following.wait() == 0
