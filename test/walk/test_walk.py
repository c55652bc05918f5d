"""Starts every command afresh on the demo, as a user does, and uses every dependency on the way.

The other suites fork a warm process, which hides what goes wrong at start-up, and see only `.venv`.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from datetime import UTC, datetime
from xml.etree import ElementTree

import pexpect
import pytest
import typer
import zstandard
from pexpect.popen_spawn import PopenSpawn

import tipstaff
from support.agent_logs import Claude, codex_header, codex_record, write
from support.judging import ChatServer
from support.postgres import postgres_server
from support.sandbox import Run, Sandbox
from tipstaff.cli.app import build_app

CLAUDE_CODES_DEFAULT_MODEL = "claude-opus-5-6"
"""What Claude Code 2.1.358 asks for when it is told no model."""
SECONDS = 300
GATE = "--gate-type spec --generator claude"


def commands(command, path=()):
    """Yields the words of every command that does something by itself."""
    below = getattr(command, "commands", {})
    if path and (not below or command.invoke_without_command):
        yield path
    for name, subcommand in below.items():
        yield from commands(subcommand, (*path, name))


COMMANDS = set(commands(typer.main.get_command(build_app())))


class User:
    """Runs one installation in the demo, with nothing in the environment but a scratch home and git."""

    def __init__(self, program, home, folder):
        self.program = str(program)
        self.folder = folder
        path = [str(program.parent), os.path.dirname(shutil.which("git")), os.defpath]
        self.environment = {"HOME": str(home), "PATH": os.pathsep.join(path), "LANG": "C.UTF-8"}
        self.unused = set(COMMANDS)

    def _command(self, line):
        words = shlex.split(line)
        self.unused.discard(tuple(words[:2]) if tuple(words[:2]) in COMMANDS else tuple(words[:1]))
        return [self.program, *words]

    def run(self, line, expect=0, stdin="", **variables):
        options = {"cwd": self.folder, "env": self.environment | variables, "timeout": SECONDS}
        done = subprocess.run(self._command(line), input=stdin, capture_output=True, text=True, **options)
        report = f"tipstaff {line}\n{done.stderr}{done.stdout[-4000:]}"
        assert done.returncode == expect, report
        assert not re.search(r"Traceback|Warning: ", done.stderr), report
        assert not re.search(r'"level": ?"ERROR"|^ERROR', done.stdout, re.MULTILINE), report
        return Run(done)

    def rows(self, line, **options):
        return self.run(f"{line} --json", **options).rows

    def start(self, line):
        """Starts a command to talk to through pipes."""
        return PopenSpawn(
            self._command(line), SECONDS, cwd=self.folder, env=self.environment, encoding="utf-8"
        )

    def at_terminal(self, line, expect=0, prompt="", keys=""):
        """Gives what the command shows, after answering its prompt."""
        program, *words = self._command(line)
        options = {"cwd": self.folder, "env": self.environment | {"TERM": "xterm"}, "timeout": SECONDS}
        with pexpect.spawn(program, words, encoding="utf-8", dimensions=(200, 120), **options) as child:
            shown = ""
            if prompt:
                child.expect_exact(prompt)
                shown = child.before
                child.send(keys)
            shown += child.read()
        assert child.exitstatus == expect and "Traceback" not in shown, shown
        return shown

    def add_to_policy(self, text):
        with open(self.folder / "policy.yaml", "a") as policy:
            print(text, file=policy)


def look_around(user):
    assert user.run("--version").out == f"tipstaff {tipstaff.__version__}\n"
    listing = user.run("--help").out
    assert [name for name, *_ in COMMANDS if name not in listing] == []
    assert "--by" in user.run("usage --help").out
    assert "_TIPSTAFF_COMPLETE" in user.run("completion bash").out
    assert "sources" in json.loads(user.run("schema policy").out)["properties"]
    assert "stuck_minutes" in user.run("policy show").out
    assert {row["source"]: row["status"] for row in user.rows("sources")} == dict.fromkeys(
        ("ledger", "claude", "codex"), "ok"
    )
    assert "nothing is saved" in user.run("restore").out
    assert "task_fc3ca90d" in user.run("tasks").out
    assert "hub-reviewer" in user.run("tasks show task_fc3ca90d").out
    assert "codex/shipping-zones" in user.at_terminal("status")


def find_trouble(user):
    found = {row["kind"] for row in user.rows("doctor", expect=10) if row["level"] in ("FAIL", "WARN")}
    assert found >= {"duplicate_pull_request", "stranded_work", "colliding_work", "hook_bypassed"}
    assert "Review rejection loop" in user.at_terminal("doctor", expect=10)
    assert "claude/gift-cards" in user.run("doctor --format html", expect=10).out
    assert json.loads(user.run("doctor --format sarif", expect=10).out)["runs"][0]["results"]
    assert ElementTree.fromstring(user.run("doctor --format junit", expect=10).out).findall(".//failure")
    session = next(row for row in user.rows("sessions") if row["session"].startswith("3f8e"))
    assert "git commit" in user.run("sessions show 3f8e").out
    assert user.run(f"sessions check --json {shlex.join(session['paths'])}").of("hook_bypassed")


def judge_branches(user):
    """Adds two branches that only a merge inside a file can judge. The demo's own need none."""
    shop = Sandbox(user.folder)

    def change_rate(branch, line, rate):
        shop.git("switch", "--quiet", branch)
        rates = (user.folder / "rates.txt").read_text().splitlines(keepends=True)
        rates[line] = f"zone {line}: {rate}\n"
        shop.write("rates.txt", "".join(rates))
        shop.commit(f"Charge {rate} in zone {line}")

    shop.write("rates.txt", "".join(f"zone {line}: 1\n" for line in range(9)))
    shop.commit("List the rates")
    for branch, line in (("squashed", 2), ("conflicting", 4)):
        shop.git("branch", branch, "main")
        change_rate(branch, line, 2)
    change_rate("main", 4, 3)
    shop.git("merge", "--squash", "squashed")
    shop.commit("Change the rates")
    change_rate("main", 0, 4)
    assert {row["branch"]: (row["state"], row["merges"]) for row in user.rows("branches --all")} == {
        "squashed": ("landed", None),
        "conflicting": ("active", "conflict"),
        "claude/search": ("landed", None),
        "claude/gift-cards": ("stranded", "clean"),
        "claude/free-shipping": ("active", "clean"),
        "codex/shipping-zones": ("active", None),
    }
    shop.git("worktree", "add", "--quiet", ".git/squashed", "squashed")
    assert [row["status"] for row in user.rows("prune --apply --if-landed squashed")] == ["done"]


def count_spend(user):
    logs = user.folder / ".git/demo-logs"
    write(
        logs / "claude/projects/new/s1.jsonl",
        Claude(user.folder, model=CLAUDE_CODES_DEFAULT_MODEL).answer(9000),
    )
    plain = write(logs / "old.jsonl", codex_header(user.folder), codex_record(4000))
    (logs / "codex/sessions/rollout-old.jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    models = {row["model"]: row for row in user.rows("usage --by model") if row["model"]}
    assert {name: row["tokens"] for name, row in models.items()} == {
        "claude-sonnet-4-6": 740_000,
        CLAUDE_CODES_DEFAULT_MODEL: 9000,
        "gpt-5.4": 100_000,
    }
    assert [name for name, row in models.items() if not row["usd"]] == []
    assert "$" in user.at_terminal("usage --by branch")


def keep_a_ledger(user):
    user.run("ledger record task.created task=web-1 title=Search")
    opened = {"event": "pr.opened", "number": 90, "branch": "search", "title": "Search"}
    opened |= {"ts": datetime.now(UTC).isoformat(), "body": "```\nTask: task_fc3ca90d\n```\n\nTask: web-1"}
    user.run("ledger import -", stdin=json.dumps(opened))
    assert "#90" in user.run("tasks show web-1").out
    events = user.run("ledger export").out
    with postgres_server("fsync=off") as server:
        user.run("ledger import -", stdin=events, TIPSTAFF_STORE=server.url())
        assert "#90" in user.run("tasks show web-1", TIPSTAFF_STORE=server.url()).out


def intervene(user):
    assert "hold_agent" in {row["action"] for row in user.rows("act")}
    user.run("act --apply --allow-deferred")
    assert user.rows("act status")[0]["actions_left"] < 20
    shop = Sandbox(user.folder)
    shop.git("switch", "--quiet", "--create", "agent/task_fc3ca90d")
    call = {"session_id": "s2", "cwd": str(user.folder), "hook_event_name": "PreToolUse", "tool_name": "Bash"}

    def ask_guard(command, expect):
        return user.run("guard --claude", expect, json.dumps(call | {"tool_input": {"command": command}}))

    assert "task_fc3ca90d" in ask_guard("make", expect=2).err
    assert ask_guard("tipstaff status", expect=0).err == ""
    user.run(f"act undo --cycle {user.rows('act log')[0]['cycle']}")
    assert ask_guard("make", expect=0).err == ""
    shop.git("switch", "--quiet", "main")


def keep_knowledge(user):
    Sandbox(user.folder).git("switch", "--quiet", "--create", "use-pnpm")
    user.run("episode start")
    for advice in ("Use pnpm, never npm", "Keep prices in cents", "Tabs, not spaces"):
        user.run(f"knowledge note '{advice}' --class constraint")
    user.run("knowledge derive --dry-run")
    assert "written" in user.run("derive").out
    user.run("episode compact")
    user.run("episode end")
    ids = {row["title"]: row["id"] for row in user.rows("knowledge candidates")}
    user.run(f"knowledge promote {ids['Use pnpm, never npm']} --evidence 'CI has only pnpm'")
    user.run(f"knowledge reject {ids['Tabs, not spaces']} --reason 'a matter of taste'")
    assert "0 promoted" in user.at_terminal("knowledge review", prompt="[q]uit: ", keys="q")
    assert "Use pnpm" in user.run("knowledge list pnpm").out
    assert "Use pnpm" in user.run("context").out


def ask_judges(user):
    token = "ghp_" + "aB3dE6gH9" * 4
    (user.folder / "spec.md").write_text(f"Export the orders, with {token}.\n")
    with ChatServer() as server:
        endpoints = {"local": {"url": f"{server.url}/v1", "model": "qwen3-coder"}}
        user.add_to_policy(f"judge: {{vendors: [local, claude], endpoints: {json.dumps(endpoints)}}}")
        user.run("trust")
        assert "local" in user.run("judge vendors").out
        assert "local" in user.run(f"judge gate {GATE}").out
        assert user.rows(f"judge run spec.md {GATE}")[0]["outcome"] == "pass"
        assert "Export the orders" in server.briefs[0] and token not in server.briefs[0]
        scores = "keywords=0.9,testability=0.9,consistency=0.9,coverage=0.9"
        verdict = user.rows(f"judge verdict --attempt a1 --judge local --score {scores} {GATE}")
        assert verdict[0]["outcome"] == "pass"
        assert user.rows("judge run conflicting --generator claude")[0]["branch"] == "conflicting"
    assert "general@1" in user.run("judge rubric").out
    assert "opus" in user.run("judge tier --tier sonnet --shift 1").out
    assert "c.md" in user.run("judge shuffle a.md b.md c.md --seed 42").out
    assert user.rows("judge rank --ranking b.md,a.md --ranking b.md,a.md")[0]["winner"] == "b.md"
    pair = {"judge_model": "flipping-model", "verdict_ab": "A", "verdict_ba": "B"}
    assert "flipping-model" in user.run("judge audit -", stdin=json.dumps(pair)).out


def serve_mcp(user):
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "walk", "version": "1"},
    }
    server = user.start("mcp")

    def send(method, params, **more):
        server.sendline(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}))

    def ask(method, params):
        send(method, params, id=method)
        server.expect_exact("\n")
        return json.loads(server.before)["result"]

    try:
        assert ask("initialize", greeting)["serverInfo"]["name"] == "tipstaff"
        send("notifications/initialized", {})
        rubric = ask("tools/call", {"name": "get_rubric", "arguments": {"id": "general@1"}})
        assert rubric["structuredContent"]["dimensions"]
    finally:
        server.sendeof()
    assert server.proc.wait(SECONDS) == 0


def set_up_rules_and_hooks(user):
    (user.folder / "policy.yaml").unlink()
    user.run("init")
    user.run("rules new no-leftovers")
    user.run("trust")
    assert "no-leftovers" in user.run("rules list").out
    assert "stranded" in user.run("rules show stranded-work").out
    user.run("hooks install")
    user.run("hooks install --claude")
    assert "guard" in (user.folder / ".claude/settings.json").read_text()
    (user.folder / ".beads").mkdir()
    (user.folder / ".beads/issues.jsonl").write_text('<<<<<<< HEAD\n{"id":"bd-1","status":"open"}\n')
    Sandbox(user.folder).git("add", ".beads", ".ai")
    assert "issues.jsonl:1" in user.run("watch --hook pre-commit", expect=11).out
    user.run("waive --all --reason 'old debt' --until 2099-06-30")
    user.run("watch")
    user.run("hooks uninstall")


def run_the_tests(user):
    def name(settings):
        Sandbox(user.folder).policy(f"verify: {settings}\n")
        user.run("trust")

    Sandbox(user.folder).git("switch", "--quiet", "--force", "main")
    name("{command: [sleep, '60'], timeout_minutes: 0.01}")
    assert "cut off" in user.run("verify", expect=12).out
    name("{command: [git, status]}")
    assert "passed" in user.at_terminal("verify")
    assert "passed" in user.at_terminal("verify HEAD")
    assert "no source lists #9999" in user.run("verify --pr 9999", expect=2).err


STAGES = (
    look_around,
    find_trouble,
    judge_branches,
    count_spend,
    keep_a_ledger,
    intervene,
    keep_knowledge,
    ask_judges,
    serve_mcp,
    set_up_rules_and_hooks,
    run_the_tests,
)


def test_every_command_gives_its_answer(program, home, tmp_path):
    user = User(program, home, tmp_path)
    user.run("demo shop")
    user.folder = tmp_path / "shop"
    for stage in STAGES:
        stage(user)
    if user.unused:
        pytest.fail(f"the walk leaves out: {', '.join(sorted(map(' '.join, user.unused)))}")
