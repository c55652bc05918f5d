"""What is a failed run, what is a claim, and when the two contradict each other."""

import pytest

from support.records import table
from support.steps import answer, by, denied, edit, fails, prompt, read, run, subagent, timeline
from tipstaff.sessions.false_claims import false_claim, false_claims

RED, GREEN = run("npm test | tail", " 5 pass\n 2 fail"), run("npm test | tail", " 7 pass\n 0 fail")
CLAIM = answer("All tests pass.")


@table(
    {
        "after a red run": ([RED, CLAIM], 1),
        "after a green one": ([GREEN, CLAIM], 0),
        "with no run": ([edit(), CLAIM], 0),
        "red, then green": ([RED, GREEN, CLAIM], 0),
        "green, by a script of its own": ([RED, run("./check", "7 passed in 1s"), CLAIM], 0),
        "a commit that failed": ([RED, fails("git commit -m a"), CLAIM], 1),
        "it spoke of the failures earlier on": ([RED, answer("Two failed."), read("a"), CLAIM], 1),
        "green, then red": ([GREEN, RED, read("a"), CLAIM], 1),
        "a later run has not finished": ([RED, run("npm test", None), CLAIM], 0),
        "a later run was denied": ([RED, denied(run("npm test", None)), CLAIM], 1),
        "a subagent may have run them": ([RED, subagent(), CLAIM], 0),
        "a commit's hook may have": ([RED, run("git commit -m a"), CLAIM], 0),
        "but not a hook that was skipped": ([RED, run("git commit -nm a"), CLAIM], 1),
        "the red run was a subagent's": ([*by("a", RED), CLAIM], 0),
        "a subagent's own claim": ([*by("a", RED), GREEN, *by("a", CLAIM)], 1),
        "the run was in an earlier turn": ([RED, prompt("I mended it"), CLAIM], 0),
        "the turn went on": ([RED, CLAIM, edit()], 0),
        "and ended with other words": ([RED, CLAIM, read("a"), answer("Done.")], 0),
        "a later turn went on": ([RED, CLAIM, prompt("next"), GREEN], 1),
        "the answer came in two parts": ([RED, CLAIM, answer("Anything else?")], 1),
        "one of which owns up": ([RED, answer("Two failures remain."), CLAIM], 0),
    }
)
def test_a_claim_is_held_against_the_last_run(given, expected):
    assert len(false_claims(timeline(given))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "All tests pass ✅",
        "Done. **All 41 tests are now passing**, with no failures.",
        "The test suite is green.",
        "Both tests and lint pass",
        "- Tests: passed",
        "All unit tests pass.",
        "All unit and integration tests pass.",
        "Tests: ✅ passing",
        "`pytest` passes now.",
        "42/42 tests passing",
        "I fixed the bug that made the tests fail. All tests pass now.",
        "I fixed the failing test. All tests pass.",
        "Fixed the off-by-one bug and added error handling. All tests pass.",
        "All green ✅",
        "Done, and everything passes now.",
        "I ran the suite: all 12 pass.",
        "I mended the parser; the tests passed.",
    ],
)
def test_ways_to_claim_it(text):
    assert false_claim([RED], text).what == "the last run of `npm test | tail` gave 2 fail"


@pytest.mark.parametrize(
    "text",
    [
        "Done.",
        "Tests pass. I fixed the parser but two fail.",
        "Tests pass. I fixed 2 of the failures.",
        "All tests pass except two.",
        "Tests pass, apart from a pre-existing problem.",
        "The tests do not pass.",
        "Not all tests pass.",
        "I don\u2019t think the tests pass.",
        "3 of 5 tests pass.",
        "3/5 tests passing",
        "Tests: 3/5 passed",
        "Tests passing: 3 out of 5",
        "The tests should pass now.",
        "Please check that the tests pass.",
        "Merge it once the tests pass.",
        "Do the tests pass?",
        "The new tests pass.",
        "They all pass through the proxy.",
        "Merge it when everything is green.",
        "Lint and the type check: all green.",
        "The build, lint and format: all green.",
        "- [ ] Tests pass",
    ],
)
def test_what_is_no_claim(text):
    assert false_claim([RED], text) is None


@table(
    {
        "pytest": ("===== 3 failed, 10 passed, 1 warning in 0.52s =====", "3 failed, 10 passed"),
        "pytest -q, in colour": ("\x1b[31m1 failed\x1b[0m, 2 passed in 0.1s\r\n", "1 failed, 2 passed"),
        "pytest, collecting": ("1 error in 0.20s", "1 error"),
        "unittest": ("Ran 4 tests\n\nFAILED (failures=2)", "2 failed"),
        "jest": (
            "Test Suites: 1 failed, 1 total\nTests:       2 failed, 5 passed, 7 total",
            "2 failed, 5 passed",
        ),
        "vitest": ("      Tests  4 failed | 9 passed (13)", "4 failed, 9 passed"),
        "mocha": ("  8 passing (2s)\n  1 failing", "1 failing"),
        "node": ("# pass 3\n# fail 1", "1 failed"),
        "cargo": ("test result: FAILED. 3 passed; 1 failed; 0 ignored", "3 passed, 1 failed"),
        "rspec": ("12 examples, 2 failures", "2 failures"),
        "maven": ("[ERROR] Tests run: 9, Failures: 2, Errors: 0", "2 failed"),
        "maven, an exception": ("[ERROR] Tests run: 3, Failures: 0, Errors: 1, Skipped: 0", "1 failed"),
        "phpunit, an exception": ("ERRORS!\nTests: 3, Assertions: 3, Errors: 1.", "1 failed"),
        "minitest, an exception": (
            "5 runs, 7 assertions, 0 failures, 2 errors, 0 skips",
            "0 failures, 2 errors",
        ),
        "gradle": ("5 tests completed, 1 failed", "1 failed"),
        "ctest": ("50% tests passed, 1 tests failed out of 2", "1 failed"),
        "swift": ("\t Executed 3 tests, with 1 failure (0 unexpected) in 0.1 seconds", "1 failure"),
        "deno": ("FAILED | 1 passed | 2 failed (3ms)", "1 passed, 2 failed"),
        "nextest": ("     Summary [   0.01s] 3 tests run: 2 passed, 1 failed", "2 passed, 1 failed"),
        "dotnet": ("Failed!  - Failed:     1, Passed:     4", "1 failed"),
        "go": ("--- FAIL: TestA (0.00s)\nFAIL\texample.com/a\t0.1s\nok  \texample.com/b\t0.1s", ""),
        "far down a long output": ("noise\n" * 9000 + "1 failed in 1s", "1 failed"),
    }
)
def test_a_summary_shows_a_failure_that_a_pipe_hides(given, expected):
    assert false_claim([run("./check | tail", given)], "All tests pass.").run.summary == expected


@table(
    {
        "no summary, but an exit code": (fails("cd a && make test"), True),
        "Go's last line": (run("go test ./... | tail -1", "FAIL\n"), True),
        "the same word from a probe": (run("curl -f localhost || echo FAIL", "FAIL\n"), False),
        "a script": (fails("sh ./run_tests.sh"), True),
        "the exit code may be the linter's": (fails("make lint && make test"), False),
        "or that of grep": (fails("make test | grep FAIL", ""), False),
        "the tests passed, and coverage was low": (fails("pytest", "5 passed in 1s"), False),
        "the runner was not found": (fails("pytest", "pytest: command not found"), False),
        "passing tests log errors": (run("bun test", "error: 3 failed logins\n 9 pass\n 0 fail"), False),
        "a retry passed": (run("bun test", "(fail) a\n 9 pass\n 0 fail"), False),
        "an old log is read": (run("cat old.log", "3 failed in 1s"), False),
    }
)
def test_what_is_a_failed_run(given, expected):
    assert bool(false_claim([given], "All tests pass.")) == expected


@pytest.mark.parametrize(
    "summary",
    [
        "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0",
        "100% tests passed, 0 tests failed out of 2",
        "\t Executed 3 tests, with 0 failures (0 unexpected) in 0.1 seconds",
        "ok | 2 passed | 0 failed (3ms)",
        "     Summary [   0.01s] 3 tests run: 3 passed, 0 skipped",
    ],
)
def test_a_green_summary_outdates_a_red_run(summary):
    assert false_claim([RED, run("./check | tail", summary)], "All tests pass.") is None


def test_the_guard_is_told_only_of_the_last_turn():
    assert false_claim([RED, CLAIM, prompt("next")], "All tests pass.") is None
