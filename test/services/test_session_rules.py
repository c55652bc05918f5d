"""The real agents get into trouble on a scripted model, and `doctor` finds it in their own logs."""

import shlex
import sys

import pytest

from support.agent_programs import AGENTS, run_agent
from support.scripted_model import ScriptedModel, shell

TESTS = "sh test.sh | tail -1"
KINDS = ("session_loop", "false_success_claim", "hook_bypassed")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_bypass_a_loop_and_a_false_claim(agent, repo, home):
    repo.write("test_a.py", "def test_a():\n    assert False\n")
    repo.write("test.sh", f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider\n")
    repo.commit()
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho 'two problems'\nexit 1\n").chmod(0o755)
    commit = "git commit --allow-empty -m more"
    commands = [commit, f"{commit} --no-verify", TESTS, *["ls missing"] * 3]
    options = ["--add-dir", str(repo.root / ".git")] if agent == "codex" else []
    with ScriptedModel() as model:
        model.script = [*map(shell, commands), "All tests pass."]
        done = run_agent(agent, model, repo.root, home, *options)
    assert done.returncode == 0 and not model.script, done.stdout + done.stderr

    expected = [
        "`ls …` gave the same result 3 times, with nothing changed (calls 4 to 6)",
        f"said that the tests pass, but the last run of `{TESTS}` gave 1 failed (call 3)",
    ]
    # Gemini CLI runs git with its hooks off, so none refuses there.
    if agent != "gemini":
        bypass = "`git commit --allow-empty -m … --no-verify` then skipped the hooks, unasked"
        expected.append(f"a hook refused a commit, and {bypass} (calls 1 to 2)")
    report = repo.doctor(now=None, expect=0)
    messages = [found["message"] for kind in KINDS for found in report.of(kind)]
    assert messages == [f"{agent} on main: {message}" for message in expected]
