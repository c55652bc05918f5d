"""Also run on PostgreSQL, by the tests of the services."""

import subprocess
from threading import Event

import pytest
from msgspec.structs import replace

from support.sandbox import TIPSTAFF
from tipstaff.act import executor
from tipstaff.adapters.ledger import Ledger
from tipstaff.errors import Unavailable
from tipstaff.store.database import StoreFailure


def burning(fleet, count):
    for number in range(count):
        fleet.burning(f"t-{number}", tokens=1_000_000 - number)


def done(lines):
    return [line.removeprefix("done ") for line in lines if line.startswith("done ")]


def test_the_hour_rolls_and_the_costliest_goes_first(fleet):
    fleet.configure(max_actions_per_hour=2, jitter_minutes=0)
    fleet.burning("cheap-1")
    assert fleet.cycle(0) == ["done stop_task cheap-1"]
    fleet.wait(40)
    burning(fleet, 3)
    assert fleet.cycle(15) == ["done stop_task t-0", "deferred stop_task t-1", "deferred stop_task t-2"]
    fleet.wait(19)
    assert done(fleet.cycle(15)) == []
    fleet.wait(2)
    assert done(fleet.cycle(15)) == ["stop_task t-1"]


def test_zero_means_none_and_the_environment_overrides_the_policy(fleet, monkeypatch):
    fleet.configure(max_actions_per_hour=5)
    monkeypatch.setenv("MAC_JUDGEMENT_MAX_ACTIONS_PER_CYCLE", "0")
    burning(fleet, 1)
    assert fleet.cycle(15) == ["deferred stop_task t-0"]
    assert fleet.audit() == []


def test_a_clock_that_is_set_back_hands_out_no_budget(fleet):
    fleet.configure(max_actions_per_hour=1)
    burning(fleet, 2)
    fleet.cycle(15)
    fleet.wait(-180)
    assert done(fleet.cycle(15)) == []


def test_a_run_waits_for_budget_that_is_about_to_return(fleet):
    class Sleeper(Event):
        def wait(self, seconds):
            fleet.wait(seconds / 60)

    fleet.configure(max_actions_per_hour=2)
    burning(fleet, 5)
    fleet.cycle(15)
    fleet.wait(54)
    assert done(fleet.cycle(15, stopping=Sleeper())) == []
    fleet.wait(3)
    assert fleet.cycle(0, apply=False)[:2] == ["planned stop_task t-2", "planned stop_task t-3"]
    assert done(fleet.cycle(15, stopping=Sleeper())) == ["stop_task t-2", "stop_task t-3"]
    times = [entry.at for entry in fleet.audit()]
    assert all((times[n + 2] - times[n]).total_seconds() > 3600 for n in (0, 1))


def test_a_failure_counts_and_then_goes_behind_the_rest(fleet):
    fleet.configure(max_actions_per_hour=1, commands={"stop_task": ["test", "{target}", "!=", "t-0"]})
    burning(fleet, 3)
    assert fleet.cycle(12)[0] == "failed stop_task t-0"
    assert done(fleet.cycle(15)) == []
    for task in ("t-1", "t-2"):
        fleet.wait(61)
        assert done(fleet.cycle(15)) == [f"stop_task {task}"]
    fleet.wait(61)
    assert fleet.cycle(12) == ["failed stop_task t-0"]
    assert fleet.states()["t-0"] == "running"


def test_a_no_op_costs_nothing(fleet, monkeypatch):
    fleet.configure(max_actions_per_hour=1)
    burning(fleet, 2)
    write_intent = executor.write_intent

    def race(store, entry):
        write_intent(store, entry)
        store.record("task.state", task="t-0", state="completed")

    monkeypatch.setattr(executor, "write_intent", race)
    assert fleet.cycle(0) == ["withheld stop_task t-0", "done stop_task t-1"]
    assert [entry.status for entry in fleet.audit()] == ["noop", "done"]


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("publication.recorded", {}),
        ("task.state", {"state": "needs_review"}),
        ("task.state", {"state": "running", "agent": "w2"}),
    ],
)
def test_a_target_that_moved_after_the_check_is_left_alone(fleet, monkeypatch, event, fields):
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    monkeypatch.setattr(executor.Executor, "wait_for", lambda *_: fleet.record(event, task="t-1", **fields))
    assert fleet.cycle(0) == ["withheld hold_agent w1", "withheld stop_task t-1"]
    assert fleet.audit() == []


def test_more_spend_is_no_reason_to_leave_it(fleet, monkeypatch):
    fleet.burning("t-1")
    spend = {"task": "t-1", "input_tokens": 5, "output_tokens": 5}
    monkeypatch.setattr(executor.Executor, "wait_for", lambda *_: fleet.record("usage.recorded", **spend))
    assert fleet.cycle(0) == ["done stop_task t-1"]


def test_a_hold_and_its_stop_fit_together_or_not_at_all(fleet):
    fleet.configure(max_actions_per_hour=1)
    fleet.workers("w1")
    fleet.burning("t-1", "w1", tokens=900_000)
    fleet.burning("t-2")
    assert fleet.cycle(15) == ["deferred hold_agent w1", "deferred stop_task t-1", "done stop_task t-2"]


def test_nothing_is_done_if_the_intent_cannot_be_written(fleet, monkeypatch):
    def fail(*_):
        raise StoreFailure("the disk is full")

    fleet.configure(commands={"stop_task": ["touch", "ran"]})
    burning(fleet, 2)
    monkeypatch.setattr(executor, "write_intent", fail)
    assert fleet.cycle(12) == []
    assert not (fleet.root / "ran").exists()
    assert set(fleet.states().values()) == {"running"}


def test_a_failed_hold_does_not_keep_the_task_running(fleet, monkeypatch):
    def fail(*_):
        raise Unavailable("no")

    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    monkeypatch.setattr(Ledger, "hold_agent", fail)
    assert fleet.cycle(12) == ["failed hold_agent w1", "done stop_task t-1"]


def test_an_undo_needs_no_budget_and_gives_none_back(fleet):
    fleet.configure(max_actions_per_hour=1)
    burning(fleet, 2)
    fleet.cycle(15)
    assert fleet.undo(fleet.audit()[0].id) == ["done start_task t-0"]
    assert fleet.cycle(15) == ["deferred stop_task t-1"]


def test_sixteen_processes_share_one_budget(fleet):
    fleet.configure(max_actions_per_hour=7, commands={"stop_task": ["mkdir", "{target}"]})
    burning(fleet, 30)
    fleet.save()
    runs = [subprocess.Popen([TIPSTAFF, "act", "--apply"], stdout=subprocess.DEVNULL) for _ in range(16)]
    assert [run.wait() for run in runs] == [15] * 16
    expected = [f"t-{number}" for number in range(7)]
    assert [entry.target for entry in fleet.audit()] == expected
    assert sorted(path.name for path in fleet.root.glob("t-*")) == expected


@pytest.mark.parametrize("subject", ["t-1", "anything"])
def test_a_users_rule_gets_the_checks_that_ours_get(fleet, monkeypatch, subject):
    fleet.own_rule(subject, ("stop_task", "t-1"), ("redeploy", "t-1"))
    fleet.configure(redeploy_command=["touch", "deployed"])
    fleet.task("t-1")
    with monkeypatch.context() as patch:
        patch.setattr(
            executor.Executor, "wait_for", lambda *_: fleet.record("publication.recorded", task="t-1")
        )
        assert fleet.cycle(0) == ["withheld stop_task t-1", "withheld redeploy t-1"]
    assert fleet.cycle(0)[0] == "done stop_task t-1"
    assert not (fleet.root / "deployed").exists()


def test_a_task_may_be_called_fleet(fleet):
    fleet.workers("fleet")
    fleet.burning("fleet", "fleet")
    assert fleet.cycle(0) == ["done hold_agent fleet", "done stop_task fleet"]


def test_budget_that_another_run_spent_after_the_plan_is_gone(fleet, monkeypatch):
    fleet.configure(max_actions_per_hour=1)
    burning(fleet, 2)
    spend_first(fleet, monkeypatch, "stop_task")
    assert fleet.cycle(15) == ["deferred stop_task t-0", "deferred stop_task t-1"]
    assert fleet.outcome.actions[0].obstacle == "the budget is spent"


def test_a_redeploy_that_another_run_made_after_the_plan_counts(fleet, monkeypatch):
    fleet.configure(max_redeploys_per_day=1, redeploy_command=["touch", "deployed"])
    fleet.workers("w1")
    for number in range(3):
        fleet.in_review(f"t-{number}", "w1", ago=0)
    spend_first(fleet, monkeypatch, "redeploy")
    assert "deferred redeploy fleet" in fleet.cycle()
    assert not (fleet.root / "deployed").exists()


def spend_first(fleet, monkeypatch, verb):
    """Another run records an action just before this one takes the lock for its own."""
    commit_to = executor.Executor._commit_to

    def late(self, store, entry):
        if entry.action == verb:
            executor.write_intent(store, other := replace(entry, id="f" * 12, target="other"))
            executor.write_result(store, other, "done", "")
        return commit_to(self, store, entry)

    monkeypatch.setattr(executor.Executor, "_commit_to", late)


def test_a_rule_that_crashed_licenses_nothing(fleet):
    fleet.task("t-1")
    fleet.own_rule("t-1", ("stop_task", "t-1"))
    validator = fleet.root / ".ai/repo/validators/own.py"
    validator.write_text(validator.read_text() + "    raise KeyError('late')\n")
    assert fleet.command("act", "--apply") == 13
    assert (fleet.audit(), fleet.states()) == ([], {"t-1": "running"})
