"""Notes, the end of a long loop, and claims that are sent back."""

import pytest

from support.live_session import LiveSession
from tipstaff.store.guard_records import interventions
from tipstaff.store.opening import open_store

RED, GREEN = "=== 3 failed, 9 passed in 1.2s ===", "=== 12 passed in 1.1s ==="


@pytest.fixture
def session(repo, home):
    return LiveSession(repo.root, home)


def where(answers, part):
    return [number for number, answer in enumerate(answers, 1) if getattr(answer, part)]


def logged(repo, session):
    with open_store(repo.context()) as store:
        return [it.kind for it in interventions(store, session.id)]


def test_a_loop_gets_one_note_and_is_ended_twenty_repeats_later(repo, session):
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(23)]
    assert (where(answers, "note"), where(answers, "ending"), where(answers, "refusal")) == ([3], [23], [])
    assert answers[2].note.startswith("tipstaff: this looks like a loop: `make deploy`")
    assert logged(repo, session) == ["note", "ended"]
    assert session.ask().refusal and not session.ask(command="git commit -am saved").refusal
    session.prompt("Try the other target.")
    assert not session.ask().refusal


def test_the_policy_turns_the_ending_off(repo, session):
    repo.policy("guard: {end_loops: false}")
    answers = [session.run("make deploy", "no rule", failed=True) for _ in range(25)]
    assert (where(answers, "note"), where(answers, "ending")) == ([3], [])


def test_the_hook_before_a_call_alone_neither_notes_nor_ends(session):
    for _ in range(25):
        session.log_call("make deploy", "no rule", failed=True)
    answer = session.ask()
    assert not (answer.note or answer.ending or answer.refusal)


def test_a_cycle_is_ended_too(session):
    answers = [session.run(f"cat file{number % 2}", f"text {number % 2}") for number in range(30)]
    (noted,) = where(answers, "note")
    assert where(answers, "ending") == [noted + 20]


@pytest.mark.parametrize("between", ["sed -i s/a/{}/ code.py", "sleep 30"])
def test_a_session_that_changes_things_or_waits_is_not_ended(session, between):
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
        session.log_call("make deploy" if number < 5 else f"make part{number}", str(max(number, 5)))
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
