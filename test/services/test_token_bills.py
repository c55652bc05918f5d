"""The real agents work against a model that meters what it serves, and `usage` must give the same sums."""

import json
import subprocess
from unittest.mock import patch

import pytest

from support import scripted_model
from support.agent_programs import agent_environment, run_agent
from support.sandbox import tool
from support.scripted_model import Reply, ScriptedModel, call, shell

COMMIT = "echo x > made.txt && git add made.txt && git commit -qm made"


@pytest.fixture(autouse=True)
def tracked(repo):
    task = {"id": "web-7", "title": "Search", "status": "in_progress"}
    repo.write(".beads/issues.jsonl", json.dumps(task) + "\n")
    repo.commit()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def work(model, repo, home):
    def run(agent, script, *options, **more):
        model.script = list(script)
        done = run_agent(agent, model, repo.root, home, *options, **more)
        assert done.returncode == 0 and not model.script, done.stdout + done.stderr
        return done.stdout

    return run


def spent(repo, by):
    return {row[by]: row["tokens"] for row in repo.run("usage", "--json", "--by", by, expect=0).rows}


def assert_billed(repo, model):
    [row] = repo.run("usage", "--json", "--by", "agent", expect=0).rows
    bill = model.bill
    assert row["tokens"] == bill["input"] + bill["cache_write"] + bill["output"]
    assert (row["cache_read_tokens"], row["unpriced_tokens"]) == (bill["cache_read"], 0)
    return row


def test_claude_through_a_subagents_worktree_a_compaction_a_resume_and_a_fork(repo, model, work):
    repo.git("switch", "--quiet", "--create", "fix/web-7")
    model.aside = lambda it: (
        Reply("<summary>s</summary>", input=2222) if "TEXT ONLY" in it.conversation else None
    )
    subagent = {"description": "d", "prompt": "p", "isolation": "worktree", "run_in_background": False}
    script = [
        shell("false", "true", cache_write=700, cache_read=5000),
        call("Agent", subagent),
        shell(COMMIT, input=30_000),
        Reply("The subagent is done.", input=40_000),
        shell("true", input=985_000),
        "Done.",
    ]
    work("claude", script)
    assert any(request.reply.input == 2222 for request in model.requests)
    assert_billed(repo, model)
    work("claude", ["Again."], "--continue")
    forked = json.loads(work("claude", [Reply("Forked.", input=5)], "--continue", "--fork-session"))

    # Claude Code's own dollars run on through a resume and a fork.
    assert assert_billed(repo, model)["usd"] == pytest.approx(forked["total_cost_usd"])
    assert spent(repo, "session")[forked["session_id"]] == 105
    branch = repo.git("branch", "--list", "worktree-agent-*", "--format=%(refname:short)")
    assert spent(repo, "branch")[branch] == 70_200
    assert list(spent(repo, "task")) == ["web-7"]
    repo.git("worktree", "remove", "--force", f".claude/worktrees/{branch.removeprefix('worktree-')}")
    assert spent(repo, "branch")[branch] == 70_200
    assert list(spent(repo, "task")) == ["web-7"]


def test_claude_behind_a_gateway_that_gives_every_answer_one_id(repo, model, work):
    new_id = scripted_model._new_id
    constant = {"msg_": "msg_" + "0" * 24, "req_": ""}
    with patch.object(scripted_model, "_new_id", lambda prefix: constant.get(prefix, new_id(prefix))):
        for _ in range(2):
            work("claude", [shell("echo 1"), shell("echo 2", "echo 3"), shell("echo 4"), "Done."])
    assert_billed(repo, model)
    assert [row["calls"] for row in repo.run("sessions", "--json").rows] == [4, 4]


def test_claude_claims_a_task_and_stays_on_the_trunk(repo, work):
    work("claude", [shell("ls", input=7), shell("bd update web-7 --claim"), shell("ls"), "Done."])
    assert spent(repo, "task") == {"web-7": 3300, None: 107}


def own_provider(model):
    """OpenAI's own servers compact in a way of their own. With any other, it is a plain request."""
    provider = f'{{name="scripted", base_url="{model.url}/v1", env_key="OPENAI_API_KEY"}}'
    return "-c", 'model_provider="scripted"', "-c", f"model_providers.scripted={provider}"


def test_codex_through_a_compaction_a_resume_and_a_fork(repo, model, work):
    model.aside = lambda it: (
        Reply("A summary.", input=61_000) if "COMPACTION" in str(it.body["input"][-1]) else None
    )
    options = (*own_provider(model), "-c", "model_auto_compact_token_limit=50000")
    started = work("codex", [shell("true", input=60_000, cache_read=900), "Done."], *options)
    assert any(request.reply.input == 61_000 for request in model.requests)
    assert_billed(repo, model)
    thread = json.loads(started.splitlines()[0])["thread_id"]
    work("codex", ["Again."], *options, "resume", thread)
    work("codex", ["Forked."], *options, "fork", thread)
    assert_billed(repo, model)
    assert sorted(spent(repo, "session").values()) == [1100, 123_400]


def test_codex_with_a_subagent_that_starts_from_its_history(repo, model, work):
    model.aside = lambda it: (
        Reply("Seen.", input=7000) if '"recipient": "/root/look"' in it.conversation else None
    )
    spawn = call("spawn_agent", {"message": "Look around.", "task_name": "look"})
    work("codex", [shell("true", "false"), spawn, call("wait_agent", {}), "Done."])
    assert [row["calls"] for row in repo.run("sessions", "--json").rows] == [4]
    assert any(request.reply.input == 7000 for request in model.requests)
    assert_billed(repo, model)
    assert len(spent(repo, "session")) == 1


def test_codex_in_a_detached_worktree_before_and_after_that_is_removed(repo, model, work):
    repo.git("switch", "--quiet", "--create", "fix/web-7")
    repo.commit()
    work("codex", [shell("true"), "Done."], "--worktree")
    assert (spent(repo, "task"), spent(repo, "branch")) == ({"web-7": 2200}, {"fix/web-7": 2200})
    folder = repo.git("worktree", "list").splitlines()[1].split()[0]
    repo.git("worktree", "remove", "--force", folder)
    assert (spent(repo, "task"), spent(repo, "branch")) == ({"web-7": 2200}, {"fix/web-7": 2200})


def test_gemini_through_a_subagent_a_switch_of_branch_and_a_resume(repo, model, work):
    script = [
        shell("sleep 1; git switch -c fix/web-7", cache_read=50),
        call("invoke_agent", {"agent_name": "generalist", "prompt": "Look around."}),
        call("complete_task", {"result": {"response": "Seen."}}, input=7000),
        "Done.",
    ]
    work("gemini", script, "--approval-mode", "default")
    work("gemini", ["Again."], "--resume", "latest")
    assert_billed(repo, model)
    assert len(spent(repo, "session")) == 1
    assert spent(repo, "branch") == {"fix/web-7": 10_400, "main": 1100}


def test_opencode_through_a_subagent_and_a_fork(repo, model, home):
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    variables = agent_environment(model, home) | {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
    variables["ANTHROPIC_BASE_URL"] += "/v1"
    model.script = [
        call("bash", {"command": "false", "description": "d"}, cache_read=50, cache_write=7),
        call("task", {"description": "d", "prompt": "p", "subagent_type": "general"}),
        Reply("Seen.", input=7000),
    ]
    for options in (("--title", "t"), ("--continue", "--fork")):
        command = [
            tool("opencode"),
            "run",
            "--model",
            "anthropic/claude-sonnet-4-6",
            *options,
            "Do the work.",
        ]
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
        subprocess.run(
            command, cwd=repo.root, env=variables | {"PWD": str(repo.root)}, check=True, timeout=180, **quiet
        )
    assert_billed(repo, model)
    assert sorted(spent(repo, "session").values()) == [1100, 10_407]


def test_codex_on_a_local_provider_costs_nothing(repo, model, work):
    options = "-c", 'model_provider="ollama"', "--model", "deepseek-r1:8b"
    work("codex", ["Done."], *options, env={"CODEX_OSS_BASE_URL": f"{model.url}/v1"})
    assert assert_billed(repo, model)["usd"] == 0


@pytest.mark.parametrize("terms", [{"inference_geo": "us"}, {"speed": "fast", "inference_geo": "us"}])
def test_claudes_own_dollars_agree_on_a_region_and_a_speed(repo, model, work, terms):
    def served(request, reply):
        events = scripted_model._anthropic(request, reply)
        events[0]["message"]["usage"] |= terms
        return events

    with patch.dict(scripted_model._ROUTES, {"/v1/messages": ("claude", served)}):
        done = json.loads(work("claude", [Reply("Done.", cache_read=5000, cache_write=700)]))
    assert assert_billed(repo, model)["usd"] == pytest.approx(done["total_cost_usd"])
