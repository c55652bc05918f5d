"""The real agents run tests on a scripted model, and `branches` and `doctor` read that from their logs."""

import shlex
import sys

import pytest

from support.agent_programs import AGENTS, run_agent
from support.scripted_model import ScriptedModel, shell

TESTS = "sh test.sh | tail -1"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_run_is_red_then_stale_then_green_and_outlasts_a_commit(agent, repo, home):
    repo.write("test_a.py", "def test_a():\n    assert 1 == 1\n")
    repo.write("test.sh", f"{shlex.quote(sys.executable)} -m pytest -q\n")
    repo.commit()
    repo.git("switch", "--create", "work")

    def work(*commands):
        with ScriptedModel([*map(shell, commands), "That is all."]) as model:
            done = run_agent(agent, model, repo.root, home)
        assert done.returncode == 0 and not model.script, done.stdout + done.stderr

    def seen():
        (row,) = repo.run("branches", "--json", expect=0).rows
        assert row["tested_by"] == "agent"
        return row["tested"], repo.doctor(now=None).subjects("tests_failing")

    work("sed -i 's/== 1/== 2/' test_a.py", TESTS)
    assert seen() == ("failed", ["work"])
    repo.write("test_a.py", "def test_a():\n    assert True\n")
    assert seen() == ("stale", [])
    work(TESTS)
    repo.commit()
    assert seen() == ("passed", [])
    repo.write("more.py", "")
    repo.commit()
    assert seen() == ("stale", [])
