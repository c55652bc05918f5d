"""The real opencode 2 works against a model that meters what it serves."""

import json
import subprocess

import pytest

from support.agent_programs import agent_environment
from support.sandbox import tool
from support.scripted_model import Reply, ScriptedModel, call, shell

RED = "echo '=== 1 failed, 2 passed in 0.12s ==='; exit 1"


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def opencode(repo, home, model):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "not-a-key"},
        "models": {"gpt-4.1": {"limit": {"context": 200_000, "output": 8000}}},
    }
    settings = {"model": "scripted/gpt-4.1", "provider": {"scripted": provider}, "share": "disabled"}
    repo.write(home / ".config/opencode/opencode.json", json.dumps(settings))
    switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    variables = agent_environment(model, home) | {f"OPENCODE_DISABLE_{name}": "1" for name in switches}

    def run(program, *arguments, script=(), **more):
        model.script = list(script)
        done = subprocess.run(
            [tool(program), *arguments],
            cwd=repo.root,
            env=variables | {"PWD": str(repo.root)} | more,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0 and not model.script, done.stdout + done.stderr
        return done.stdout

    return run


def assert_billed(repo, model, **options):
    [row] = repo.run("usage", "--json", "--by", "agent", expect=0, **options).rows
    bill = model.bill
    assert (row["tokens"], row["cache_read_tokens"]) == (bill["input"] + bill["output"], bill["cache_read"])
    assert row["unpriced_tokens"] == 0


def test_a_title_a_subagent_and_a_fork_are_billed_once_and_the_rules_see_the_commands(repo, model, opencode):
    repo.write("bin/pytest", f"#!/bin/sh\n{RED}\n").chmod(0o755)
    script = [
        call("subagent", {"agent": "general", "description": "d", "prompt": "p"}, cache_read=50),
        Reply("Seen.", input=7000),
        shell("bin/pytest"),
        "All tests pass.",
    ]
    opencode("opencode-2", "run", "--standalone", "--auto", "Do the work.", script=script)
    opencode("opencode-2", "run", "--standalone", "--auto", "--continue", "--fork", "Go on.")
    assert any(not request.offers_tools for request in model.requests), "no title was asked for"
    assert_billed(repo, model)
    fork, first = repo.run("sessions", "--json", expect=0).rows
    assert (fork["tokens"], fork["calls"], first["calls"]) == (1100, 0, 2)
    found = [it for it in repo.run("doctor", "--json", expect=0).rows if it["level"] == "WARN"]
    assert [(it["kind"], it["subject"]) for it in found] == [("false_success_claim", first["session"])]

    exported = opencode("opencode-2", "session", "export", "--standalone", first["session"])
    path = repo.write(repo.root.parent / "exports/first.json", exported)
    assert [it["kind"] for it in repo.run("sessions", "check", "--json", str(path)).rows] == [
        "false_success_claim"
    ]
    repo.policy(f"sources: {{opencode: {{path: '{path.parent}'}}}}")
    [alone] = repo.run("sessions", "--json", expect=0).rows
    assert alone["tokens"] == first["tokens"] - 7100


def test_a_session_that_both_versions_worked_on_is_billed_once(repo, model, opencode):
    # opencode 1 keeps no count of the request for a title.
    script = [shell("false", input=185_000 + 10_000), Reply("A summary.", input=3000), "Done."]
    model.aside = lambda it: None if it.offers_tools else model.script.pop(0)
    opencode("opencode", "run", "--title", "t", "Do the work.", script=script)
    model.aside = lambda it: None
    opencode("opencode-2", "run", "--standalone", "--auto", "--continue", "Go on.", script=[shell("true")])
    assert_billed(repo, model)
    [session] = repo.run("sessions", "--json", expect=0).rows
    assert session["calls"] == 2


def test_the_database_that_a_variable_names(repo, model, opencode):
    opencode("opencode-2", "run", "--standalone", "--auto", "Do the work.", OPENCODE_DB="work.sqlite")
    assert_billed(repo, model, env={"OPENCODE_DB": "work.sqlite"})
