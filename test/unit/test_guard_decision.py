"""The pure decision, and what happens around it when a part fails or the answer comes too late."""

import copy

import pytest
from msgspec.structs import replace

from support.live_session import PRICES, LiveSession
from support.sandbox import NOW
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.guard.decision import Inputs, RecentTurn, SessionState, decide
from tipstaff.guard.hook import answer_hook
from tipstaff.guard.recent_steps import read_turn
from tipstaff.guard.refusals import Refusals
from tipstaff.guard.stops import GuardAnswer
from tipstaff.model.budgets import Budget
from tipstaff.model.times import parse_time
from tipstaff.store.guard_records import interventions, recorded_spend
from tipstaff.store.opening import open_store, store_exists

STOPPED = GuardAnswer("t-1", stopped=True, reason="the task t-1 is stopped")
NEARLY_SPENT = Budget(scope="session", subject="s", limit=10, usd=9)


def decided(moment, state=None, agent="claude", **facts):
    """Decides twice, to show that the inputs are all that matters and are left alone."""
    event = HookEvent(agent=agent, name="", moment=moment, session="s")
    inputs = Inputs(hooks=hooks_of(agent), event=event, now=parse_time(NOW), state=state or SessionState())
    inputs = replace(inputs, **facts)
    before = copy.deepcopy((inputs.state, inputs.turn))
    decision = decide(inputs)
    assert (inputs.state, inputs.turn) == before and decide(inputs) == decision
    return decision


@pytest.mark.parametrize(("agent", "kinds"), [("claude", ["ended"] * 2), ("codex", ["refused"])])
def test_refusals_end_a_session_and_a_lifted_stop_ends_the_trouble(agent, kinds):
    state = None
    for number in range(1, 5):
        decision = decided("before_call", state, agent, standing=STOPPED)
        state = decision.state
        assert decision.answer.refusal and bool(decision.answer.ending) == (number >= 3)
    assert [it.kind for it in state.unrecorded_interventions] == kinds
    state = decided("before_call", state, agent).state
    assert not state.troubles and not state.unrecorded_troubles[-1].ongoing


def test_a_stop_in_another_repository_is_recorded_without_its_reason():
    decision = decided(
        "before_call", SessionState(refusals={"": Refusals(2)}), standing=STOPPED, is_stopped_elsewhere=True
    )
    assert "t-1" in decision.answer.ending and "t-1" not in repr(decision.state)


def test_a_note_waits_until_the_agent_can_hear_it_and_a_stop_drops_it():
    waiting = decided("before_call", agent="gemini", budgets=(NEARLY_SPENT,))
    assert not waiting.answer.note
    assert not decided("after_call", waiting.state, "gemini", is_remembered=False).answer.note
    assert "$9.00" in decided("after_call", waiting.state, "gemini").answer.note
    stopped = decided("before_call", waiting.state, "gemini", standing=STOPPED)
    assert not decided("after_call", stopped.state, "gemini").answer.note


def test_a_loop_is_noted_and_ended_from_its_steps_alone(repo, home):
    session = LiveSession(repo.root, home)
    for _ in range(23):
        session.log_call("make deploy", "no rule", failed=True)
    steps = read_turn(repo.context(), hooks_of("claude").event(session.payload())).steps
    noted = decided("after_call", turn=RecentTurn("log", steps[:4]), ends_loops=True)
    ended = decided("after_call", noted.state, turn=RecentTurn("log", steps), ends_loops=True)
    assert noted.answer.note and ended.answer.ending
    assert decided("before_call", ended.state, turn=RecentTurn("log", steps), ends_loops=True).answer.refusal
    assert not decided("before_call", ended.state, ends_loops=True).answer.refusal


def crash(*_, **__):
    raise RuntimeError("broken")


@pytest.mark.parametrize(
    "part",
    ["inputs.count_new_spend", "inputs.spent_without_hooks", "allowed_commands.is_allowed", "hook._record"],
)
def test_a_part_that_fails_lifts_no_spent_budget(repo, home, monkeypatch, part):
    repo.policy(PRICES + "budgets: {day_usd: 1}")
    spender = LiveSession(repo.root, home)
    spender.reply(usd=2)
    assert spender.ask().refusal
    monkeypatch.setattr(f"tipstaff.guard.{part}", crash)
    session = LiveSession(repo.root, home)
    assert session.ask().refusal and "broken" in str(session.faults)


@pytest.mark.parametrize("part", ["recent_steps.read_turn", "decision.false_claim"])
def test_spend_is_recorded_though_the_steps_cannot_be_checked(repo, home, monkeypatch, part):
    repo.policy(PRICES)
    monkeypatch.setattr(f"tipstaff.guard.{part}", crash)
    session = LiveSession(repo.root, home)
    session.reply(usd=2)
    session.finish("All tests pass.")
    assert list(session.faults) == ["steps"]
    with open_store(repo.context()) as store:
        assert [it.usd for it in recorded_spend(store)] == [2]


def test_a_challenge_does_not_wait_for_the_spend_to_be_priced(repo, home, monkeypatch):
    repo.policy(PRICES)
    session = LiveSession(repo.root, home)
    session.reply(usd=2)
    session.log_call("pytest", "=== 1 failed in 0.1s ===", failed=True)
    with monkeypatch.context() as patch:
        patch.setattr("tipstaff.guard.inputs.count_new_spend", crash)
        assert session.finish("All tests pass.").send_back and not session.faults
    session.finish("One fails.")
    with open_store(repo.context()) as store:
        assert [it.usd for it in recorded_spend(store)] == [2]


def test_nothing_is_recorded_before_the_answer_and_what_was_not_heard_is_said_again(repo, home):
    repo.policy(PRICES + "budgets: {day_usd: 1}")
    LiveSession(repo.root, home).reply(usd=0.9)
    session, hooks, notes = LiveSession(repo.root, home), hooks_of("claude"), []

    def too_late(reply, _):
        notes.append((bool(reply.answer.note), store_exists(repo.context())))
        return False

    answer_hook(hooks, hooks.event(session.payload()), None, too_late)
    assert notes == [(True, False)] * 2
    assert "$0.90" in session.ask().note and not session.ask().note
    with open_store(repo.context()) as store:
        assert [it.kind for it in interventions(store)] == ["note"]
        assert [it.usd for it in recorded_spend(store) if it.session != session.id] == [0.9]
