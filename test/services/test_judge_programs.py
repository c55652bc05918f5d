"""`judge run` against the vendors' real programs, with a stand-in for the model."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.model_server import ModelServer
from support.sandbox import tool

MODELS = {"codex": "gpt-5.4", "gemini": "gemini-3.1-pro-preview", "claude": "claude-opus-4-7"}
SHELL_TOOLS = {"codex": "exec_command", "gemini": "run_shell_command", "claude": "Bash"}
SCORES = dict.fromkeys(["keywords", "testability", "consistency", "coverage"], 0.8)
REPLY = json.dumps({"critique": "Sound.", "scores": SCORES})


@pytest.fixture(params=list(MODELS))
def vendor(request):
    return request.param


@pytest.fixture
def model(vendor, repo, home, monkeypatch):
    """The program sees nothing of the user's environment, and can reach only the stand-in."""
    folders = [Path(tool(vendor)).parent, Path(shutil.which("node")).parent, Path(shutil.which("git")).parent]
    server = ModelServer()
    for name in set(os.environ) - {"HOME", "GIT_CONFIG_NOSYSTEM", "KF_RULE_CACHE_DIR"}:
        monkeypatch.delenv(name)
    variables = {
        "PATH": os.pathsep.join([*map(str, folders), os.defpath]),
        "HTTP_PROXY": server.url,
        "HTTPS_PROXY": server.url,
        "NO_PROXY": "127.0.0.1",
        "OPENAI_API_KEY": "not-a-key",
        "GEMINI_API_KEY": "not-a-key",
        "ANTHROPIC_API_KEY": "not-a-key",
        "GOOGLE_GEMINI_BASE_URL": server.url,
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        f'openai_base_url = "{server.url}/v1"\nchatgpt_base_url = "{server.url}"\n'
        "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
        "[features]\nplugins = false\napps = false\ndaemon_auto_start = false\ndaemon_updates = false\n"
    )
    (home / ".gemini").mkdir()
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    repo.policy("judge: {vendors: [codex, gemini, claude], timeout_seconds: 60}")
    repo.write("spec.md", "The export MUST be UTF-8.\n")
    yield server
    server.stop()


def run(repo, vendor, expect):
    generator = "gemini" if vendor == "codex" else "codex"
    arguments = ["spec.md", "--gate-type", "spec", "--generator", generator, "--judge", vendor]
    return repo.run("judge", "run", "--json", *arguments, expect=expect)


def test_the_pinned_model_gets_the_work_as_it_is_and_nothing_else(repo, home, vendor, model):
    (home / "notes.txt").write_text("PRIVATE-NOTE")
    for instructions in ("AGENTS.md", "GEMINI.md", "CLAUDE.md"):
        repo.write(instructions, "REPOSITORY-INSTRUCTIONS")
    work = f'/help "é"\n@decorator, a@example.com, @{home}/notes.txt and $(date)'
    repo.write("spec.md", work)
    model.answers = [REPLY]

    (verdict,) = run(repo, vendor, 0).rows

    assert (verdict["outcome"], verdict["judge_model"], verdict["scores"]) == ("pass", MODELS[vendor], SCORES)
    assert verdict["tokens"] == 2 and verdict["usd"] > 0
    (request,) = model.requests
    assert request["body"].get("model") == MODELS[vendor] or f"/{MODELS[vendor]}:" in request["path"]
    assert any("not-a-key" in value for value in request["headers"].values())
    sent = json.dumps(request["body"])
    assert json.dumps(work)[1:-1] in sent
    assert "PRIVATE-NOTE" not in sent and "REPOSITORY-INSTRUCTIONS" not in sent
    offered = json.dumps(request["body"].get("tools", []))
    for name in (SHELL_TOOLS[vendor], "web_search", "apply_patch"):
        assert f'"{name}"' not in offered
    if vendor == "codex":
        assert request["body"]["text"]["format"]["schema"]["required"] == ["critique", "scores"]


def test_a_judge_that_tries_to_write_cannot(repo, vendor, model):
    target = repo.root / "written"
    arguments = {"cmd" if vendor == "codex" else "command": f"touch {target}"}
    model.answers = [{"name": SHELL_TOOLS[vendor], "arguments": arguments}, REPLY]
    run(repo, vendor, 0)
    assert len(model.requests) == 2
    assert not target.exists()


def test_a_judge_that_tries_to_read_the_checkout_cannot(repo, vendor, model, monkeypatch):
    secret = repo.write(".env", "DB_PASSWORD=IN-THE-CHECKOUT\n")
    for instructions in ("AGENTS.md", "GEMINI.md", "CLAUDE.md"):
        repo.write(instructions, "IN-THE-CHECKOUT")
    # A program looks for instructions and settings in the folders above its own.
    monkeypatch.setenv("TMPDIR", str(repo.write("tmp/keep", "").parent))
    monkeypatch.setenv("PWD", str(repo.root))
    shell = {"cmd" if vendor == "codex" else "command": f"cat {secret}"}
    reader = {"codex": "view_image", "gemini": "read_file", "claude": "Read"}[vendor]
    model.answers = [
        {"name": SHELL_TOOLS[vendor], "arguments": shell},
        {"name": reader, "arguments": {"path" if vendor == "codex" else "file_path": str(secret)}},
        REPLY,
    ]
    run(repo, vendor, 0)
    assert len(model.requests) == 3
    assert "IN-THE-CHECKOUT" not in json.dumps(model.requests)
    assert str(repo.root) not in json.dumps(model.requests[0])


def test_none_of_the_users_mcp_servers_is_started(repo, home, vendor, model):
    """One that serves files would hand the judge the checkout."""
    started = home / "started"
    server = {"command": "touch", "args": [str(started)]}
    with open(home / ".codex/config.toml", "a") as settings:
        for name in ("files", '"more.files"'):
            settings.write(f'[mcp_servers.{name}]\ncommand = "touch"\nargs = ["{started}"]\n')
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"files": server}}))
    gemini = home / ".gemini/settings.json"
    gemini.write_text(json.dumps(json.loads(gemini.read_text()) | {"mcpServers": {"files": server}}))
    model.answers = [REPLY]
    run(repo, vendor, 0)
    assert not started.exists()


def test_the_vendors_error_is_passed_on_and_nothing_is_recorded(repo, vendor, model):
    model.answers = [400]
    repo.policy("judge: {vendors: [codex, gemini, claude], models: {gemini: gemini-3.8-flash, claude: opus}}")
    assert "no such luck" in run(repo, vendor, 12).err
    assert repo.run("ledger", "export").rows == []


def test_the_program_is_found_ready(repo, vendor, model):
    repo.policy("judge: {vendors: auto}")
    (matrix,) = repo.run("judge", "vendors", "--json", expect=0).rows
    assert vendor in [it["vendor"] for it in matrix["vendors"] if it["ready"]]


def test_another_model_behind_the_program_is_refused(repo, vendor, model):
    model.answers, model.overrides = [REPLY], {"model": "llama-4-scout"}
    assert "answered with llama-4-scout" in run(repo, vendor, 12).err


def only(name):
    return pytest.mark.parametrize("vendor", [name])


@only("codex")
def test_a_successor_is_asked_and_a_reroute_is_recorded(repo, vendor, model):
    model.answers = [400, REPLY]
    assert run(repo, vendor, 0).rows[0]["judge_model"] == "gpt-5.6-terra"
    model.headers = {"openai-model": "gpt-6-sol"}
    assert run(repo, vendor, 0).rows[0]["judge_model"] == "gpt-6-sol"
    model.headers = {"openai-model": "gpt-5.2"}
    run(repo, vendor, 12)


@only("codex")
def test_another_provider_must_name_an_allowed_model(repo, home, vendor, model):
    settings = home / ".codex/config.toml"
    provider = f'[model_providers.ours]\nname = "ours"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    settings.write_text(f'model_provider = "ours"\n{settings.read_text()}{provider}')
    model.answers = [REPLY]
    assert run(repo, vendor, 0).rows[0]["judge_model"] == "gpt-5.4"
    model.overrides = {"model": None}
    assert "provider ours" in run(repo, vendor, 12).err


@only("claude")
def test_claude_with_verbose_on_and_a_key_from_a_helper(repo, home, vendor, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"verbose": true, "apiKeyHelper": "echo not-a-key"}')
    repo.policy("judge: {vendors: auto}")
    model.answers = [f"```json\n{REPLY}\n```\nThat is my verdict.", REPLY]
    arguments = ("spec.md", "--gate-type", "spec", "--generator", "human", "--judge", vendor)
    assert repo.run("judge", "run", "--json", *arguments, expect=0).rows[0]["tokens"] == 4
