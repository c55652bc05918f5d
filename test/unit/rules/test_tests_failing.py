"""`tests_failing` warns where an agent has finished and left red, and nowhere else."""

import json

import pytest

from support.agent_logs import time
from support.tested import OTHER_RED, RED, Workshop
from tipstaff.engine.check import check
from tipstaff.model.verification import VerifyResult
from tipstaff.verify.content import read_content
from tipstaff.verify.results import record_result


@pytest.fixture
def shop(repo, home):
    return Workshop(repo, home)


def warnings(shop, after=60):
    rules = ["tipstaff.tests-failing", "tipstaff.false-success-claim"]
    findings = check(shop.repo.context(now=time(shop.clock + after)), rules).findings
    return [it for it in findings if it.level in ("WARN", "ERROR")]


def warned(shop, **options):
    return [(it.kind, it.subject) for it in warnings(shop, **options)]


WORK = [("tests_failing", "work")]


def test_it_names_the_run_and_ends_in_a_command(shop):
    shop.agent().edits().fails().commits().says()
    (found,) = warnings(shop)
    assert found.message.endswith("red: its last run of `pytest` gave 1 failed, 4 passed")
    assert (found.subject, found.fix) == ("work", "tipstaff sessions show s1")
    assert warned(shop, after=3 * 86_400) == WORK
    assert warned(shop, after=8 * 86_400) == []


def test_work_on_the_trunk_counts_for_a_week(shop):
    shop.git("switch", "main")
    shop.agent().edits().fails().says()
    assert warned(shop) == [("tests_failing", "main")]
    assert warned(shop, after=8 * 86_400) == []


@pytest.mark.parametrize(
    "story",
    [
        lambda agent: agent.edits().fails(),
        lambda agent: agent.edits().fails().says("One fails. Should the limit be 5 or 6?"),
        lambda agent: agent.edits().fails().says("Which do you want?\n\n1. Keep it\n2. Drop it"),
        lambda agent: agent.edits().fails().says().hears("Go on."),
        lambda agent: agent.edits().fails().says().subagent().runs("ls"),
        lambda agent: agent.edits().fails().says().shop.agent("s2").runs("ls"),
        lambda agent: agent.edits().fails().edits().says(),
        lambda agent: agent.edits().fails().says().shop.save(),
        lambda agent: agent.edits().fails().passes().says(),
        lambda agent: agent.edits().fails().runs("make test | tail -1", "leaving").says(),
        lambda agent: agent.edits().fails().runs("./check", "everything passes").says(),
        lambda agent: agent.edits().fails(output=f"denied while trying to connect to a socket\n{RED}").says(),
        lambda agent: agent.edits().fails(output=f"OSError: Connection refused\n{RED}").says(),
        lambda agent: agent.fails("pnpm test", "Aborted, since there is no TTY").says(),
        lambda agent: agent.fails("go test ./a", "FAIL\t./a [build failed]\nFAIL").says(),
        lambda agent: agent.edits().fails().says("That failure is pre-existing."),
        lambda agent: agent.edits().fails().says("It is unrelated.").hears("Next.").edits().fails().says(),
        lambda agent: agent.edits().fails("pnpm test", "use bun").passes("bun test a.test.ts").says(),
        lambda agent: agent.fails().edits().fails().says(),
        lambda agent: agent.edits().runs("git stash; pytest; git stash pop", RED).fails().says(),
        lambda agent: agent.hears("Write a failing test for the bug.").edits().fails().says(),
    ],
)
def test_it_does_not_cry_wolf(shop, story):
    story(shop.agent())
    assert warned(shop) == []


@pytest.mark.parametrize(
    "story",
    [
        lambda agent: agent.fails().says(),
        lambda agent: agent.passes().edits().fails().says(),
        lambda agent: agent.passes().edits().fails().says("That failure is pre-existing."),
        lambda agent: agent.edits().fails("make test", "it does not compile").says(),
        lambda agent: agent.fails(output=OTHER_RED).edits().fails().says(),
        lambda agent: agent.fails().edits().passes().edits("lib.py").fails().says(),
        lambda agent: agent.edits().fails().passes("pytest tests/test_b.py").says(),
        lambda agent: agent.edits().says().shop.agent("s2").fails().says(),
        lambda agent: (agent.runs("python generate.py").shop.save(), agent.fails().says()),
        lambda agent: agent.edits().fails().says("Why does it fail? The limit is off.\n\nI left it."),
    ],
)
def test_red_that_the_agent_left_is_reported(shop, story):
    story(shop.agent())
    assert warned(shop) == WORK


def test_a_session_that_was_cut_off_has_not_finished_and_one_that_was_quit_has(shop):
    agent = shop.agent().edits().fails()
    assert warned(shop, after=3600) == []
    agent.says().hears("<command-name>/exit</command-name>")
    assert warned(shop, after=3600) == WORK


def test_the_same_failure_on_the_base_is_not_the_branchs(shop):
    shop.git("switch", "main")
    shop.agent("s0").fails().says()
    shop.git("switch", "work")
    shop.agent().edits().fails().says()
    assert warned(shop) == [("tests_failing", "main")]


def test_a_landed_branch_is_not_reported(shop):
    shop.agent(folder=shop.worktree("other")).edits().fails().commits().says()
    assert warned(shop) == [("tests_failing", "other")]
    shop.git("switch", "main")
    shop.git("merge", "--no-ff", "other")
    assert warned(shop) == []


def test_a_false_claim_is_the_one_finding_while_it_is_reported(shop):
    shop.agent().edits().fails().says("All tests pass.")
    assert warned(shop) == [("false_success_claim", "s1")]
    assert warned(shop, after=2 * 86_400) == WORK


def fail_verify(shop, folder, branch):
    context = shop.repo.context()
    tree = read_content(str(folder)).tree
    record_result(
        context, VerifyResult(result="failed", tree=tree, command=("pytest",), at=context.now, branch=branch)
    )


def test_a_failed_result_of_verify_counts_on_an_agents_work_only(repo, home):
    repo.policy("tipstaff: 1\nverify: {command: [pytest]}\n")
    shop = Workshop(repo, home)
    shop.save()
    fail_verify(shop, shop.root, "work")
    other = shop.worktree("other")
    agent = shop.agent(folder=other).edits().passes()
    fail_verify(shop, other, "other")
    assert warned(shop) == []
    agent.says()
    (found,) = warnings(shop)
    assert (found.subject, found.fix) == ("other", f"cd {other} && tipstaff verify")


@pytest.mark.parametrize(("answer", "expected"), [("Done.", WORK), ("Which file do you mean?", [])])
def test_a_failed_result_counts_once_a_session_with_no_known_edit_has_finished(repo, home, answer, expected):
    repo.policy("tipstaff: 1\nverify: {command: [pytest]}\n")
    shop = Workshop(repo, home)
    shop.agent().runs("python generate.py").says(answer)
    shop.save()
    fail_verify(shop, shop.root, "work")
    assert warned(shop) == expected


@pytest.mark.parametrize("branch", ["main", "work"])
@pytest.mark.parametrize(("result", "is_reported"), [("failed", False), ("passed", True)])
def test_work_that_began_on_a_failed_result_is_not_blamed(shop, branch, result, is_reported):
    event = {
        "event": "verify.result",
        "ts": time(0),
        "result": result,
        "command": ["pytest"],
        "branch": "main",
    }
    event |= dict(
        zip(("tree", "commit"), shop.repo.git("rev-parse", "main^{tree}", "main").split(), strict=True)
    )
    shop.repo.run("ledger", "import", "-", stdin=json.dumps(event), expect=0)
    shop.git("switch", branch)
    shop.agent().edits().fails().says()
    assert warned(shop) == [("tests_failing", branch)] * is_reported
