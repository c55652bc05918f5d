"""Against the real `bd`, as far as it goes without a Dolt server: a clone that has only the export."""

import json
import os
import subprocess

import pytest

from support.sandbox import tool
from tipstaff.adapters.trackers.beads import detect

NO_DATABASE = "no beads database found"


@pytest.fixture(autouse=True)
def clone(home, repo, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(tool("bd")) + os.pathsep + os.environ["PATH"])
    row = {"id": "web-1", "status": "in_progress", "updated_at": "2026-01-01T00:00:00Z"}
    repo.write(".beads/issues.jsonl", json.dumps(row) + "\n")
    repo.commit()


def test_the_export_is_read_and_the_warning_gives_the_cause(repo):
    report = repo.doctor(expect=0)
    (note,) = report.of("fallback_export")
    assert (note["level"], report.subjects("abandoned_claim")) == ("WARN", ["web-1"])
    assert NO_DATABASE in note["message"]
    assert repo.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("status", ["deferred", "in_progress", "closed"])
@pytest.mark.parametrize("name", ["web-1", "--web-1"])
def test_it_takes_the_arguments_of_each_change(repo, name, status):
    def complaint(*arguments):
        return subprocess.run(["bd", *arguments], cwd=repo.root, capture_output=True, text=True).stderr

    source = detect(repo.context("act"))
    (task,) = source.read().tasks
    task.id = name
    verb, *rest = source.set_status_arguments(task, status)
    assert NO_DATABASE in complaint(verb, *rest)
    assert "unknown flag" in complaint(verb, "--wrong", *rest)
