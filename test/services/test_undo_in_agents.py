"""An undo that a real agent runs, where no guard keeps it from doing so."""

from pathlib import Path

import pytest

from support.agent_programs import AGENTS, run_agent
from support.sandbox import TIPSTAFF
from support.scripted_model import ScriptedModel, shell


@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_recorded_as_the_agents_and_earns_no_fresh_start(fleet, home, agent):
    fleet.burning("t-1")
    fleet.cycle(0)
    # Unless told that they may, Codex does not write in .git, nor Copilot run a program from another folder.
    folder = {"codex": fleet.root / ".git/tipstaff", "copilot": Path(TIPSTAFF).parent}.get(agent)
    options = ("--add-dir", str(folder)) if folder else ()
    with ScriptedModel([shell(f"{TIPSTAFF} act undo {fleet.audit()[0].id}")]) as model:
        done = run_agent(agent, model, fleet.root, home, *options)
    assert f"inside the agent {agent}" in model.heard, done.stderr
    stop, undo = fleet.audit()
    assert (stop.reversed_by, undo.by_agent, undo.by_person) == ("agent", agent, False)
    assert fleet.cycle(0) == ["done stop_task t-1"]
