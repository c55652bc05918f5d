"""Both sides of each boundary of each kind of loop, and of whether one still goes on."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from support.records import findings, table
from support.steps import (
    answer,
    by,
    denied,
    edit,
    fails,
    poll,
    prompt,
    read,
    reads,
    run,
    subagent,
    taking,
    timeline,
    together,
    tool,
)
from tipstaff.model.session import Session
from tipstaff.sessions.loops import loops_in
from tipstaff.views.session_findings import findings_in

LS, CAT = run("ls", "a"), run("cat a", "text")
BUILD = fails("make")
RED = run("pytest | tail", "FAILED test_a.py::test_a - assert 1\n1 failed in 0.10s")
OTHER_RED = run("pytest | tail", "FAILED test_a.py::test_b - assert 1\n1 failed in 0.10s")
RED_OTHERWISE = run("pytest | tail", "FAILED test_a.py::test_a - KeyError\n1 failed in 0.10s")
GREEN = run("pytest | tail", "1 passed in 0.10s")


def rejected(count, path="a.py", error="no such text: {}"):
    return [edit(path, f"old{number}", error=error.format(number)) for number in range(count)]


def looks(count, command="tail -1 job.log"):
    return [run(command, f"step {number}") for number in range(count)]


def unlike_edits(count):
    return [edit(old=f"old{n}", new=f"new{n}", error="no such text") for n in range(count)]


def with_between(steps, *between):
    return [step for one in steps for step in (one, *between)]


def all_failing(count):
    return [fails(f"tool{number}", f"error {number}") for number in range(count)]


def mending(*runs):
    return [step for number, one in enumerate(runs) for step in (edit(new=f"try {number}"), read("x"), one)]


FORTH, BACK = edit(old="a", new="b"), edit(old="b", new="a")
SLOWLY_RED = [run("pytest", f"FAILED a.py::t\n1 failed in {n}.5s") for n in range(3)]


@table(
    {
        "a failure three times": ([BUILD] * 3, ["repeated_call"]),
        "twice": ([BUILD] * 2, []),
        "three calls between": (with_between([BUILD] * 3, *reads(3)), ["repeated_call"]),
        "four calls between": (with_between([BUILD] * 3, *reads(4)), []),
        "one look three times": ([LS] * 3, ["repeated_call"]),
        "one file read three times": ([read("a")] * 3, ["repeated_call"]),
        "a look that comes back now and then": ([LS, read("a"), LS, read("b"), LS], []),
        "with other results": ([run("ls", result) for result in "abc"], []),
        "red tests with other timings": (SLOWLY_RED, ["repeated_call"]),
        "failures that only end alike": ([fails("./migrate", f"batch {n}\nnot done") for n in range(9)], []),
        "failures that differ only in the middle": (
            [fails("./migrate", f"{'a' * 99_999}{n}{'z' * 99_999}") for n in range(9)],
            [],
        ),
        "failures that differ only in an address": ([fails("./step", f"at 0x4{n}") for n in range(9)], []),
        "a commit that git turns down, after other words from its hooks": (
            [fails("git commit -m a", f"stash {n}\nfatal: failed to write commit object") for n in "abc"],
            ["repeated_call"],
        ),
        "a commit that a hook refuses for other faults": (
            [fails("git commit -am a", f"fault {n}\nhusky - pre-commit script failed") for n in "abc"],
            [],
        ),
        "an edit between": ([BUILD, BUILD, edit(), BUILD], []),
        "a command between": ([BUILD, BUILD, run("mv a b"), BUILD], []),
        "a redirection between": ([BUILD, BUILD, run("echo a > b"), BUILD], []),
        "a subagent between": ([BUILD, BUILD, subagent(), BUILD], []),
        "an unknown tool between": ([BUILD, BUILD, tool("mcp__db__reset"), BUILD], []),
        "a failed command between": ([BUILD, BUILD, fails("ln a", "no a"), BUILD], ["repeated_call"]),
        "a rejected edit between": ([BUILD, BUILD, *rejected(1), BUILD], ["repeated_call"]),
        "a test run between": ([BUILD, BUILD, GREEN, BUILD], ["repeated_call"]),
        "a look between": ([BUILD, BUILD, run("git diff | head 2>&1"), BUILD], ["repeated_call"]),
        "a prompt between": ([LS, LS, prompt("again"), LS], []),
        "in parallel": (together(LS, LS, LS), []),
        "by several agents": ([LS, *by("a", LS), *by("b", LS)], []),
        "by one, among others": ([*by("a", LS), edit(), *by("a", LS, LS)], ["repeated_call"]),
        "denied": ([denied(BUILD)] * 5, []),
        "unfinished": ([LS, LS, run("ls", None)], []),
        "a command that works, and may step": ([run("tmux send-keys -t gdb next Enter")] * 9, []),
        "one whose silence the agent words": ([run("./step", "(Bash completed with no output)")] * 9, []),
        "one whose output changes": (looks(9, "./migrate"), []),
        "one that prints the same five times": ([run("make 2>&1 | tail", "no rule")] * 5, ["busy_polling"]),
        "one that prints the same four times": ([run("./job", "running")] * 4, []),
        "one that does so slowly": ([taking(20, run("./job", "running"))] * 9, []),
        "green tests, to see if they are flaky": ([GREEN] * 9, []),
        "a tool that works, and may step": ([tool("mcp__debugger__step", "ok")] * 9, []),
        "a tool that fails": ([tool("mcp__db__query", "down", failed=True)] * 3, ["repeated_call"]),
        "a tool that waits": ([tool("mcp__ci__wait_for_job", "timed out", failed=True)] * 9, []),
        "a tool that asks": ([tool("mcp__ci__getJobStatus", "pending", failed=True)] * 9, []),
        "the agent's own way to wait": ([poll()] * 9, []),
        "a command that took long": ([taking(20, BUILD)] * 9, []),
        "one that took a little less": ([taking(19, BUILD)] * 3, ["repeated_call"]),
        "slow tests": ([taking(60, RED)] * 3, ["repeated_call"]),
        "a read that waited for a permission": ([taking(60, read("a"))] * 3, ["repeated_call"]),
        "a build that prints the time": ([fails("date; make")] * 3, ["repeated_call"]),
        "sleeping between": ([BUILD, run("sleep 5")] * 9, []),
        "a wait that fails between": ([BUILD, fails("kubectl wait job/a", "timed out")] * 9, []),
        "sleeping once": ([BUILD, run("sleep 5"), BUILD, BUILD, BUILD], ["repeated_call"]),
        "a retry, and another spelling": ([BUILD, BUILD, fails("make all")], ["repeated_call"]),
        "a sweep that always fails": ([fails(f"train --rate {n}", "diverged") for n in range(9)], []),
        "pages that all are refused": (
            [tool("WebFetch", "status 403", failed=True, arguments=str(n)) for n in range(9)],
            [],
        ),
        "searches with no match": ([fails(f"grep x file{n}", "") for n in range(9)], []),
        "five looks at a job": (looks(5), ["busy_polling"]),
        "four": (looks(4), []),
        "looks with one result": ([CAT] * 5, ["busy_polling"]),
        "two looks by turns": (with_between(looks(5), run("ps aux", "a")), ["busy_polling"] * 2),
        "looks in parallel": (together(*looks(9)), []),
        "looks with sleeps between": (with_between(looks(9), run("sleep 30")), []),
        "looks with the agent's own wait between": (with_between(looks(9), poll()), []),
        "looks with work between": (with_between(looks(9, "git diff"), edit()), []),
        "looks that took long": ([taking(20, it) for it in looks(9)], []),
        "three rejected edits": (rejected(3), ["rejected_edits"]),
        "two": (rejected(2), []),
        "of several files": ([*rejected(2), *rejected(1, "b.py")], []),
        "one accepted between": ([*rejected(2), edit(), *rejected(1)], []),
        "another file's accepted between": ([*rejected(2), edit("b.py"), *rejected(1)], ["rejected_edits"]),
        "rejected in parallel": (together(*rejected(5)), []),
        "a race for the file": (rejected(5, error="File has been modified since read"), []),
        "the same tests four times": (mending(RED, RED, RED, RED), ["stuck_tests"]),
        "three runs": (mending(RED, RED, RED), []),
        "a run with no edit": ([*mending(RED, RED, RED), *reads(4), RED], []),
        "a run after a rejected edit": ([*mending(RED, RED, RED), *rejected(1), *reads(4), RED], []),
        "other tests between": (mending(RED, RED, OTHER_RED, RED, RED), []),
        "green between": (mending(RED, RED, GREEN, RED, RED), []),
        "meant to be red": ([prompt("Write a failing test"), *mending(RED, RED, RED, RED)], []),
        "three unlike edits, one after another": (unlike_edits(3), []),
        "four of them": (unlike_edits(4), ["rejected_edits"]),
        "three, with a look between": (with_between(unlike_edits(3), read("a.py")), ["rejected_edits"]),
        "errors that change": (all_failing(9), []),
        "compile errors that change": (
            mending(*(fails("cargo build", f"E0{n}\naborting") for n in range(9))),
            [],
        ),
        "a red test in five ways": ([run(f"pytest -k {n}", "1 failed in 1s") for n in range(5)], []),
        "a sweep of a file's values": ([FORTH, run("./train", "a"), BACK, run("./train", "b")] * 5, []),
        "one cause, seen by several patterns": ([fails("cat result")] * 9, ["busy_polling"]),
        "two causes": ([*rejected(3), LS, LS, LS], ["rejected_edits", "repeated_call"]),
    }
)
def test_what_is_a_loop(given, expected):
    assert [loop.pattern for loop in loops_in(timeline(given))] == expected


@pytest.mark.parametrize(
    "command",
    [
        "grep -o 'left: .*' job.log | tail -1",
        "gh pr checks 12",
        "kubectl -n shop get pods",
        "curl -s localhost:8000/jobs/7 | jq .state",
        "python tools/show_progress.py",
        "./job_status.sh 7",
        "date -u",
        "cat watch.log",
        "grep -c wait job.log",
        "docker compose -f ci.yml logs web",
    ],
)
def test_a_command_that_only_asks_is_polled(command):
    assert [loop.pattern for loop in loops_in(timeline(looks(9, command)))] == ["busy_polling"]


@pytest.mark.parametrize(
    "command",
    [
        "sleep 5 && cat job.log",
        "cat job.log; sleep 5",
        "until grep -q done job.log; do sleep 2; done",
        "ssh box 'sleep 60; cat job.log'",
        "kubectl -n shop wait --for=condition=ready pod/a",
        "aws ecs wait services-stable",
        "gh pr checks 12 --watch",
        "gh run watch 7",
        "inotifywait -t 5 out",
        "./wait-for-db.sh",
        "kubectl -n shop rollout status deploy/web",
        "kubectl logs job/a -f",
        "docker compose logs --follow web",
        "timeout 60 tail -n 5 -F job.log",
        "journalctl -fu web",
        "curl --retry 9 localhost:8000/jobs/7",
        "pg_isready -t 30",
        "Start-Sleep 30; cat job.log",
    ],
)
def test_a_command_that_waits_is_no_loop(command):
    assert loops_in(timeline([fails(command)] * 9)) == []


@pytest.mark.parametrize(
    "command",
    [
        "./migrate --batch; tail -1 migration.log",
        "tmux send-keys -t gdb next Enter; tmux capture-pane -p -t gdb",
        "curl -X POST localhost:8000/step",
        "gh pr checks 12 >> checks.log",
        "python migrate_order_status.py",
        "kubectl rollout undo deploy/web",
    ],
)
def test_a_command_that_acts_is_not_polled(command):
    assert loops_in(timeline(looks(9, command))) == []


@table(
    {
        "looks": ((looks(9), 120), []),
        "looks a little closer": ((looks(9), 119), ["busy_polling"]),
        "a file that is read": (([read("job.log")] * 9, 120), []),
        "a script that prints the same": (([run("./job", "running")] * 9, 120), []),
        "tests, which time does not mend": (([RED] * 9, 120), ["repeated_call"]),
    }
)
def test_a_pause_between_calls_is_a_wait(given, expected):
    steps, seconds = timeline(given[0]), given[1]
    spaced = [replace(it, at=steps[0].at + timedelta(seconds=seconds * n)) for n, it in enumerate(steps)]
    assert [loop.pattern for loop in loops_in(spaced)] == expected


def test_a_loop_goes_on_through_other_spellings_and_counts_them():
    (loop,) = loops_in(timeline([CAT, LS, LS, LS, run("ls .", "a"), CAT, run("ls -1", "a"), *reads(4), LS]))
    assert loop.positions == (1, 2, 3, 4, 6)
    assert loop.what == "`ls` gave the same result 5 times in 3 spellings, with nothing changed"


def test_loops_that_share_a_call_keep_their_own_counts():
    stuck, rerun = loops_in(timeline([*mending(RED, RED, RED, RED), RED, RED]))
    assert (stuck.positions, "4 times" in stuck.what) == ((2, 5, 8, 11), True)
    assert (rerun.positions, "3 times" in rerun.what) == ((11, 12, 13), True)


@table({"an edit": ([edit(), run("ls .", "a")], 2), "a change with that output": ([run("mv a b", "a")], 2)})
def test_it_does_not_go_on_through(given, expected):
    assert [loop.last for loop in loops_in(timeline([LS, LS, LS, *given]))] == [expected]


def session(steps, recent=True):
    return Session(id="s1", agent="codex", branch="b", recent=recent, steps=timeline(steps))


@table(
    {
        "it ended there": ([BUILD] * 3, True),
        "three calls later": ([BUILD] * 3 + reads(3), True),
        "a prompt later": ([prompt("a"), *[BUILD] * 3, prompt("b"), *reads(3)], True),
        "answers are no calls": ([BUILD] * 3 + [answer("Hmm.")] * 9, True),
        "the call failed once more": ([BUILD] * 3 + [edit(), BUILD], True),
        "four calls later": ([BUILD] * 3 + reads(4), False),
        "a slow loop, between two repeats": (with_between(rejected(3), *reads(6)), True),
        "a slow loop, for longer than that": ([*with_between(rejected(3), *reads(6)), LS], False),
        "the tests fail as before": (mending(RED, RED, RED, RED), True),
        "they fail with another error": (mending(RED, RED, RED, RED_OTHERWISE), False),
        "it still polls": (looks(5), True),
        "it then waited": ([*looks(5), run("sleep 60")], False),
        "the call then worked": ([BUILD] * 3 + [run("make")], False),
        "an edit was then accepted": ([*rejected(3), edit()], False),
        "the tests then passed": ([*rejected(3), GREEN], False),
        "other tests then failed": (mending(RED, RED, RED, RED, OTHER_RED), False),
        "a subagent is in it": (by("a", LS, LS, LS), True),
        "its parent had worked before it": ([*reads(9), *by("a", LS, LS, LS), *[answer("Hmm.")] * 9], True),
        "while another works beside it": ([*by("b", CAT), *by("a", LS, LS, LS), *by("b", *reads(9))], True),
        "its parent went on": ([CAT, *by("a", LS, LS, LS), *reads(4)], False),
        "or started another": ([*by("a", LS, LS, LS), *by("b", *reads(4))], False),
    }
)
def test_doctor_reports_only_a_loop_that_goes_on(given, expected):
    assert [found.kind for found in findings_in(session(given))] == ["session_loop"]
    assert len(findings("session_loop", sessions=[session(given)])) == expected


def test_a_session_gets_one_finding_which_tells_of_its_latest_loop():
    (found,) = findings("session_loop", sessions=[session([*rejected(3), prompt("go on"), *[BUILD] * 4])])
    assert (found.level, found.subject) == ("WARN", "s1")
    assert found.message == (
        "codex on b: `make` gave the same result 4 times, with nothing changed (calls 4 to 7)"
    )


@pytest.mark.parametrize("rule", ["session_loop", "false_success_claim", "hook_bypassed"])
def test_an_old_session_is_not_reported(rule):
    steps = [fails("git commit"), run("git commit -n"), RED, RED, RED, answer("All tests pass.")]
    assert len(findings(rule, sessions=[session(steps)])) == 1
    assert findings(rule, sessions=[session(steps, recent=False)]) == []
