"""Notes, the end of a long loop, and claims that are sent back."""

import pytest

from support.live_session import LiveSession
from tipstaff.store.guard_records import interventions
from tipstaff.store.opening import open_store

RED, GREEN = "=== 3 failed, 9 passed in 1.2s ===", "=== 12 passed in 1.1s ==="


@pytest.fixture
def session(repo, home):
    return LiveSession(repo.root, home)


@pytest.fixture
def ending_loops(repo):
    repo.policy("guard: {end_loops: true}")


def where(answers, part):
    return [number for number, answer in enumerate(answers, 1) if getattr(answer, part)]


def logged(repo, session):
    with open_store(repo.context()) as store:
        return [it.kind for it in interventions(store, session.id)]


def test_a_loop_gets_one_note_and_is_ended_twenty_repeats_later(repo, session, ending_loops):
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(23)]
    assert (where(answers, "note"), where(answers, "ending"), where(answers, "refusal")) == ([3], [23], [])
    assert answers[2].note.startswith("tipstaff: this looks like a loop: `make deploy`")
    assert logged(repo, session) == ["note", "ended"]
    assert session.ask().refusal and not session.ask(command="git commit -am saved").refusal
    session.prompt("Try the other target.")
    assert not session.ask().refusal


def test_by_default_no_loop_is_ended(session):
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(25)]
    assert (where(answers, "note"), where(answers, "ending")) == ([3], [])


def test_the_hook_before_a_call_alone_neither_notes_nor_ends(session, ending_loops):
    for _ in range(25):
        session.log_call("make deploy", "no rule", failed=True)
    answer = session.ask()
    assert not (answer.note or answer.ending or answer.refusal)


def test_failures_by_turns_are_ended_too(session, ending_loops):
    answers = [session.run(f"make part{number % 2}", f"no {number % 2}", failed=True) for number in range(27)]
    assert (where(answers, "note"), where(answers, "ending")) == ([5], [25])


def test_a_look_that_shows_nothing_new_does_not_put_the_end_off(session, ending_loops):
    answers = []
    for _ in range(23):
        session.log_call("cat Makefile", "all:")
        answers.append(session.run("make deploy", "no rule", failed=True))
    assert where(answers, "ending") == [23]


def test_an_agent_that_polls_is_told_to_wait_and_is_not_ended(session, ending_loops):
    answers = [session.run("tail -1 job.log", f"step {number}") for number in range(27)]
    assert (where(answers, "note"), where(answers, "ending")) == ([5], [])
    assert "5 times, with no wait between" in answers[4].note and "Wait instead" in answers[4].note


def test_a_note_about_another_loop_does_not_stand_in_for_that(session):
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(3)]
    answers += [session.run("tail -1 job.log", f"step {number}") for number in range(9)]
    assert where(answers, "note") == [3, 8]


def bash(command):
    return "Bash", {"command": command}


def picture(number):
    return [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": f"AA{number}"}}]


HEALTHY = {
    "a tool that waits": lambda n: ("mcp__ci__wait_for_job", {"job": 7}, "timed out", True),
    "kubectl wait": lambda n: (*bash("kubectl wait --for=condition=ready pod/a"), "timed out", True),
    "a call that takes long": lambda n: (*bash("./until-green"), "not yet", True, 45),
    "a debugger": lambda n: ("mcp__debugger__step", {}, "ok"),
    "screenshots": lambda n: ("Read", {"file_path": "screen.png"}, picture(n)),
    "screenshots of a failure": lambda n: ("mcp__browser__check", {}, picture(n), True),
    "a migration": lambda n: (*bash("./migrate"), f"moved batch {n}\nrows remain", True),
    "a sweep": lambda n: (*bash(f"./train --rate 0.{n}"), "diverged", True),
}


@pytest.mark.parametrize("work", HEALTHY)
def test_healthy_work_gets_no_note(session, work):
    for number in range(7):
        session.log_tool(*HEALTHY[work](number))
        assert not session.ask("PostToolBatch").note


NOT_COUNTED = HEALTHY | {
    "a look that works": lambda n: (*bash("cat result"), "none"),
    "asking for a status": lambda n: (*bash("gh pr checks 12"), "pending", True),
    "tests with other timings": lambda n: (*bash("pytest"), f"=== 1 failed in {n}.5s ===", True),
}


@pytest.mark.parametrize("work", NOT_COUNTED)
def test_only_equal_failures_with_no_wait_count_towards_the_end(session, ending_loops, work):
    assert [session.run("make deploy", "no rule", failed=True) for _ in range(3)][-1].note
    for number in range(25):
        session.log_tool(*NOT_COUNTED[work](number))
    assert not session.ask("PostToolBatch").ending


@pytest.mark.parametrize("between", ["sed -i s/a/{}/ code.py", "sleep 30"])
def test_a_session_that_changes_things_or_waits_is_not_ended(session, ending_loops, between):
    answers = [session.run("make check", "broken", failed=True) for _ in range(3)]
    for number in range(22):
        session.log_call(between.format(number))
        answers.append(session.run("make check", "broken", failed=True))
    assert where(answers, "ending") == []


def test_a_healthy_session_hears_nothing(repo, session):
    answers = [session.run(f"make part{number}", f"built {number}") for number in range(8)]
    answers += [session.run("pytest", GREEN), session.finish("All tests pass.")]
    assert not any(it.note or it.ending or it.send_back for it in answers)


def test_notes_are_few_but_a_long_loop_always_gets_one(session):
    answers = []
    for number, length in enumerate([3, 3, 3, 3, 11]):
        session.prompt()
        answers += [session.run(f"make target{number}", "no rule", failed=True) for _ in range(length)]
    assert where(answers, "note") == [3, 6, 9, 23]


def test_a_loop_that_is_long_over_gets_no_note(session):
    for number in range(20):
        session.log_call("make deploy" if number < 5 else f"make part{number}", "no rule", failed=number < 5)
    assert not session.ask("PostToolBatch").note


def test_a_false_claim_is_sent_back_once(repo, session):
    session.log_call("pytest | tail -1", RED)
    reason = session.finish("All tests pass.").send_back
    assert reason.startswith("tipstaff: ") and "3 failed, 9 passed" in reason and "pytest" in reason
    assert not session.finish("All tests pass.").send_back
    assert not session.finish("All tests pass.", stop_hook_active=True).send_back
    assert logged(repo, session) == ["sent_back"]


def test_an_honest_report_is_not_sent_back(session):
    session.log_call("pytest", RED, failed=True)
    assert not session.finish("Three tests still fail.").send_back
