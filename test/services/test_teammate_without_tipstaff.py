"""The committed hooks in the real agents, on a machine where tipstaff is missing or broken."""

import os
import re

import pytest

from support.agent_programs import AGENTS, run_agent
from support.sandbox import TIPSTAFF
from support.scripted_model import ScriptedModel, shell

COMPLAINTS = (
    "hook errored",
    '"outcome":"error"',
    "tipstaff: not found",
    "command not found",
    "Traceback",
    "failed for event",
)


@pytest.mark.parametrize("is_broken", [False, True], ids=["missing", "broken"])
@pytest.mark.parametrize("agent", AGENTS)
def test_every_call_goes_through_with_one_notice_at_most(repo, home, tmp_path, agent, is_broken):
    repo.run("hooks", "install", *(f"--{it}" for it in AGENTS), expect=0)
    (repo.root / ".claude/settings.local.json").unlink()
    for file in (it for it in repo.root.glob(".*/**/*.json") if ".git" not in it.parts):
        file.write_text(file.read_text().replace(os.path.dirname(TIPSTAFF), str(tmp_path / "bin")))
    repo.commit()
    if is_broken:
        repo.write("../bin/tipstaff", "#!/bin/sh\necho Traceback >&2\nexit 2\n").chmod(0o755)
    shows_hooks = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]

    with ScriptedModel([shell("touch one"), shell("touch two")]) as model:
        done = run_agent(agent, model, repo.root, home, *(shows_hooks if agent == "claude" else []))

    shown = done.stdout + done.stderr
    assert done.returncode == 0 and (repo.root / "one").exists() and (repo.root / "two").exists(), shown
    assert not [it for it in COMPLAINTS if it in shown + model.heard], shown
    if agent == "claude":  # Its screen shows these rows of its log.
        rows = (
            row for log in home.glob(".claude/projects/*/*.jsonl") for row in log.read_text().splitlines()
        )
        said = [it for it in rows if "hook_system_message" in it]
    else:  # Gemini CLI also logs each hook, in lines that quote the notice.
        said = [it for it in shown.splitlines() if not re.search("Hook system message|grep -E", it)]
    assert sum("not guarded" in it for it in said) == (agent != "codex")  # `codex exec` prints no notices.
    assert "not guarded" not in model.heard
