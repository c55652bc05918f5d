"""Each tracker is read as its own program reads it."""

import json

import pytest

from support.trackers import BEADS, TASKMASTER, ago, alarms, bead, card
from tipstaff.adapters.trackers.backlog.files import parse_card
from tipstaff.model.times import format_time
from tipstaff.records.tasks import task_text
from tipstaff.records.work import load_work, work_or_empty


def tasks(repo):
    return load_work(repo.context()).tasks


def test_a_heartbeat_is_a_sign_of_life(repo):
    rows = [bead("w-1", "in_progress", heartbeat_at=ago(0.001)), bead("w-2", "hooked", heartbeat_at=ago(4))]
    repo.write(BEADS, "".join(rows))
    assert list(alarms(repo, "abandoned-claim")) == ["w-2"]


def test_which_beads_links_block(repo):
    links = ["conditional-blocks:my-app-2", "waits-for:my-app-3", "related:my-app-4", "blocks:my-app-gone"]
    rows = [
        bead("my-app-1", links=[*links, "blocks:my-lib-1", "blocks:external:x:y", "blocks:"]),
        bead("my-app-gone", "tombstone"),
    ]
    repo.write(BEADS, "".join(rows))
    (finding,) = alarms(repo, "missing-dependency").values()
    assert finding.evidence["missing"] == ["my-app-2", "my-app-3", ""]
    assert "an empty id" in finding.message
    assert not alarms(repo, "failed-dependency-deadlock")


@pytest.mark.parametrize(
    ("branch", "config"),
    [
        ("beads", None),
        ("beads-sync", ""),
        ("meta", 'sync-branch: "meta"'),
        ("meta", "sync:\n  branch: meta # x"),
    ],
)
def test_an_export_on_a_sync_branch_is_read_while_it_is_the_newest(repo, branch, config):
    repo.commit()
    repo.git("switch", "--create", branch)
    repo.write(BEADS, bead("w-1", "closed", 5))
    repo.commit(at=ago(5))
    repo.git("switch", "main")
    if config is not None:
        repo.write(".beads/config.yaml", config)
    assert tasks(repo)["w-1"].state == "completed"
    for days, state in ((6, "completed"), (4, "open")):
        repo.write(BEADS, bead("w-1", "open", days))
        assert tasks(repo)["w-1"].state == state


def test_a_redirect_is_followed_but_not_out_of_the_clone(repo, tmp_path):
    repo.write("rig/.beads/issues.jsonl", bead("w-1"))
    repo.write(".beads/redirect", "# moved\r\nrig/.beads\r\n")
    assert list(tasks(repo)) == ["w-1"]
    (repo.root / "rig").rename(tmp_path / "rig")
    assert "which is no folder" in alarms(repo, "abandoned-claim")["beads"].message
    repo.write(".beads/redirect", "../rig/.beads")
    assert "not trusted" in alarms(repo, "abandoned-claim")["beads"].message


@pytest.mark.parametrize("tracked", [False, True])
def test_a_worktree_finds_the_export_that_git_does_not_track(repo, tmp_path, tracked):
    repo.write(".beads/config.yaml" if tracked else "README", "")
    repo.commit()
    repo.write(BEADS, bead("w-1"))
    repo.git("worktree", "add", tmp_path / "other")
    assert list(tasks(type(repo)(tmp_path / "other"))) == ["w-1"]


def test_users_of_br_are_told_to_run_br(repo):
    repo.write(BEADS, bead("w-1", "in_progress"))
    repo.write(".beads/.gitignore", "# Database\r\n*.db\r\n")
    context = repo.context()
    load_work(context)
    assert not context.notes
    assert alarms(repo, "abandoned-claim")["w-1"].fix.startswith("br update w-1 --status open")


@pytest.mark.parametrize(("days", "notes"), [(0.5, []), (2, ["fallback_export"])])
def test_only_an_old_export_is_remarked_on(repo, days, notes):
    repo.write(BEADS, bead("w-1", days=days))
    load_work(context := repo.context())
    assert [note.kind for note in context.notes] == notes


@pytest.mark.parametrize("content", ["", "\n", "\ufeff"])
def test_an_empty_file_has_no_tasks(repo, content):
    repo.write(BEADS, content)
    repo.write(TASKMASTER, content)
    found = work_or_empty(context := repo.context())
    assert (found.tasks, found.broken, context.notes) == ({}, [], [])


def test_a_file_that_yields_nothing_is_reported_once(repo):
    repo.write(TASKMASTER, '{"master": []}')
    assert [finding.kind for finding in alarms(repo, "unreadable-task").values()] == ["source_failed"]


@pytest.mark.parametrize(
    "config", ['status.custom: "triage, qa:wip"', "status:\n  custom:\n    - triage\n    - qa:wip"]
)
def test_beads_own_custom_statuses_are_known(repo, config):
    repo.write(".beads/config.yaml", config)
    repo.write(BEADS, bead("w-1", "triage") + bead("w-2", "qa") + bead("w-3", "other"))
    assert [task.state for task in tasks(repo).values()] == ["open", "running", "unknown"]


@pytest.mark.parametrize(
    ("config", "states"),
    [
        ('statuses: ["Triage", "Shipped"]', {"Triage": "open", "Shipped": "completed", "Odd": "unknown"}),
        ("statuses:\n  - Idea # new\n  - 'Review'\nx: y", {"Idea": "open", "Review": "completed"}),
        ('statuses: [\n  "In Review",\n  "Done", "Live"\n]', {"In Review": "reviewing", "Live": "completed"}),
        ("statuses: [To Do, Done, Wontfix]", {"Wontfix": "cancelled"}),
    ],
)
def test_backlogs_own_statuses_are_known_and_the_last_is_done(repo, config, states):
    repo.write("backlog/config.yml", config)
    for number, status in enumerate(states, 1):
        repo.write(f"backlog/tasks/task-{number}.md", card(f"task-{number}", status))
    assert {task.status: task.state for task in tasks(repo).values()} == states


@pytest.mark.parametrize(
    "title",
    [
        "[WIP] Add search",
        '"Quoted" word',
        "*Bold* move",
        "{x} y",
        "'Tis a 'test'",
        "'Tis done",
        '"Open quote',
    ],
)
def test_any_backlog_title_is_text(title):
    assert parse_card(card("task-1", title=title).encode()).title == title


@pytest.mark.parametrize("date", ["03-04-26", "03/04/26", "03.04.26"])
def test_a_short_backlog_date_is_day_first(date):
    parsed = parse_card(card("task-1", "To Do", f"created_date: {date}").encode())
    assert format_time(parsed.created_at) == "2026-04-03T00:00:00Z"


def test_front_matter_may_end_in_a_heading():
    assert parse_card(b"---\nid: task-1\nstatus: Done\n---## Description\n\na: [\n\n---\n").status == "Done"


def test_a_copy_in_a_subfolder_and_notes_on_finished_work_are_no_fault(repo):
    repo.write("backlog/tasks/task-1.md", card("task-1"))
    repo.write("backlog/tasks/old/task-1.md", card("task-1", "In Progress"))
    repo.write("backlog/tasks/old/task-2.md", card("task-2", "To Do", "dependencies: [task-3]"))
    repo.write("backlog/completed/task-3 - Note.md", "# What we did\n")
    repo.write("backlog/tasks/task-4 - Note.md", "# Countdown\n\n**Status:** Done\n")
    repo.write("backlog/tasks/task-5 - Note.md", "# Countdown\n\n**Status:** To Do\n")
    work = load_work(repo.context())
    assert {task.id: task.state for task in work.tasks.values()} == {"task-1": "open", "task-2": "open"}
    assert (work.duplicates, [b.path for b in work.broken]) == ([], ["backlog/tasks/task-5 - Note.md"])
    assert "task-3" in work.other_ids


def test_task_masters_older_file_is_read_but_not_another_programs(repo):
    repo.write("tasks/tasks.json", json.dumps({"tasks": [{"id": 1, "command": "make"}]}))
    assert not work_or_empty(repo.context()).trackers
    repo.write(
        "tasks/tasks.json", json.dumps({"tasks": [{"id": 1, "title": "T", "status": "done", "subtasks": []}]})
    )
    assert list(tasks(repo)) == ["master/1"]


def test_a_tasks_text_is_read_on_demand(repo):
    repo.write(
        BEADS, bead("w-2", links=["blocks:w-1"]) + bead("w-1", description="A", acceptance_criteria="B")
    )
    repo.write("backlog/tasks/task-1.md", card("task-1") + "\nC\n")
    repo.write(TASKMASTER, '{"tasks": [{"id": 1, "details": "D"}]}')
    repo.write("specs/001-x/spec.md", "E")
    context = repo.context()
    texts = {task.id: task_text(context, task) for task in load_work(context).tasks.values()}
    assert texts == {"w-1": "A\n\nB", "w-2": "", "task-1": "C", "master/1": "D", "001-x": "E"}
