"""What the guard saves inside the real agents comes back with the command that `status` gives."""

import json
import shlex

import pytest

from support.agent_programs import AGENTS, run_agent
from support.scripted_model import ScriptedModel, call, javascript, shell

WORK = {"sub/kept": "a person's edit", "new": "a new file", ".env": "TOKEN=dummy-value"}


def install(repo, agent):
    repo.write(".gitignore", ".env\n")
    repo.write("sub/kept", "committed")
    for options in ((), ("--user",)):
        repo.run("hooks", "install", f"--{agent}", *options, expect=0)
    repo.commit()


def play(agent, folder, home, script, *options, aside=lambda request: None):
    with ScriptedModel(script, aside) as model:
        done = run_agent(agent, model, folder, home, *options)
    assert done.returncode == 0, done.stderr
    assert "tipstaff restore" not in model.heard and "not saved" not in done.stdout + done.stderr


def files(folder):
    return {path: (folder / path).read_text() for path in WORK if (folder / path).exists()}


def restore_all(repo):
    """Runs the commands that `status` gives, and returns their rows."""
    saved = repo.run("status", "--json").rows[0]["saved"]
    for row in saved:
        repo.run(*shlex.split(row["command"])[1:], expect=0)
    return saved


@pytest.mark.parametrize("agent", AGENTS)
def test_a_persons_work_comes_back_after_a_wipe_and_after_the_end(repo, home, agent):
    install(repo, agent)
    for path, text in WORK.items():
        repo.write(path, text)
    script = [shell("git reset --hard"), shell("git clean -fdx"), shell("cp sub/kept late")]
    # Codex's sandbox keeps a command from writing to `.git`.
    options = ("--add-dir", str(repo.root / ".git")) if agent == "codex" else ()

    play(agent, repo.root, home, script, *options)

    assert files(repo.root) == {"sub/kept": "committed"}
    wipes = restore_all(repo)
    assert [it["reason"].split()[1] for it in wipes] == ["clean", "reset"]
    assert files(repo.root) == WORK
    [session] = repo.run("sessions", "--json").rows
    *_, ending = shown = repo.run("sessions", "show", session["session"], "--json").rows[0]["saved"]
    assert (len(shown), ending["reason"]) == (3, "end of session")
    (repo.root / "late").unlink()
    assert ending in restore_all(repo)
    assert (repo.root / "late").read_text() == "committed"


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_wipe_is_saved_in_the_folder_that_the_call_names(repo, home, agent):
    install(repo, agent)
    repo.write("sub/.env", "secret")
    repo.write("new", "not in that folder")
    step = {
        "codex": javascript('await tools.exec_command({cmd: "git clean -fdx", workdir: "repo/sub"})'),
        "gemini": call("run_shell_command", {"command": "git clean -fdx", "dir_path": "repo/sub"}),
    }[agent]

    play(agent, repo.root.parent, home, [step], *["--skip-git-repo-check"] * (agent == "codex"))

    assert not (repo.root / "sub/.env").exists()
    assert [it["paths"] for it in restore_all(repo)] == [["sub/.env"]]
    assert (repo.root / "sub/.env").read_text() == "secret"


def test_what_claude_deletes_with_its_worktrees_comes_back(repo, home):
    """It takes a worktree that has only ignored files for unchanged, and removes it unasked."""
    install(repo, "claude")
    own_script = [shell("echo subagent > .env"), "Done."]

    def subagent(request):
        return own_script.pop(0) if "SUBTASK" in json.dumps(request.body["messages"][0]) else None

    delegate = {
        "description": "help",
        "prompt": "SUBTASK",
        "isolation": "worktree",
        "run_in_background": False,
    }
    script = [call("Agent", delegate), call("EnterWorktree", {"name": "own"}), shell("echo own > .env")]
    script.append(call("ExitWorktree", {"action": "remove"}))

    play("claude", repo.root, home, script, "--allowedTools", "EnterWorktree,ExitWorktree", aside=subagent)

    assert list(repo.root.glob(".claude/worktrees/*")) == []
    assert [it["reason"] for it in restore_all(repo)] == ["ExitWorktree", "end of turn"]
    assert sorted(it.read_text() for it in repo.root.glob(".claude/worktrees/*/.env")) == [
        "own\n",
        "subagent\n",
    ]
