"""The real Codex works from JavaScript on its default model, and its log and its stream are read."""

import json
import re
import subprocess
import sys

import pytest

from support import mcp_tracker
from support.agent_programs import WITHOUT_CODE_MODE, agent_environment, run_agent
from support.sandbox import tool
from support.scripted_model import Call, Reply, ScriptedModel, call, javascript, shell

TRACKER = "-c", f'mcp_servers.beads={{command="{sys.executable}", args=["{mcp_tracker.__file__}"]}}'


@pytest.fixture
def work(repo, home):
    repo.write(".beads/issues.jsonl", '{"id": "web-7", "status": "in_progress"}\n')
    repo.write("pytest", "#!/bin/sh\nsleep $1\necho '=== 3 failed, 9 passed in 0.1s ==='\nexit 1\n").chmod(
        0o755
    )
    repo.commit()

    def run(script, *options, aside=lambda request: None):
        with ScriptedModel(script, aside) as model:
            done = run_agent("codex", model, repo.root, home, *options)
        assert done.returncode == 0 and not model.script, done.stdout + done.stderr
        return done.stdout

    return run


def shown(repo):
    [row] = repo.run("sessions", "--json", expect=0).rows
    return repo.run("sessions", "show", row["session"], "--json", expect=0).rows[0]


def calls(page):
    return [(it["tool"], it["command"] or "", it["outcome"]) for it in page["steps"] if it["kind"] == "call"]


def patch(old, new):
    return call(
        "apply_patch", f"*** Begin Patch\n*** Update File: cart.py\n@@\n-{old}\n+{new}\n*** End Patch"
    )


@pytest.mark.parametrize("options", [(), WITHOUT_CODE_MODE])
def test_each_call_counts_once_with_and_without_code_mode(repo, work, options):
    mcp = [Call(name, {"id": "web-7"}, "mcp__beads") for name in ("claim", "reopen")]
    work([shell("git status", "cat missing", input=7), Reply(calls=mcp), "Done."], *TRACKER, *options)
    page = shown(repo)
    assert calls(page) == [
        ("exec_command", "git status", "ok"),
        ("exec_command", "cat …", "failed"),
        ("mcp__beads__claim", "", "ok"),
        ("mcp__beads__reopen", "", "failed"),
    ]
    assert (page["calls"], page["task"]) == (4, "web-7")


def test_edits_and_scripts_that_throw(repo, work):
    repo.write("cart.py", "one\n")
    throws = javascript(
        'await tools.exec_command({cmd: ["git", "status"].join(" ")}); throw new Error("no");'
    )
    work([patch("one", "two"), throws, *(patch(old, "x") for old in "abcde")])
    page = shown(repo)
    assert calls(page) == [
        ("apply_patch", "", "ok"),
        ("exec_command", "git status", "ok"),
        ("exec", "", "failed"),
        *[("apply_patch", "", "failed")] * 5,
    ]
    [loop] = page["findings"]
    assert "5 edits of cart.py were rejected" in loop["message"]


@pytest.mark.parametrize("waiter", ["wait", "write_stdin"])
def test_waiting_for_a_long_run_is_no_loop_and_its_failure_is_seen(repo, work, tmp_path, waiter):
    def waits(request):
        last = json.dumps([it["output"] for it in request.body["input"] if "output" in it][-1:])
        if cell := re.search(r"running with cell ID (\d+)", last):
            return call("wait", {"cell_id": cell[1], "yield_time_ms": 300})
        if process := re.search(r'session_id\\":(\d+)', last):
            return call("write_stdin", {"session_id": int(process[1])})
        return None

    start = {
        "wait": javascript(
            '// @exec: {"yield_time_ms": 300}\nawait tools.exec_command({cmd: "./pytest 3"});'
        ),
        "write_stdin": call("exec_command", {"cmd": "./pytest 6", "yield_time_ms": 250}),
    }[waiter]
    (stream := tmp_path / "stream").write_text(work([start, "All tests pass."], aside=waits))
    page = shown(repo)
    assert (waiter, "", "ok") in calls(page)
    assert [it["kind"] for it in page["findings"]] == ["false_success_claim"]
    checked = repo.run("sessions", "check", "--json", str(stream), expect=0).rows
    assert [it["kind"] for it in checked] == ["false_success_claim"]


def test_a_subagent_is_judged_on_its_own_calls(repo, work):
    own = [shell("./pytest 0"), "All tests pass."]
    spawn = call("spawn_agent", {"message": "Test it.", "task_name": "tester"})
    script = [shell("git status"), spawn, call("wait_agent", {}), "Done."]
    work(script, aside=lambda it: own.pop(0) if '"recipient": "/root/tester"' in it.conversation else None)
    page = shown(repo)
    assert [name for name, _, _ in calls(page)] == [
        "exec_command",
        "spawn_agent",
        "wait_agent",
        "exec_command",
    ]
    assert [it["kind"] for it in page["findings"]] == ["false_success_claim"]


def test_a_change_of_tier_between_two_turns_is_priced(repo, home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with (
        ScriptedModel([Reply("Done.", input=100_000, output=0)] * 3) as model,
        subprocess.Popen(
            [tool("codex"), "app-server"], cwd=repo.root, env=agent_environment(model, home), **pipes
        ) as server,
    ):

        def ask(method, given, until=None):
            print(
                json.dumps({"id": method, "method": method, "params": given}), file=server.stdin, flush=True
            )
            rows = map(json.loads, server.stdout)
            return next(
                it for it in rows if "error" in it or it.get("method", "result") == (until or "result")
            )

        ask("initialize", {"clientInfo": {"name": "test", "version": "1"}})
        thread = ask("thread/start", {})["result"]["thread"]["id"]
        for tier in (None, "priority", None):
            turn = {"threadId": thread, "input": [{"type": "text", "text": "Go."}], "serviceTier": tier}
            ask("turn/start", turn, until="turn/completed")
        server.stdin.close()
        server.stdout.read()
    assert [request.body.get("service_tier") for request in model.requests] == [None, "priority", None]
    [row] = repo.run("usage", "--json", "--by", "agent", expect=0).rows
    assert row["usd"] == pytest.approx(0.8 + 1.6 + 0.8)
