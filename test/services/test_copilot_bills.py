"""The real Copilot CLI works against a model that meters what it serves, and `usage` gives the same sums."""

import json
import os
import signal
import subprocess

import pytest

from support.agent_programs import agent_command, agent_environment, logged, run_agent
from support.scripted_model import Reply, ScriptedModel, call, shell
from support.waiting import wait_for

SUBAGENT = {"name": "n", "description": "d", "prompt": "p", "agent_type": "general-purpose", "mode": "sync"}


@pytest.fixture
def model(repo):
    repo.commit()
    with ScriptedModel() as model:
        yield model


def assert_billed(repo, model):
    (row,) = repo.run("usage", "--json", "--by", "agent", expect=0).rows
    bill = model.bill
    assert (row["agent"], row["tokens"]) == ("copilot", bill["input"] + bill["cache_write"] + bill["output"])
    assert (row["cache_read_tokens"], row["unpriced_tokens"]) == (bill["cache_read"], 0)


def test_through_a_subagent_a_switch_of_branch_a_compaction_a_resume_and_a_kill(repo, home, model):
    summary = Reply("<overview>The work so far.</overview>", input=2222)
    model.aside = lambda it: summary if "<overview>" in json.dumps(it.body["messages"][-1]) else None
    model.script = [
        shell("false", "true", cache_read=5000),
        call("task", SUBAGENT),
        shell("true", input=30),
        "The subagent is done.",
        shell("sleep 1; git switch --create fix; sleep 1"),
        shell("true", input=125_000),
        shell("sleep 1"),
        "Done.",
    ]
    assert run_agent("copilot", model, repo.root, home).returncode == 0
    assert not model.script and any(request.reply is summary for request in model.requests)
    assert_billed(repo, model)
    by_branch = {row["branch"]: row["tokens"] for row in repo.run("usage", "--json", "--by", "branch").rows}
    assert by_branch["main"] == 4530 and by_branch["fix"] > 125_000

    model.script = [shell("true", input=7), shell("sleep 10")]
    resume, environment = agent_command("copilot", "--continue"), agent_environment(model, home)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(resume, cwd=repo.root, env=environment, start_new_session=True, **quiet) as program:
        # A kill loses the rows that are not yet written.
        started = '"type":"tool.execution_start"'
        wait_for(lambda: logged("copilot", home).count(started) == 9 or program.poll() is not None)
        os.killpg(program.pid, signal.SIGKILL)
    (log,) = home.glob(".copilot/session-state/*/events.jsonl")
    assert not model.script and log.read_text().count('"session.shutdown"') == 1
    assert_billed(repo, model)
    assert [(it["agent"], it["calls"]) for it in repo.run("sessions", "--json").rows] == [("copilot", 9)]


def test_with_a_provider_that_charges_for_writing_to_the_cache(repo, home, model):
    model.script = [Reply("Done.", cache_read=5000, cache_write=700)]
    provider = {"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_BASE_URL": model.url}
    done = run_agent("copilot", model, repo.root, home, env=provider | {"COPILOT_MODEL": "claude-sonnet-4.6"})
    assert done.returncode == 0 and not model.script, done.stderr
    assert_billed(repo, model)
