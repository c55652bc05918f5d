"""Against the real `task-master`."""

import json
import os

import pytest

from support.sandbox import tool
from support.trackers import write_tags
from tipstaff.adapters.trackers.taskmaster import detect


@pytest.fixture
def source(home, repo, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(tool("task-master")) + os.pathsep + os.environ["PATH"])
    repo.write(".taskmaster/config.json", json.dumps({"global": {"anonymousTelemetry": False}}))
    usual = {"title": "T", "description": "D", "dependencies": []}
    subtasks = [usual | {"id": 1, "status": "in-progress"}, usual | {"id": 2, "status": "done"}]
    write_tags(repo, master=[usual | {"id": 1, "status": "cancelled", "subtasks": subtasks}])
    return detect(repo.context("act"))


def test_changing_a_subtask_leaves_its_cancelled_parent_cancelled(source):
    def states():
        return [source.fetch_task(name).state for name in ("master/1", "master/1.1", "master/1.2")]

    task = source.fetch_task("master/1.1")
    assert source.stop_task(task, "reason")
    assert states() == ["cancelled", "stopped", "completed"]
    assert source.start_task(task, task.state, task.status, "reason")
    assert states() == ["cancelled", "running", "completed"]
    assert source.complete_task(task, "reason")
    assert states() == ["cancelled", "completed", "completed"]
