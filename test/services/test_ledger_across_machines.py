"""What one machine's guard records counts on another: two clones of one origin, two homes, and PostgreSQL."""

import json
import os
import shutil
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch

import pytest

from support.agent_programs import AGENTS, run_agent
from support.live_session import MODEL, PRICES, LiveSession, ago
from support.sandbox import Sandbox, isolate
from support.scripted_model import ScriptedModel, shell
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.hook import answer_hook
from tipstaff.records.work import load_work

BRANCH = "work/t-1"
HIGH = "high_token_without_publication"
RED, GREEN = "=== 3 failed, 9 passed in 1.2s ===", "=== 12 passed in 1.1s ==="
LIMIT = "judgement: {high_tokens: 200000}\nact: {cycle_minutes: 0}\n"


class Machine(Sandbox):
    def __init__(self, root, home):
        super().__init__(root)
        self.home = home

    def run(self, *arguments, **options):
        return super().run(*arguments, env={"HOME": str(self.home)}, **options)

    def rows(self, *arguments):
        return self.run(*arguments, "--json", expect=0).rows

    def tokens(self, *options):
        return sum(row["tokens"] for row in self.rows("usage", *options))

    def found(self, kind):
        return self.doctor(now=None).of(kind)

    def troubles(self, minutes_on=0):
        (status,) = self.rows("status", "--now", ago(-minutes_on).isoformat())
        kinds = ("session_loop", "session_ended", "false_success_claim")
        return {
            it["kind"]: it["message"] for it in status["stuck"] + status["waiting"] if it["kind"] in kinds
        }

    def spenders(self):
        with patch.dict(os.environ, HOME=str(self.home)), closing(self.context(now=None)) as context:
            return [(it.agent, it.tokens) for it in load_work(context).tasks["t-1"].spend]

    def events(self, *events):
        lines = (json.dumps({"session": "old", "agent": "claude"} | event, default=str) for event in events)
        self.run("ledger", "import", "-", stdin="\n".join(lines), expect=0)


class Agent(LiveSession):
    """A session that began three days ago, and whose guard sees only its own machine."""

    def __init__(self, machine, name=None, worker=None):
        self.machine, self.worker = machine, worker
        super().__init__(machine.root, machine.home, name)
        self.branch = machine.git("branch", "--show-current")
        self.transcript.write_text("")
        self._row("user", {"content": "Begin."}, ago(3 * 24 * 60))

    def ask(self, name="PreToolUse", command="make", **fields):
        hooks, sent = hooks_of("claude"), []
        event = hooks.event(self.payload(name, command, **fields))
        with patch.dict(os.environ, HOME=str(self.machine.home)):
            answer_hook(hooks, event, self.worker, lambda it, _: not sent.append(it))
        assert not sent[-1].faults
        return sent[-1].answer

    def spend(self, tokens, at=None):
        self.reply(usd=tokens / 1e6, at=at)
        self.ask("Stop")

    def moved_to(self, machine, worker=None):
        moved = Agent(machine, self.id, worker)
        shutil.copy(self.transcript, moved.transcript)
        return moved


@pytest.fixture
def fleet_of(server, tmp_path, monkeypatch):
    def make(policy=""):
        first = Sandbox(tmp_path / "first")
        first.policy(PRICES + policy)
        first.commit(at=ago(4 * 24 * 60).isoformat())
        first.git("clone", "--quiet", "--bare", ".", tmp_path / "origin.git")
        machines = []
        for name in ("worker", "host"):
            first.git("clone", "--quiet", tmp_path / "origin.git", tmp_path / name)
            (home := tmp_path / f"home-{name}").mkdir()
            with patch.dict(os.environ):
                isolate(home)
            machines.append(Machine(tmp_path / name, home))
        monkeypatch.setenv("TIPSTAFF_STORE", server.new_database())
        monkeypatch.setenv("TIPSTAFF_TRUST", "1")
        worker, host = machines
        worker.git("switch", "--quiet", "--create", BRANCH)
        host.run("ledger", "record", "task.state", "task=t-1", "state=running", "agent=bot", expect=0)
        return worker, host

    return make


def total(at, tokens, usd, **fields):
    """A running total, as the last release recorded it."""
    row = {
        "day": f"{at:%F}",
        "branch": BRANCH,
        "task_id": "t-1",
        "model": MODEL,
        "tokens": tokens,
        "usd": usd,
    }
    return {"ts": at, "event": "session.spend"} | row | fields


def said(at, kind, reason):
    return {"ts": at, "event": "session.intervention", "kind": kind, "reason": reason}


def test_every_view_shows_on_the_host_what_it_shows_on_the_worker(fleet_of):
    worker, host = fleet_of("budgets: {task_usd: 0.4, session_usd: 9}\n")
    worker.commit(at=ago(3 * 24 * 60).isoformat())
    worker.git("push", "--quiet", "origin", BRANCH)
    host.git("fetch", "--quiet")
    agent = Agent(worker)
    for minutes, usd in ((2 * 24 * 60, 0.1), (95, 0.2), (5, 0.1)):
        agent.reply(usd=usd, at=ago(minutes))
    # Just after midnight this is the day's only turn, and the host leaves out a day that cost nothing.
    agent.log_call("make", usd=0.0011)
    agent.ask()
    since, until = ago(100).isoformat(), ago(90).isoformat()
    assert (host.tokens(), host.tokens("--since", since, "--until", until)) == (401_100, 200_000)
    views = [
        ("usage", "--by", by) for by in ("task", "branch", "session", "model", "agent", "day", "outcome")
    ]
    for view in (*views, ("usage", "--since", "1h"), ("tasks", "show", "t-1")):
        assert host.rows(*view) == worker.rows(*view), view
    for view, fields in (
        ("sessions", ("session", "agent", "branch", "task", "last_at", "calls", "tokens", "usd")),
        ("branches", ("branch", "tokens", "usd")),
        ("status", ("today", "budgets", "stuck")),
    ):
        here, there = ([[row[name] for name in fields] for row in it.rows(view)] for it in (host, worker))
        assert here == there != [], view
    assert [it["session"] for it in host.rows("status")[0]["working"]] == [agent.id]
    assert [it["subject"] for it in host.found("over_budget")] == ["t-1"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_agents_bill_is_the_same_on_both(fleet_of, agent):
    worker, host = fleet_of()
    worker.run("hooks", "install", f"--{agent}", expect=0)
    variables = {"TIPSTAFF_STORE": os.environ["TIPSTAFF_STORE"], "TIPSTAFF_AGENT": "w-1"}
    with ScriptedModel([shell("touch one"), shell("touch two"), "Done."]) as model:
        done = run_agent(agent, model, worker.root, worker.home, env=variables)
    assert done.returncode == 0, done.stderr
    assert host.tokens() == model.bill["input"] + model.bill["output"]
    assert host.rows("usage") == worker.rows("usage")
    assert {name for name, _ in host.spenders()} == {"w-1"}


def test_without_a_limit_of_ones_own_it_only_warns(fleet_of):
    worker, host = fleet_of()
    Agent(worker).spend(401_100)
    assert [(it["level"], it["evidence"]["tokens"]) for it in host.found(HIGH)] == [("WARN", 401_100)]
    assert not [row for row in host.rows("act") if row.get("action")]


def test_act_stops_the_task_and_an_undo_is_a_fresh_start(fleet_of):
    worker, host = fleet_of(LIMIT)
    agent = Agent(worker)
    agent.spend(401_100)
    # This reaches the ledger only after the undo.
    agent.reply(usd=0.3)
    (stop,) = [row for row in host.rows("act", "--apply") if row.get("action") == "stop_task"]
    assert "t-1 is stopped" in agent.ask().refusal
    host.run("act", "undo", stop["id"], expect=0)
    agent.spend(199_999)
    assert (host.found(HIGH), worker.found(HIGH), host.tokens()) == ([], [], 901_099)
    agent.spend(1)
    assert [it["evidence"]["tokens"] for it in host.found(HIGH)] == [200_000]


@pytest.mark.parametrize("is_pushed", [True, False])
def test_a_commit_accounts_for_the_spend_before_it(fleet_of, is_pushed):
    worker, host = fleet_of()
    agent = Agent(worker)
    agent.spend(401_100, ago(30))
    worker.commit(at=ago(20).isoformat())
    if is_pushed:
        worker.git("push", "--quiet", "origin", BRANCH)
        host.git("fetch", "--quiet")
    else:
        agent.ask("Stop")
    assert host.found(HIGH) == []
    agent.spend(250_000, ago(10))
    assert [it["evidence"]["tokens"] for it in host.found(HIGH)] == [250_000]


def test_spend_is_the_named_workers_and_never_the_owners(fleet_of):
    worker, host = fleet_of()
    named = Agent(worker, worker="w-1")
    named.spend(100, ago(9))
    Agent(worker).spend(20, ago(6))
    host.git("switch", "--quiet", "--create", BRANCH)
    named.moved_to(host, "w-2").spend(3, ago(3))
    assert host.spenders() == worker.spenders() == [("w-1", 100), (None, 20), ("w-2", 3)]


@pytest.mark.parametrize("with_its_log", [True, False])
def test_a_session_that_goes_on_elsewhere_and_comes_back_counts_once(fleet_of, with_its_log):
    worker, host = fleet_of()
    first = Agent(worker)
    first.spend(1000)
    first.reply(usd=0.0002)
    second = first.moved_to(host) if with_its_log else Agent(host, first.id)
    second.spend(30)
    assert (worker.tokens(), host.tokens()) == (1230, 1230 if with_its_log else 1030)
    if with_its_log:
        shutil.copy(second.transcript, first.transcript)
    first.spend(4)
    assert (worker.tokens(), host.tokens(), len(host.rows("sessions"))) == (1234, 1234, 1)


def test_a_resumed_session_is_not_charged_again_for_what_it_spent_elsewhere(fleet_of):
    worker, host = fleet_of("budgets: {day_usd: 1}\n")
    first = Agent(worker)
    first.spend(100_000)
    second = first.moved_to(host)
    second.spend(500_000)
    shutil.copy(second.transcript, first.transcript)
    first.ask("SessionStart", source="resume")
    assert not first.ask().refusal


def test_a_long_session_and_a_lost_cache_count_once_and_keep_their_times(fleet_of):
    worker, host = fleet_of()
    agent = Agent(worker)
    for hours in (9, 6, 3):
        for number in range(150):
            agent.reply(usd=0.001, at=ago(hours * 60 - number / 10))
        agent.ask("Stop")
    shutil.rmtree(worker.root / ".git/tipstaff-cache")
    agent.spend(7)
    assert (host.tokens(), worker.tokens(), host.tokens("--since", "7h")) == (450_007, 450_007, 300_007)
    events = map(json.loads, host.run("ledger", "export").out.splitlines())
    assert sum(len(event.get("turns", ())) for event in events) == 451


def test_a_session_without_hooks_is_reported_at_its_own_time(fleet_of):
    worker, host = fleet_of("budgets: {task_usd: 9}\n")
    Agent(worker).reply(usd=0.5, at=ago(120))
    Agent(worker).ask()
    assert (host.tokens("--until", "110m"), host.tokens(), worker.tokens()) == (500_000,) * 3


def test_a_claim_on_the_trunk_gives_the_spend_to_its_task(fleet_of):
    worker, host = fleet_of()
    worker.git("switch", "--quiet", "main")
    agent = Agent(worker)
    agent.spend(5, ago(5))
    agent.log_call("tipstaff ledger record task.state task=t-1 state=running")
    agent.log_call("bd update PRIVATE-1 --claim")
    agent.spend(700)
    assert [(row["task"], row["tokens"]) for row in host.rows("usage")] == [("t-1", 700), (None, 5)]
    assert "private" not in host.run("ledger", "export").out.lower()


def test_the_budget_of_a_branch_that_was_never_pushed_is_reported(fleet_of):
    worker, host = fleet_of("budgets: {task_usd: 1}\n")
    worker.git("switch", "--quiet", "--create", "nameless")
    Agent(worker).spend(10**6)
    assert [it["subject"] for it in host.found("over_budget")] == ["nameless"]


def test_a_price_that_only_the_worker_knows_counts(fleet_of):
    worker, host = fleet_of()
    Agent(worker).spend(10**6)
    host.policy("")
    assert [(row["usd"], row["unpriced_tokens"]) for row in host.rows("usage")] == [(1, 0)]


def test_the_last_releases_totals_count_from_when_they_were_recorded(fleet_of):
    _, host = fleet_of(LIMIT)
    noon = ago(2 * 24 * 60).replace(hour=12, minute=0, second=0, microsecond=0)
    times = [noon + timedelta(hours=hours) for hours in (0, 1, 2, 20)]
    host.events(
        total(times[0], 100_000, 1),
        total(times[1], 400_000, 5, turns="of another meaning"),
        total(times[2], 400_000, 5),
        total(times[3], 401_100, 6, day=f"{noon:%F}"),
    )
    (row,) = host.rows("usage", "--since", f"{noon:%F}T12:30", "--until", f"{noon:%F}T13:30")
    assert (row["tokens"], row["usd"], row["last_at"][:16]) == (300_000, 4, f"{noon:%F}T13:00")
    assert [(row["day"], row["tokens"]) for row in host.rows("usage", "--by", "day")] == [
        (f"{noon:%F}", 401_100)
    ]
    assert [(it["level"], it["evidence"]["tokens"]) for it in host.found(HIGH)] == [("FAIL", 401_100)]


def test_the_last_releases_totals_count_once_beside_a_log_and_after_an_upgrade(fleet_of):
    worker, host = fleet_of()
    agent, at = Agent(worker, "old"), ago(1)
    agent.reply(usd=0.001, at=at)
    host.events(total(at, 1000, 0.001))
    assert worker.tokens() == 1000
    agent.spend(200)
    assert (worker.tokens(), host.tokens()) == (1200, 1200)
    host.events(total(ago(0), 30, 0, branch="elsewhere", task_id=""))
    assert (worker.tokens(), host.tokens()) == (1230, 1230)


def test_a_price_that_was_given_later_holds_for_the_last_releases_totals(fleet_of):
    _, host = fleet_of()
    noon = ago(24 * 60).replace(hour=12)
    host.events(total(noon, 100, 0, unpriced_tokens=100), total(noon + timedelta(hours=1), 100, 2))
    assert [(row["usd"], row["unpriced_tokens"]) for row in host.rows("usage")] == [(2, 0)]


def test_a_loop_shows_everywhere_until_it_is_over_or_old(fleet_of):
    worker, host = fleet_of()
    agent = Agent(worker, worker="w-1")
    agent.spend(10)
    for _ in range(3):
        agent.run("make PRIVATE", "no rule", failed=True)
    assert host.troubles() == {
        "session_loop": f"claude (w-1) on {BRANCH}: is in a loop (repeated call), as its guard recorded"
    }
    assert "calls 1 to 3" in worker.troubles()["session_loop"]
    assert (len(host.found("session_loop")), len(worker.found("session_loop"))) == (1, 1)
    assert host.troubles(minutes_on=3 * 24 * 60) == {}
    events = host.run("ledger", "export").out.splitlines()
    assert not [line for line in events if "PRIVATE" in line and "session.intervention" not in line]
    for number in range(5):
        agent.run(f"make part{number}", f"built {number}")
    assert host.troubles() == worker.troubles() == {}


def test_a_loop_in_an_old_copy_of_the_log_is_over_once_the_session_has_gone_on(fleet_of):
    worker, host = fleet_of()
    agent = Agent(worker)
    for _ in range(3):
        agent.run("make deploy", "no rule", failed=True)
    assert f"claude on {BRANCH}" in host.troubles()["session_loop"]
    agent.reply("I am stuck.")
    moved = agent.moved_to(host)
    moved.prompt()
    moved.ask("SessionStart", source="resume")
    for number in range(5):
        moved.run(f"make part{number}", f"built {number}")
    moved.spend(10)
    assert worker.troubles() == host.troubles() == {}
    assert not worker.rows("status")[0]["waiting"]


def test_a_false_claim_shows_everywhere_until_the_tests_pass(fleet_of):
    worker, host = fleet_of()
    agent = Agent(worker)
    agent.log_call("pytest | tail -1", RED)
    assert agent.finish("All tests pass.").send_back
    agent.finish("All tests pass.", stop_hook_active=True)
    assert f"claude on {BRANCH}: said that the tests pass" in host.troubles()["false_success_claim"]
    agent.log_call("pytest", GREEN)
    agent.finish("All tests pass.", stop_hook_active=True)
    assert host.troubles() == {}


def test_an_ended_session_shows_everywhere_until_it_goes_on(fleet_of):
    worker, host = fleet_of()
    agent = Agent(worker)
    agent.spend(10)
    host.run("ledger", "record", "task.state", "task=t-1", "state=stopped", expect=0)
    assert [bool(agent.ask().ending) for _ in range(3)] == [False, False, True]
    assert host.troubles() == worker.troubles()
    assert host.troubles()["session_ended"].startswith(f"claude on {BRANCH}: the task t-1 is stopped")
    assert not host.rows("status")[0]["working"]
    host.run("ledger", "record", "task.state", "task=t-1", "state=running", expect=0)
    assert not agent.ask().refusal
    assert host.troubles() == {}


def test_what_the_last_releases_guard_said_shows_until_the_session_has_gone_on(fleet_of):
    _, host = fleet_of()
    host.events(
        total(ago(21), 100, 1),
        said(ago(20), "note", "this looks like a loop: `make` failed alike 3 times."),
        said(ago(19), "sent_back", "you say that the tests pass, but they failed."),
        said(ago(18), "ended", "the task t-1 is stopped"),
        said(ago(18), "note", "this session has spent $1") | {"session": "thrifty"},
    )
    troubles = host.troubles()
    assert len(troubles) == 3 and all(it.startswith(f"claude on {BRANCH}: ") for it in troubles.values())
    assert [row["session"] for row in host.rows("sessions")] == ["old"]
    host.events(total(ago(0), 200, 2))
    assert host.troubles() == {}
