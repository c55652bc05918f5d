"""A command that kills the act that runs it. The record says what is known, and no more."""

import os
import time

import pytest

from tipstaff.act import commands


def wait_until_no_command_runs(fleet):
    for _ in range(600):
        if not any(commands.running_process(str(it)) for it in fleet.root.glob(".git/tipstaff/*.pid")):
            return
        time.sleep(0.05)
    raise AssertionError("the command did not end")


class Killed(BaseException):
    pass


def cut_off(fleet, monkeypatch, owner, name):
    def die(*_, **__):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, die)
        fleet.cycle()


def test_the_fleet_is_not_offered_for_release_while_the_redeploy_runs(fleet, capsys):
    fleet.workers("w1", "w2")
    fleet.in_review("t-1", "w1", ago=5)
    fleet.save()
    os.mkfifo(fleet.root / "go")
    fleet.policy(
        "act: {redeploy_command: [sh, -c, 'kill -9 $PPID; exec timeout 60 cat go']}\n"
        "judgement: {semantic_reviews_for_redeploy: 1}"
    )
    fleet.run("act", "--apply", expect=-9)
    try:
        assert fleet.cycle(15) == ["withheld resume_fleet fleet"]
        fleet.command("act", "status")
        said = fleet.outcome.actions[0].obstacle + capsys.readouterr().out
        assert said.count("still running") == 2 and "undo" not in said
        assert fleet.audit("redeploy")[0].status == "pending"
        assert fleet.findings("fleet_paused")[0].fix == "tipstaff act status"
    finally:
        (fleet.root / "go").write_text("")
    wait_until_no_command_runs(fleet)
    assert fleet.cycle(15) == ["withheld resume_fleet fleet"]
    assert "tipstaff act undo" in fleet.outcome.actions[0].obstacle
    assert fleet.audit("redeploy")[0].status == "unknown"


def test_a_redeploy_on_another_machine_may_be_running_until_its_time_is_up(fleet, monkeypatch):
    fleet.workers("w1")
    fleet.in_review("t-1", "w1", ago=5)
    fleet.policy("act: {redeploy_command: ['true']}\njudgement: {semantic_reviews_for_redeploy: 1}")
    cut_off(fleet, monkeypatch, commands, "run_program")
    monkeypatch.setattr(commands.socket, "gethostname", lambda: "another")
    for minutes, words in ((29, "may be running"), (2, "tipstaff act undo")):
        fleet.wait(minutes)
        fleet.cycle(15)
        assert words in fleet.outcome.actions[0].obstacle


@pytest.fixture
def commanded(fleet):
    fleet.configure(commands={"stop_task": ["mktemp", "told.XXXX"]})
    fleet.burning("t-1")
    return fleet


def test_a_kill_before_the_command_is_a_failure_and_the_next_cycle_tries_again(commanded, monkeypatch):
    cut_off(commanded, monkeypatch, commands, "_process_file")
    assert commanded.cycle(0) == ["done stop_task t-1"]
    assert [(entry.status, entry.error) for entry in commanded.audit()] == [
        ("failed", "was cut off before its command began"),
        ("done", ""),
    ]
    assert len(list(commanded.root.glob("told.*"))) == 1


def test_a_kill_during_the_command_is_unknown_and_recovery_says_what_it_did(commanded, monkeypatch):
    cut_off(commanded, monkeypatch, commands, "run_program")
    assert commanded.cycle(0) == ["unknown stop_task t-1"]
    assert commanded.states() == {"t-1": "stopped"}
    assert not list(commanded.root.glob("told.*"))
    assert commanded.undo(commanded.audit()[0].id) == ["done start_task t-1"]


@pytest.mark.parametrize("today", [{"allow": ["hold_agent"]}, {"max_actions_per_hour": 0}])
def test_recovery_obeys_todays_policy(commanded, monkeypatch, today):
    cut_off(commanded, monkeypatch, commands, "run_program")
    commanded.configure(commands={"stop_task": ["true"]}, **today)
    commanded.cycle()
    (entry,) = commanded.audit()
    assert (entry.status, entry.in_force, commanded.states()) == ("unknown", False, {"t-1": "running"})
    assert "it was not finished, because" in entry.error
