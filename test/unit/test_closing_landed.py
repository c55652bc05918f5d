"""Histories that look as if a pull request had landed: `act` leaves it open."""

import pytest

from support.branches import commit, land, numbered, revert, start
from support.listing import listed
from support.pulls import PAGE, SCHEMA, TRY, ask_to_close, findings, merge, pull, push

HUNKS = {"app.py": numbered(l5="five", l15="fifteen")}


@pytest.fixture
def fleet(fleet):
    fleet.task("t-1")
    return start(fleet)


def assert_stays_open(fleet, number=1):
    """The shipped rules do not ask for the close, and a rule of one's own does not get it."""
    assert fleet.cycle(0) == []
    ask_to_close(fleet, number)
    assert fleet.cycle(0) == [f"withheld close_pr #{number}"]
    assert "not landed on main" in fleet.outcome.actions[0].obstacle


@pytest.mark.parametrize("how", ["squash", "rebase", "merge"])
@pytest.mark.parametrize("follow_up", [{"page.html": None}, {"app.py": numbered()}], ids=["file", "edit"])
def test_a_follow_up_that_removes_a_part_of_what_merged_stays_open(fleet, how, follow_up):
    name = pull(fleet, 1, TRY, PAGE)
    commit(fleet, SCHEMA)
    merge(fleet, 1, how)
    push(fleet, name, follow_up)
    fleet.add("pr.opened", 50, number=2, title="Work", branch=name)
    assert_stays_open(fleet, 2)
    assert "1 commit not landed" in fleet.outcome.actions[0].obstacle


def test_a_squash_that_was_reverted_under_another_name_stays_open(fleet):
    arrival = land(fleet, pull(fleet, 1, TRY))
    commit(fleet, {"app.py": None, "src/app.py": TRY["app.py"]})
    assert fleet.cycle(0, apply=False) == ["planned close_pr #1"]
    revert(fleet, arrival)
    assert_stays_open(fleet)


def test_one_whose_edit_the_trunk_made_in_another_function_stays_open(fleet):
    def module(fixed=""):
        body = "    a()\n    b()\n    c()\n{}    x()\n    y()\n    z()\n"
        return "".join(
            f"def {it}():\n" + body.format("    flush()\n" * (it == fixed)) for it in ("read", "write")
        )

    commit(fleet, {"io.py": module()})
    pull(fleet, 1, {"io.py": module("write")})
    commit(fleet, {"io.py": module("read")})
    assert_stays_open(fleet)


@pytest.mark.parametrize("lost", [{"app.py": numbered(l5="five")}, {"page.html": None}], ids=["hunk", "file"])
@pytest.mark.parametrize(("others", "state"), [(0, "active"), (9, "landed")])
def test_a_part_that_was_taken_back_keeps_it_open_however_large_the_commit(fleet, lost, others, state):
    name = pull(fleet, 1, HUNKS | PAGE | SCHEMA)
    land(fleet, name)
    commit(fleet, lost | {f"other{number}": f"{number}\n" for number in range(others)}, "Fix the build")
    assert listed(fleet)[name].state == state
    assert_stays_open(fleet)


def test_a_part_of_a_hunk_that_was_taken_back_after_a_merge_keeps_it_open(fleet):
    land(fleet, pull(fleet, 1, {"app.py": numbered() + "first()\nsecond()\n"}), "merge")
    commit(fleet, {"app.py": numbered() + "first()\n"} | PAGE, "Fix the build")
    assert_stays_open(fleet)


def test_a_hunk_that_a_merge_resolved_away_keeps_it_open(fleet):
    name = pull(fleet, 1, HUNKS)
    commit(fleet, {"app.py": numbered(l5="the trunk's")})
    fleet.git("merge", "--quiet", "--no-edit", "--strategy-option=ours", name)
    assert_stays_open(fleet)


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_a_removal_after_the_ledgers_head_keeps_it_open(fleet, how):
    name = pull(fleet, 1, TRY | PAGE)
    pull(fleet, 1, head=fleet.git("rev-parse", name))
    land(fleet, name, how)
    push(fleet, name, {"page.html": None})
    assert_stays_open(fleet)


def test_two_parts_that_each_append_a_function_both_stay_open(fleet):
    for number, kind in enumerate(("CSV", "JSON"), 1):
        files = {"app.py": numbered() + f"def export_{kind.lower()}(rows):\n    return rows\n"}
        pull(fleet, number, files, title=f"{kind} export, part {number}")
    assert_stays_open(fleet)


def test_one_that_landed_on_the_trunk_stays_open_for_its_own_base(fleet):
    fleet.git("branch", "v1.x")
    land(fleet, name := pull(fleet, 1, TRY, base="v1.x"))
    assert findings(fleet) == []
    fleet.git("switch", "--quiet", "v1.x")
    land(fleet, name, message="Backport it")
    fleet.git("switch", "--quiet", "main")
    assert fleet.cycle(0) == ["done close_pr #1"]
