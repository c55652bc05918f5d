"""What makes `watch` and `guard` quick, checked without a clock."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.live_session import LiveSession
from support.pack import BROKEN_RECORD, RECORDS, record

NEVER = {
    "typer",
    "click",
    "httpx",
    "rich",
    "pygit2",
    "jinja2",
    "platformdirs",
    "genai_prices",
    "tree_sitter",
    "ruamel",
    "socket",
    "ssl",
    "sqlite3",
}
NOT_WHEN_WARM = {"inspect", "yaml", "frontmatter", "subprocess"}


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


def imported(repo, *arguments):
    run = repo.run("watch", *arguments, expect=0, env={"PYTHONPROFILEIMPORTTIME": "1"})
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.err.splitlines()}
    assert "tipstaff" in packages
    return packages


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--json", "-v", "--rule", "knowledge-integrity", "--rule=rule-wiring"),
        ("--hook=pre-commit",),
        ("--hook", "pre-push"),
    ],
)
def test_watch_imports_no_heavy_package(project, arguments):
    assert not imported(project, *arguments) & NEVER
    assert not imported(project, *arguments) & (NEVER | NOT_WHEN_WARM)


def test_doctor_imports_nothing_heavy_for_what_is_not_there(project):
    project.run("doctor")
    run = project.run("doctor", env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert "tipstaff.records.tasks" in modules
    assert not modules & {*NEVER, "subprocess", "tempfile", "tipstaff.adapters.trackers.backlog.files"}
    assert not modules & {"tipstaff.judge.replay", "tipstaff.adapters.agents.transcripts"}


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


def test_a_commit_with_no_settings_to_read_and_nothing_to_report_does_not_load_openssl(project):
    project.git("rm", "--quiet", f"{RECORDS}/debt.md", ".ai/repo/waivers.yaml", ".ai/repo/policy.yaml")
    imported(project, "--hook=pre-commit")
    assert "hashlib" not in imported(project, "--hook=pre-commit")
    assert project.run("watch", "--hook=pre-commit", "--json").rows[0]["fingerprint"]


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
    assert not modules & (NEVER - {"sqlite3"} | {"yaml"})
    assert not modules & {"tipstaff.engine.plugins", "tipstaff.records.tasks", "tipstaff.sessions.steps"}
    assert os.listdir(project.root / ".git/tipstaff") == ["ledger.sqlite"]
