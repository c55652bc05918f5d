"""act on a tracker: in worktrees, outside the clone, and when its program fails."""

import json
import os
import sys

import pytest

from support.sandbox import Sandbox
from support.team import BACKLOG, task_file
from tipstaff.adapters.trackers.backlog import Backlog
from tipstaff.errors import Refused
from tipstaff.guard.stops import guard
from tipstaff.workspace.outside_paths import require_trusted_paths

BD = """
import json, os, sys
if os.path.exists("locked"):
    sys.exit("database is locked")
path, arguments = os.environ.get("BEADS_DIR", ".beads") + "/issues.jsonl", sys.argv[1:]
row = json.load(open(path))
if "export" in arguments:
    sys.exit(print(json.dumps(row)))
status = "deferred" if "defer" in arguments else arguments[arguments.index("--status") + 1]
json.dump(row | {"status": status}, open(path, "w"))
"""
ROW = {"id": "web-1", "title": "Secret", "status": "in_progress", "updated_at": "2026-01-01T00:00:00Z"}


def status_in(root):
    return json.loads((root / ".beads/issues.jsonl").read_text())["status"]


@pytest.fixture
def tracked(fleet, tmp_path, monkeypatch):
    fleet.write("../bin/bd", f"#!{sys.executable} -S\n{BD}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    fleet.write(".beads/issues.jsonl", json.dumps(ROW))
    fleet.commit()
    fleet.spend("web-1", 300_000)
    return fleet


@pytest.mark.parametrize("merged", [False, True])
def test_an_undo_from_the_tasks_own_worktree_lifts_the_stop_where_it_was_made(tracked, monkeypatch, merged):
    assert tracked.cycle(0) == ["done stop_task web-1"]
    if merged:
        tracked.commit()
    tracked.git("worktree", "add", "--quiet", "../web-1")
    own = Sandbox(tracked.root.with_name("web-1"))
    assert guard(own.context(now=None), None).stopped
    monkeypatch.chdir(own.root)
    assert tracked.undo(tracked.audit()[0].id) == ["done start_task web-1"]
    assert status_in(tracked.root) == status_in(own.root) == "in_progress"
    assert not guard(own.context(now=None), None).stopped
    assert tracked.cycle(0) == []


def test_a_stop_whose_worktree_is_gone_can_still_be_undone(tracked, monkeypatch):
    tracked.git("worktree", "add", "--quiet", "../runner")
    with monkeypatch.context() as there:
        there.chdir("../runner")
        assert tracked.cycle(0) == ["done stop_task web-1"]
    tracked.git("worktree", "remove", "--force", "../runner")
    assert len(tracked.findings("task_stopped")) == 1
    tracked.undo(tracked.audit()[0].id)
    assert tracked.findings("task_stopped") == []


def test_an_attempt_that_fails_at_the_fresh_read_is_in_the_record(tracked):
    tracked.write("locked", "")
    assert tracked.cycle(12) == ["failed stop_task web-1"]
    (entry,) = tracked.audit()
    assert entry.status == "failed" and "database is locked" in entry.error


@pytest.mark.parametrize("route", ["absolute", "upwards", "folder link", "file link", "link in a link"])
def test_a_path_that_leaves_the_clone_is_refused(repo, route):
    other = repo.write("../other/tasks/a.md", "").parent
    repo.write("inside/deep/b.md", "")
    links = {
        "folder link": {"link": other},
        "file link": {"inside/deep/a.md": other / "a.md"},
        "link in a link": {"link": repo.root / "inside", "inside/deep/a.md": other / "a.md"},
    }
    for name, target in links.get(route, {}).items():
        (repo.root / name).symlink_to(target)
    path = {"absolute": str(other), "upwards": "inside/../../other", "file link": "inside"}.get(route, "link")
    with pytest.raises(Refused, match=r"leads out of this clone, to .*/other"):
        require_trusted_paths(repo.context(), "beads", [path])


def test_another_worktree_and_an_operators_policy_need_no_trust(repo):
    repo.write("tasks/a.md", "")
    (repo.root / "tasks/loop").symlink_to(repo.root / "tasks")
    repo.commit()
    repo.git("worktree", "add", "--quiet", "../second")
    other = repo.write("../second-project/.beads/issues.jsonl", "").parent
    policy = repo.write("../operator.yaml", f"sources: {{beads: {{path: {other}}}}}")
    require_trusted_paths(
        repo.context(policy_file=str(policy)), "beads", ["tasks", "../second/tasks", str(other)]
    )
    with pytest.raises(Refused):
        require_trusted_paths(repo.context(), "beads", [str(other)])


def test_a_note_on_the_trunk_does_not_reverse_a_stop_that_a_worktree_holds(fleet, monkeypatch):
    monkeypatch.setattr(Backlog, "change_status", lambda _, task, status: write(status, "../runner/"))

    def write(status, folder="", *lines):
        for path, text in (BACKLOG | task_file("task-1", status, *lines)).items():
            fleet.write(folder + path, text)

    write("In Progress")
    fleet.commit()
    fleet.git("worktree", "add", "--quiet", "../runner")
    fleet.spend("task-1", 300_000)
    monkeypatch.chdir("../runner")
    assert fleet.cycle(0) == ["done stop_task task-1"]
    write("In Progress", "", "updated_date: '2999-01-01 10:00'")
    fleet.commit()
    assert fleet.cycle(0) == [] and fleet.audit()[0].in_force
