"""What keeps `watch`, `usage`, `doctor` and the guard quick, checked without a clock."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.live_session import LiveSession
from support.pack import BROKEN_RECORD, RECORDS, add_rule, record

SLOW_LIBRARIES = {"typer", "click", "httpx", "rich", "pygit2", "jinja2", "markdown_it", "ruamel", "ssl"}
PARSERS = {"yaml", "frontmatter"}
"""A warm run has no use for these."""
FOR_LOGS = {"genai_prices", "tree_sitter", "tipstaff.adapters.agents"}
EVERY_SOURCE, EVERY_RECORD = "tipstaff.engine.built_in.sources", "tipstaff.engine.built_in.records"


@pytest.fixture
def project(repo):
    repo.run("init", expect=0)
    repo.write(f"{RECORDS}/one.md", record("one"))
    repo.write(f"{RECORDS}/debt.md", BROKEN_RECORD)
    row = {"id": "bd-1", "status": "open", "updated_at": "2026-05-01T00:00:00Z"}
    repo.write(".beads/issues.jsonl", json.dumps(row) + "\n")
    repo.run("waive", "--all", "--reason", "old", "--until", "2099-01-01", expect=0)
    repo.commit()
    shutil.rmtree(repo.root / ".git/tipstaff-cache")
    return repo


def imported(repo, *arguments, expect=0):
    run = repo.run(*arguments, expect=expect, env={"PYTHONPROFILEIMPORTTIME": "1", "TIPSTAFF_TRUST": "1"})
    modules = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert "tipstaff.workspace.context" in modules
    return modules


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--json", "-v", "--rule", "knowledge-integrity", "--rule=rule-wiring"),
        ("--hook=pre-commit",),
        ("--hook", "pre-push"),
    ],
)
def test_watch_imports_only_what_reads_the_tree(project, arguments):
    assert not imported(project, "watch", *arguments) & {*SLOW_LIBRARIES, "genai_prices", EVERY_RECORD}
    warm = imported(project, "watch", *arguments)
    assert not warm & {*SLOW_LIBRARIES, *PARSERS, *FOR_LOGS, "sqlite3", EVERY_SOURCE, EVERY_RECORD}
    assert not warm & {"tipstaff.records.branches", "tipstaff.records.judges", "tipstaff.records.sessions"}


def test_a_rule_under_watch_may_ask_for_any_record(project):
    add_rule(
        project,
        "mine",
        'yield Finding(kind="k", subject=doctrine.rules[0].id, message="m")',
        needs="doctrine",
    )
    (finding,) = project.run("watch", "--json", expect=11, env={"TIPSTAFF_TRUST": "1"}).of("k")
    assert finding["subject"] == "project.mine"


def test_watch_checks_the_settings_of_a_source_that_it_does_not_read(project):
    project.policy("sources: {claude: {path: elsewhere}, forge: {kind: gitea}}")
    project.run("watch", expect=0)
    project.policy("sources: {forge: {knid: gitea}}")
    (finding,) = project.run("watch", "--json", expect=10).of("policy_invalid")
    assert "did you mean kind?" in finding["message"]


def test_doctor_imports_no_slow_library_that_it_has_no_use_for(project):
    project.run("doctor")
    modules = imported(project, "doctor", expect=None)
    assert EVERY_RECORD in modules
    assert not modules & {*SLOW_LIBRARIES, *PARSERS, "genai_prices"}


def test_usage_imports_no_rules_and_no_records_of_judges_or_knowledge(project, home):
    LiveSession(project.root, home, model="claude-sonnet-4-5").reply(usd=0.01)
    assert project.run("usage", "--json").rows
    modules = imported(project, "usage", "--json")
    assert not modules & {*SLOW_LIBRARIES, *PARSERS, "genai_prices", EVERY_RECORD, "tipstaff.engine.check"}
    assert not modules & {
        "tipstaff.records.judges",
        "tipstaff.records.knowledge",
        "tipstaff.records.branches",
    }


def test_doctor_asks_git_no_question_twice(project, tmp_path):
    project.run("doctor")
    project.run("doctor", env={"GIT_TRACE": str(tmp_path / "trace")})
    asked = [line.partition("built-in: ")[2] for line in (tmp_path / "trace").read_text().splitlines()]
    assert "git worktree list --porcelain" in asked
    assert sorted(asked) == sorted(set(asked))


def test_a_clean_commit_asks_git_twice(project, tmp_path):
    project.run("watch", "--hook", "pre-commit", expect=0)
    project.run("watch", "--hook", "pre-commit", expect=0, env={"GIT_TRACE": str(tmp_path / "trace")})
    assert (tmp_path / "trace").read_text().count("built-in: git") == 2


def test_a_hook_reads_the_export_afresh_when_it_or_the_meaning_of_a_status_changes(project):
    def live_cycles():
        return len(project.run("watch", "--hook=pre-commit", "--json").of("dependency_cycle"))

    def stage(status):
        rows = [
            {"id": name, "status": status, "dependencies": [{"depends_on_id": other}]}
            for name, other in (("bd-1", "bd-2"), ("bd-2", "bd-1"))
        ]
        project.write(".beads/issues.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        project.git("add", "--all")

    assert live_cycles() == 0
    stage("open")
    assert (live_cycles(), live_cycles()) == (1, 1)
    project.policy("sources: {beads: {statuses: {open: completed}}}")
    stage("open")
    assert live_cycles() == 0


ASK_THE_GUARD = """
import json, os, sys
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.hook import answer_hook
hooks = hooks_of("claude")
sent = []
answer_hook(hooks, hooks.event(json.load(sys.stdin)), None, lambda outcome, _: not sent.append(outcome))
assert not sent[-1].faults
print(*sys.modules, flush=True)
os._exit(0)
"""


def test_a_call_under_a_budget_loads_only_what_counts_spend_and_leaves_no_log_of_sqlite(
    project, home, monkeypatch
):
    monkeypatch.setenv("TIPSTAFF_BUDGET_DAY_USD", "100")
    # No file may seem to have changed while it was being read.
    monkeypatch.setattr("tipstaff.workspace.stamps._CLOCK_TICK_NS", 0)
    session = LiveSession(project.root, home, model="claude-sonnet-4-5")
    for _ in range(2):
        session.reply(usd=0.01)
        session.ask()
    session.log_call("make")
    session.reply(usd=0.01)
    asked = subprocess.check_output(
        [sys.executable, "-c", ASK_THE_GUARD], input=json.dumps(session.payload()), text=True
    )
    modules = set(asked.split())
    assert {"tipstaff.adapters.agents.claude", "sqlite3"} <= modules
    assert not modules & {*SLOW_LIBRARIES, *PARSERS, "genai_prices", EVERY_RECORD, "tipstaff.engine.check"}
    assert "tipstaff.adapters.agents.codex" not in modules
    assert os.listdir(project.root / ".git/tipstaff") == ["ledger.sqlite"]


def test_only_a_call_that_may_wipe_loads_what_saves(project, home):
    def loads_saving(line):
        payload = json.dumps(LiveSession(project.root, home).payload(command=line))
        run = project.run("guard", "--claude", stdin=payload, expect=0, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return "tipstaff.tidy" in run.err

    lines = ["git add -A && git commit -m work", "rm -rf out", "git reset --hard"]
    assert list(map(loads_saving, lines)) == [False, False, True]
