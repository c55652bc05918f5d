"""What follows for a task's pull requests, given what their commits show."""

from datetime import UTC, datetime, timedelta

import pytest

from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison, Relation, classify
from tipstaff.model.work import LEDGER, PullRequest, Task, Work

WORK = Landing("unlanded", fork="f", commits=("c", "b", "a"), files=("app.py",), remainder=("c",))


def day(number):
    return datetime(2026, 5, 1, tzinfo=UTC) + timedelta(days=number)


def pull(number, **fields):
    usual = {"source": LEDGER, "title": "Work", "branch": f"b{number}", "base": "main", "task": "t-1"}
    return PullRequest(number=number, **usual | {"opened_at": day(number)} | fields)


def standing(*others, first=None, kind="rival", landing=WORK, is_below=False, state="running", **fields):
    task = Task("t-1", LEDGER, state, **fields)
    relations = {other.number: Relation(kind, reason="no commits", is_below=is_below) for other in others}
    found = classify(Work(), task, [first or pull(1), *others], {1: Comparison(landing, relations)})
    return next(it for it in found if it.pull.number == 1)


@pytest.mark.parametrize(
    ("first", "other", "is_superseded"),
    [
        ({}, {}, True),
        ({}, {"opened_at": day(0)}, False),
        ({}, {"opened_at": day(0), "state": "merged"}, True),
        ({}, {"base": "release"}, False),
        ({"former_bases": ("b2",)}, {}, False),
        ({}, {"former_bases": ("b1",)}, False),
    ],
)
def test_only_a_newer_or_merged_one_for_the_same_base_and_no_stack_supersedes(first, other, is_superseded):
    assert bool(standing(pull(2, **other), first=pull(1, **first)).kept) == is_superseded


@pytest.mark.parametrize(
    ("ours", "theirs", "are_parts"),
    [
        ("CSV export, part 1", "JSON export, part 2", True),
        ("Export (1/2)", "Export (2/2)", True),
        ("Phase 2, step 1", "Phase 2, step 2", True),
        ("Export", "Export, part two", True),
        ("Export, Part II", "Export again, part ii", False),
        ("Export (attempt 1 of 3)", "Export (attempt 2 of 3)", False),
    ],
)
@pytest.mark.parametrize(("kind", "is_below"), [("rival", False), ("unseen", False), ("contained", True)])
def test_parts_that_titles_number_do_not_supersede(ours, theirs, are_parts, kind, is_below):
    found = standing(pull(2, title=theirs), first=pull(1, title=ours), kind=kind, is_below=is_below)
    assert bool(found.kept) != are_parts


def test_a_copy_of_its_change_supersedes_whatever_the_titles():
    assert standing(pull(2, title="Part 2"), first=pull(1, title="Part 1"), kind="contained").kept


@pytest.mark.parametrize(
    ("merged", "fields", "is_new_work"),
    [
        (0, {"state_since": day(1)}, True),
        (0, {}, True),
        (0, {"state_since": day(-1), "created_at": day(-1)}, True),
        (0, {"state_since": day(-1)}, False),
        (2, {"state_since": day(3)}, False),
        (0, {"state_since": day(1), "state": "completed"}, False),
        (0, {"state_since": day(1), "kind": "contained"}, False),
    ],
)
def test_what_is_opened_for_a_task_that_moved_after_a_merge_is_new_work(merged, fields, is_new_work):
    assert bool(standing(pull(2, state="merged", merged_at=day(merged)), **fields).kept) != is_new_work


@pytest.mark.parametrize(
    ("others", "fields", "reason"),
    [
        ([], {}, "it holds 1 commit not landed on main"),
        ([], {"state": "completed"}, "it holds 1 commit not landed on main"),
        ([], {"state": "cancelled"}, ""),
        ([], {"landing": Landing("empty")}, ""),
        ([], {"landing": Landing("unknown", "shallow")}, "it could not be compared with main: shallow"),
        ([pull(2)], {}, ""),
        ([pull(2)], {"kind": "other"}, "it holds 1 commit not landed on main"),
        ([pull(2)], {"kind": "unknown", "landing": None}, "it could not be compared with #2: no commits"),
        ([pull(2)], {"kind": "unknown", "landing": Landing("landed")}, ""),
        ([pull(2)], {"state": "failed"}, "it holds work that has not landed"),
        ([pull(2)], {"state": "blocked", "landing": None}, "it holds work that has not landed"),
        ([pull(2)], {"state": "waiting", "published_at": day(0)}, "it holds work that has not landed"),
        ([pull(2)], {"state": "failed", "published_at": day(0), "landing": None}, ""),
        ([pull(2, state="merged")], {"state": "failed"}, ""),
    ],
)
def test_it_says_why_closing_loses_work(others, fields, reason):
    found = standing(*others, **fields)
    assert found.why_closing_loses_work == reason


def test_a_task_that_a_tracker_calls_done_keeps_every_try_that_has_not_landed():
    task, comparisons = Task("t-1", "beads", "completed"), {1: Comparison(WORK, {2: Relation("rival")})}
    _, first = classify(Work(trackers={"beads"}), task, [pull(1), pull(2)], comparisons)
    assert first.why_closing_loses_work == "it holds work that has not landed"
