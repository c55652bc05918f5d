"""Whom a hold may halt, where several workers go by one name."""

import pytest

from support.team import BACKLOG, task_file
from tipstaff.guard.stops import guard


def assign(fleet, task, status="In Progress"):
    for path, text in (BACKLOG | task_file(task, status, "assignee: [bot]")).items():
        fleet.write(path, text)


@pytest.fixture
def team(fleet):
    fleet.policy("agents: {fleet: [bot]}\nact: {commands: {stop_task: ['true']}}")
    assign(fleet, "task-1")
    fleet.commit()
    fleet.git("init", "--quiet", "--bare", "../shop.git")
    fleet.git("remote", "add", "origin", "../shop.git")
    return fleet


def is_blocked(fleet, task, agent=None):
    fleet.git("switch", "--quiet", "--force-create", f"{task}-work")
    return guard(fleet.context(now=None), agent).blocked


@pytest.mark.parametrize("status", ["In Progress", "To Do"])
@pytest.mark.parametrize("spender", [None, "bot"])
def test_an_assignee_that_has_another_task_is_not_held(team, status, spender):
    assign(team, "task-2", status)
    team.add("usage.recorded", task="task-1", agent=spender, input_tokens=300_000, output_tokens=0)
    assert team.cycle(0) == ["withheld hold_agent bot", "done stop_task task-1"]
    assert is_blocked(team, "task-1") and not is_blocked(team, "task-2", "bot")


def test_the_worker_that_the_spend_names_is_held_and_no_other(team):
    assign(team, "task-2")
    team.add("usage.recorded", task="task-1", agent="w1", input_tokens=300_000, output_tokens=0)
    team.add("usage.recorded", task="task-2", agent="w2", input_tokens=10, output_tokens=0)
    assert team.cycle(0) == ["done hold_agent w1", "done stop_task task-1"]
    assert [is_blocked(team, "task-2", agent) for agent in (None, "w2", "w1")] == [False, False, True]


def test_a_name_that_spends_on_two_running_tasks_is_not_held(fleet):
    for task, tokens in (("t-1", 300_000), ("t-2", 10)):
        fleet.task(task)
        fleet.add("usage.recorded", task=task, agent="claude", input_tokens=tokens, output_tokens=0)
    assert fleet.cycle(0) == ["withheld hold_agent claude", "done stop_task t-1"]


def test_a_claim_that_act_could_not_see_is_not_halted_by_its_assignee(team):
    team.spend("task-1", 300_000)
    assert team.cycle(0) == ["done hold_agent bot", "done stop_task task-1"]
    assign(team, "task-2")
    assert not is_blocked(team, "task-2")
    assert is_blocked(team, "task-2", "bot")


def test_a_registered_worker_is_held_though_its_earlier_task_is_in_review(fleet):
    fleet.workers("w1")
    fleet.task("t-0", "needs_review", owner="w1", ago=1)
    fleet.burning("t-1", owner="w1")
    assert fleet.cycle(0) == ["done hold_agent w1", "done stop_task t-1"]


def test_an_undo_of_the_stop_names_the_hold_that_is_left(fleet):
    fleet.workers("w1")
    fleet.burning("t-1", owner="w1")
    fleet.cycle(0)
    hold, stop = fleet.audit()
    assert (
        f"w1 is still held for it  fix: tipstaff act undo {hold.id}" in fleet.run("act", "undo", stop.id).err
    )
