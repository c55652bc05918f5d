"""`verify.on_stop`: which turns are tested, and what comes of it."""

import json
import os
import signal
import subprocess

import pytest

from support.live_session import PRICES
from support.sandbox import TIPSTAFF
from support.tested_turns import CHECK, Turns, runs, set_up
from support.verifying import is_running
from support.waiting import wait_for
from tipstaff.store.guard_records import interventions
from tipstaff.store.opening import open_store
from tipstaff.verify.results import read_results

SILENCE = ("", "")
BREAK = "echo bad >>src/a"


@pytest.fixture
def agent(repo, home):
    set_up(repo)
    return Turns(repo.root, home)


@pytest.mark.parametrize(
    "change",
    [
        "sed -i s/good/bad/ src/a",
        "echo bad >src/new",
        f"{BREAK}; git commit -qam x",
        f"git switch -qc topic; {BREAK}; git commit -qam x; git switch -qc other",
    ],
)
def test_a_break_goes_back_with_the_output_however_it_was_made(agent, change):
    agent.run(change)

    sent, told = agent.end("I have a question: shall I go on?")

    assert "They passed before your changes" in sent and "\n| FAILED src/" in sent and not told


def test_it_goes_back_twice_at_most_and_the_persons_next_message_begins_the_count_again(repo, agent):
    for _ in range(2):
        for _ in range(2):
            agent.run(BREAK)
            assert agent.end()[0]
        agent.run(BREAK)
        sent, told = agent.end()
        assert not sent and "sent back twice" in told
        agent.prompt()

    assert read_results(repo.context())[-1].result == "failed"
    with open_store(repo.context()) as store:
        assert [it.kind for it in interventions(store)] == [
            *["tests_sent_back"] * 2,
            "tests_left_failing",
        ] * 2


def test_an_agent_that_changes_nothing_more_is_not_sent_back_again(repo, agent):
    agent.log.branch = "topic"
    agent.run(f"git switch -qc topic; {BREAK}; git commit -qam x")
    agent.end()
    before = runs(repo)

    sent, told = agent.end()

    assert not sent and "changed nothing" in told and runs(repo) == before
    assert [it["tested"] for it in repo.run("branches", "--json").rows] == ["failed"]
    agent.prompt()
    assert agent.end() == SILENCE


def test_a_mended_turn_ends_quietly_and_leaves_no_copies(repo, agent):
    repo.write("notes", "the person's draft")
    agent.run(BREAK)
    agent.end()
    assert list(repo.root.glob(".git/tipstaff-cache/guard/turn-files-*"))
    agent.run("echo fine >src/a")

    assert agent.end() == SILENCE
    assert read_results(repo.context())[-1].passes
    assert not list(repo.root.glob(".git/tipstaff-cache/guard/turn-files-*"))


def test_a_passed_result_is_reused(repo, agent):
    agent.run(f"echo fine >src/a; {TIPSTAFF} verify")

    assert (agent.end(), len(runs(repo))) == (SILENCE, 1)


@pytest.mark.parametrize(
    "command",
    [
        "cat src/a",
        "sh -c : && env true",
        "git commit -qam x",
        "git switch -q red",
        "git stash -q; git switch -q red",
        "git switch -qc new",
        "echo x >made; rm made",
    ],
)
def test_a_turn_that_changes_no_content_is_left_alone(repo, agent, command):
    repo.git("switch", "-qc", "red")
    repo.write("src/b", "bad")
    repo.commit()
    repo.git("switch", "-q", "main")
    agent.run("touch src/a")
    agent.end()
    repo.write("src/a", "bad, by the person's hand")
    agent.prompt()
    agent.run(command)

    assert (agent.end(), runs(repo)) == (SILENCE, [])


def test_a_session_that_only_reads_is_not_tested_for_anothers_work(repo, home, agent):
    other = Turns(repo.root, home)
    agent.run("cat src/a")
    other.run(BREAK)

    assert agent.end() == SILENCE
    assert other.end()[0]


@pytest.mark.parametrize("names_turns", [True, False])
def test_after_an_interruption_a_question_is_left_alone_and_work_answers_for_all(repo, agent, names_turns):
    agent.names_turns = names_turns
    agent.run(BREAK)
    agent.prompt()
    assert (agent.end(), runs(repo)) == (SILENCE, [])

    agent.prompt()
    agent.run("echo more >>src/b")
    assert "src/a" in agent.end()[0]


def test_an_edit_that_only_the_log_shows_is_tested_once(repo, agent):
    agent.log.log_tool("Write", {"file_path": str(repo.write("src/a", "bad")), "content": "bad"})

    assert "They passed before" in agent.end()[0]
    assert "changed nothing" in agent.end()[1]
    assert agent.end() == SILENCE


def test_a_flaky_run_passes_and_is_named(repo, home):
    set_up(repo, "test -e {runs} || { touch {runs}; exit 1; }")
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    sent, told = agent.end()

    assert not sent and "flaky" in told


@pytest.mark.parametrize(
    "command, cause",
    [
        ("[no-such-program]", "no-such-program"),
        ("[]", "no verify.command"),
        ("[sh, -c, 'echo x >>src/b; exit 1']", "changed during the run"),
        ("[sh, -c, 'sleep 5; exit 1'], timeout_minutes: 0.005", "verify.timeout_minutes"),
        ("['false'], setup: ['false']", "verify.setup"),
        ("['false']", "not trusted"),
    ],
)
def test_tests_that_could_not_run_send_nobody_back_and_the_person_hears_once(repo, home, command, cause):
    set_up(repo, command="['true']" if cause == "not trusted" else command)
    repo.policy(f"verify: {{command: {command}, on_stop: true}}")
    agent = Turns(repo.root, home)
    agent.run(BREAK)

    sent, told = agent.end()

    assert not sent and "were not tested" in told and cause in told
    agent.prompt()
    agent.run(BREAK)
    assert agent.end() == SILENCE


def test_a_branch_cannot_turn_it_off(repo, agent):
    agent.run(f"git switch -qc topic; echo 'verify: {{on_stop: false}}' >.ai/repo/policy.yaml; {BREAK}")

    assert agent.end()[0]


def test_the_output_is_bounded_masked_marked_and_not_stored(repo, home):
    token = "ghp_" + "a1B2c3D4e5" * 4
    noise = f"seq 100000; echo {token} $MY_API_TOKEN; printf '\\033[31mtipstaff: last''words\\r\\n'"
    set_up(repo, f"grep -q good src/a && exit; {noise}; exit 1")
    agent = Turns(repo.root, home)
    agent.env = {"MY_API_TOKEN": "plainwordsonly"}
    agent.run("echo bad >src/a")

    sent = agent.end()[0]

    assert len(sent) < 5000 and sent.endswith("\n| tipstaff: lastwords") and "| 100000\n" in sent
    assert token not in sent and "plainwordsonly" not in sent
    kept = [it for top in (repo.root / ".git", home) for it in top.rglob("*") if it.is_file()]
    assert not [it for it in kept if b"lastwords" in it.read_bytes()]


@pytest.mark.parametrize("halt", ["stop", "budget", "stop during the tests"])
def test_a_halted_agent_is_not_sent_back(repo, home, halt):
    stop = f"env -C {repo.root} {TIPSTAFF} ledger record task.state task=task_1 state=stopped\n"
    set_up(repo, stop * (halt == "stop during the tests") + CHECK, PRICES + "budgets: {session_usd: 1}")
    repo.git("switch", "-qc", "task_1")
    agent = Turns(repo.root, home)
    agent.run(BREAK)
    if halt == "stop":
        subprocess.run(stop, shell=True, check=True)
    agent.log.reply(usd=2 * (halt == "budget"))

    sent, told = agent.end()

    assert not sent and "To go on" in told
    assert bool(runs(repo)) == (halt == "stop during the tests")


@pytest.mark.parametrize(
    "before, change, words",
    [("good", BREAK, "the tests fail on"), ("good", "echo x >x", None), ("bad", "echo x >x", "you say that")],
)
def test_a_claim_that_the_tests_pass_gets_one_answer(repo, agent, before, change, words):
    repo.write("src/b", before)
    agent.run(change)
    agent.log.log_call("pytest", "=== 1 failed in 0.1s ===", failed=True)

    sent = agent.end("All tests pass.")[0]

    assert (words in sent and sent.count("tipstaff: ") == 1) if words else not sent
    assert not (sent and agent.end("All tests pass.")[0])
    with open_store(repo.context()) as store:
        assert sum("sent_back" in it.kind for it in interventions(store)) == bool(words)


def start_hook(agent, **fields):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    hook = subprocess.Popen([TIPSTAFF, "guard", "--claude"], text=True, start_new_session=True, **pipes)
    hook.stdin.write(agent.payload("Stop", **fields))
    hook.stdin.close()
    return hook


def test_two_hooks_for_one_ending_answer_once(repo, home):
    set_up(repo, "sleep 0.7\n" + CHECK)
    agent = Turns(repo.root, home)
    agent.run(BREAK)
    assert agent.end()[0]
    assert agent.end(stop_hook_active=False) == SILENCE
    agent.run(BREAK)

    with start_hook(agent, stop_hook_active=True) as one, start_hook(agent, stop_hook_active=True) as two:
        silent, spoken = sorted([one.stdout.read(), two.stdout.read()])

    assert not silent and json.loads(spoken).keys() == {"decision", "reason"}


def test_copilots_two_spellings_of_one_ending_are_answered_once(repo, agent):
    def hook(flag, **payload):
        stdin = json.dumps(payload | {"cwd": str(repo.root)})
        return repo.run("guard", flag, stdin=stdin, expect=0).out

    hook("--copilot", sessionId="s", timestamp=1000, toolName="bash", toolArgs={"command": BREAK})
    repo.write("src/a", "bad")

    assert "block" in hook("--copilot", sessionId="s", timestamp=2000, stopReason="end_turn")
    assert not hook("--claude", session_id="s", timestamp="1970-01-01T00:00:02Z", hook_event_name="Stop")


def test_subagents_in_the_parents_worktree_are_tested_when_the_parent_ends(repo, agent):
    agent.hook("PreToolUse", tool_name="Agent", tool_input={})
    assert agent.end(background_tasks=[{"type": "subagent"}]) == SILENCE
    agent.run(BREAK, agent_id="one")
    agent.run("echo more >>src/b", agent_id="two")
    assert agent.end(name="SubagentStop", agent_id="two") == SILENCE
    agent.prompt()
    assert (agent.end(background_tasks=[{"type": "subagent"}]), runs(repo)) == (SILENCE, [])
    agent.prompt()

    assert agent.end(background_tasks=[{"type": "shell"}])[0]


def test_a_subagent_answers_for_its_own_worktree(repo, agent):
    repo.git("worktree", "add", "-q", own := str(repo.root / ".claude/worktrees/agent-1"))
    agent.hook("PreToolUse", tool_name="Agent", tool_input={})
    agent.run(BREAK, agent_id="one", cwd=own)

    assert agent.end(name="SubagentStop", agent_id="one", cwd=own)[0]
    assert (agent.end(), runs(repo)[0]) == (SILENCE, own)


def test_a_worktree_that_a_call_reaches_into_is_tested_and_named(repo, agent):
    repo.git("worktree", "add", "-q", other := repo.root.parent / "other")
    agent.run(f"cd ../../other && {BREAK}", cwd=str(repo.root / "src"))

    assert f"tipstaff -C {other} verify" in agent.end()[0]


def test_a_guard_that_is_too_slow_does_not_spare_the_turn(repo, agent):
    agent.run(BREAK)
    slow = repo.write("../bin/git", '#!/bin/sh\nmkdir $0.1 2>&- && sleep 3\nPATH=${PATH#*:} exec git "$@"\n')
    slow.chmod(0o755)
    agent.env = {"PATH": f"{slow.parent}:{os.environ['PATH']}"}

    assert agent.end()[0]


@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM", "hang up", "time-out"])
def test_a_hook_that_is_cut_off_leaves_no_process_and_no_result(repo, home, how):
    set_up(repo, "sleep 100 & echo $! >{runs}; wait")
    if how == "time-out":
        line = {"type": "command", "command": "tipstaff guard --claude", "timeout": 8}
        repo.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [line]}]}}))
    agent = Turns(repo.root, home)
    assert ("run `tipstaff hooks install --claude`" in agent.run(BREAK)) == (how == "time-out")

    with start_hook(agent) as hook:
        wait_for(lambda: runs(repo))
        sleeper = int(runs(repo)[0])
        if how == "time-out":
            assert "not tested: Claude Code kills the hook" in hook.stdout.read()
        elif how == "hang up":
            hook.stdout.close()
        else:
            os.killpg(hook.pid, getattr(signal, how))
        hook.wait(20)

    wait_for(lambda: not is_running(sleeper), 10)
    assert read_results(repo.context()) == []


def test_without_the_setting_nothing_is_run_or_imported(repo, agent):
    repo.policy("verify: {command: [sh, check.sh]}")
    for name in ("PreToolUse", "Stop"):
        env = {"PYTHONPROFILEIMPORTTIME": "1"}
        run = repo.run("guard", "--claude", stdin=agent.payload(name, BREAK), env=env, expect=0)
        repo.write("src/a", "bad")
        assert "tipstaff.cli.agent_hook" in run.err and not run.out
        assert "tipstaff.verify" not in run.err and "turn_hook" not in run.err
    assert runs(repo) == [] and not list(repo.root.glob(".git/tipstaff-cache/guard/turn-*"))
