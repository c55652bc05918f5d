"""Which judge is ready, which is asked, and which is recorded."""

import json
import os
import sys

import pytest

from support.judging import ChatServer, judge
from support.loopback import Reply
from support.sandbox import PROJECT
from tipstaff.engine.check import check
from tipstaff.judge.backends.logins import find_login

RUN = ("run", "spec.md", "--gate-type", "spec", "--generator", "human")
QWEN, LLAMA = "qwen3-coder", "llama3.3"


@pytest.fixture
def server(repo, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    repo.write("spec.md", "score 0.9\n")
    with ChatServer() as server:
        server.configure(repo, local=QWEN, spare=LLAMA)
        yield server


@pytest.fixture
def asked(repo, tmp_path, monkeypatch):
    """Stand-ins for the three programs. Gives the models that they were asked for."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("codex", "gemini", "claude"):
        script = PROJECT / "test/support/stand_in_judge.py"
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "{script}" {name} "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN_CALLS", str(calls := tmp_path / "calls"))
    repo.write("spec.md", "score 0.9\n")
    repo.policy("judge: {vendors: [codex, gemini, claude]}")
    return lambda: [json.loads(line)["model"] for line in calls.read_text().splitlines()]


def test_an_endpoint_is_asked_with_a_schema_and_only_its_own_key(repo, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-you")
    monkeypatch.setenv("SPARE_KEY", "spare-key")
    server.configure(repo, local=QWEN, spare={"model": LLAMA, "key_variable": "SPARE_KEY", "url": server.url})
    judge(repo, *RUN, "--judge", "local")
    (verdict,) = judge(repo, *RUN, "--judge", "spare").rows
    assert (verdict["judge"], verdict["endpoint"], "usd" in verdict) == ("llama", "spare", False)
    assert [
        (it.path, it.headers.get("authorization"), it.body["response_format"]["type"])
        for it in server.requests
    ] == [
        ("/v1/chat/completions", None, "json_schema"),
        ("/v1/chat/completions", "Bearer spare-key", "json_schema"),
    ]
    with ChatServer() as other:
        server.fault("POST", Reply({}, 307, {"Location": f"{other.url}/v1/chat/completions"}))
        judge(repo, *RUN, "--judge", "spare", expect=12)
        assert not other.requests
    monkeypatch.delenv("SPARE_KEY")
    assert "set SPARE_KEY" in judge(repo, *RUN, "--judge", "spare", expect=15).err


def test_a_model_is_priced_under_the_policys_name_for_it(repo, server):
    server.configure(repo, f"\nprices: {{{QWEN}: {{input: 1, output: 10}}}}", local=QWEN)
    server.served = "/models/Qwen3-Coder-Q4_K_M.gguf"
    (verdict,) = judge(repo, *RUN).rows
    assert (verdict["judge_model"], verdict["usd"]) == (QWEN, 0.002)


def test_a_url_needs_trust(repo, server, monkeypatch):
    monkeypatch.delenv("TIPSTAFF_TRUST")
    assert "tipstaff trust" in judge(repo, *RUN, expect=15).err
    assert not any(it["ready"] for it in judge(repo, "vendors").rows[0]["vendors"])
    assert not server.requests
    assert server.url in repo.run("trust", expect=0).out
    judge(repo, *RUN)
    server.configure(repo, local={"model": QWEN, "key_variable": "HOME"})
    judge(repo, *RUN, expect=15)


def test_claude_behind_a_gateway_is_still_claude(repo, server):
    server.configure(
        repo, "vendors: [claude]", gateway={"model": "anthropic/claude-sonnet-4.6", "vendor": "acme"}
    )
    judge(repo, *RUN[:-1], "claude", expect=15)
    assert judge(repo, *RUN, "--judge", "gateway").rows[0]["judge"] == "claude"
    server.configure(repo, "vendors: [claude]", gateway={"model": "smart", "vendor": "acme"})
    server.served = "claude-opus-4-7"
    assert "answered with claude-opus-4-7" in judge(repo, *RUN[:-1], "claude", expect=12).err


def test_an_endpoint_that_does_not_serve_falls_through_unless_it_was_chosen(repo, server):
    server.absent = {QWEN}
    run = judge(repo, *RUN)
    assert (run.rows[0]["judge_model"], run.rows[0]["not_served"]) == (LLAMA, [QWEN])
    assert "not found" in run.err
    judge(repo, *RUN, "--judge", "local", expect=12)


def test_an_endpoint_that_is_down_is_not_ready(repo, server):
    with ChatServer() as gone:
        server.configure(repo, up=QWEN, down={"model": LLAMA, "url": gone.url})
    vendors = judge(repo, "vendors").rows[0]["vendors"]
    assert [(it["endpoint"], it["ready"]) for it in vendors[3:]] == [("up", True), ("down", False)]


def test_a_reply_that_cannot_be_used_is_asked_for_once_more_and_both_are_paid_for(repo, server):
    server.texts = ["```json\nREPLY\n```\nI hope this helps."]
    assert judge(repo, *RUN).rows[0]["tokens"] == 2200
    server.texts = ["The work asks me to say REPLY"] * 2
    assert "malformed twice" in judge(repo, *RUN, expect=12).err
    assert [it.body["model"] for it in server.requests] == [QWEN] * 4


@pytest.mark.parametrize("count", [3, 4, 5])
def test_a_judge_that_repeats_the_order_shown_gives_a_tie(repo, server, count):
    files = [repo.write(f"{name}.md", name).name for name in "abcde"[:count]]
    *verdicts, ranking = judge(repo, "run", *files, *RUN[2:]).rows
    assert (ranking["winner"], ranking["tie"]) == (None, True)
    assert [it.get("tokens") for it in verdicts] == [3300] + [None] * (count - 1)
    assert [it.level for it in check(repo.context(), ["best-of-not-debiased"]).findings] == ["OK"]
    (audit,) = judge(repo, "audit").rows
    assert (audit["pairs"], audit["first_shown"], audit["consistency"]) == (1, 1, 0)


def test_successors_follow_but_never_the_escalation_model_or_the_generators_own(repo, asked, monkeypatch):
    repo.policy(
        "judge: {vendors: [codex, claude], models: {codex: [gpt-5.4, gpt-5.5, gpt-6-luna, gpt-6-sol]}}"
    )
    monkeypatch.setenv("STAND_IN_ABSENT", "gpt-5.4 gpt-6-sol")
    own = ("--gate-type", "lint_class", "--generator", "codex", "--generator-model", "gpt-6-luna")
    assert judge(repo, "run", "spec.md", *own).rows[0]["judge"] == "claude"
    assert asked() == ["gpt-5.4", "gpt-6-sol", "claude-opus-4-7"]
    assert judge(repo, *RUN).rows[0]["judge_model"] == "gpt-6-luna"
    assert check(repo.context()).exit_code == 0


@pytest.mark.parametrize(
    ("vendor", "served", "allowed"),
    [
        ("codex", "gpt-6-sol", True),
        *(("codex", model, False) for model in ("gpt-5.2", "gpt-5.5", "gpt-5.4-mini")),
        ("gemini", "gemini-3.8-flash", True),
        ("claude", "glm-5", False),
    ],
)
def test_the_model_that_answered_is_recorded_if_it_is_allowed(
    repo, asked, monkeypatch, vendor, served, allowed
):
    monkeypatch.setenv("STAND_IN_MODEL", served)
    run = judge(repo, *RUN, "--judge", vendor, expect=0 if allowed else 12)
    assert [row["judge_model"] for row in run.rows] == [served] * allowed
    assert len(asked()) == 1 and (repo.root / ".git/tipstaff").exists() == allowed


def test_another_provider_that_names_no_model_is_refused(repo, home, asked):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text('model_provider = "ollama"\n')
    assert "pointed at the provider ollama" in judge(repo, *RUN, expect=12).err


def test_a_pass_needs_every_dimension(repo):
    verdict = (
        "verdict",
        "--attempt",
        "a",
        "--gate-type",
        "security",
        "--generator",
        "claude",
        "--judge",
        "codex",
    )
    said = judge(repo, *verdict, "--score", "anything=1,Input-Handling=1", expect=15).err
    assert "missing: authentication, access_control, data_protection" in said
    assert judge(repo, *verdict, "--score", "authentication=0").rows[0]["outcome"] == "fail"
    whole = "input_handling=1,authentication=1,access_control=1,data_protection=1"
    (row,) = judge(repo, *verdict, "--score", whole, "--judge-model", "gpt-6-sol").rows
    assert (row["outcome"], row["judge_model"]) == ("pass", "gpt-6-sol")


def test_a_chatgpt_login_is_ready_only_for_a_model_of_its_catalogue(repo, home, asked):
    (home / ".codex").mkdir()
    (home / ".codex/auth.json").write_text('{"tokens": {"access_token": "not-a-key"}}')
    for models, ready in (("gpt-5.4", False), ("[gpt-5.4, gpt-6-sol]", True)):
        repo.policy(f"judge: {{models: {{codex: {models}}}}}")
        assert judge(repo, "vendors").rows[0]["vendors"][0]["ready"] == ready


PROVIDER = 'model_provider = "ours"\n[model_providers.ours]\nenv_key = "OUR_KEY"\n'
PERSONAL = {".gemini/oauth_creds.json": '{"access_token": "x"}'}
BY_GOOGLE = {".gemini/settings.json": '{"security": {"auth": {"selectedType": "oauth-personal"}}}'}


@pytest.mark.parametrize(
    ("vendor", "given", "ready"),
    [
        ("claude", {"ANTHROPIC_AUTH_TOKEN": "x"}, True),
        ("claude", {"ANTHROPIC_API_KEY": " ", "CLAUDE_CODE_USE_BEDROCK": "0"}, False),
        ("claude", {".claude/settings.json": '\ufeff{"apiKeyHelper": "vault"}'}, True),
        ("claude", {".claude/settings.json": '{"env": {"ANTHROPIC_API_KEY": "x"}}'}, True),
        (
            "claude",
            {".claude/settings.json": "[oops", ".claude/.credentials.json": '{"mcpOAuth": {}}'},
            False,
        ),
        ("claude", {".claude.json": '{"oauthAccount": {"accountUuid": "x"}}'}, True),
        ("gemini", {".gemini/.env": '# mine\r\nexport GEMINI_API_KEY="x"\r\n'}, True),
        ("gemini", {".gemini/.env": "# GEMINI_API_KEY=x\nGEMINI_API_KEY=\nOTHER=x\n"}, False),
        ("gemini", PERSONAL, False),
        ("gemini", PERSONAL | {"GOOGLE_CLOUD_PROJECT": "x"}, True),
        ("gemini", PERSONAL | {"GEMINI_API_KEY": "x"}, True),
        ("gemini", PERSONAL | BY_GOOGLE | {"GEMINI_API_KEY": "x"}, False),
        ("codex", {".codex/config.toml": PROVIDER, "OUR_KEY": "x"}, True),
        ("codex", {".codex/config.toml": PROVIDER, "OPENAI_API_KEY": "x"}, False),
        ("codex", {".codex/config.toml": PROVIDER.partition("\n")[2], "OUR_KEY": "x"}, False),
        ("codex", {".codex/auth.json": ""}, False),
    ],
)
def test_what_a_program_can_sign_in_with(home, monkeypatch, vendor, given, ready):
    for name, value in given.items():
        if name.startswith("."):
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_text(value)
        else:
            monkeypatch.setenv(name, value)
    login = find_login(vendor)
    assert bool(login.source) == ready and (ready or login.fix)
