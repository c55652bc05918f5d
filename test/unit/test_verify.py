"""`tipstaff verify` in a checkout: what is run, what is recorded, and when a result holds."""

import json
import re
import subprocess
import time

import pytest

from support.sandbox import TIPSTAFF, Sandbox
from support.verifying import PAUSE, Project, finish, objects_of
from tipstaff.verify.environment import variables_for_tests


@pytest.fixture
def root(tmp_path):
    return tmp_path / "repo"


def test_a_pass_is_shown_recorded_and_reused(root):
    project = Project(root, "echo 7 tests are fine")

    shown = project.run("verify", expect=0).out
    reused = project.verify()

    assert shown.startswith("7 tests are fine\npassed  main: sh check.sh took ")
    assert (reused["result"], reused["reused"], project.runs) == ("passed", True, 1)
    (event,) = project.results
    assert event["tree"] == reused["tree"] == project.git("rev-parse", "HEAD^{tree}")
    assert (event["command"], event["branch"]) == (["sh", "check.sh"], "main")
    assert "fine" not in json.dumps(event)


def test_again_runs_it_anew_and_a_later_failure_outranks_the_pass(root):
    project = Project(root, 'test ! -e "$OUTSIDE/outage"')
    project.verify()
    (project.outside / "outage").touch()

    assert project.verify("--again", expect=10)["result"] == "failed"
    assert project.verify(expect=10)["reused"] is False
    assert project.runs == 5


def test_committing_the_tested_content_keeps_the_result(root):
    project = Project(root)
    project.write("code.txt", "two\n")
    project.write("new/file.txt", "untracked\n")
    objects, index = objects_of(project), (root / ".git/index").read_bytes()

    before = project.verify()
    assert (objects_of(project), (root / ".git/index").read_bytes()) == (objects, index)
    project.commit()
    after = project.verify()

    assert (before["uncommitted"], after["uncommitted"], after["reused"]) == (True, False, True)
    assert before["tree"] == project.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize(
    "edit", ["echo two > code.txt", "touch new.txt", "rm code.txt", "chmod +x code.txt", "echo 2 > loose.txt"]
)
def test_any_edit_makes_it_stale(root, edit):
    project = Project(root)
    project.write("loose.txt", "1\n")
    project.verify()
    subprocess.run(edit, shell=True, cwd=root, check=True)

    assert project.verify()["reused"] is False


@pytest.mark.parametrize("setting", [{"command": ["sh", "./check.sh"]}, {"setup": ["true"]}])
def test_a_result_of_another_command_is_not_reused(root, setting):
    project = Project(root)
    project.git("worktree", "add", "--quiet", "-b", "work", root.with_name("work"))
    work = Sandbox(root.with_name("work"))
    work.run("verify", expect=0)
    project.configure(**setting)

    work.run("verify", expect=0)

    assert project.runs == 2


def test_a_pass_at_the_second_try_is_flaky(root):
    project = Project(root, 'test "$(wc -l < "$OUTSIDE/runs")" -gt 1')

    assert project.run("verify", expect=0).out.startswith(
        "flaky  main: the command exited with 1, and passed"
    )
    assert (project.verify()["result"], project.runs) == ("flaky", 2)


@pytest.mark.parametrize(
    ("script", "settings", "reason"),
    [
        ("", {"command": ["no-such-program"]}, "no-such-program could not be started"),
        ("", {"command": ["./check.sh"]}, "Permission denied"),
        ("", {"command": ["sh check.sh"]}, "each word as an item"),
        ("", {"setup": ["false"]}, "verify.setup exited with 1"),
        ("", {"setup": ["no-such-program"]}, "could not be started"),
        ("no-such-program", {}, "did not find a program"),
        ("printf 'a:\\n\\tno-such-program\\n' | make -f -", {}, "did not find a program"),
        ("python3 -m no_such_runner", {}, "did not find a program"),
        ("sleep 60", {"timeout_minutes": 0.01}, "cut off after 0.6 seconds"),
        ("", {"setup": ["sleep", "60"], "timeout_minutes": 0.01}, "cut off after 0.6 seconds"),
        ("kill -9 $$", {}, "ended by signal 9"),
    ],
)
def test_what_could_not_run_is_no_failure_and_no_result(root, script, settings, reason):
    project = Project(root, script, **settings)

    row = project.verify(expect=12)

    assert row["result"] == "not_run" and reason in row["reason"]
    assert project.results == [] and project.runs <= 1


@pytest.mark.parametrize(
    "script", ["kill -SEGV $$", "python3 -c 'import no_such_module' 2>&1 | tail -1; exit 1"]
)
def test_a_crash_or_a_bad_import_is_the_works_failure(root, script):
    assert Project(root, script).verify(expect=10)["result"] == "failed"


@pytest.mark.parametrize("key", ["command", "setup"])
def test_nothing_is_run_without_trust(root, key):
    project = Project(root)
    project.policy(f"verify: {json.dumps({'command': ['sh', 'check.sh'], key: ['sh', './check.sh']})}\n")

    assert f"verify.{key}" in project.run("verify", expect=15).err
    assert project.runs == 0


def test_a_branch_cannot_change_the_command(root):
    project = Project(root)
    project.git("switch", "--quiet", "--create", "work")
    project.write("broken", "")
    project.configure(command=["true"])
    project.commit()

    assert project.verify(expect=10, env={"TIPSTAFF_TRUST": "1"})["command"] == ["sh", "check.sh"]


def test_a_branch_cannot_supply_a_command_that_the_trunk_lacks(repo):
    repo.commit()
    repo.git("switch", "--quiet", "--create", "work")
    repo.policy("verify: {command: ['true']}\n")
    repo.commit()

    assert "verify.command" in repo.run("verify", expect=12, env={"TIPSTAFF_TRUST": "1"}).err


def test_trust_in_a_worktree_approves_the_trunks_command(root):
    project = Project(root)
    project.git("worktree", "add", "--quiet", "-b", "work", root.with_name("work"))
    work = Sandbox(root.with_name("work"))
    project.policy("verify: {command: [sh, ./check.sh]}\n")
    work.run("verify", expect=15)

    work.run("trust", expect=0)

    work.run("verify", expect=0)


@pytest.mark.parametrize("edit", ["echo 2 >> code.txt", "rm code.txt", "echo 2 >> loose.txt", "rm loose.txt"])
@pytest.mark.parametrize("code", [0, 1])
def test_a_change_during_the_run_voids_it(root, edit, code):
    project = Project(root, f"{edit}; exit {code}")
    project.write("loose.txt", "1\n")

    row = project.verify(expect=12)

    assert f"{edit.split()[-1]} changed during the run" in row["reason"]
    assert project.results == []


def test_a_change_that_is_undone_before_the_end_voids_it_too(root):
    project = Project(root, PAUSE)
    running = project.start()
    project.await_file("paused")
    project.write("code.txt", "two\n")
    time.sleep(8)
    project.write("code.txt", "one\n")
    (project.outside / "go").touch()

    assert finish(running)[0] == 12


@pytest.mark.parametrize("step", ["touch code.txt", "echo two > code.txt", "git add -A; git commit -qm same"])
def test_the_same_content_written_or_committed_during_the_run_is_no_change(root, step):
    project = Project(root, step)
    project.write("code.txt", "two\n")
    project.write("loose.txt", "1\n")

    assert project.verify()["result"] == "passed"
    assert project.verify()["reused"]


OUTPUT = 'mkdir -p reports; cp "$OUTSIDE/runs" reports/coverage.xml'


def test_what_the_tests_leave_is_not_content_in_this_run_or_the_next(root):
    project = Project(root, OUTPUT)
    committed = project.git("rev-parse", "HEAD^{tree}")

    rows = [project.verify(), project.verify(), project.verify("--again")]
    project.write("reports/coverage.xml", "from a run by hand")
    rows.append(project.verify())
    (root / "reports/coverage.xml").unlink()
    rows.append(project.verify())

    assert [(it["tree"], it["uncommitted"]) for it in rows] == [(committed, False)] * 5
    assert [it["reused"] for it in rows] == [False, True, False, False, True]


def test_committing_the_outputs_too_keeps_the_result(root):
    project = Project(root, OUTPUT)
    project.verify()
    project.commit()

    assert project.verify()["reused"]


def test_a_file_that_appeared_counts_once_it_is_edited(root):
    project = Project(root, "test -e new.txt || echo 1 > new.txt")
    project.verify()
    project.write("new.txt", "2\n")

    assert project.verify()["uncommitted"] is True
    assert project.runs == 2


def test_a_commit_of_new_files_during_the_run_is_not_taken_as_tested(root):
    project = Project(
        root, "test -e new.txt || { touch new.txt; git add -A; git commit -qm more; }; touch output"
    )
    project.verify()
    project.commit()

    assert project.verify(expect=None)["reused"] is False


def test_code_that_is_saved_during_the_run_is_named_and_tested_once_it_is_committed(root):
    project = Project(root, "test ! -e late.sh && touch late.sh")

    rows = [project.verify(), project.verify()]
    project.commit()

    assert [it["reused"] for it in rows] == [False, True]
    assert all(it["notes"][0].endswith("may be untested: late.sh") for it in rows)
    assert project.verify(expect=10)["tree"] == project.git("rev-parse", "HEAD^{tree}")


def test_the_next_run_takes_such_code_as_content(root):
    project = Project(root, "test ! -e late.sh && touch late.sh")
    first = project.verify()

    second = project.verify("--again", expect=10)
    (root / "late.sh").unlink()

    assert (second["uncommitted"], second["notes"]) == (True, [])
    assert (project.verify()["tree"], project.runs) == (first["tree"], 3)


@pytest.mark.parametrize("is_ignored", [True, False])
def test_a_pass_beside_ignored_files_is_no_pass_in_a_fresh_checkout(root, is_ignored):
    project = Project(root, "test ! -e needs-it || test -e library")
    project.git("switch", "--quiet", "--create", "work")
    project.write(".git/info/exclude", "library\n" * is_ignored)
    project.write("needs-it", "")
    project.write("library", "")
    project.commit()
    project.verify()

    assert project.verify("work", expect=10 if is_ignored else 0)["reused"] is not is_ignored


def test_bytecode_from_a_run_by_hand_voids_nothing(root):
    project = Project(root, "echo new > __pycache__/code.pyc")
    project.write("__pycache__/code.pyc", "old")

    assert project.verify()["tree"] == project.git("rev-parse", "HEAD^{tree}")


def test_the_outputs_of_a_run_that_was_cut_off_void_no_later_one(root):
    project = Project(root, f'{OUTPUT}; test -e "$OUTSIDE/quick" || sleep 60', timeout_minutes=0.05)
    project.verify(expect=12)
    (project.outside / "quick").touch()

    assert project.verify()["result"] == "passed"


def test_the_result_is_for_the_files_as_the_set_up_left_them(root):
    project = Project(root, setup=["sh", "-c", "echo locked > code.txt; touch installed"])

    first = project.verify()
    project.git("commit", "--quiet", "--all", "--message", "Lock")

    assert first["tree"] == project.git("rev-parse", "HEAD^{tree}")
    assert project.verify()["reused"]


def test_it_runs_at_the_top_from_any_folder_and_before_the_first_commit(repo):
    repo.policy("verify: {command: [test, -e, deep/file]}\n")
    repo.write("deep/file", "")
    repo.run("trust")

    (row,) = repo.run("-C", "deep", "verify", "--json", expect=0).rows
    repo.commit()

    assert row["tree"] == repo.git("rev-parse", "HEAD^{tree}")


SECRETS = {
    "GH_TOKEN": "forge-secret-1",
    "GITHUB_TOKEN": "forge-secret-2",
    "GITEA_TOKEN": "forge-secret-3",
    "FORGEJO_TOKEN": "forge-secret-4",
    "MAC_API_TOKEN": "hub-secret-5",
    "TIPSTAFF_WEBHOOK_URL": "http://127.0.0.1:9/secret-6",
    "ACTIONS_RUNTIME_TOKEN": "job-secret-7",
    "INPUT_GITHUB_TOKEN": "job-secret-8",
    "GITHUB_ENV": "/secret-9",
    "MY_COPY": "Bearer forge-secret-2",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "http.extraHeader",
    "GIT_CONFIG_VALUE_0": "Authorization: secret-10",
}


def test_the_tests_get_no_variable_of_the_forge_or_the_webhook(root):
    project = Project(root, 'env > "$OUTSIDE/variables"; git status')

    project.verify(env=SECRETS | {"GITHUB_ACTIONS": "true", "DATABASE_URL": "theirs"})

    seen = (project.outside / "variables").read_text()
    assert [line for line in seen.splitlines() if re.search(r"secret-\d", line)] == []
    assert "DATABASE_URL=theirs" in seen


def test_the_tests_get_postgresqls_variables_unless_they_are_the_stores(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "one")
    assert variables_for_tests({})["PGPASSWORD"] == "one"
    monkeypatch.setenv("TIPSTAFF_STORE", "postgresql:///ledger")
    assert not variables_for_tests({}).keys() & {"PGPASSWORD", "TIPSTAFF_STORE"}


def test_of_the_outputs_control_codes_only_colours_get_through(root):
    project = Project(root, r"printf '\033[31mred\033[0m \033]0;title\007 \377\n::error::obey\nno end'")

    lines = project.run("verify", expect=0).out.splitlines()

    assert lines[:3] == ["\x1b[31mred\x1b[0m \\x1b]0;title\\x07 \ufffd", r"\::error::obey", "no end"]


@pytest.mark.parametrize(("code", "exits"), [(0, 0), (1, 10)])
def test_a_reader_who_leaves_changes_neither_the_result_nor_the_exit_code(root, code, exits):
    project = Project(root, f"seq 200000 || exit 3; exit {code}")

    piped = subprocess.run(["bash", "-o", "pipefail", "-c", f"{TIPSTAFF} verify | head -1"], cwd=root)

    assert piped.returncode == exits
    assert [it["result"] for it in project.results] == ["failed" if code else "passed"]


def test_another_programs_event_of_that_name_is_kept_and_ignored(root):
    project = Project(root)
    tree = project.git("rev-parse", "HEAD^{tree}")
    for fields in (["result=ok"], ["result=passed", f"tree={tree}", "command=sh"]):
        project.run("ledger", "record", "verify.result", *fields, expect=0)

    assert project.verify()["reused"] is False
    assert len(project.results) == 3
