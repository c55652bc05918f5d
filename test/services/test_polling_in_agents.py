"""The real agents are told to wait when they poll, and hear nothing when they wait or get on."""

import pytest

from support.agent_programs import AGENTS, run_agent
from support.scripted_model import ScriptedModel, shell


@pytest.mark.parametrize("agent", AGENTS)
def test_only_polling_gets_a_note(repo, home, agent):
    repo.write("migrate", "echo x >>count; wc -l <count; echo 'rows remain'; exit 1\n")
    repo.run("hooks", "install", f"--{agent}", expect=0)
    repo.commit()
    # Gemini CLI's own detector would end the run first.
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text('{"model": {"disableLoopDetection": true}}')
    commands = [*["sh migrate"] * 6, *["sleep 0.1; cat missing"] * 6, *["date +%N"] * 7]

    with ScriptedModel([*map(shell, commands), "Done."]) as model:
        done = run_agent(agent, model, repo.root, home)

    assert done.returncode == 0, done.stderr
    assert model.heard.count("this looks like a loop") == 1
    assert "times, with no wait between" in model.heard and "Wait instead" in model.heard
