"""What an agent undoes is put down to the agent, and earns no fresh start."""

import pytest

from tipstaff.system.environment import calling_agent


@pytest.mark.parametrize(
    ("variables", "agent"),
    [
        ({}, None),
        ({"CLAUDECODE": ""}, None),
        ({"CLAUDECODE": "1", "TIPSTAFF_AGENT": "w1"}, "claude"),
        ({"CODEX_THREAD_ID": "019a"}, "codex"),
        ({"GEMINI_CLI": "1"}, "gemini"),
        ({"OPENCODE": "1"}, "opencode"),
        ({"COPILOT_CLI": "1"}, "copilot"),
        ({"COPILOT_CLI": "1", "CLAUDECODE": "1"}, "claude"),
        ({"AI_AGENT": "pi"}, "pi"),
        ({"AI_AGENT": "claude-code_2_agent", "CLAUDECODE": "1"}, "claude"),
        ({"AI_AGENT": "1"}, "agent"),
        ({"AI_AGENT": "true", "TIPSTAFF_AGENT": "w1"}, "w1"),
        ({"AI_AGENT": " ", "COPILOT_CLI": "0"}, None),
        ({"TIPSTAFF_AGENT": "w1"}, "w1"),
    ],
)
def test_the_agent_is_told_by_its_variable(monkeypatch, variables, agent):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert calling_agent() == agent


def lift(fleet, how, state):
    if how == "undo":
        assert fleet.command("act", "undo", fleet.audit()[-1].id) == 0
    elif how == "record":
        assert fleet.command("ledger", "record", "task.state", "task=t-1", f"state={state}") == 0
    else:
        fleet.feed(("task.state", 0, {"task": "t-1", "state": state}))
    assert fleet.states()["t-1"] == state


@pytest.mark.parametrize("how", ["undo", "record", "import"])
@pytest.mark.parametrize("state", ["running", "reviewing"])
def test_neither_spend_nor_age_starts_again_for_an_agent(fleet, monkeypatch, capsys, how, state):
    fleet.burning("t-1") if state == "running" else fleet.in_review("t-1")
    assert fleet.cycle(0) == ["done stop_task t-1"]
    for _ in range(2):
        with monkeypatch.context() as inside:
            inside.setenv("CLAUDECODE", "1")
            lift(fleet, how, state)
        assert "inside the agent claude" in capsys.readouterr().err
        assert fleet.cycle(0) == ["done stop_task t-1"]
    assert [entry.reversed_by for entry in fleet.audit("stop_task")] == ["agent", "agent", ""]
    assert fleet.outcome.actions_left == 17
    lift(fleet, how, state)
    assert "inside the agent" not in capsys.readouterr().err
    assert fleet.cycle(0) == []


def test_the_record_names_the_agent_and_only_a_person_is_beyond_act_allow(fleet, monkeypatch):
    fleet.configure(allow=["stop_task", "hold_agent", "resume_agent"])
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.cycle(0)
    cycle = fleet.outcome.cycle
    with monkeypatch.context() as inside:
        inside.setenv("GEMINI_CLI", "1")
        assert fleet.undo(cycle, whole_cycle=True) == ["withheld start_task t-1", "done resume_agent w1"]
    assert fleet.undo(cycle, whole_cycle=True)[0] == "done start_task t-1"
    agents, persons = fleet.audit()[-2:]
    assert (agents.actor.partition("@")[0], agents.by_agent, agents.by_person) == ("gemini", "gemini", False)
    assert (persons.by_agent, persons.by_person) == ("", True)


def test_a_cycle_inside_an_agent_leaves_a_persons_restart_the_persons(fleet, monkeypatch):
    fleet.burning("t-1")
    fleet.cycle(0)
    lift(fleet, "record", "running")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert fleet.cycle(0) == fleet.cycle(0) == []


def test_a_users_rule_does_not_at_once_repeat_what_a_person_undid(fleet):
    fleet.own_rule("t-1", ("stop_task", "t-1"))
    fleet.task("t-1")
    fleet.cycle(0)
    fleet.undo(fleet.audit()[0].id)
    fleet.wait(61)
    assert fleet.cycle(0) == ["withheld stop_task t-1"]
    fleet.wait(61)
    assert fleet.cycle(0) == ["done stop_task t-1"]


def test_a_waiver_names_the_agent_that_made_it(fleet, monkeypatch):
    fleet.burning("t-1")
    monkeypatch.setenv("CODEX_THREAD_ID", "019a")
    fleet.command("waive", "--all", "--reason", "fine", "--until", "2999-01-01")
    assert "fine (waived by the agent codex)" in (fleet.root / ".ai/repo/waivers.yaml").read_text()


@pytest.mark.parametrize(
    "call", ["doctor", "doctor --json", "doctor --format sarif", "doctor --format html", "status --json"]
)
def test_no_finding_tells_a_stopped_agent_how_to_lift_its_stop(fleet, monkeypatch, capsys, call):
    def names_the_undo():
        fleet.command(*call.split())
        return f"act undo {fleet.audit()[0].id}" in capsys.readouterr().out

    fleet.burning("t-1")
    fleet.commit()
    fleet.cycle(0)
    fleet.git("switch", "--quiet", "--create", "agent/t-1")
    assert names_the_undo()
    monkeypatch.setenv("CLAUDECODE", "1")
    assert not names_the_undo()
