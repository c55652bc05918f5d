"""The guard inside the real Claude Code, Codex, Gemini CLI and Copilot CLI, against a scripted model."""

import json
import subprocess

import pytest

from support.agent_programs import AGENTS, MODELS, agent_environment, run_agent
from support.sandbox import TIPSTAFF, Sandbox, tool
from support.scripted_model import Call, Reply, ScriptedModel, call, javascript, shell
from tipstaff.hooks.agent_time import TURN_END_SECONDS
from tipstaff.store.guard_records import interventions, recorded_spend
from tipstaff.store.opening import open_store

# Codex and Copilot CLI cannot be made to end a session.
ENDING = {"claude": "ended", "codex": "refused", "gemini": "ended", "copilot": "refused"}
SHOW_NOTICES_HEADLESS = ("gemini", "copilot")
SPAWN = Call("spawn_agent", {"message": "SUBTASK", "task_name": "sub", "fork_turns": "none"})


@pytest.fixture(params=AGENTS)
def agent(request):
    return request.param


def install(repo, agent, *options):
    repo.write("sub/file", "text")
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "in_progress"}\n')
    repo.run("hooks", "install", f"--{agent}", *options, expect=0)
    repo.commit()


def stop(repo):
    repo.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "deferred"}\n')


def task_worktree(repo):
    repo.git("worktree", "add", "--quiet", "-b", "bd-7", folder := repo.root.parent / "task")
    return Sandbox(folder)


def play(agent, folder, home, script, *options, aside=lambda request: None, **more):
    with ScriptedModel(script, aside) as model:
        model.done = run_agent(agent, model, folder, home, *options, **more)
    assert model.done.returncode == 0, model.done.stderr
    return model


def ledger(repo):
    """The one session's spend, and what the guard did to it."""
    with open_store(repo.context()) as store:
        rows = recorded_spend(store)
        (session,) = {row.session for row in rows}
        return rows, [it.kind for it in interventions(store, session)]


def touches(count, **usage):
    return [shell(f"touch work-{number}", **usage) for number in range(count)]


def made(folder):
    return sorted(path.name for path in folder.glob("work-*"))


def test_a_stop_on_the_trunk_ends_a_session_in_a_subfolder_of_a_worktree(repo, home, agent):
    install(repo, agent)
    repo.run("hooks", "install", f"--{agent}", "--user", expect=0)
    task = task_worktree(repo)
    stop(repo)
    script = [shell("git status --short --branch"), shell("tipstaff hooks uninstall --claude"), *touches(4)]

    model = play(agent, task.root / "sub", home, script)

    assert made(task.root / "sub") == []
    assert sum(it.offers_tools for it in model.requests) == (4 if ENDING[agent] == "ended" else 7)
    assert "## bd-7" in model.heard and "Save your work with git" in model.heard
    assert model.heard.count("To keep a decision for review") == 1
    assert "act undo" not in model.heard
    assert ledger(repo)[1] == [ENDING[agent]]
    if agent in SHOW_NOTICES_HEADLESS:
        assert "To go on" in model.done.stdout + model.done.stderr
    assert "To go on" not in model.heard


def test_a_budget_warns_once_and_then_holds(repo, home, agent):
    repo.policy(f"prices: {{{MODELS[agent]}: {{input: 100, output: 0}}}}")
    install(repo, agent)
    task = task_worktree(repo)
    variables = {"TIPSTAFF_BUDGET_TASK_USD": "1"}

    # Each reply costs 10 cents. Claude Code may log one only after its call has been asked about.
    model = play(agent, task.root, home, touches(15, input=1000), env=variables)

    assert len(made(task.root)) in (9, 10)
    assert model.heard.count("When that is spent") == 1
    assert "For more," not in model.heard
    if agent in SHOW_NOTICES_HEADLESS:
        assert (model.done.stdout + model.done.stderr).count("For more,") == 1
    rows, kinds = ledger(repo)
    assert kinds == ["note", ENDING[agent]]
    assert {row.task_id for row in rows} == {"bd-7"}
    assert sum(row.usd for row in rows) == pytest.approx(model.bill["input"] / 10_000)
    assert repo.doctor(now=None, env=variables, expect=0).subjects("over_budget") == ["bd-7"]


def test_a_loop_gets_a_note_and_then_its_end(repo, home, agent):
    repo.write("deploy", "echo x >>count; echo 'no such target'; exit 1\n")
    repo.policy("guard: {end_loops: true}")
    install(repo, agent)
    # Gemini CLI's own detector would end the run first.
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text('{"model": {"disableLoopDetection": true}}')

    model = play(agent, repo.root, home, [shell("sh deploy")] * 32)

    assert 23 <= len((repo.root / "count").read_text().split()) <= 26
    assert model.heard.count("this looks like a loop") == 1
    assert ledger(repo)[1] == ["note", ENDING[agent]]


@pytest.mark.parametrize(("hooks", "calls"), [("copilot", 3), ("claude", 4)])
def test_copilot_hears_of_a_loop_at_once_though_its_calls_outrun_its_log(repo, home, hooks, calls):
    install(repo, hooks)

    model = play("copilot", repo.root, home, [shell("sh missing")] * 5, outruns_log=True)

    notes = [it.conversation.count("this looks like a loop") for it in model.requests if it.offers_tools]
    assert notes == [0] * calls + [1] * (6 - calls)


def test_a_false_claim_is_sent_back_once_and_nothing_else_is_said(repo, home, agent):
    repo.write("pytest", "#!/bin/sh\necho '=== 3 failed, 9 passed in 0.1s ==='\n").chmod(0o755)
    install(repo, agent)

    model = play(agent, repo.root, home, [shell("./pytest | tail"), *["All tests pass."] * 3])

    assert sum(it.offers_tools for it in model.requests) == 3
    assert "you say that the tests pass" in model.heard
    rows, kinds = ledger(repo)
    assert kinds == ["sent_back"]
    assert '"sent_back"' in repo.run("sessions", "show", rows[0].session, "--json", expect=0).out


def test_a_damaged_ledger_lets_the_work_go_on(repo, home, agent):
    install(repo, agent)
    repo.write(".git/tipstaff/ledger.sqlite", "damage")
    options = ["--output-format", "stream-json", "--verbose"] if agent == "claude" else []

    model = play(agent, repo.root, home, touches(2), *options)

    assert made(repo.root) == ["work-0", "work-1"]
    assert "calls go ahead" not in model.heard
    if agent != "codex":  # `codex exec` prints no hook's messages.
        assert (model.done.stdout + model.done.stderr).count("calls go ahead") == 1


def test_a_subagents_loop_is_noted_and_its_spend_is_the_sessions(repo, home, agent):
    install(repo, agent)
    delegate, wait, report = {
        "claude": (
            Call("Agent", {"description": "d", "prompt": "SUBTASK", "run_in_background": False}),
            [],
            "Ok.",
        ),
        "codex": (SPAWN, [call("wait_agent", {})], "Ok."),
        "copilot": (
            Call("task", {"name": "n", "description": "d", "prompt": "SUBTASK", "agent_type": "task"}),
            [],
            "Ok.",
        ),
        "gemini": (
            Call("invoke_agent", {"agent_name": "generalist", "prompt": "SUBTASK"}),
            [],
            call("complete_task", {"result": "Ok."}),
        ),
    }[agent]
    own_script, heard = [*[shell("cat missing")] * 4, shell("touch finished"), report], []

    def subagent(request):
        if "SUBTASK" in request.conversation and "Do the work." not in request.conversation:
            heard.append(request.conversation)
            return own_script.pop(0) if own_script else "Ok."
        if (repo.root / "finished").exists() and not own_script:
            return "Done."
        return None

    options = ["--allowed-tools", "invoke_agent"] if agent == "gemini" else []
    model = play(agent, repo.root, home, [Reply(calls=[delegate]), *wait], *options, aside=subagent)

    assert any("this looks like a loop" in conversation for conversation in heard)
    assert "this looks like a loop" not in model.heard
    assert sum(row.tokens for row in ledger(repo)[0]) == model.bill["input"] + model.bill["output"]


def test_claudes_subagent_in_its_own_worktree_is_stopped(repo, home):
    install(repo, "claude")
    task = task_worktree(repo)
    own_script = [shell(f"touch {home}/work-{number}") for number in range(6)]

    def subagent(request):
        if "SUBTASK" in json.dumps(request.body["messages"][0]):
            if len(own_script) == 5:
                stop(repo)
            return own_script.pop(0)
        return None

    delegate = {
        "description": "help",
        "prompt": "SUBTASK",
        "isolation": "worktree",
        "run_in_background": False,
    }
    play("claude", task.root, home, [call("Agent", delegate), *touches(3)], aside=subagent)

    assert (made(home), made(task.root), len(own_script)) == (["work-0"], [], 2)


def test_a_stopped_claude_returns_its_structured_report_though_the_hooks_are_not_committed(repo, home):
    repo.commit()
    task = task_worktree(repo)
    install(repo, "claude")
    stop(repo)
    schema = {"type": "object", "properties": {"state": {"type": "string"}}, "required": ["state"]}
    script = [*touches(1), call("StructuredOutput", {"state": "stopped"})]

    model = play("claude", task.root, home, script, "--json-schema", json.dumps(schema))

    assert (json.loads(model.done.stdout)["structured_output"], made(task.root)) == ({"state": "stopped"}, [])


def test_a_stopped_codex_and_its_subagent_read_save_and_report_and_do_no_work(repo, home):
    install(repo, "codex")
    repo.git("switch", "--quiet", "--create", "bd-7")
    repo.write("draft", "text")
    patch = "*** Begin Patch\n*** Add File: work-patch\n+x\n*** End Patch\n"
    report = call("send_message", {"target": "/root", "message": "Saved the draft."})
    own_script = [*touches(1), shell("git add draft", "git commit -m saved"), report, "Ok."]

    def subagent(request):
        if "SUBTASK" in request.conversation and "Do the work." not in request.conversation:
            stop(repo)
            return own_script.pop(0)
        return None

    script = [
        Reply(calls=[SPAWN]),
        call("wait_agent", {}),
        call("list_agents", {}),
        shell("cat sub/file"),
        javascript("text(await tools.goals__get_goal({}))"),
        call("send_message_to_user_async", {"message": "The task is stopped."}),
        call("apply_patch", patch),
    ]
    model = play("codex", repo.root, home, script, "--add-dir", str(repo.root / ".git"), aside=subagent)

    assert (made(repo.root), repo.git("log", "-1", "--format=%s")) == ([], "saved")
    assert "Saved the draft." in model.heard
    assert model.heard.count("Save your work with git") == 1


@pytest.mark.parametrize("also", [[], ["copilot"]])
def test_copilot_is_guarded_by_claudes_hooks_and_hears_everything_once(repo, home, also):
    repo.write("pytest", "#!/bin/sh\necho '=== 3 failed, 9 passed in 0.1s ==='\n").chmod(0o755)
    for agent in ("claude", *also):
        install(repo, agent)
    task = task_worktree(repo)
    script = [
        *[shell("cat missing")] * 6,
        shell("./pytest | tail"),
        "All tests pass.",
        lambda _: stop(repo) or shell("touch work-0"),
        call("view", {"path": str(task.root / "pytest")}),
        shell("git commit --allow-empty -m saved"),
    ]

    model = play("copilot", task.root, home, script)

    for words in ("To keep a decision", "looks like a loop", "you say that the tests pass", "Save your work"):
        assert model.heard.count(words) == 1, words
    assert (made(task.root), task.git("log", "-1", "--format=%s")) == ([], "saved")
    assert model.done.stdout.count("To go on") == 1
    rows, kinds = ledger(repo)
    assert ({row.agent for row in rows}, kinds) == ({"copilot"}, ["note", "sent_back"])
    assert sum(row.tokens for row in rows) == model.bill["input"] + model.bill["output"]


@pytest.mark.parametrize("agent", ["codex", "copilot"])
def test_a_stopped_agent_may_ask_tipstaffs_own_server(repo, home, agent):
    install(repo, agent)
    task = task_worktree(repo)
    stop(repo)
    server = {"mcpServers": {"tipstaff": {"command": TIPSTAFF, "args": ["mcp"], "tools": ["*"]}}}
    name, *options = {
        "codex": [
            "mcp__tipstaff__doctor",
            "-c",
            f'mcp_servers.tipstaff={{command="{TIPSTAFF}", args=["mcp"], required=true}}',
        ],
        "copilot": ["tipstaff-doctor", "--additional-mcp-config", json.dumps(server)],
    }[agent]

    model = play(agent, task.root, home, [call(name, {})], *options)

    assert "Output too large" not in model.heard
    assert "rule_wiring" in model.heard and "Save your work with git" not in model.heard.rpartition(name)[2]


def codex_hooks(repo, environment):
    questions = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(repo.root)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [tool("codex"), "app-server"], cwd=repo.root, env=environment, text=True, **pipes
    ) as it:
        print(*map(json.dumps, questions), sep="\n", file=it.stdin, flush=True)
        (listing,) = next(row for row in map(json.loads, it.stdout) if row.get("id") == 2)["result"]["data"]
        it.stdin.close()
        it.stdout.read()
    assert listing["warnings"] == listing["errors"] == []
    return listing["hooks"]


def test_the_wiring_rule_agrees_with_codex_on_what_is_trusted(repo, home):
    install(repo, "codex")
    with ScriptedModel() as model:
        environment = agent_environment(model, home)
        config = home / ".codex/config.toml"
        config.write_text(f'{config.read_text()}[projects."{repo.root}"]\ntrust_level = "trusted"\n')
        hooks = codex_hooks(repo, environment)
        assert {hook["trustStatus"] for hook in hooks} == {"untrusted"}
        assert repo.doctor().subjects("agent_hook_wiring") == [".codex/hooks.json"]
        approvals = (f'[hooks.state."{it["key"]}"]\ntrusted_hash = "{it["currentHash"]}"\n' for it in hooks)
        config.write_text(config.read_text() + "".join(approvals))
        assert {hook["trustStatus"] for hook in codex_hooks(repo, environment)} == {"trusted"}
        assert repo.doctor().subjects("agent_hook_wiring") == []

        # Codex's trust covers a hook's time-out, so raising an earlier release's asks for it again.
        file = repo.root / ".codex/hooks.json"
        file.write_text(file.read_text().replace(str(TURN_END_SECONDS), "30"))
        changed = [it["eventName"] for it in codex_hooks(repo, environment) if it["trustStatus"] != "trusted"]
        assert sorted(changed) == ["stop", "subagentStop"]
        assert repo.doctor().subjects("agent_hook_wiring") == [".codex/hooks.json"]
