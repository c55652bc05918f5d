"""A pull request that was merged into the branch below it has landed only once that has, with its work."""

import pytest

from support.branches import branch, land, start
from support.pulls import PAGE, SCHEMA, pull
from tipstaff.engine.check import check
from tipstaff.records.work import load_work
from tipstaff.views.status import status_of

UPPER = "agent/t-1/2"
DAYS = 24 * 60
KINDS = ("abandoned_claim", "merged_task_not_reconciled", "unlanded_pull_request")


@pytest.fixture
def fleet(fleet):
    """Has #2, of the task t-1, for the branch `lower`."""
    fleet.add("task.created", 30 * DAYS, task="t-1", title="Page")
    fleet.add("task.state", 29 * DAYS, task="t-1", state="running")
    start(fleet)
    branch(fleet, "lower", SCHEMA)
    pull(fleet, 2, PAGE, on="lower", base="lower", ago=20 * DAYS)
    return fleet


def open_lower(fleet, number=1, name="lower", base="main", days=21):
    head = fleet.git("rev-parse", name)
    fleet.add("pr.opened", days * DAYS, number=number, title="Schema", branch=name, base=base, head=head)


def merge(fleet, number, name, into, days, how="squash"):
    fleet.add(
        "pr.opened", days * DAYS, number=number, title="", branch=name, head=fleet.git("rev-parse", name)
    )
    fleet.add("pr.merged", days * DAYS, number=number)
    fleet.git("switch", "--quiet", into)
    land(fleet, name, how, f"Work (#{number})")
    fleet.git("switch", "--quiet", "main")


def found(fleet):
    fleet.save()
    findings = check(fleet.context(now=later(fleet))).findings
    return {it.kind: it for it in findings if it.kind in KINDS and it.level in ("WARN", "FAIL")}


def later(fleet):
    return fleet.now().replace(year=fleet.now().year + 4).isoformat()


def left_behind(fleet, how="squash"):
    open_lower(fleet)
    merge(fleet, 1, "lower", "main", 10)
    merge(fleet, 2, UPPER, "lower", 9, how)


@pytest.mark.parametrize("state", ["running", "completed"])
@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("deleted", [(), (UPPER, "lower")])
def test_a_merge_after_the_base_has_landed_is_not_on_the_trunk(fleet, state, how, deleted):
    left_behind(fleet, how)
    fleet.add("task.state", 8 * DAYS, task="t-1", state=state)
    for name in deleted:
        fleet.git("branch", "--delete", "--force", name)
    (finding,) = found(fleet).values()
    assert (finding.kind, finding.subject, finding.licenses) == ("unlanded_pull_request", "#2", ())
    assert finding.message == (
        f"was merged into lower, and is not on main: #1 did not take it there; its task t-1 is {state}"
    )
    assert load_work(fleet.context()).tasks["t-1"].published_at is None


def test_a_merge_before_the_base_lands_is_finished_and_reported_once(fleet):
    open_lower(fleet)
    merge(fleet, 2, UPPER, "lower", 10)
    merge(fleet, 1, "lower", "main", 9)
    (finding,) = found(fleet).values()
    assert finding.kind == "merged_task_not_reconciled"
    assert finding.evidence["stands_for"] == [{"kind": "abandoned_claim", "subject": "t-1"}]
    assert [step.verb for step in finding.licenses] == ["complete_task"]


def test_work_that_waits_with_its_base_is_neither_closed_nor_handed_back(fleet):
    merge(fleet, 2, UPPER, "lower", 10)
    open_lower(fleet)
    (finding,) = found(fleet).values()
    assert finding.message.endswith("; #2 was merged into lower, and is not on main")
    assert (finding.kind, finding.fix[:7]) == ("abandoned_claim", "land #1")
    work = load_work(fleet.context())
    assert work.delivered_at(work.tasks["t-1"]) == work.off_trunk["t-1"][0].merged_at


def test_a_base_without_a_pull_request_is_reported(fleet):
    merge(fleet, 2, UPPER, "lower", 10)
    (finding,) = found(fleet).values()
    assert "no pull request takes it there" in finding.message


@pytest.mark.parametrize("name", ["lower", UPPER])
def test_git_shows_that_it_was_landed_by_hand(fleet, name):
    left_behind(fleet)
    land(fleet, name)
    assert list(found(fleet)) == ["merged_task_not_reconciled"]


def test_a_merged_task_that_nobody_works_on_is_not_shown_as_working(fleet):
    left_behind(fleet)
    land(fleet, UPPER)
    fleet.save()
    status = status_of(fleet.context(now=later(fleet)))
    assert status.working == []
    assert "merged_task_not_reconciled" in [it.kind for it in status.waiting]


def test_a_base_that_lost_the_work_to_a_forced_push_does_not_land_it(fleet):
    open_lower(fleet)
    before = fleet.git("rev-parse", "lower")
    merge(fleet, 2, UPPER, "lower", 10)
    fleet.git("branch", "--force", "lower", before)
    merge(fleet, 1, "lower", "main", 9)
    assert list(found(fleet)) == ["unlanded_pull_request"]


@pytest.mark.parametrize(("days", "kind"), [(8, "merged_task_not_reconciled"), (12, "unlanded_pull_request")])
def test_each_level_of_a_deeper_stack_must_merge_after_the_one_above(fleet, days, kind):
    fleet.add("pr.opened", 20 * DAYS, number=7, title="Other", branch="agent/t-1/7", base="middle")
    for number, name, base, at in ((8, "middle", "bottom", 9), (9, "bottom", "main", days)):
        fleet.add("pr.opened", 20 * DAYS, number=number, title="Below", branch=name, base=base)
        fleet.add("pr.merged", at * DAYS, number=number)
    fleet.add("pr.merged", 10 * DAYS, number=7)
    fleet.add("pr.closed", 10 * DAYS, number=2)
    assert list(found(fleet)) == [kind]


def test_a_long_lived_branch_is_where_work_lands(fleet):
    fleet.git("branch", "develop")
    fleet.add("pr.opened", 19 * DAYS, number=2, title="Work", branch=UPPER, base="develop")
    merge(fleet, 2, UPPER, "develop", 10)
    assert list(found(fleet)) == ["merged_task_not_reconciled"]


def test_act_does_not_complete_a_task_with_one_part_left_behind(fleet):
    left_behind(fleet)
    merge(fleet, 3, pull(fleet, 3, {"NEWS": "page\n"}, ago=20 * DAYS), "main", 11)
    fleet.own_rule("t-1", ("complete_task", "t-1"))
    fleet.policy("act: {allow: [complete_task]}")
    assert fleet.cycle(0) == ["withheld complete_task t-1"]
    assert fleet.outcome.actions[0].obstacle == "#2 was merged into lower, and is not on main"
    assert "merged_task_not_reconciled" not in found(fleet)


@pytest.mark.parametrize("name", [UPPER, "agent/t-1/not-fetched"])
def test_act_keeps_the_pull_request_that_would_land_it(fleet, name):
    left_behind(fleet)
    fleet.add("task.state", 8 * DAYS, task="t-1", state="completed")
    fleet.add("pr.opened", 7 * DAYS, number=4, title="Page", branch=name)
    fleet.add("pr.checked", 7 * DAYS, number=4, passed=True)
    assert fleet.cycle(0) == ["withheld close_pr #4"]
