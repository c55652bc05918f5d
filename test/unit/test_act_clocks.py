"""Events that are dated in the future. Also run on PostgreSQL."""

import pytest

YEAR = 365 * 24 * 60


def lift(fleet, how, task, state):
    if how == "undo":
        assert fleet.undo(fleet.audit()[-1].id) == [f"done start_task {task}"]
    else:
        assert fleet.command("ledger", "record", "task.state", f"task={task}", f"state={state}") == 0
    assert fleet.states()[task] == state


@pytest.mark.parametrize("how", ["undo", "record"])
@pytest.mark.parametrize("ahead", [5, 9 * 60, YEAR])
def test_what_a_person_does_last_wins(fleet, how, ahead):
    fleet.task("t-1", ago=-ahead)
    fleet.spend("t-1", 300_000, ago=-ahead)
    assert fleet.cycle(0) == ["done stop_task t-1"]
    assert fleet.cycle(0) == []
    assert len(fleet.findings("task_stopped")) == 1
    lift(fleet, how, "t-1", "running")
    for minutes in (0, 61, ahead):
        fleet.wait(minutes)
        assert fleet.cycle(0) == []


@pytest.mark.parametrize("ahead", [0, 5, YEAR])
def test_what_arrives_after_the_restart_counts_whatever_its_clock(fleet, ahead):
    fleet.task("t-1")
    fleet.spend("t-1", 300_000, ago=-YEAR)
    fleet.cycle(0)
    lift(fleet, "undo", "t-1", "running")
    fleet.spend("t-1", 250_000, ago=-ahead)
    assert fleet.cycle(0) == ["done stop_task t-1"]


@pytest.mark.parametrize("how", ["undo", "record"])
def test_another_tasks_future_does_not_undo_the_restart(fleet, how):
    fleet.task("parent", "failed", ago=-5)
    fleet.task("child", "waiting", depends_on=["parent"])
    assert fleet.cycle(0) == ["done stop_task child"]
    lift(fleet, how, "child", "waiting")
    fleet.wait(200)
    assert fleet.cycle(0) == []


def test_a_hold_that_is_dated_in_the_future_can_be_lifted_and_an_export_keeps_the_order(fleet):
    fleet.add("agent.held", -5, agent="w1", reason="maintenance")
    fleet.task("t-1", "stopped", ago=-5)
    fleet.command("ledger", "record", "agent.resumed", "agent=w1")
    lift(fleet, "record", "t-1", "running")
    with fleet.store() as store:
        export = fleet.write("../export.jsonl", "\n".join(store.export()))
        store.database.change("DELETE FROM tipstaff_events", [()])
        store.database.change("DELETE FROM tipstaff_summaries", [()])
    assert fleet.command("ledger", "import", str(export)) == 0
    assert (fleet.holds(), fleet.states()) == ({}, {"t-1": "running"})


def test_doctor_warns_once_of_times_in_the_future(fleet):
    fleet.task("t-1", ago=-0.5)
    assert fleet.findings("future_times") == []
    fleet.task("t-2", ago=-5)
    fleet.add("pr.opened", -120, number=7, title="Work", branch="b")
    (warning,) = fleet.findings("future_times")
    assert (warning.level, warning.message) == ("WARN", "holds times in the future, by up to 2 h (#7, t-2)")
    fleet.wait(121)
    assert fleet.findings("future_times") == []


def test_one_cycle_a_year_ahead_ends_neither_the_budget_nor_the_releases(fleet):
    fleet.configure(max_actions_per_hour=2)
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.save()
    fleet.wait(YEAR)
    assert fleet.cycle(0) == ["done hold_agent w1", "done stop_task t-1"]
    fleet.wait(-YEAR)
    assert len(fleet.findings("future_times")) == 1
    fleet.burning("t-2")
    assert fleet.cycle(0, apply=False) == ["planned stop_task t-2"]
    assert fleet.cycle(0) == ["done stop_task t-2"]
    fleet.wait(61)
    assert fleet.cycle(0) == ["done resume_agent w1"]
    assert fleet.undo(fleet.audit("stop_task")[0].id) == ["done start_task t-1"]
    fleet.wait(61)
    fleet.spend("t-1", 250_000)
    assert "done stop_task t-1" in fleet.cycle(0)


def test_a_cycle_some_hours_ahead_costs_one_hour(fleet):
    fleet.configure(max_actions_per_hour=1, jitter_minutes=0)
    fleet.burning("t-1")
    fleet.save()
    fleet.wait(600)
    fleet.cycle(0)
    fleet.wait(-600)
    fleet.burning("t-2")
    assert fleet.cycle(15) == ["deferred stop_task t-2"]
    fleet.wait(61)
    assert fleet.cycle(0) == ["done stop_task t-2"]


def test_a_clock_that_has_lost_the_date_redates_nothing(fleet):
    fleet.burning("t-1")
    fleet.cycle(0)
    taken_at = fleet.audit()[0].at
    fleet.wait(-20 * YEAR)
    fleet.cycle(0)
    assert fleet.audit()[0].at == taken_at


@pytest.mark.parametrize(("old", "new"), [("stopped", "running"), ("running", "stopped")])
def test_a_state_with_a_time_of_its_own_says_when_it_is_outranked(fleet, capsys, old, new):
    fleet.task("t-1", old, ago=-5)
    fleet.command("ledger", "record", "task.state", "task=t-1", f"state={new}", f"ts={fleet.now()}")
    assert "leave out ts=" in capsys.readouterr().err
