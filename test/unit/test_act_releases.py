"""What act lets go of, and what it leaves to people. Also run on PostgreSQL."""

import pytest

TAG = "judgement:high_token_without_publication"


@pytest.fixture
def held(fleet):
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    assert fleet.cycle(0) == ["done hold_agent w1", "done stop_task t-1"]
    assert fleet.holds() == {"w1": TAG}
    return fleet


def test_only_a_later_cycle_releases_and_it_does_so_first(held):
    held.wait(54)
    assert held.cycle(0) == []
    held.wait(2)
    held.burning("t-2", tokens=9_000_000)
    assert held.cycle(0) == ["done resume_agent w1", "done stop_task t-2"]
    assert held.states()["t-1"] == "stopped"


def test_a_hold_stays_while_its_cause_does_even_waived(fleet):
    fleet.configure(allow=["hold_agent", "resume_agent"])
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.cycle(0)
    fleet.run("waive", "--all", "--reason", "known", "--until", "2999-01-01", expect=0)
    fleet.wait(61)
    assert fleet.cycle(0) == []
    fleet.record("publication.recorded", task="t-1")
    assert fleet.cycle(0) == ["done resume_agent w1"]


def test_nothing_is_released_unless_the_rule_ran_on_everything(held):
    held.wait(61)
    held.policy("rules: {tipstaff.high-token-without-publication: {enabled: false}}")
    assert held.cycle(0) == []
    held.policy("sources: {beads: {enabled: true}}")
    held.burning("t-2")
    assert held.cycle(12) == ["done stop_task t-2"]
    held.policy("")
    assert held.cycle(0) == ["done resume_agent w1"]


def test_an_operators_hold_is_neither_overwritten_nor_lifted(fleet):
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.add("agent.held", agent="w1", reason="maintenance")
    assert fleet.cycle(0) == ["withheld hold_agent w1", "done stop_task t-1"]
    fleet.wait(61)
    assert fleet.cycle(0) == []
    assert fleet.holds() == {"w1": "maintenance"}


def test_a_hold_that_an_operator_takes_over_is_theirs(held):
    held.record("agent.held", agent="w1", reason="looking into it")
    assert held.undo(held.audit("hold_agent")[0].id) == ["withheld resume_agent w1"]
    held.wait(61)
    assert held.cycle(0) == []
    assert held.holds() == {"w1": "looking into it"}


def test_a_tag_without_an_audit_record_is_not_ours(fleet):
    fleet.task("t-1")
    fleet.add("agent.held", 500, agent="w1", reason=TAG)
    assert fleet.cycle(0) == []


def test_an_undone_release_is_the_operators_hold(held):
    held.wait(61)
    held.cycle(0)
    assert held.undo(held.audit("resume_agent")[0].id) == ["done hold_agent w1"]
    held.wait(61)
    assert held.cycle(0) == []
    assert held.holds()["w1"].startswith("operator")


@pytest.mark.parametrize("by", ["undo", "hand"])
def test_after_a_reversal_the_count_starts_again(held, by):
    if by == "undo":
        held.undo(held.outcome.cycle, whole_cycle=True)
    else:
        held.add("agent.resumed", agent="w1")
        held.add("task.state", task="t-1", state="running")
    held.wait(61)
    held.spend("t-1", 249_999)
    assert held.cycle(0) == []
    held.wait(61)
    held.spend("t-1", 1)
    assert "done stop_task t-1" in held.cycle(0)


def test_a_resumed_agent_is_not_held_again_for_the_same_spend(fleet):
    fleet.configure(allow=["hold_agent", "resume_agent"])
    fleet.workers("w1")
    fleet.burning("t-1", "w1")
    fleet.cycle(0)
    fleet.record("agent.resumed", agent="w1")
    assert fleet.cycle(0) == ["withheld stop_task t-1"]
    fleet.spend("t-1", 250_000)
    assert fleet.cycle(0)[0] == "done hold_agent w1"


def test_after_a_reversal_the_age_starts_again(fleet):
    fleet.in_review("t-1")
    fleet.cycle(0)
    fleet.undo(fleet.audit()[0].id)
    fleet.wait(119)
    assert fleet.cycle(0) == []
    fleet.wait(2)
    assert fleet.cycle(0) == ["done stop_task t-1"]


@pytest.fixture
def deadlocked(fleet):
    fleet.task("parent-1", "failed")
    fleet.task("child-1", "waiting", depends_on=["parent-1"])
    assert fleet.cycle(0) == ["done stop_task child-1"]
    return fleet


def test_a_stopped_child_restarts_when_its_dependency_recovers(deadlocked):
    deadlocked.wait(61)
    assert deadlocked.cycle(0) == []
    deadlocked.record("task.state", task="parent-1", state="open")
    assert deadlocked.cycle(0) == ["done start_task child-1"]
    assert deadlocked.states() == {"parent-1": "open", "child-1": "waiting"}


def test_a_child_that_a_person_restarted_is_stopped_only_for_a_new_failure(deadlocked):
    deadlocked.record("task.state", task="child-1", state="waiting")
    assert deadlocked.cycle(0) == []
    deadlocked.record("task.state", task="parent-1", state="running")
    deadlocked.record("task.state", task="parent-1", state="failed")
    assert deadlocked.cycle(0) == ["done stop_task child-1"]


def test_a_child_that_a_person_stopped_again_is_not_restarted(deadlocked):
    for task, state in (("child-1", "waiting"), ("child-1", "stopped"), ("parent-1", "open")):
        deadlocked.record("task.state", task=task, state=state)
    assert deadlocked.cycle(0) == []


def test_an_undo_leaves_a_task_that_a_person_stopped_again(held):
    for state in ("running", "stopped"):
        held.record("task.state", task="t-1", state=state)
    assert held.undo(held.audit("stop_task")[0].id) == ["withheld start_task t-1"]
    assert held.states()["t-1"] == "stopped"


def test_a_reopened_pull_request_is_never_closed_again(fleet):
    fleet.task("t-1", "completed")
    fleet.pull(1, "t-1")
    assert fleet.cycle(0) == ["done close_pr #1"]
    assert fleet.undo(fleet.audit()[0].id) == ["done reopen_pr #1"]
    assert fleet.undo(fleet.audit()[1].id) == ["withheld close_pr #1"]
    assert len(fleet.audit()) == 2, "the ledger would refuse too, but it must not be asked"
    fleet.wait(9000)
    assert fleet.cycle(0) == []


def test_a_close_is_withheld_where_it_would_lose_something(fleet):
    fleet.task("t-1")
    fleet.pull(1, "t-1", 60, approved=True)
    fleet.pull(2, "t-1", 50, passed=True)
    fleet.pull(3, "t-1", 40, passed=True)
    fleet.pull(4, "t-1", 30)
    fleet.pull(5, "other", 25, base="agent/t-1/4")
    fleet.pull(6, "t-1", 20, passed=False)
    assert fleet.cycle(0) == [
        f"{it} close_pr #{n}" for n, it in enumerate(["withheld", "done", "withheld", "withheld"], 1)
    ]
    reasons = [action.obstacle for action in fleet.outcome.actions]
    assert reasons == [
        "it is approved",
        "",
        "it is the only one of the duplicates with passing checks",
        "#5 is stacked on it",
    ]


def as_the_first_release_stored_it(fleet, fact):
    with fleet.store() as store:
        statement = "UPDATE tipstaff_events SET body = replace(body, ?, '') WHERE body LIKE ?"
        assert store.database.change(statement, [(f",{fact}", f"%,{fact}%")]) == 2


def test_a_stop_of_the_first_release_ends_when_its_dependency_recovers(deadlocked):
    as_the_first_release_stored_it(deadlocked, '"awaited":["parent-1"]')
    deadlocked.record("task.state", task="parent-1", state="open")
    assert deadlocked.cycle(0) == ["done start_task child-1"]


def test_a_pause_of_the_first_release_lasts_until_the_stalls_halve(fleet):
    fleet.policy("act: {allow: [pause_fleet, resume_fleet]}\njudgement: {stalled_reviews: 2}")
    fleet.workers("w1")
    fleet.in_review("t-1")
    fleet.in_review("t-2")
    fleet.cycle(0)
    fleet.wait(61)
    assert fleet.cycle(0)[-1] == "done pause_fleet fleet"
    as_the_first_release_stored_it(fleet, '"for_stalls":true')
    for task, is_lifted in (("t-1", False), ("t-2", True)):
        fleet.record("task.state", task=task, state="completed")
        fleet.wait(61)
        assert ("done resume_fleet fleet" in fleet.cycle(0)) == is_lifted
