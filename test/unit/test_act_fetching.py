"""act in a clone that is behind, ahead of or cut off from its remote."""

import json
import os

import pytest

from support.team import BACKLOG, POLICY, Origin, task_file
from support.trackers import BEADS, TASKMASTER, bead
from tipstaff.act import cycle, trusted_config
from tipstaff.guard.stops import guard

OFF = "act: {enabled: false}"
CLOSE = ["done close_pr #1"]


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "shop.git", BACKLOG | task_file("task-1", "In Progress") | {POLICY: "act: {}"})


@pytest.fixture
def clone(origin, monkeypatch):
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")

    def clone(*options):
        monkeypatch.chdir((service := origin.clone("service", *options)).root)
        return service

    return clone


def said(service):
    return " ".join(message for _, message in service.outcome.problems)


def taskmaster(status):
    return {TASKMASTER: json.dumps({"master": {"tasks": [{"id": 1, "title": "T", "status": status}]}})}


TRACKERS = {
    "task-1": (task_file("task-1", "Won't Do"), task_file("task-1", "In Progress")),
    "web-1": ({BEADS: bead("web-1", "tombstone")}, {BEADS: bead("web-1", "in_progress", days=1)}),
    "master/1": (taskmaster("cancelled"), taskmaster("in-progress")),
}


@pytest.mark.parametrize("options", [(), ("--depth=1",), ("--origin=upstream",)])
@pytest.mark.parametrize("task", TRACKERS)
def test_the_newest_tracker_decides_whether_a_task_is_cancelled(origin, clone, task, options):
    cancelled, reopened = TRACKERS[task]
    origin.push(cancelled)
    service = clone(*options)
    service.add("pr.opened", number=1, title="Work", branch="work", body=f"Task: {task}")
    origin.push(reopened)
    assert service.cycle(0) == []
    origin.push(cancelled | {"other": "file"})
    assert service.cycle(0) == CLOSE
    assert service.git("status", "--porcelain") == ""


def test_a_task_that_was_archived_or_brought_back_on_the_trunk_is_seen_so(origin, clone):
    ((path, text),) = task_file("task-1", "In Progress").items()
    origin.push({path: None, "backlog/archive/tasks/task-1.md": text})
    service = clone()
    service.pull(1, "task-1")
    origin.push({path: text, "backlog/archive/tasks/task-1.md": None})
    assert service.cycle(0) == []
    origin.push({path: None, "backlog/archive/tasks/task-1.md": text})
    assert service.cycle(0) == CLOSE


def test_with_no_remote_an_old_branch_goes_by_the_local_trunk(fleet):
    for files in (BACKLOG | task_file("task-1", "Won't Do"), task_file("task-1", "In Progress")):
        for path, text in files.items():
            fleet.write(path, text)
        fleet.commit()
    fleet.git("switch", "--quiet", "--create", "old", "HEAD~")
    fleet.pull(1, "task-1")
    assert fleet.cycle(0) == []


@pytest.mark.parametrize("committed", [False, True])
def test_a_task_that_is_cancelled_only_here_closes_nothing(clone, committed):
    service = clone()
    service.write(*task_file("task-1", "Won't Do").popitem())
    if committed:
        service.commit()
    service.pull(1, "task-1")
    assert service.cycle(0) == ["withheld close_pr #1"]
    assert "cancelled here, but running on the trunk" in service.outcome.actions[0].obstacle


def test_a_task_that_both_sides_have_changed_is_left_alone(origin, clone):
    service = clone()
    service.write(*task_file("task-1", "To Do").popitem())
    origin.push(task_file("task-1", "Won't Do"))
    service.pull(1, "task-1")
    assert service.cycle(0) == ["withheld close_pr #1"]


@pytest.mark.parametrize("files", [task_file("task-1", "To Do"), {POLICY: OFF}])
def test_a_push_in_mid_cycle_holds_the_action_back(origin, clone, monkeypatch, files):
    origin.push(task_file("task-1", "Won't Do"))
    service = clone()
    service.pull(1, "task-1")
    intervene = cycle._intervene
    monkeypatch.setattr(cycle, "_intervene", lambda *given: (origin.push(files), intervene(*given)))
    assert service.cycle(0) == ["withheld close_pr #1"]


def test_a_status_that_was_pushed_is_as_old_as_its_commit(origin, clone):
    origin.person.write(*taskmaster("in-progress").popitem())
    origin.person.commit(at="2020-01-01T00:00:00Z")
    origin.push({})
    service = clone()
    origin.push(taskmaster("review"))
    os.utime(service.root / TASKMASTER, (0, 0))
    assert service.cycle(0) == []
    assert [it.level for it in service.outcome.findings if it.kind == "stuck_reviewing"] == ["OK"]


@pytest.mark.parametrize("local", ["behind", "diverged", "re-enabled", "on a branch", "no origin/HEAD"])
def test_a_pushed_off_switch_is_seen(origin, clone, local):
    service = clone()
    service.burning("t-1")
    origin.push({POLICY: OFF})
    if local == "re-enabled":
        service.git("pull", "--quiet")
    if local in ("diverged", "re-enabled"):
        service.policy("act: {enabled: true}")
        service.commit()
    if local == "on a branch":
        service.git("switch", "--quiet", "--create", "other")
    if local == "no origin/HEAD":
        service.git("remote", "set-head", "origin", "--delete")
    assert service.cycle(15) == [] and "act.enabled is false" in said(service)


@pytest.mark.parametrize("switch", [OFF, "act: {max_actions_per_hour: 0}"])
def test_an_off_switch_that_is_not_pushed_holds_though_the_remote_moves_on(origin, clone, switch):
    service = clone()
    service.burning("t-1")
    service.policy(switch)
    service.commit()
    origin.push({POLICY: "act: {max_actions_per_hour: 5}"})
    assert service.cycle(15) == [] and "this clone's main" in said(service)


def test_a_waiver_or_a_limit_that_was_pushed_counts_in_a_clone_that_has_diverged(origin, clone):
    service = clone()
    service.burning("t-1")
    service.commit()
    origin.push({POLICY: "judgement: {high_tokens: 999999}"})
    assert service.cycle(0) == []


def test_a_broken_policy_is_mended_by_a_push(origin, clone):
    origin.push({POLICY: "act: ["})
    service = clone()
    service.burning("t-1")
    assert service.cycle(10) == []
    origin.push({POLICY: "act: {}"})
    assert service.cycle(0) == ["done stop_task t-1"]


def test_a_remote_that_is_down_stops_a_cycle_but_no_undo(origin, clone):
    service = clone()
    service.burning("t-1")
    service.cycle(0)
    service.burning("t-2")
    origin.path.rename(origin.path.with_name("away"))
    assert service.cycle(12) == [] and "origin could not be fetched" in said(service)
    assert "--offline" in service.run("act", "--apply", "--offline", expect=15).err
    assert "was not fetched" in service.run("act", "--offline", expect=0).err
    assert service.undo(service.audit()[0].id) == ["done start_task t-1"]
    assert service.states() == {"t-1": "running", "t-2": "running"}


def test_a_trunk_that_was_renamed_is_not_taken_for_one_that_stands_still(origin, clone):
    service = clone()
    service.burning("t-1")
    origin.person.git("--git-dir", origin.path, "branch", "--move", "main", "trunk")
    assert service.cycle(12) == [] and "no longer has the trunk main" in said(service)


def test_only_the_trunk_is_fetched_so_that_no_lease_is_broken(origin, clone):
    service = clone()
    origin.push({"new": "file"})
    origin.person.git("push", "--quiet", "origin", "main:someones")
    service.cycle(0)
    assert service.git(
        "branch", "--remotes", "--contains", origin.person.git("rev-parse", "HEAD")
    ).split() == [*("origin/HEAD", "->", "origin/main", "origin/main")]


@pytest.fixture
def stopped(origin, clone):
    service = clone()
    service.spend("task-1", 300_000)
    assert service.cycle(0) == ["done stop_task task-1"]
    service.git("worktree", "add", "--quiet", "-b", "task-1-search", "../worker")
    return service


def is_stopped(service):
    worker = type(service)(service.root.with_name("worker"))
    return guard(worker.context(now=None), None).stopped


def test_a_stop_edits_no_file_that_git_carries_and_says_how_far_it_reaches(origin, stopped):
    assert "only the guards in this clone" in stopped.outcome.actions[0].reach
    assert stopped.git("status", "--porcelain") == "" and is_stopped(stopped)
    assert stopped.cycle(0) == []
    assert stopped.undo(stopped.audit()[0].id) == ["done start_task task-1"]
    assert stopped.git("status", "--porcelain") == "" and not is_stopped(stopped)
    assert stopped.cycle(0) == []
    assert stopped.undo(stopped.audit()[1].id) == ["done stop_task task-1"] and is_stopped(stopped)


@pytest.mark.parametrize("status", ["In Progress", "To Do"])
def test_an_edit_by_someone_who_never_saw_the_stop_is_no_reversal(origin, stopped, status):
    origin.push(task_file("task-1", status, "updated_date: '2999-01-01 10:00'"))
    assert stopped.cycle(0) == []
    assert stopped.audit()[0].in_force and is_stopped(stopped)


def test_a_worker_does_not_escape_by_marking_its_own_copy_done(stopped):
    stopped.write(*{f"../worker/{k}": v for k, v in task_file("task-1", "Done").items()}.popitem())
    assert is_stopped(stopped)


def test_a_person_who_defers_the_task_and_then_restarts_it_has_reversed_the_stop(origin, stopped):
    origin.push(task_file("task-1", "Deferred"))
    origin.push(task_file("task-1", "In Progress"))
    assert stopped.cycle(0) == []
    assert stopped.audit()[0].reversed_by == "person" and not is_stopped(stopped)


def test_a_stop_ends_with_its_task_and_nobody_has_reversed_it(origin, stopped):
    origin.push(task_file("task-1", "Done"))
    assert stopped.cycle(0) == []
    (stop,) = stopped.audit()
    assert (stop.in_force, stop.reversed_by, is_stopped(stopped)) == (False, "", False)


def test_a_note_in_the_tracker_lifts_no_stop_that_the_ledger_holds(origin, clone):
    service = clone()
    service.burning("task-1")
    assert service.cycle(0) == ["done stop_task task-1"]
    service.git("switch", "--quiet", "--create", "task-1-search")
    service.write(*task_file("task-1", "In Progress", "updated_date: '2999-01-01 10:00'").popitem())
    assert guard(service.context(now=None), None).stopped
    service.cycle(0)
    assert service.audit()[0].in_force


def test_a_task_is_not_completed_by_an_edit_that_would_block_a_pull(origin, clone):
    origin.push({POLICY: "act: {allow: [complete_task]}"})
    service = clone()
    service.pull(1, "task-1")
    service.add("pr.merged", number=1)
    assert service.cycle(0) == ["withheld complete_task task-1"]
    assert "keep this checkout from pulling" in service.outcome.actions[0].obstacle


def test_no_imported_event_ends_a_stop(stopped):
    stopped.run("ledger", "record", "judgement.lapsed", f"action_id={stopped.audit()[0].id}", expect=0)
    assert is_stopped(stopped)


def test_an_undo_waits_for_trust_in_the_command_that_reverses_it(origin, clone, monkeypatch):
    service = clone()
    origin.push({POLICY: "act: {commands: {stop_task: ['true'], start_task: [touch, ../started]}}"})
    service.burning("t-1")
    service.cycle(0)
    service.git("update-ref", "refs/remotes/origin/main", "main")
    monkeypatch.delenv("TIPSTAFF_TRUST")
    assert "tipstaff trust" in service.run("act", "undo", service.audit()[0].id, expect=15).out
    service.run("trust", expect=0)
    service.run("act", "undo", service.audit()[0].id, expect=0)
    assert service.root.with_name("started").exists()


def test_the_configuration_is_read_again_only_if_the_fetch_brought_something(origin, clone, monkeypatch):
    clone()
    reads, read = [], trusted_config.trunk_configuration
    monkeypatch.setattr(trusted_config, "trunk_configuration", lambda *it: reads.append(it) or read(*it))
    assert trusted_config.TrustedConfig().policy["act.enabled"]
    assert len(reads) == 1
    origin.push({POLICY: OFF})
    assert not trusted_config.TrustedConfig().policy["act.enabled"]
    assert len(reads) == 3
