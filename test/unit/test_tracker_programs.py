"""bd and task-master, played by stand-ins that log their arguments."""

import json
import os
import re
import sys
import tomllib

import pytest

from support.sandbox import PROJECT
from tipstaff.adapters.source import TaskControl
from tipstaff.adapters.trackers import backlog, beads, taskmaster
from tipstaff.errors import Refused, Unavailable
from tipstaff.records.sources import read_sources
from tipstaff.system.programs import run_program

BD = """
rows = json.load(open("database.json"))
if arguments == ["export"]:
    sys.exit(print("\\n".join(json.dumps(row) for row in rows)))
name = arguments[-1] if "--" in arguments else arguments[1]
verbs = {"defer": "deferred", "close": "closed"}
status = verbs.get(arguments[0]) or arguments[arguments.index("--status") + 1]
rows = [row | {"status": status} if row["id"] == name else row for row in rows]
json.dump(rows, open("database.json", "w"))
"""
TASK_MASTER = """
assert os.environ["TASKMASTER_SKIP_AUTO_UPDATE"] == "1"
options = dict(argument[2:].split("=") for argument in arguments[1:])
if NEW and "tag" in options:
    sys.exit(f"error: unknown option '{arguments[-1]}'")
tags = json.load(open(".taskmaster/tasks/tasks.json"))
tasks = tags[os.environ["TASKMASTER_TAG"] if NEW else options.get("tag", "master")]["tasks"]
tasks[int(options["id"]) - 1]["status"] = options["status"]
json.dump(tags, open(".taskmaster/tasks/tasks.json", "w"))
"""
ROW = {"id": "web-1", "status": "hooked", "updated_at": "2026-01-01T00:00:00Z"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on PATH, and gives a function that lists its calls."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    log = tmp_path / "calls"
    log.touch()

    def install(name, body):
        (tmp_path / name).write_text(
            f"#!{sys.executable} -S\nimport json, os, sys\narguments = sys.argv[1:]\n"
            f"print(json.dumps(arguments), file=open({str(log)!r}, 'a'), flush=True)\n{body}"
        )
        (tmp_path / name).chmod(0o755)
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


def beads_in(repo, *rows):
    repo.write(".beads/issues.jsonl", json.dumps(ROW | {"id": "web-stale"}))
    repo.write("database.json", json.dumps(rows))
    return beads.detect(repo.context("act"))


def test_doctor_asks_bd_and_watch_does_not(repo, install):
    calls = install("bd", BD)
    beads_in(repo, ROW)
    report = repo.doctor(expect=0)
    assert (report.subjects("abandoned_claim"), report.of("fallback_export")) == (["web-1"], [])
    repo.run("watch", expect=0)
    assert calls() == [["export"]]


def test_a_failing_bd_leaves_the_export_to_read_but_not_to_act_on(repo, install):
    install("bd", "sys.exit('database is locked')")
    source = beads_in(repo)
    (note,) = repo.doctor(expect=0).of("fallback_export")
    assert note["level"] == "WARN"
    assert "database is locked" in note["message"] and "151 days old" in note["message"]
    with pytest.raises(Unavailable, match="too old to act on"):
        source.fetch_task("web-stale")
    (repo.root / ".beads/issues.jsonl").unlink()
    assert "database is locked" in repo.doctor(expect=12).of("source_failed")[0]["message"]


@pytest.mark.parametrize("name", ["web-1", "--all $(touch x)"])
def test_beads_stops_by_deferring_and_restarts_as_it_was(repo, install, name):
    calls = install("bd", BD)
    source = beads_in(repo, ROW | {"id": name})
    assert isinstance(source, TaskControl)
    task = source.fetch_task(name)
    assert source.stop_task(task, "reason")
    assert not source.stop_task(task, "reason")
    assert source.start_task(task, task.state, task.status, "reason")
    assert not source.start_task(task, task.state, task.status, "reason")
    assert source.fetch_task(name).status == "hooked"
    assert [call for call in calls() if call != ["export"]] == (
        [["defer", name], ["update", name, "--status", "hooked"]]
        if name == "web-1"
        else [["defer", "--", name], ["update", "--status", "hooked", "--", name]]
    )


def test_nothing_is_changed_that_moved_on_or_is_ambiguous_or_would_finish(repo, install):
    calls = install("bd", BD)
    source = beads_in(repo, ROW)
    task = source.fetch_task("web-1")
    beads_in(repo, ROW | {"status": "closed"})
    assert not source.stop_task(task, "reason")
    beads_in(repo, ROW, ROW)
    with pytest.raises(Unavailable, match="2 tasks have the id"):
        source.stop_task(task, "reason")
    beads_in(repo, ROW | {"status": "deferred"})
    with pytest.raises(Refused, match="would finish"):
        source.start_task(task, "completed", "closed", "reason")
    assert {call[0] for call in calls()} == {"export"}


def test_a_program_that_changes_nothing_has_failed(repo, install):
    install("bd", f"print({json.dumps(ROW)!r})")
    source = beads_in(repo)
    with pytest.raises(Unavailable, match="web-1 is still 'hooked'"):
        source.stop_task(source.fetch_task("web-1"), "reason")


@pytest.mark.parametrize("new", [True, False])
@pytest.mark.parametrize("tags", [["master"], ["master", "api"]])
def test_task_master_of_either_age_changes_the_task_in_its_own_tag(repo, install, new, tags):
    install("task-master", f"NEW = {new}\n{TASK_MASTER}")
    content = {tag: {"tasks": [{"id": 1, "status": "review"}]} for tag in tags}
    file = repo.write(".taskmaster/tasks/tasks.json", json.dumps(content))
    source = taskmaster.detect(repo.context("act"))
    task = source.fetch_task(f"{tags[-1]}/1")
    assert source.stop_task(task, "reason")
    assert json.loads(file.read_text()) == content | {tags[-1]: {"tasks": [{"id": 1, "status": "deferred"}]}}
    assert source.start_task(task, task.state, task.status, "reason")
    assert json.loads(file.read_text()) == content


@pytest.mark.parametrize(
    ("policy", "message"),
    [("", "add Deferred to its statuses"), ("Done", "which means completed"), ("Parked", "not among")],
)
def test_backlog_is_not_run_without_a_status_that_means_stopped(repo, install, policy, message):
    calls = install("backlog", "")
    repo.write("backlog/tasks/task-1.md", "---\nid: task-1\nstatus: In Progress\n---\n")
    repo.policy(f'sources: {{backlog: {{stopped_status: "{policy}"}}}}')
    source = backlog.detect(repo.context("act"))
    with pytest.raises(Unavailable, match=message):
        source.stop_task(source.fetch_task("task-1"), "reason")
    assert calls() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["no-such-program"], "could not be started"), (["sleep", "600"], "was cut off after 0.1 seconds")],
)
def test_a_missing_or_hung_program_is_an_error(tmp_path, arguments, message):
    with pytest.raises(Unavailable, match=message):
        run_program(arguments, str(tmp_path), 0.1)


def test_an_empty_database_has_no_tasks(repo, install):
    install("bd", "")
    repo.write(".beads/config.yaml", "")
    assert beads.detect(repo.context()).read().tasks == []


def test_bd_gives_its_own_reason_and_a_lock_is_waited_for(repo, install):
    said = "Warning: old hooks\nError: no issue web-1\nHint: a\nHint: b\nUsage:\n  bd defer"
    calls = install("bd", f"if arguments[0] == 'defer': sys.exit({said!r})\n{BD}")
    source = beads_in(repo, ROW)
    with pytest.raises(Unavailable, match=r"^bd exited with 1: Error: no issue web-1$"):
        source.stop_task(source.fetch_task("web-1"), "reason")
    before = len(calls())
    install("bd", f"if not os.path.exists('free'): open('free', 'w'); sys.exit('database is locked')\n{BD}")
    assert (source.fetch_task("web-1").status, len(calls()) - before) == ("hooked", 2)


def test_beads_completes_a_task_and_puts_it_back(repo, install):
    calls = install("bd", BD)
    source = beads_in(repo, ROW)
    task = source.fetch_task("web-1")
    assert not source.reopen_task(task, task.state, task.status, "reason")
    assert source.complete_task(task, "reason")
    assert not source.complete_task(task, "reason")
    assert source.reopen_task(task, task.state, task.status, "reason")
    changes = [call for call in calls() if call != ["export"]]
    assert changes == [["close", "web-1"], ["update", "web-1", "--status", "hooked"]]


def test_br_is_run_in_place_of_bd_and_asked_to_export(repo, install):
    deferred = json.dumps(ROW | {"id": "web-stale", "status": "deferred"})
    calls = install("br", f"if arguments[0] == 'sync': open('.beads/issues.jsonl', 'w').write({deferred!r})")
    source = beads_in(repo)
    assert source.stop_task(source.fetch_task("web-stale"), "reason")
    assert calls() == [["defer", "web-stale"], ["sync", "--flush-only"]]


TODO = """
name, status = arguments[1], arguments[3]
rows = [line.split(maxsplit=2) for line in open(".todo/list")]
open(".todo/list", "w").writelines(f"{id} {status if id == name else was} {title}" for id, was, title in rows)
"""


@pytest.fixture
def todo_plugin(tmp_path, monkeypatch):
    """Installs the manual's tracker, and gives its code."""
    page = (PROJECT / "docs/sources/trackers.md").read_text()
    (project,), (code,) = (re.findall(rf"(?s)```{kind}\n(.*?)```", page) for kind in ("toml", "python"))
    ((name, target),) = tomllib.loads(project)["project"]["entry-points"]["tipstaff"].items()
    site = tmp_path / "site"
    (about := site / "tipstaff_todo-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: tipstaff-todo\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(f"[tipstaff]\n{name} = {target}\n")
    (site / "tipstaff_todo.py").write_text(code)
    monkeypatch.syspath_prepend(site)
    yield code
    sys.modules.pop("tipstaff_todo", None)


def test_the_manuals_tracker_is_a_plug_in_that_reads_tasks(repo, todo_plugin):
    assert re.findall(r"(?m)^(?:from|import) (\S+)", todo_plugin) == ["tipstaff.plugin"]
    repo.write(".todo/list", "t-1 in-progress Add search\n\nt-2\nt-3 qa Check it\n")
    repo.policy("sources: {todo: {statuses: {qa: reviewing}}}")
    (todo,) = read_sources(repo.context())
    assert [(task.id, task.state) for task in todo.reading.tasks] == [
        ("t-1", "running"),
        ("t-3", "reviewing"),
    ]
    assert [broken.line for broken in todo.reading.broken] == [3]


def test_the_manuals_tracker_stops_a_task_through_its_program(repo, todo_plugin, install):
    calls = install("todo", TODO)
    repo.write(".todo/list", "t-1 in-progress Add search\n")
    (todo,) = read_sources(repo.context("act"))
    assert todo.source.stop_task(todo.reading.tasks[0], "it loops")
    assert calls() == [["set", "t-1", "--status", "deferred"]]
    assert todo.source.fetch_task("t-1").state == "stopped"
