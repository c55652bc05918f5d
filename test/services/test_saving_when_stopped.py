"""A stopped agent saves its work in the way that its program usually does."""

import pytest

from support.agent_programs import run_agent
from support.scripted_model import ScriptedModel, shell

OPTIONS = {"claude": [], "gemini": ["--approval-mode", "yolo"]}
SAVES = {
    "claude": [
        shell("git status", "git diff HEAD | head -50", "# The style of messages\ngit log --oneline -5"),
        shell("git add work && git commit -m \"$(cat <<'EOF'\nSave the work\n\nIt's partial.\nEOF\n)\""),
        shell('git push -u origin "$(git branch --show-current)" 2>&1 | tail -3'),
    ],
    "gemini": [
        shell("git status && git diff HEAD && git log -n 3"),
        shell("git add . && git commit -F - <<EOF\nSave the work\n\nIt's partial.\nEOF"),
        shell("git push --set-upstream origin HEAD && git status"),
    ],
}


@pytest.mark.parametrize("agent", SAVES)
def test_a_stopped_agent_commits_and_pushes_its_branch_and_not_the_trunk(repo, home, tmp_path, agent):
    remote = tmp_path / "remote.git"
    repo.run("hooks", "install", f"--{agent}", expect=0)
    repo.commit()
    repo.git("clone", "--quiet", "--bare", ".", remote)
    repo.git("remote", "add", "origin", remote)
    repo.git("config", "user.name", "A")
    repo.git("config", "user.email", "a@example.com")
    repo.git("switch", "--quiet", "--create", "t-1")
    repo.run("ledger", "record", "task.state", "task=t-1", "state=stopped", expect=0)
    repo.write("work", "half done")
    script = [shell("touch more"), *SAVES[agent], shell("git push origin HEAD:heads/main"), "Saved."]

    with ScriptedModel(script) as model:
        done = run_agent(agent, model, repo.root, home, *OPTIONS[agent])

    assert done.returncode == 0, done.stderr
    assert "Saved." in done.stdout and not (repo.root / "more").exists()
    assert (
        repo.git("-C", remote, "log", "--format=%s: %b", "main..t-1").strip()
        == "Save the work: It's partial."
    )
