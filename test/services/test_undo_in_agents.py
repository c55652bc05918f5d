"""An undo that a real agent runs, where no guard keeps it from doing so."""

import pytest

from support.agent_programs import AGENTS, run_agent
from support.sandbox import TIPSTAFF
from support.scripted_model import ScriptedModel, shell


@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_recorded_as_the_agents_and_earns_no_fresh_start(fleet, home, agent):
    fleet.burning("t-1")
    fleet.cycle(0)
    # The store is in .git, where Codex writes only if it is told that it may.
    options = ("--add-dir", str(fleet.root / ".git/tipstaff")) if agent == "codex" else ()
    with ScriptedModel([shell(f"{TIPSTAFF} act undo {fleet.audit()[0].id}")]) as model:
        done = run_agent(agent, model, fleet.root, home, *options)
    assert f"inside the agent {agent}" in model.heard, done.stderr
    stop, undo = fleet.audit()
    assert (stop.reversed_by, undo.by_agent, undo.by_person) == ("agent", agent, False)
    assert fleet.cycle(0) == ["done stop_task t-1"]
