"""action.yml: its form, the workflow in the docs, and its script run the way a runner would."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from support.action import step_runner
from support.sandbox import PROJECT, tool
from support.troubles import add_troubles
from tipstaff.workspace.trunk import load_trunk


def test_it_fits_githubs_schema():
    check = ["-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions", PROJECT / "action.yml"]
    subprocess.run([sys.executable, *check], check=True)


@pytest.mark.parametrize(("page", "name"), [("reports", "sarif-file"), ("pull-request-gate", "post")])
def test_actionlint_accepts_the_workflow_in_the_docs_and_knows_the_inputs(repo, page, name):
    workflow = re.search(r"```yaml\n(on:.*?)```", (PROJECT / f"docs/{page}.md").read_text(), re.DOTALL)[1]
    workflow = re.sub(r"uses: \S+/tipstaff@\S+", "uses: ./", workflow)
    shutil.copy(PROJECT / "action.yml", repo.root)
    for text, code in ((workflow, 0), (workflow.replace(f"{name}:", "unknown:"), 1)):
        repo.write(".github/workflows/tipstaff.yml", text)
        assert subprocess.run([tool("actionlint")], cwd=repo.root).returncode == code


@pytest.fixture
def run_step(repo, tmp_path):
    return step_runner(repo, tmp_path)


def test_findings_fail_the_step_after_every_report_is_written(run_step, repo, tmp_path):
    add_troubles(repo)
    done = run_step(sarif_file="out/$(touch pwned).sarif", junit_file="-junit.xml", html_file="a page.html")
    assert (done.returncode, done.stderr) == (10, "")
    assert "::error title=FAIL failed_dependency_deadlock::ship" in done.stdout
    assert (tmp_path / "output").read_text() == "exit-code=10\n"
    assert (tmp_path / "step_summary").read_text().count("## tipstaff") == 1
    assert json.loads((repo.root / "out/$(touch pwned).sarif").read_text())["runs"][0]["results"]
    assert "<failure" in (repo.root / "-junit.xml").read_text()
    assert "Deadlocks" in (repo.root / "a page.html").read_text()
    assert not (repo.root / "pwned").exists()


def test_the_inputs_choose_what_runs(run_step, repo):
    assert run_step().returncode == 0
    repo.write("backlog/tasks/task-1.md", "---\nid: task-1\n")
    calls = [{}, {"strict": "true"}, {"command": "watch"}, {"command": "act"}, {"working_directory": "gone"}]
    assert [run_step(**inputs).returncode for inputs in calls] == [0, 10, 11, 2, 2]


def test_an_input_that_does_not_fit_is_refused(run_step):
    wrong = [{"post": "true"}, {"post": "yes"}, {"allow_fork": "1"}, {"pull_request": "1 --allow-fork"}]
    for inputs in (*wrong, {"command": "verify", "sarif_file": "out.sarif"}):
        done = run_step(**inputs)
        assert (done.returncode, done.stdout[:8]) == (2, "::error ")


@pytest.mark.parametrize(
    ("repository", "default", "trunk"),
    [("acme/shop", "develop", "develop"), ("acme/other", "develop", "main"), ("acme/shop", "absent", "main")],
)
def test_the_default_branch_of_the_jobs_own_repository_is_the_trunk(
    run_step, repo, repository, default, trunk
):
    commit = repo.commit()
    repo.git("remote", "add", "origin", "/nowhere/acme/shop")
    repo.git("update-ref", "refs/remotes/origin/develop", commit)
    assert run_step({"GITHUB_REPOSITORY": repository, "DEFAULT_BRANCH": default}).returncode == 0
    assert load_trunk(repo.context()).name == trunk


def test_a_shared_store_brings_its_driver(run_step, tmp_path):
    (setup := tmp_path / "action/scripts/setup").parent.mkdir(exist_ok=True)
    setup.write_text('#!/bin/sh\necho "installing $1"; exit 12\n')
    setup.chmod(0o755)
    assert run_step().returncode == 0
    assert run_step({"TIPSTAFF_STORE": "postgresql://127.0.0.1/fleet"}).stdout == "installing postgres\n"
