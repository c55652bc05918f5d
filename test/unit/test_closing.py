"""Which pull requests are orphans or duplicates, and which of those `act` closes."""

import pytest

from support.branches import branch, commit, land, numbered, revert, start
from tipstaff.act.executor import Executor
from tipstaff.engine.check import check

SCHEMA, PAGE = {"schema.sql": "create table a\n"}, {"page.html": "<p>\n"}
TRY, RETRY = {"app.py": numbered(l5="first try")}, {"app.py": numbered(l5="second try")}


@pytest.fixture
def fleet(fleet):
    fleet.task("t-1")
    return start(fleet)


def pull(fleet, number, *commits, on="main", title="Work", passed=None, ago=None, **fields):
    """With no commits, its branch is not in the clone."""
    name = f"agent/t-1/{number}"
    if commits:
        branch(fleet, name, *commits, base=on)
    fleet.add(
        "pr.opened", 300 - number if ago is None else ago, number=number, title=title, branch=name, **fields
    )
    if passed is not None:
        fleet.add("pr.checked", 0, number=number, passed=passed)
    return name


def merge(fleet, number, how="squash", ago=100):
    fleet.add("pr.merged", ago, number=number)
    return how and land(fleet, f"agent/t-1/{number}", how, f"Work (#{number})")


def findings(fleet):
    fleet.save()
    found = check(fleet.context(now=fleet.now().isoformat())).findings
    return [it for it in found if it.subject.startswith("#") and it.level not in ("OK", "SKIP")]


def withheld(fleet):
    assert fleet.cycle(0) == ["withheld close_pr #1"]
    return fleet.outcome.actions[0].obstacle


@pytest.mark.parametrize("merged", [None, "squash", "merge"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SCHEMA, PAGE),
        (SCHEMA | {"NEWS": "schema\n"}, PAGE | {"NEWS": "page\n"}),
        (TRY, {"app.py": numbered(l25="more")}),
        (TRY | {"NEWS": "try\n"}, {"app.py": numbered(l25="more"), "NEWS": "more\n"}),
    ],
)
def test_the_parts_of_a_task_are_other_work(fleet, first, second, merged):
    pull(fleet, 1, first), pull(fleet, 2, second)
    if merged:
        merge(fleet, 1, merged)
    assert findings(fleet) == [] == fleet.findings("merged_task_not_reconciled")


@pytest.mark.parametrize("first_part", ["kept", "deleted", "amended"])
def test_a_stacked_part_is_no_orphan_once_it_is_retargeted(fleet, first_part):
    lower = pull(fleet, 1, SCHEMA)
    pull(fleet, 2, {"schema.sql": "create table a, b\n"}, on=lower)
    if first_part == "amended":
        fleet.git("switch", "--quiet", lower)
        fleet.write("schema.sql", "create table A\n")
        fleet.git("commit", "--quiet", "--all", "--amend", "--no-edit")
        fleet.git("switch", "--quiet", "main")
    merge(fleet, 1)
    if first_part == "deleted":
        fleet.git("branch", "--delete", "--force", lower)
    assert findings(fleet) == []


def test_a_part_that_the_next_is_built_on_stays_though_both_are_for_the_trunk(fleet):
    pull(fleet, 2, PAGE, on=pull(fleet, 1, SCHEMA, title="Part 1 of 2"), title="Part 2 of 2")
    assert findings(fleet) == []


def test_a_conflict_with_the_trunk_makes_no_rivals(fleet):
    pull(fleet, 1, TRY)
    commit(fleet, {"app.py": numbered(l5="someone else's")})
    pull(fleet, 2, {"app.py": numbered(l5="someone else's", l25="part two")})
    assert findings(fleet) == []


@pytest.mark.parametrize("commits", [True, False])
def test_a_reopened_task_has_new_work(fleet, commits):
    pull(fleet, 1, *[TRY][:commits], ago=450), pull(fleet, 2, *[RETRY][:commits], ago=10)
    merge(fleet, 1, commits and "squash", ago=400)
    fleet.add("task.state", 390, task="t-1", state="completed")
    fleet.add("task.state", 20, task="t-1", state="running")
    assert findings(fleet) == [] == fleet.findings("merged_task_not_reconciled")


def test_a_ledgers_own_words_can_tell_parts_and_stacks(fleet):
    pull(fleet, 1, title="Part 1 of 2"), pull(fleet, 2, title="Part 2 of 2")
    assert findings(fleet) == []
    pull(fleet, 3, title="Part 1 of 2", base="agent/t-1/1")
    pull(fleet, 3, title="Part 1 of 2", base="main", ago=50)
    merge(fleet, 1, None)
    assert findings(fleet) == []


@pytest.mark.parametrize(
    ("newer", "on", "proof"),
    [
        (RETRY, "main", "#2 redoes its work, and conflicts with it in app.py"),
        (RETRY | {"test_app.py": "test\n"}, "main", "#2 redoes its work"),
        (TRY | PAGE, "main", "all of its change is in #2"),
        (RETRY, "agent/t-1/1", "all of its change is in #2"),
    ],
)
def test_a_retry_supersedes_and_the_finding_says_how(fleet, newer, on, proof):
    pull(fleet, 1, TRY), pull(fleet, 2, newer, on=on)
    (finding,) = findings(fleet)
    assert (finding.kind, finding.subject, finding.evidence["superseded_by"]) == (
        "duplicate_pull_request",
        "#1",
        2,
    )
    assert proof in finding.message
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_only_one_that_is_kept_can_supersede(fleet):
    pull(fleet, 1, PAGE)
    pull(fleet, 2, PAGE | TRY | {"lib.py": "try\n"})
    pull(fleet, 3, RETRY | {"lib.py": "retry\n"})
    assert fleet.cycle(0) == ["done close_pr #2"]
    assert fleet.cycle(0) == []


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_rival_of_a_merged_one_is_an_orphan_until_that_is_reverted(fleet, is_deleted):
    pull(fleet, 1, TRY, passed=True), pull(fleet, 2, RETRY)
    merge(fleet, 2)
    if is_deleted:
        fleet.git("branch", "--delete", "--force", "agent/t-1/2")
    assert fleet.cycle(0, apply=False) == ["planned close_pr #1"]
    assert "landed as #2" in findings(fleet)[0].message
    revert(fleet)
    assert findings(fleet) == []


def test_one_that_was_picked_is_an_orphan(fleet):
    arrival = land(fleet, pull(fleet, 1, TRY, passed=True), "squash")
    assert f"has landed on main as {arrival[:8]}" in findings(fleet)[0].message
    assert fleet.cycle(0) == ["done close_pr #1"]


@pytest.mark.parametrize(
    ("commits", "passed", "reason"),
    [((), True, "its checks pass"), ((PAGE,), None, "it holds 1 commit not landed on main")],
)
def test_a_ledgers_completed_loses_no_work(fleet, commits, passed, reason):
    pull(fleet, 1, *commits, passed=passed)
    fleet.add("task.state", 5, task="t-1", state="completed")
    (finding,) = findings(fleet)
    assert finding.kind == "orphaned_pull_request" and "close" not in finding.fix
    assert reason in withheld(fleet)
    fleet.add("task.state", 4, task="t-1", state="cancelled")
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_one_that_is_set_to_merge_stays(fleet):
    pull(fleet, 1, TRY, auto_merge=True), pull(fleet, 2, RETRY)
    assert "automatically" in withheld(fleet)


def test_a_branch_that_is_seen_is_not_closed_for_one_that_is_not(fleet):
    pull(fleet, 1, TRY), pull(fleet, 2)
    (finding,) = findings(fleet)
    assert finding.level == "WARN" and "close" not in finding.fix
    assert "this clone lacks the branch agent/t-1/2" in withheld(fleet)


@pytest.mark.parametrize("commits", [True, False])
def test_a_rule_of_ones_own_cannot_close_the_only_green_one_or_other_work(fleet, commits):
    pull(fleet, 1, *[TRY][:commits], passed=True), pull(fleet, 2, *[RETRY][:commits], passed=False)
    branch(fleet, "nobodys", PAGE)
    fleet.add("pr.opened", 5, number=3, title="Work", branch="nobodys")
    fleet.own_rule("t-1", *(("close_pr", f"#{number}") for number in (1, 2, 3)))
    assert [line for line in fleet.cycle(0) if line.startswith("done")] == ["done close_pr #2"] * (
        not commits
    )


def test_a_push_between_the_plan_and_the_close_is_seen(fleet, monkeypatch):
    older, _ = pull(fleet, 1, TRY), pull(fleet, 2, TRY | SCHEMA)
    take = Executor.take

    def push_first(self, action):
        fleet.git("switch", "--quiet", older)
        commit(fleet, PAGE)
        take(self, action)

    monkeypatch.setattr(Executor, "take", push_first)
    assert "not landed" in withheld(fleet)


@pytest.mark.parametrize("others", [(), ("failed-1",)])
def test_a_dependency_that_was_cancelled_after_it_published_stops_nothing(fleet, others):
    pull(fleet, 1), merge(fleet, 1, None)
    fleet.add("task.state", 5, task="t-1", state="cancelled")
    fleet.task("failed-1", "failed")
    fleet.task("child-1", "waiting", depends_on=["t-1", *others])
    (finding,) = fleet.findings("failed_dependency_deadlock")
    assert "the work of t-1 has been published" in finding.message
    assert finding.fix.startswith("drop the dependency on t-1") and "retry t-1" not in finding.fix
    assert len(finding.licenses) == len(others)
