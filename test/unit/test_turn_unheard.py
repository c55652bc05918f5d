"""`verify.on_stop` where no hook announced the turn's changes, and where git's moves carry them off."""

import json
import re
import shutil
import subprocess
import time

import pytest

from support.tested_turns import Turns, runs, set_up
from tipstaff.guard.turns import unheard

SILENCE = ("", "")
BREAK = "echo bad >>src/a"
BREAK_A_BRANCH = f"git switch -qc topic; {BREAK}; git commit -qam x; git switch -q main"


@pytest.fixture
def agent(repo, home):
    set_up(repo)
    return Turns(repo.root, home)


def unannounced(agent, command):
    agent.log.log_call(command)
    subprocess.run(command, shell=True, cwd=agent.folder, check=True)


def edit(repo, agent, path="src/a", text="bad"):
    agent.log.log_tool("Write", {"file_path": str(repo.write(path, text)), "content": text})


@pytest.mark.parametrize(
    "command", [BREAK, "echo bad >src/new", f"{BREAK}; git commit -qam x", BREAK_A_BRANCH]
)
def test_a_command_that_only_the_log_shows_is_tested_once(agent, command):
    if command == BREAK_A_BRANCH:
        command = f"sleep 1; {command}"  # The reflog has whole seconds.
    unannounced(agent, command)

    assert "They passed before" in agent.end()[0]
    assert "changed nothing" in agent.end()[1]
    assert agent.end() == SILENCE


@pytest.mark.parametrize("stamp", ["", '"timestamp":"2020-01-01T00:00:00Z",'])
def test_a_log_without_true_times_still_tells_work_from_reading(repo, agent, stamp):
    def end(is_sent_back):
        log = agent.log.transcript
        agent.log.reply()
        log.write_text(re.sub(r'"timestamp":"[^"]*",', stamp, log.read_text()))
        return agent.hook("Stop", stop_hook_active=is_sent_back)

    repo.write("src/b", "bad, by the person's hand")
    agent.log.log_tool("TodoWrite", {"todos": []})
    assert end(False) == SILENCE
    agent.prompt()
    edit(repo, agent)
    assert "Some failed before" in end(False)[0]
    assert "changed nothing" in end(True)[1]
    assert end(True) == SILENCE


@pytest.mark.parametrize("command", ["cat src/a", "git status", "sh -c :", "git commit -qam x"])
def test_the_persons_files_are_not_taken_for_an_unannounced_turns(repo, agent, command):
    repo.write("src/a", "bad")
    if command not in ("cat src/a", "git status"):
        time.sleep(unheard._CLOCK_SECONDS + 0.1)
    agent.prompt()
    unannounced(agent, command)

    assert (agent.end(), runs(repo)) == (SILENCE, [])


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_older_failure_is_not_blamed_on_an_unannounced_turn(repo, agent, is_committed):
    repo.write("src/b", "bad")
    if is_committed:
        repo.commit()
    time.sleep(0.01)  # The log has whole milliseconds.
    agent.prompt()
    unannounced(agent, "echo more >>src/a")

    sent, told = agent.end()

    assert not sent and "as they did before" in told


@pytest.mark.parametrize("missed", ["the first call", "the cache", "the hook came late"])
def test_a_note_that_is_late_or_lost_spares_no_change(repo, agent, missed):
    if missed == "the first call":
        unannounced(agent, BREAK)
        agent.run("echo more >>src/b")
    elif missed == "the cache":
        agent.run(BREAK)
        agent.log.log_call(BREAK)
        shutil.rmtree(repo.root / ".git/tipstaff-cache")
    else:
        path = repo.write("src/a", "bad")
        agent.hook("PreToolUse", BREAK)
        agent.log.log_tool("Write", {"file_path": str(path), "content": "bad"})

    assert "They passed before" in agent.end()[0]


@pytest.mark.parametrize("agent_name", ["claude", "codex", "gemini", "copilot"])
def test_without_a_log_the_files_that_changed_since_the_start_are_tested(repo, agent, agent_name):
    def hook(name):
        stdin = json.dumps({"session_id": "s", "cwd": str(repo.root), "hook_event_name": name})
        return repo.run("guard", f"--{agent_name}", stdin=stdin, expect=0).out

    end = {"gemini": "AfterAgent"}.get(agent_name, "Stop")
    repo.write("src/b", "bad")
    hook("SessionStart")
    assert (hook(end), runs(repo)) == ("", [])

    repo.write("src/a", "bad")
    assert "FAILED src/a" in json.loads(hook(end))["reason"]


def test_without_a_log_a_turn_whose_calls_only_read_is_left_alone(repo, agent):
    repo.write("src/a", "bad")
    agent.run("cat src/a", transcript_path="")

    assert (agent.end(transcript_path=""), runs(repo)) == (SILENCE, [])


def test_a_message_in_the_middle_of_a_turn_drops_no_change(agent):
    agent.names_turns = False
    agent.run(BREAK)
    agent.log.log_call(BREAK)
    agent.prompt()

    assert agent.end()[0]


def test_a_branch_that_the_turn_left_is_tested(agent):
    agent.run(BREAK_A_BRANCH)

    sent = agent.end()[0]

    assert "on the branch topic" in sent and "`tipstaff verify topic`" in sent and "| FAILED src/a" in sent
    agent.run("git switch -q topic; echo fine >src/a; git commit -qam x; git switch -q main")
    assert agent.end() == SILENCE


def test_a_branch_that_the_turn_left_is_not_blamed_for_its_old_failure(repo, agent):
    repo.git("switch", "-qc", "red")
    repo.write("src/b", "bad")
    repo.commit()
    repo.git("switch", "-q", "main")
    agent.run("git switch -q red; echo more >>src/a; git commit -qam x; git switch -q main")

    sent, told = agent.end()

    assert not sent and "on the branch red, as they did before" in told


@pytest.mark.parametrize("then", ["", "cd ../made && git commit -qam x"])
def test_a_worktree_that_is_made_and_edited_in_one_call_is_tested(repo, agent, then):
    agent.run(f"git worktree add -q ../made && cd ../made && {BREAK}")
    repo.git("worktree", "add", "-q", anothers := repo.root.parent / "anothers")
    (anothers / "src/b").write_text("bad")
    if then:
        agent.run(then)

    sent = agent.end()[0]

    assert "made verify" in sent and "They passed before" in sent and "anothers" not in sent


@pytest.mark.parametrize(
    "pull", ["git pull -q", "git pull -q --rebase", "git fetch -q; git merge -q origin/main"]
)
def test_what_a_pull_brings_is_not_the_agents_change(repo, agent, pull):
    repo.git("clone", "-q", ".", origin := repo.root.parent / "origin")
    repo.git("remote", "add", "origin", origin)
    repo.git("fetch", "-q")
    repo.git("branch", "-qu", "origin/main")
    (origin / "src/b").write_text("bad")
    repo.git("-C", origin, "commit", "-qam", "Another's")
    agent.run(pull)

    assert (agent.end(), runs(repo)) == (SILENCE, [])
