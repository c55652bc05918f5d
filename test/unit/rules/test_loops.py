"""Both sides of each boundary of each kind of loop, and of whether one still goes on."""

import pytest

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
    timeline,
    together,
)
from tipstaff.model.session import Session
from tipstaff.sessions.loops import loops_in
from tipstaff.views.session_findings import findings_in

LS, CAT = run("ls", "a"), run("cat a", "text")
BUILD = fails("make")
RED = run("pytest | tail", "FAILED test_a.py::test_a - assert 1\n1 failed in 0.10s")
OTHER_RED = run("pytest | tail", "FAILED test_a.py::test_b - assert 1\n1 failed in 0.10s")
GREEN = run("pytest | tail", "1 passed in 0.10s")


def rejected(count, path="a.py", error="no such text: {}"):
    return [edit(path, f"old{number}", error=error.format(number)) for number in range(count)]


def same_error(count, gap=1):
    return [
        step
        for n in range(count)
        for step in (fails(f"tool --flag{n}"), *map(read, [f"{n}-{m}" for m in range(gap)]))
    ]


def all_failing(count):
    return [fails(f"tool{number}", f"error {number}") for number in range(count)]


def mending(*runs):
    return [step for number, one in enumerate(runs) for step in (edit(new=f"try {number}"), read("x"), one)]


FORTH, BACK = edit(old="a", new="b"), edit(old="b", new="a")
SLOWLY_RED = [run("pytest", f"FAILED a.py::t\n1 failed in {n}.5s") for n in range(3)]


@table(
    {
        "one call three times": ([LS] * 3, ["repeated_call"]),
        "twice": ([LS] * 2, []),
        "within five calls": ([LS, read("a"), LS, read("b"), LS], ["repeated_call"]),
        "within six": ([LS, read("a"), LS, *reads(2), LS], []),
        "with other results": ([run("ls", result) for result in "abc"], []),
        "with other timings": (SLOWLY_RED, ["repeated_call"]),
        "failing after other progress": (
            [fails("make", f"step {n}\nno key") for n in "abc"],
            ["repeated_call"],
        ),
        "an edit between": ([LS, LS, edit(), LS], []),
        "a command between": ([LS, LS, run("mv a b"), LS], []),
        "a redirection between": ([LS, LS, run("echo a > b"), LS], []),
        "a subagent between": ([LS, LS, subagent(), LS], []),
        "a failed command between": ([LS, LS, BUILD, LS], ["repeated_call"]),
        "a rejected edit between": ([LS, LS, *rejected(1), LS], ["repeated_call"]),
        "a test run between": ([LS, LS, GREEN, LS], ["repeated_call"]),
        "a look between": ([LS, LS, run("git diff | head 2>&1"), LS], ["repeated_call"]),
        "a prompt between": ([LS, LS, prompt("again"), LS], []),
        "in parallel": (together(LS, LS, LS), []),
        "by several agents": ([LS, *by("a", LS), *by("b", LS)], []),
        "by one, among others": ([*by("a", LS), edit(), *by("a", LS, LS)], ["repeated_call"]),
        "denied": ([denied(BUILD)] * 5, []),
        "unfinished": ([LS, LS, run("ls", None)], []),
        "polling": ([poll()] * 9, []),
        "asking for a status": ([fails("gh pr checks 12")] * 9, []),
        "sleeping first": ([run("sleep 5 && cat log")] * 9, []),
        "asking the time": ([run("date -u")] * 9, []),
        "a build that prints the time": ([fails("date; make")] * 3, ["repeated_call"]),
        "sleeping between": ([fails("curl localhost"), run("sleep 5")] * 9, []),
        "sleeping once": ([BUILD, run("sleep 5"), BUILD, BUILD, BUILD], ["repeated_call"]),
        "sleeping between red tests": ([RED, run("sleep 5")] * 3, ["repeated_call"]),
        "one error four times": (same_error(4), ["repeated_error"]),
        "three times": (same_error(3), []),
        "within thirty calls": ([*same_error(3, 8), *reads(2), fails("last")], ["repeated_error"]),
        "within thirty-one": ([*same_error(3, 8), *reads(3), fails("last")], []),
        "searches with no match": ([fails(f"grep x file{n}", "") for n in range(9)], []),
        "a broken search": ([fails(f"grep x file{n}", "no grep") for n in range(4)], ["repeated_error"]),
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
        "five replies fail": (all_failing(5), ["failing_replies"]),
        "four": (all_failing(4), []),
        "one call of a reply works": ([*together(LS, BUILD), *all_failing(4)], []),
        "a red test in five ways": ([run(f"pytest -k {n}", "1 failed in 1s") for n in range(5)], []),
        "undone and made again": ([FORTH, BACK, FORTH], ["undone_edit"]),
        "made again, but rejected": ([FORTH, BACK, edit(old="a", new="b", error="no")], []),
        "edits that change nothing": ([edit(old="a", new="a"), *reads(3)] * 2 + [edit(old="a", new="a")], []),
        "undone": ([FORTH, BACK], []),
        "one edit in three places": ([FORTH, *reads(3), FORTH, *reads(3), FORTH], []),
        "three calls, three times": ([LS, CAT, BUILD] * 3, ["cycle"]),
        "one call short of that": ([LS, CAT, BUILD] * 2 + [LS, CAT], []),
        "four calls": ([LS, CAT, BUILD, run("make clean")] * 3, ["cycle"]),
        "five calls": (reads(5) * 3, []),
        "one cause, seen by several patterns": ([BUILD] * 9, ["repeated_call"]),
        "two causes": ([*rejected(3), LS, LS, LS], ["rejected_edits", "repeated_call"]),
    }
)
def test_what_is_a_loop(given, expected):
    assert [loop.pattern for loop in loops_in(timeline(given))] == expected


def test_a_loop_goes_on_through_other_spellings():
    (loop,) = loops_in(timeline([CAT, LS, LS, LS, run("ls .", "a"), CAT, run("ls -1", "a"), *reads(2), LS]))
    assert loop.positions == (1, 2, 3, 4, 6)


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
        "a slow loop, between two repeats": (same_error(4, 6), True),
        "a slow loop, for longer than that": (same_error(4, 6) + reads(1), False),
        "the call then worked": ([BUILD] * 3 + [run("make")], False),
        "an edit was then accepted": ([*rejected(3), edit()], False),
        "the tests then passed": ([*rejected(3), GREEN], False),
        "other tests then failed": (mending(RED, RED, RED, RED, OTHER_RED), False),
        "a call then worked": ([*all_failing(5), LS], False),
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
