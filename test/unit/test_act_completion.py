"""The verb complete_task, whichever rule asks for it."""

import pytest

from tipstaff.act.trusted_config import TrustedConfig

TASK = "task_0123456789abcdef"


@pytest.fixture
def merged(fleet):
    fleet.own_rule(TASK, ("complete_task", TASK))
    fleet.configure(allow=["complete_task"])
    fleet.task(TASK, "needs_input")
    return fleet


def merge(fleet, number=1, task=TASK, ago=10, **fields):
    fleet.pull(number, task, ago + 1, **fields)
    fleet.add("pr.merged", ago, number=number)


def test_it_is_not_allowed_until_a_person_allows_it(merged):
    merge(merged)
    merged.configure()
    assert merged.cycle(0) == []


@pytest.mark.parametrize("by", ["undo", "hand"])
def test_what_a_person_reopens_waits_for_another_merge(merged, by):
    merge(merged)
    assert merged.cycle(0) == [f"done complete_task {TASK}"]
    assert merged.states() == {TASK: "completed"}
    if by == "undo":
        assert merged.undo(merged.audit()[0].id) == [f"done reopen_task {TASK}"]
    else:
        merged.record("task.state", task=TASK, state="needs_input")
    merged.wait(9000)
    assert merged.cycle(0) == [f"withheld complete_task {TASK}"]
    assert merged.states() == {TASK: "needs_input"}
    merge(merged, 2)
    assert merged.cycle(0) == [f"done complete_task {TASK}"]


@pytest.mark.parametrize(
    ("story", "reason"),
    [
        (lambda fleet: None, "no merged pull request carries its whole id"),
        (lambda fleet: merge(fleet, task=TASK[:13]), "no merged pull request carries its whole id"),
        (lambda fleet: merge(fleet, base="part-1"), "#1 merged into part-1, not into main"),
        (lambda fleet: (merge(fleet), fleet.pull(2, TASK)), "it has more work in #2"),
        (
            lambda fleet: (merge(fleet, ago=700), fleet.task(TASK, "completed", ago=600)),
            "it was reopened after the merge",
        ),
    ],
)
def test_it_is_withheld_unless_the_work_is_plainly_done(merged, story, reason):
    story(merged)
    merged.cycle(0)
    assert [it.obstacle for it in merged.outcome.actions if it.verb == "complete_task"] == [reason]


def test_allowing_it_needs_trust_and_what_the_list_leaves_out_stays_out(fleet, monkeypatch):
    monkeypatch.delenv("TIPSTAFF_TRUST")
    fleet.configure(allow=["complete_task", "hold_agent"])
    assert TrustedConfig().policy["act.allow"] == ["hold_agent"]
    assert fleet.command("trust") == 0
    assert TrustedConfig().policy["act.allow"] == ["complete_task", "hold_agent"]


def test_the_shipped_rule_licenses_it(fleet):
    fleet.configure(allow=["complete_task"])
    fleet.task(TASK)
    merge(fleet)
    assert fleet.cycle(0) == [f"done complete_task {TASK}"]
