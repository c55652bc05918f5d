"""What the agents' logs say of a branch's tests, with no set-up."""

import pytest

from support.agent_logs import (
    codex_call,
    codex_header,
    codex_item,
    codex_ran,
    codex_record,
    codex_script,
    gemini_answer,
    gemini_run,
    time,
    write,
)
from support.tested import GREEN, RED, Workshop
from tipstaff.records import branch_trails
from tipstaff.records.tested import tested_here as here
from tipstaff.views.branches import branch_rows

PASSED, FAILED, STALE = "passed (agent)", "failed (agent)", "stale (agent)"


@pytest.fixture
def shop(repo, home):
    return Workshop(repo, home)


@pytest.mark.parametrize(
    ("command", "output", "failed", "verdict"),
    [
        ("pytest -q", GREEN, False, PASSED),
        ("pytest -q", RED, True, FAILED),
        ("pytest | tail -3", RED, False, FAILED),
        ("pytest | tail -3", GREEN, False, PASSED),
        ("make test", "", False, PASSED),
        ("make test 2>&1 && echo fine", "fine", False, PASSED),
        ("make test", "it went wrong", True, FAILED),
        ("make check", RED, True, FAILED),
        ("pytest && ruff check", f"{GREEN}\nE501 line too long", True, PASSED),
        ("go test ./... | grep -E 'ok|FAIL'", "ok  \tshop/a\t0.1s", False, PASSED),
        ("make test | tail -1", "leaving directory", False, "never"),
        ("make test || true", "", False, "never"),
        ("make test; echo done", "done", False, "never"),
        ("make test &", "", False, "never"),
        ("go test ./... | head -1", "ok  \tshop/a\t0.1s", False, "never"),
        ("go test ./... | grep ok", "ok  \tshop/a\t0.1s", False, "never"),
        ("pytest", "Command running in background with ID: b1.", False, "never"),
        ("pytest", "The user doesn't want to proceed with this tool use.", True, "never"),
        ("pytest", "PreToolUse:Bash hook error: not now", True, "never"),
        ("pytest", "Command timed out after 2m 0s", True, "never"),
        ("pytest", "bash: pytest: command not found", True, "never"),
        ("python -m pytest", "/usr/bin/python: No module named pytest", True, "never"),
        ("pytest -k nothing", "no tests ran in 0.01s", True, "never"),
        ("pytest -k nothing", "5 deselected in 0.01s", True, "never"),
        ("pytest", "!!!! KeyboardInterrupt !!!!\n2 passed in 9.1s", True, "never"),
        ("go test -run None ./...", "ok  \tshop/a\t0.1s [no tests to run]", False, "never"),
        ("cargo test none", "test result: ok. 0 passed; 0 failed; 0 ignored", False, "never"),
        ("go test -c ./shop", "", False, "never"),
        ("go test ./...", 'go: warning: "./..." matched no packages', True, "never"),
        ("timeout 60 pytest", "Exit code 124\n.....", True, "never"),
        ("pytest", "Exit code 137\n...F.", True, "never"),
        ("pytest", "Exit code 1\n...F.", True, FAILED),
        ("go test ./a", "FAIL\t./a [setup failed]\nopen /c: operation not permitted\nFAIL", True, "never"),
        ("npm run lint", "3 failed, 2 passed", True, "never"),
        ("cat old.log", RED, False, "never"),
        ("gh run view 7 --log", RED, False, "never"),
        ("tipstaff verify other", RED, True, "never"),
        ("cd /tmp && pytest", RED, True, "never"),
        ("cd $SOMEWHERE && pytest", RED, True, "never"),
        ('cd "$(git rev-parse --show-toplevel)" && pytest', RED, True, FAILED),
        ("git stash && pytest; git stash pop", RED, False, STALE),
        ("pytest && sed -i s/a/b/ app.py", GREEN, False, STALE),
        ("sed -i s/a/b/ app.py && pytest", GREEN, False, PASSED),
    ],
)
def test_what_one_command_shows(shop, command, output, failed, verdict):
    shop.agent().edits().runs(command, output, failed)
    assert shop.verdict() == verdict
    assert shop.verdict("main") == "never"


def test_a_run_with_no_outcome_is_named(shop):
    shop.agent().runs("make test | tail -1", "leaving directory")
    assert "does not show what came of them" in shop.tested().account


def discard(shop, agent):
    shop.git("restore", "app.py")


def stash_and_leave(shop, agent):
    shop.git("stash")
    shop.git("switch", "main")


def commit_more(shop, agent):
    shop.save()
    shop.commit()


def commit_more_and_leave(shop, agent):
    agent.commits()
    commit_more(shop, agent)
    shop.git("switch", "main")


def edit_before_its_commit(shop, agent):
    shop.save("lib.py")
    agent.commits()


def merge_the_trunk(shop, agent):
    agent.commits()
    shop.git("switch", "main")
    shop.save("lib.py")
    shop.commit()
    shop.git("switch", "work")
    shop.git("merge", "main")


def edit_commit_and_leave(shop, agent):
    agent.edits().commits()
    shop.git("switch", "main")


@pytest.mark.parametrize(
    "change",
    [
        lambda shop, agent: agent.edits(),
        lambda shop, agent: agent.subagent().edits("lib.py"),
        lambda shop, agent: shop.agent("s2").edits("new.py"),
        lambda shop, agent: shop.save(),
        lambda shop, agent: shop.save("new.py"),
        lambda shop, agent: (shop.root / "lib.py").unlink(),
        *(discard, stash_and_leave, commit_more, commit_more_and_leave),
        *(edit_before_its_commit, merge_the_trunk, edit_commit_and_leave),
    ],
)
def test_a_later_change_makes_it_stale(shop, change):
    agent = shop.agent().edits().passes()
    assert shop.verdict() == PASSED
    change(shop, agent)
    assert shop.verdict() == STALE


def commit_and_leave(shop, agent):
    agent.commits()
    shop.git("switch", "main")


def commit_leave_and_return(shop, agent):
    commit_and_leave(shop, agent)
    shop.git("switch", "work")


def reword(shop, agent):
    shop.commit()
    shop.git("commit", "--amend", "--message", "Better")


@pytest.mark.parametrize(
    "deed",
    [
        lambda shop, agent: agent.commits(),
        lambda shop, agent: shop.commit(),
        lambda shop, agent: agent.edits(failed=True),
        lambda shop, agent: agent.edits("../notes.md"),
        lambda shop, agent: agent.runs("ruff check", "E501", True),
        lambda shop, agent: shop.agent("s2", shop.worktree("other")).edits(),
        *(commit_and_leave, commit_leave_and_return, reword),
    ],
)
def test_what_changes_no_tested_file_keeps_it(shop, deed):
    agent = shop.agent().edits().passes()
    deed(shop, agent)
    assert shop.verdict() == PASSED


@pytest.mark.parametrize(
    ("red", "green", "is_cleared"),
    [
        ("pytest", "pytest -q -x --tb short", True),
        ("pytest tests/test_a.py::test_one", "pytest tests", True),
        ("pytest -k one", "pytest -n 4", True),
        ("pytest tests/test_a.py", "make test", True),
        ("go test -run One ./shop", "go test ./...", True),
        ("cd web && npm test", "npm test", True),
        ("pytest", "pytest tests/test_b.py", False),
        ("pytest tests", "pytest tests -k two", False),
        ("pytest", "pytest --lf", False),
        ("npm test", "npm test -- cart.test.js", False),
        ("npm test", "cd web && npm test", False),
        ("cargo test", "cargo test parser", False),
        ("go test ./...", "go test ./shop/...", False),
    ],
)
def test_a_narrow_green_run_does_not_clear_a_wider_red_one(shop, red, green, is_cleared):
    agent = shop.agent().edits().fails(red).passes(green)
    assert shop.verdict() == (PASSED if is_cleared else FAILED)
    agent.edits().passes(green)
    assert shop.verdict() == (PASSED if is_cleared else STALE)


@pytest.mark.parametrize(
    ("red", "green"),
    [
        ("pytest", "npx vitest run"),
        ("npm run test:e2e", "npm test"),
        ("go test -tags e2e ./...", "go test ./..."),
    ],
)
def test_other_tests_do_not_clear_it(shop, red, green):
    shop.agent().edits().fails(red).passes(green)
    assert shop.verdict() == FAILED


def test_each_worktree_has_its_own_answer(shop):
    other = shop.worktree("other")
    shop.agent().edits().passes().fails(f"cd {other} && pytest")
    assert (shop.verdict(), shop.verdict("other")) == (PASSED, FAILED)
    assert here(shop.repo.context()).branch == "work"


def test_a_switch_in_mid_session_parts_the_runs(shop):
    agent = shop.agent().edits().passes().commits()
    shop.git("switch", "--create", "second", "main")
    assert shop.verdict("second") == "never"
    agent.edits("lib.py").fails()
    assert (shop.verdict(), shop.verdict("second")) == (PASSED, FAILED)


def test_a_switch_in_the_command_comes_before_its_tests(shop):
    agent = shop.agent()
    call, _ = agent.rows.run("git switch main && pytest", at=shop.tick())
    shop.git("switch", "main")
    result = {"type": "tool_result", "tool_use_id": call["message"]["content"][0]["id"], "content": RED}
    write(agent.log, call, agent.rows.user([result], shop.tick()))
    assert (shop.verdict(), shop.verdict("main")) == ("never", FAILED)


def test_a_run_goes_with_the_uncommitted_work_to_a_new_branch(shop):
    shop.git("switch", "main")
    shop.agent().edits().fails()
    shop.git("switch", "--create", "late")
    shop.commit()
    assert (shop.verdict("late"), shop.verdict("main")) == (FAILED, STALE)


def test_a_renamed_branch_keeps_its_run_and_a_namesake_has_none(shop):
    shop.agent().edits().passes().commits()
    shop.git("branch", "--move", "better")
    shop.git("branch", "work", "main")
    assert (shop.verdict("better"), shop.verdict()) == (PASSED, "never")


def test_a_name_that_is_used_again_starts_afresh(shop):
    shop.agent().edits().fails().commits()
    shop.git("switch", "main")
    shop.git("branch", "-D", "work")
    shop.git("switch", "--create", "work")
    assert shop.verdict() == "never"


def test_a_run_outlasts_its_worktree(shop):
    folder = shop.root / ".worktrees/other"
    shop.git("worktree", "add", "-b", "other", folder, "main")
    shop.agent(folder=folder).edits().passes().commits()
    shop.git("worktree", "remove", folder)
    assert shop.verdict("other") == PASSED


def test_an_old_session_answers_and_is_read_once(shop, monkeypatch):
    shop.agent().edits().fails().commits()
    later = {"now": "2026-09-01T00:00:00Z"}
    assert shop.verdict(**later) == FAILED
    monkeypatch.setattr(branch_trails, "with_steps", None)
    (row,) = branch_rows(shop.repo.context(**later))
    assert (row.tested, row.tested_by) == ("failed", "agent")


def test_codex_names_the_folder_beside_the_command(shop, home):
    other, third = shop.worktree("other"), shop.worktree("é")
    ran = {"command": ["bash", "-lc", "pytest"], "aggregated_output": GREEN, "exit_code": 0}
    write(
        home / ".codex/sessions/rollout-1.jsonl",
        codex_header(shop.root, branch="work", at=100),
        *codex_call("exec_command", {"cmd": "pytest", "workdir": str(other)}, RED, at=110),
        codex_item("CommandExecution", 115, cwd=third.as_uri(), **ran),
        codex_record(5, at=120),
    )
    assert [shop.verdict(it) for it in ("work", "other", "é")] == ["never", FAILED, PASSED]


def test_a_run_that_a_signal_ended_in_codex_is_no_failure(shop, home):
    killed = "Wall time: 9 seconds\nProcess exited with code 143\nOutput:\n..."
    write(
        home / ".codex/sessions/rollout-1.jsonl",
        codex_header(shop.root, branch="work"),
        *codex_call("exec_command", {"cmd": "pytest"}, killed),
        codex_ran("pytest", "...", 130),
        codex_record(5),
    )
    assert shop.tested().account.startswith("never tested; an agent ran tests")


@pytest.mark.parametrize(
    ("printed", "verdict"),
    [
        ("   Compiling shop v0.1.0", "never"),
        ('{"wall_time_seconds": 1, "exit_code": 0, "output": ""}', PASSED),
        ("test result: ok. 2 passed; 0 failed; 0 ignored", PASSED),
    ],
)
def test_a_script_of_codex_that_ends_well_says_nothing_of_its_command(shop, home, printed, verdict):
    header = codex_header(shop.root, branch="work")
    header["payload"]["history_mode"] = "legacy"
    script = codex_script(
        source='const r = await tools.exec_command({cmd: "cargo test"});', printed=[printed]
    )
    write(home / ".codex/sessions/rollout-1.jsonl", header, *script, codex_record(5))
    assert shop.verdict() == verdict


def test_gemini_logs_no_branch_so_the_reflog_tells(shop, home):
    (home / ".gemini/tmp/shop/chats").mkdir(parents=True)
    (home / ".gemini/tmp/shop/.project_root").write_text(str(shop.root))
    answer = gemini_answer("m1", shop.tick(), [gemini_run("c1", "pytest", RED)], input=5)
    write(home / ".gemini/tmp/shop/chats/session-1.jsonl", {"sessionId": "g1", "startTime": time(0)}, answer)
    shop.git("switch", "main")
    assert (shop.verdict(), shop.verdict("main")) == (FAILED, "never")


def test_logs_that_cannot_be_read_are_named(shop):
    shop.repo.policy("tipstaff: 1\nsources: {claude: {path: /nowhere/at/all}}\n")
    assert shop.tested().account.endswith("since claude's logs could not be read in full")
