"""Which pull requests are orphans or duplicates, and which of those `act` closes."""

import pytest

from support.branches import branch, commit, land, numbered, revert, start
from support.fleet import new_fleet
from support.pulls import (
    PAGE,
    RETRY,
    SCHEMA,
    TRY,
    ask_to_close,
    before_the_close,
    findings,
    merge,
    pull,
    push,
    withheld,
)
from support.sandbox import Sandbox


@pytest.fixture
def fleet(fleet):
    fleet.task("t-1")
    return start(fleet)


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
    before_the_close(monkeypatch, lambda: push(fleet, older, PAGE))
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


@pytest.mark.parametrize(
    ("fields", "reason"), [({"approved": True}, "it is approved"), ({"auto_merge": True}, "automatically")]
)
def test_an_approval_or_an_auto_merge_after_the_plan_is_seen(fleet, monkeypatch, fields, reason):
    pull(fleet, 1), pull(fleet, 2)
    before_the_close(monkeypatch, lambda: (pull(fleet, 1, ago=0, **fields), fleet.save()))
    assert reason in withheld(fleet)


def test_one_that_was_reopened_after_the_plan_stays(fleet, monkeypatch):
    pull(fleet, 1), pull(fleet, 2)
    before_the_close(monkeypatch, lambda: [fleet.record(it, number=1) for it in ("pr.closed", "pr.reopened")])
    assert "reopened before" in withheld(fleet)


@pytest.mark.parametrize("fields", [{"head": "1" * 40}, {"base": "release"}])
@pytest.mark.parametrize(("number", "who"), [(1, "it"), (2, "#2, which would supersede it,")])
def test_a_new_head_or_base_of_either_one_is_seen(fleet, monkeypatch, fields, number, who):
    pull(fleet, 1), pull(fleet, 2)
    before_the_close(monkeypatch, lambda: (pull(fleet, number, ago=0, **fields), fleet.save()))
    assert withheld(fleet) == f"{who} has changed since it was read"


@pytest.mark.parametrize("commits", [True, False])
def test_a_successor_that_was_closed_after_the_plan_supersedes_nothing(fleet, monkeypatch, commits):
    pull(fleet, 1, *[TRY][:commits]), pull(fleet, 2, *[RETRY][:commits])
    if commits:
        fleet.add("task.state", 5, task="t-1", state="completed")
    ask_to_close(fleet, 1)
    before_the_close(monkeypatch, lambda: fleet.record("pr.closed", number=2))
    assert "#2, which would supersede it, has been closed" in withheld(fleet)


def test_an_ended_task_with_no_commits_needs_no_successor(fleet):
    pull(fleet, 1), pull(fleet, 2)
    fleet.add("task.state", 5, task="t-1", state="completed")
    ask_to_close(fleet, 2, 1)
    assert fleet.cycle(0) == ["done close_pr #2", "done close_pr #1"]


def test_one_that_another_is_stacked_on_stays_until_that_is_closed(fleet):
    lower, _ = pull(fleet, 1), pull(fleet, 2)
    fleet.task("t-2")
    fleet.pull(3, "t-2", ago=400, base=lower)
    assert withheld(fleet) == "#3 is stacked on it"
    fleet.add("task.state", 5, task="t-2", state="cancelled")
    ask_to_close(fleet, 3, 1)
    assert fleet.cycle(0) == ["done close_pr #3", "done close_pr #1"]


def test_one_from_a_forks_trunk_is_not_stacked_on_itself(fleet):
    fleet.add("pr.opened", 300, number=1, title="Work", branch="main", fork=True)
    ask_to_close(fleet, 1)
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_a_green_one_is_closed_only_for_a_green_try_at_the_same_work(fleet):
    pull(fleet, 1, TRY, passed=True), pull(fleet, 2, RETRY, passed=False), pull(fleet, 3, PAGE, passed=True)
    assert "only one of the duplicates with passing checks" in withheld(fleet)
    fleet.add("pr.checked", number=2, passed=True)
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_of_two_green_tries_before_a_red_one_the_second_stays(fleet):
    pull(fleet, 1, passed=True), pull(fleet, 2, passed=True), pull(fleet, 3, passed=False)
    assert sorted(line.split()[0] for line in fleet.cycle(0)) == ["done", "withheld"]


@pytest.mark.parametrize(
    ("state", "commits", "status"),
    [("completed", False, "done"), ("completed", True, "withheld"), ("running", False, "withheld")],
)
def test_publishing_frees_a_green_one_only_if_the_task_ended_and_has_no_commits(
    fleet, state, commits, status
):
    pull(fleet, 1, *[TRY][:commits], passed=True), pull(fleet, 2, *[RETRY][:commits], passed=False)
    fleet.add("publication.recorded", 6, task="t-1")
    fleet.add("task.state", 5, task="t-1", state=state)
    assert f"{status} close_pr #1" in fleet.cycle(0)


def test_a_green_one_that_has_landed_needs_no_other(fleet):
    land(fleet, pull(fleet, 1, TRY, passed=True), "merge")
    assert fleet.cycle(0) == ["done close_pr #1"]


@pytest.mark.parametrize("state", ["failed", "blocked", "waiting"])
def test_a_task_that_is_held_up_keeps_every_try_until_one_merges(fleet, state):
    pull(fleet, 1, TRY), pull(fleet, 2, RETRY)
    fleet.add("task.state", 5, task="t-1", state=state)
    ask_to_close(fleet, 1)
    assert "withheld close_pr #1" in fleet.cycle(0)
    assert "it holds work that has not landed" in [action.obstacle for action in fleet.outcome.actions]
    merge(fleet, 2)
    assert "done close_pr #1" in fleet.cycle(0)


def test_one_that_was_closed_supersedes_nothing(fleet):
    pull(fleet, 1, TRY), pull(fleet, 2, RETRY)
    fleet.add("pr.closed", 5, number=2)
    ask_to_close(fleet, 1)
    assert "1 commit not landed" in withheld(fleet)


def test_a_close_keeps_the_branch_and_can_be_undone_for_good(fleet):
    tip = fleet.git("rev-parse", pull(fleet, 1, TRY))
    pull(fleet, 2, RETRY)
    assert fleet.cycle(0) == ["done close_pr #1"]
    assert fleet.git("rev-parse", "agent/t-1/1") == tip
    assert fleet.undo(fleet.audit()[0].id) == ["done reopen_pr #1"]
    fleet.wait(9000)
    ask_to_close(fleet, 1)
    assert "withheld close_pr #1" in fleet.cycle(0)


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_work_after_the_ledgers_head_keeps_it_open(fleet, how, is_rewritten):
    name = pull(fleet, 1, TRY)
    pull(fleet, 1, head=fleet.git("rev-parse", name))
    land(fleet, name, how)
    assert fleet.cycle(0, apply=False) == ["planned close_pr #1"]
    if is_rewritten:
        fleet.git("branch", "--force", name, "main~")
    push(fleet, name, RETRY)
    assert fleet.cycle(0) == []
    ask_to_close(fleet, 1)
    assert ("recorded as its head" if is_rewritten else "not landed on main") in withheld(fleet)


def test_a_successor_that_was_reset_no_longer_has_what_its_head_had(fleet):
    pull(fleet, 1, TRY)
    newer = pull(fleet, 2, PAGE, TRY)
    pull(fleet, 2, head=fleet.git("rev-parse", newer))
    assert fleet.cycle(0, apply=False) == ["planned close_pr #1"]
    fleet.git("branch", "--force", newer, f"{newer}~")
    assert "could not be compared with #2" in withheld(fleet)


@pytest.mark.parametrize("has_head", [False, True])
def test_what_came_after_a_merge_did_not_merge(fleet, has_head):
    pull(fleet, 1, TRY)
    merged = pull(fleet, 2, PAGE)
    if has_head:
        pull(fleet, 2, head=fleet.git("rev-parse", merged))
    merge(fleet, 2)
    push(fleet, merged, RETRY)
    commit(fleet, {"app.py": numbered(l5="someone else's")})
    assert findings(fleet) == []


@pytest.mark.parametrize(
    ("subject", "is_proof"),
    [
        ("Work (#2)", True),
        ("Merge pull request #2 from acme/work", True),
        ("Merge pull request 'Work' (#2) from work into main", True),
        ("Merge branch 'agent/t-1/2'", True),
        ("Merge remote-tracking branch 'origin/agent/t-1/2'", True),
        ("Merge branch 'agent/t-1/22'", False),
        ("Tidy up", False),
        ("Prepare for t-1", False),
        ("Follow up on #2 (#21)", False),
        ("revert: Work (#2)", False),
    ],
)
def test_a_deleted_branch_is_known_only_by_a_commit_that_says_it_merged_it(fleet, subject, is_proof):
    pull(fleet, 1, TRY), pull(fleet, 2), merge(fleet, 2, None)
    commit(fleet, RETRY, subject)
    assert fleet.cycle(0) == ["done close_pr #1"] * is_proof


def test_the_reverted_squash_of_a_deleted_branch_supersedes_nothing(fleet):
    pull(fleet, 1, TRY), pull(fleet, 2), merge(fleet, 2, None)
    commit(fleet, RETRY, "Work (#2)"), revert(fleet)
    commit(fleet, {"app.py": numbered(l5="someone else's")})
    assert findings(fleet) == []


def test_a_merged_one_that_changed_after_the_plan_is_looked_at_again(fleet, monkeypatch):
    pull(fleet, 1), pull(fleet, 2), merge(fleet, 2, None)
    before_the_close(monkeypatch, lambda: (pull(fleet, 2, ago=0, base="release"), fleet.save()))
    assert "#2, which would supersede it, has changed" in withheld(fleet)


def test_a_merged_one_that_was_reverted_supersedes_nothing_though_the_base_conflicts(fleet):
    pull(fleet, 1, TRY), pull(fleet, 2, RETRY), merge(fleet, 2)
    revert(fleet)
    commit(fleet, {"app.py": numbered(l5="someone else's")})
    assert findings(fleet) == []


def test_one_that_landed_and_was_reverted_is_not_superseded_by_a_merged_one(fleet):
    older, _ = pull(fleet, 1, TRY), pull(fleet, 2, RETRY)
    land(fleet, older), revert(fleet), merge(fleet, 2)
    assert findings(fleet) == []


def test_a_merged_rival_supersedes_only_while_the_base_conflicts(fleet):
    pull(fleet, 1, TRY), pull(fleet, 2), merge(fleet, 2, None)
    commit(fleet, RETRY | PAGE, "Work (#2)")
    commit(fleet, {"app.py": numbered()}, "Fix the build")
    assert findings(fleet) == []


def test_with_only_ancestry_to_go_by_a_revert_on_the_successor_keeps_it_open(tmp_path, monkeypatch, home):
    Sandbox(tmp_path / "long", "--object-format=sha256")
    fleet = start(new_fleet(tmp_path / "long", monkeypatch))
    fleet.task("t-1")
    newer = pull(fleet, 2, PAGE, on=pull(fleet, 1, TRY))
    assert fleet.cycle(0, apply=False) == ["planned close_pr #1"]
    fleet.git("switch", "--quiet", newer)
    commit(fleet, {"app.py": numbered()}, "Roll back the first try")
    assert "could not be compared with #2" in withheld(fleet)
