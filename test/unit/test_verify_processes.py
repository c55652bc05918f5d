"""A run that is cut off leaves nothing behind, and two runs on one content give one result."""

import os
import signal

import pytest

from support.verifying import PAUSE, Project, finish, is_running
from support.waiting import wait_for

CHILDREN = """
note() { echo "$1" >> "$OUTSIDE/pids"; }
note $$
sleep 300 & note $!
env -i /bin/sleep 300 & note $!
(trap '' TERM; exec sleep 300) & note $!
(setsid sleep 300 & note $!)
"""


def pids_of(project):
    return [int(it) for it in (project.outside / "pids").read_text().split()]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_kill_leaves_no_process_and_no_result(tmp_path, send, ending):
    project = Project(tmp_path / "repo", CHILDREN + PAUSE)
    running = project.start()
    project.await_file("paused")

    send(running.pid, ending)
    code, row = finish(running)

    assert (code, row) == (-ending if ending == signal.SIGKILL else 128 + ending, None)
    assert len(pids_of(project)) == 5 and not any(map(is_running, pids_of(project)))
    assert project.results == []


def test_a_time_out_leaves_no_process(tmp_path):
    project = Project(tmp_path / "repo", CHILDREN + PAUSE, timeout_minutes=0.05)

    project.verify(expect=12)

    assert len(pids_of(project)) == 5 and not any(map(is_running, pids_of(project)))


def test_a_server_of_the_set_up_lasts_through_the_tests_and_no_longer(tmp_path):
    script = 'kill -0 "$(cat "$OUTSIDE/pids")" && { sleep 300 & echo $! >> "$OUTSIDE/pids"; }'
    setup = ["sh", "-c", "sleep 300 & echo $! > ../repo-outside/pids"]
    project = Project(tmp_path / "repo", script, setup=setup)

    project.verify()

    assert len(pids_of(project)) == 2
    wait_for(lambda: not any(map(is_running, pids_of(project))), seconds=30)


def started_waiting(project, *arguments):
    process = project.start(*arguments)
    assert "waiting for another run" in process.stderr.readline()
    return process


@pytest.mark.parametrize(("code", "result", "runs"), [(0, "passed", 1), (1, "failed", 2)])
def test_two_runs_on_one_content_wait_for_one_result(tmp_path, code, result, runs):
    project = Project(tmp_path / "repo", f"touch output.txt; {PAUSE}; exit {code}")
    project.git("worktree", "add", "--quiet", "--force", tmp_path / "twin", "main")
    first = project.start()
    project.await_file("paused")
    here = started_waiting(project, "--again")
    project.root, root = tmp_path / "twin", project.root
    elsewhere = started_waiting(project)
    project.root = root

    (project.outside / "go").touch()

    assert [finish(it)[1]["result"] for it in (first, here, elsewhere)] == [result] * 3
    assert (project.runs, len(project.results)) == (runs, 1)


def test_a_waiter_runs_the_tests_itself_if_the_other_is_killed(tmp_path):
    project = Project(tmp_path / "repo", PAUSE)
    first = project.start()
    project.await_file("paused")
    second = started_waiting(project)

    first.kill()
    finish(first)
    (project.outside / "go").touch()

    assert finish(second)[1]["result"] == "passed"
    assert project.runs == 2


def test_a_waiter_does_not_take_a_red_bases_failure_for_its_branchs(tmp_path):
    project = Project(tmp_path / "repo", f"{PAUSE}; test ! -e broken")
    project.git("switch", "--quiet", "--create", "work")
    project.write("harmless.txt", "")
    project.commit()
    project.git("switch", "--quiet", "main")
    project.write("broken", "")
    project.commit()
    first = project.start("work")
    project.await_file("paused")
    second = project.start("work")
    assert any("waiting for another run" in line for line in second.stderr)

    (project.outside / "go").touch()

    assert [finish(it)[1]["result"] for it in (first, second)] == ["failed", "failed"]
    assert [it.get("branch") for it in project.results] == [None]
