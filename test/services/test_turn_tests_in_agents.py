"""`verify.on_stop` in the real Claude Code, Codex, Gemini CLI and Copilot CLI, against a scripted model."""

import json
import subprocess

import psutil
import pytest

from support.agent_programs import AGENTS, agent_command, agent_environment, run_agent
from support.scripted_model import Call, Reply, ScriptedModel, call, shell
from support.tested_turns import CHECK, runs, set_up
from support.verifying import is_running
from support.waiting import wait_for
from tipstaff.verify.results import read_results

SENT_BACK = "the tests fail on the files that you changed"
BREAK = "sed -i s/^/bad/ src/a"
"""Gemini CLI would deny a redirection."""
RESUME = {
    "claude": ["--continue"],
    "codex": ["resume", "--last"],
    "gemini": ["--resume", "latest"],
    "copilot": ["--continue"],
}


@pytest.fixture(params=AGENTS)
def agent(request):
    return request.param


def install(repo, home, *agents, check=CHECK):
    for agent in agents:
        repo.run("hooks", "install", f"--{agent}", expect=0)
    (home / ".copilot").mkdir()
    (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(repo.root)]}))
    set_up(repo, check)


def play(agent, folder, home, script, *options, aside=lambda request: None):
    """Gives the model, with what the program printed as `shown`."""
    shows_notices = ["--output-format", "stream-json", "--verbose"] if agent == "claude" else []
    # Gemini CLI needs leave for each tool.
    edits = ["--allowed-tools", "write_file", "--allowed-tools", "invoke_agent"] if agent == "gemini" else []
    with ScriptedModel(script, aside) as model:
        done = run_agent(agent, model, folder, home, *shows_notices, *edits, *options)
    assert done.returncode == 0, done.stderr
    # Claude Code shows the model each send-back in two places.
    model.sends = model.heard.count(SENT_BACK) // (2 if agent == "claude" else 1)
    model.shown = done.stdout + done.stderr
    return model


def replies(model):
    return sum(it.offers_tools for it in model.requests)


def new_file(agent, path, text):
    """Gives a reply that uses the program's own tool for edits."""
    return {
        "claude": call("Write", {"file_path": str(path), "content": text}),
        "codex": call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"),
        "gemini": call("write_file", {"file_path": str(path), "content": text}),
        "copilot": call("create", {"path": str(path), "file_text": text}),
    }[agent]


def test_a_break_goes_back_twice_and_each_message_of_the_person_begins_afresh(repo, home, agent):
    install(repo, home, agent)
    repo.run("hooks", "install", f"--{agent}", "--user", expect=0)
    script = [new_file(agent, repo.root / "src/new", "bad"), "Shall I go on?", *[shell(BREAK), "Done."] * 3]

    model = play(agent, repo.root, home, script)

    assert (model.sends, replies(model)) == (2, 6)
    assert "| FAILED src/new" in model.heard and "was sent back twice" not in model.heard
    assert ("was sent back twice" in model.shown) == (agent != "codex")  # It prints no hook's messages.
    assert read_results(repo.context())[-1].result == "failed"

    repo.write("src/b", "bad, by the person's hand")
    before = runs(repo)
    model = play(agent, repo.root, home, [shell("cat src/b", "env true"), "It is bad."], *RESUME[agent])
    assert (replies(model), runs(repo)) == (2, before)

    script = [
        shell("sed -i s/bad/good/ src/b"),
        "Done.",
        shell("rm src/new; sed -i s/bad/mended/g src/a"),
        "Done.",
    ]
    model = play(agent, repo.root, home, script, *RESUME[agent])
    assert (model.sends, replies(model)) == (3, 4)
    assert read_results(repo.context())[-1].result == "passed"


def test_an_old_failure_is_not_blamed_on_an_agent_in_a_subfolder_of_a_worktree(repo, home, agent):
    install(repo, home, agent)
    repo.run("hooks", "install", f"--{agent}", "--user", expect=0)
    repo.git("worktree", "add", "--quiet", "-b", "topic", folder := repo.root.parent / "topic")
    (folder / "src/b").write_text("bad")

    model = play(agent, folder / "src", home, [shell("sed -i s/good/fine/ a"), "Done."])

    assert (replies(model), runs(repo)[0]) == (2, str(folder))
    assert ("as they did before" in model.shown) == (agent != "codex")


def test_a_subagents_break_goes_back_to_its_parent(repo, home, agent):
    install(repo, home, agent)
    task = {"description": "d", "prompt": "SUBTASK"}
    delegate, wait, report = {
        "claude": (Call("Agent", task | {"run_in_background": True}), ["I am waiting."], "Ok."),
        "codex": (
            Call("spawn_agent", {"message": "SUBTASK", "task_name": "sub", "fork_turns": "none"}),
            [call("wait_agent", {})],
            "Ok.",
        ),
        "copilot": (Call("task", task | {"name": "n", "agent_type": "task"}), [], "Ok."),
        "gemini": (
            Call("invoke_agent", {"agent_name": "generalist", "prompt": "SUBTASK"}),
            [],
            call("complete_task", {"result": "Ok."}),
        ),
    }[agent]
    own_script, heard = [shell(f"sleep 2; {BREAK}"), report], []

    def subagent(request):
        if "SUBTASK" in request.conversation and "Do the work." not in request.conversation:
            heard.append(request.conversation)
            return own_script.pop(0) if own_script else "Ok."
        return None

    model = play(agent, repo.root, home, [Reply(calls=[delegate]), *wait], aside=subagent)

    assert model.sends == 1 and SENT_BACK not in heard[-1]
    assert runs(repo).count(str(repo.root)) == 2
    assert repo.doctor(now=None).subjects("tests_failing") == ["main"]


def test_claudes_subagent_answers_for_its_own_worktree(repo, home):
    install(repo, home, "claude")
    own_script, heard = [shell(BREAK), "Ok.", shell("echo mended >src/a"), "Ok."], []

    def subagent(request):
        if "SUBTASK" in json.dumps(request.body["messages"][0]):
            heard.append(request.conversation)
            return own_script.pop(0)
        return None

    task = {"description": "d", "prompt": "SUBTASK", "isolation": "worktree", "run_in_background": False}
    model = play("claude", repo.root, home, [call("Agent", task)], aside=subagent)

    assert SENT_BACK in heard[-1] and not model.sends
    assert [it.result for it in read_results(repo.context())] == ["failed", "passed"]


@pytest.mark.parametrize("also", [[], ["copilot"]])
def test_copilot_is_sent_back_by_claudes_hooks_and_hears_it_once(repo, home, also):
    install(repo, home, "claude", *also)

    model = play("copilot", repo.root, home, [shell(BREAK), "Done."] * 4)

    assert (model.sends, replies(model)) == (2, 6)
    assert model.shown.count("was sent back twice") == 1


def test_the_agents_death_ends_the_tests(repo, home, agent):
    install(repo, home, agent, check="sleep 300 & echo $! >{runs}; wait")
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with ScriptedModel([shell(BREAK), "Done."]) as model:
        environment = agent_environment(model, home)
        with subprocess.Popen(agent_command(agent), cwd=repo.root, env=environment, **quiet) as program:
            wait_for(lambda: runs(repo) or program.poll() is not None)
            sleeper = psutil.Process(int(runs(repo)[0]))
            # Some programs are started by a launcher.
            above = sleeper.parents()
            for process in above[: [it.pid for it in above].index(program.pid) + 1]:
                if process.name() not in ("sh", "bash", "tipstaff") and "python" not in process.name():
                    process.kill()

    wait_for(lambda: not is_running(sleeper.pid), 20)
    assert read_results(repo.context()) == []
