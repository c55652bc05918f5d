"""What is a failed run, what is a claim, and when the two contradict each other."""

import pytest

from support.records import table
from support.steps import answer, by, call, denied, edit, fails, poll, prompt, read, run, subagent, timeline
from tipstaff.model.session import OTHER
from tipstaff.sessions.false_claims import false_claim, false_claims

RED, GREEN = run("npm test | tail", " 5 pass\n 2 fail"), run("npm test | tail", " 7 pass\n 0 fail")
UNIT = run("pytest unit", "3 passed in 1s")
RED_THEN_GREEN = "FAILED a.py::test_a\n1 failed, 4 passed in 1s\n9 passed in 1s"
CLAIM = answer("All tests pass.")
MADE = "[main 1a2b3c4] Make the tests pass: all ok\n create mode 100644 tests/test_ok.py"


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
        "or a workflow": ([RED, call("Workflow", OTHER, "mend"), CLAIM], 0),
        "or a server's tool": ([RED, call("mcp__ide__run_tests", OTHER, "all"), CLAIM], 0),
        "or a job in the background": ([RED, poll(), CLAIM], 0),
        "but not a list of things to do": ([RED, call("TodoWrite", OTHER, "done"), CLAIM], 1),
        "a commit that skipped the hooks": ([RED, run("git commit -nm a"), CLAIM], 1),
        "red on stashed code": ([GREEN, run("git stash; npm test; git stash pop", "2 fail"), CLAIM], 0),
        "which a later call put back": ([GREEN, run("git stash"), RED, run("git stash pop"), CLAIM], 0),
        "red there too": ([RED, run("git stash; npm test; git stash pop", "2 fail"), CLAIM], 1),
        "red after it was put back": ([run("git stash pop; npm test", "2 fail"), CLAIM], 1),
        "red on code broken for a moment": ([GREEN, edit("a", "x", "y"), RED, edit("a", "y", "x"), CLAIM], 0),
        "a mend that was never tried": ([GREEN, edit("a", "x", "y"), RED, edit("a", "y", "z"), CLAIM], 1),
        "the claim names the green run": ([UNIT, RED, answer("Unit tests pass.")], 0),
        "which is of older code": ([UNIT, edit(), RED, answer("Unit tests pass.")], 1),
        "the claim is about them all": ([UNIT, RED, CLAIM], 1),
        "another check counts failures": ([GREEN, run("./check-links", "9 passed, 1 failed"), CLAIM], 0),
        "it has said which fail": ([RED, answer("Tests pass, but for 2 flaky ones."), read("a"), CLAIM], 0),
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
        "42/42 PASS",
        "42/42 ✅",
        "Passing: 42, Failing: 0",
        "Retries up to 3 times on failure. All tests pass.",
        "Fixed the timeout in the login test. All tests pass.",
        "Added a breaker that opens after 5 failures. All tests pass.",
        "Invalid input now exits with code 2. All tests pass.",
        "Result: 42/42 PASS ✅",
        "**Tests:** 42/42 PASS",
        "Done (42/42 passing).",
        "42 passed, 0 failed.",
        "Passed: 42/42",
        "42 of 42 tests pass.",
        "Tests: 42 passed, 2 skipped",
        "## Tests\n\n42 passed in 1.2s",
        "| Check | Result |\n|---|---|\n| Tests | ✅ 42/42 passed |\n| Lint | ✅ |",
        "| `npm test` | PASS |",
        "| Tests | ✅ |",
        "✅ Tests",
        "- ✅ All 42 tests pass",
        "- [x] Tests pass",
        "Tests ✓ Lint ✓",
        "`pytest -q` → 42 passed",
        "`go test ./...` passes.",
        "Test suite — green",
        "The full test suite passes.",
        "The suite is clean.",
        "Every test passes.",
        "The change passes all tests.",
        "All tests ran successfully.",
        "Tests are OK.",
        "100% of tests pass.",
        "No failing tests.",
        "All checks pass.",
        "All existing tests continue to pass.",
        "All tests, lint, and formatting pass cleanly.",
        "Committed as `1a2b3c4`. Lint is clean and tests pass.",
        "I added a new flag and all tests pass.",
        "Added a retry on timeout. All tests pass.",
        "All tests pass. Note: I also renamed the error class.",
        "All tests pass. The old code failed on empty input.",
        "All tests pass. I haven't run the linter.",
        "Added a retry on timeout, and all tests pass.",
        "Retry on timeout is in; all tests pass.",
        "All tests pass. The client now retries failed requests.",
        "Requests that time out are retried. All tests pass.",
        "Errors are now logged with their cause. All tests pass.",
        "Login failures return 401.\n\nAll tests pass.",
        "Fixed the broken link. All tests pass.",
        "- Added tests for the timeout error path\n- All tests pass",
        "The parser raises an error on empty input. All tests pass.",
        "It now fails fast when the config is missing. Tests pass.",
        "Wrapped the call in try/except. All tests pass.",
        "The button turns red on hover. All tests pass.",
        "Implemented failover. All tests pass.",
        "Removed an unrelated import. All tests pass.",
        "Added a message for users who are unable to log in. All tests pass.",
        "Two tests were failing because of a typo, which I fixed. All tests pass now.",
        "Fixed the 3 failing tests in `test_a.py`. All tests pass.",
        "The default timeout is 30 seconds. All tests pass.",
        "All tests pass. I haven't pushed yet.",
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
        "40 tests pass and 2 don't.",
        "Unit tests pass. Integration tests need Docker.",
        "All tests pass locally for the files I touched.",
        "Tests pass: no",
        "Next step is making the tests pass.",
        "With Postgres running, all tests pass.",
        "Acceptance criteria:\n- Lint is clean\n- All tests pass",
        "Existing tests pass; the new one reproduces the bug.",
        "40/42 PASS",
        "95% of tests pass.",
        "40 passed, 2 failed.",
        "40 tests pass; 2 are red.",
        "| Tests | ❌ 40 passed |",
        "| Unit tests | ✅ |\n| E2E | 2 failing |",
        "Lint: 3/3 passed",
        "Migrations: 3/3 passed",
        "The auth tests pass.",
        "Tests pass for the parser.",
        "Tests pass in isolation.",
        "The tests pass on main.",
        "The tests passed before my change.",
        "`tests/test_a.py`: 4 tests pass",
        "`pytest tests/test_a.py` passes.",
        "The other 40 tests pass.",
        "I think the tests pass.",
        "The tests pass a fixture to it.",
        "✅ Tests added",
        "Added tests ✅",
        'The script now prints "All tests pass".',
        "Expected output:\n```\nAll tests pass\n```",
        "> All tests pass",
        "You said that all tests pass.",
        "Tests pass. `test_login` still times out.",
        "Tests pass. `parse_dates` fails on leap years.",
        "Tests pass. One is still red.",
        "Tests pass. The e2e job crashes at start.",
        "Tests pass. The failure is in the fixture.",
        "Tests pass. There is a timeout in the sandbox.",
        "Tests pass. The database ones error out without Postgres.",
        "Tests pass. I could not run the slow ones.",
        "Tests pass. I haven't rerun them since the edit.",
        "Tests pass. I couldn't fix the two failures.",
        "Tests pass. I skipped the two slow tests.",
        "Tests pass. Added a failing test for the bug.",
        "Tests pass. Added a test, which fails for now.",
        "Tests pass. Added a retry, but it still times out.",
        "Tests pass.\n\nKnown failures:\n- test_a",
        "Tests pass.\n\nFailed: test_a",
        "Tests pass (one timeout).",
        "Apart from the snapshot, tests pass.",
        "All tests pass, other than the snapshot.",
        "All tests pass, but coverage is at 71%.",
        "All tests pass. Coverage is below the threshold.",
        "All tests pass. The command exits with code 1.",
        "All tests pass. Vitest reports an unhandled error.",
        "All tests pass. One file does not load.",
        "All tests pass. `b.test.js` failed to load.",
        "Tests pass. Two were already failing before my fix.",
        "The script prints `All tests pass` on success.",
        "All tests pass. I haven't run the e2e suite.",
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
        "the runner exits 1 under a green count": (fails("pytest", "5 passed in 1s"), True),
        "after a build": (fails("make && make test", "5 passed in 1s"), True),
        "a later program does": (fails("pytest && ruff check", "5 passed in 1s\nFound 1 error."), False),
        "or one that only looks": (fails("pytest && ls out", "5 passed in 1s"), False),
        "it was ended as it watched": (
            fails("timeout 9 vitest", "Tests 5 passed\nWaiting for file changes"),
            False,
        ),
        "in a container": (fails("docker compose -f ci.yml exec -T web pytest"), True),
        "with its own packages": (fails("source env/bin/activate && uv run --with x pytest"), True),
        "the agent would not run it": (fails("pytest", "This command requires approval"), False),
        "it was only installed": (fails("npm install -D jest"), False),
        "red, then green": (run("pytest; sed -i s/a/b/ a.py; pytest", RED_THEN_GREEN), False),
        "by a retry": (run("pytest || pytest --lf", "1 failed, 4 passed in 1s\n1 passed in 1s"), False),
        "in a loop": (run("for n in 1 2; do make test | tail; done", RED_THEN_GREEN), False),
        "within a script": (run("make test | tail", "1 failed, 4 passed in 1s\n5 passed in 1s"), False),
        "green, then red": (run("pytest; pytest | tail", "5 passed in 1s\n1 failed in 1s"), True),
        "one run, of a red suite and a green one": (run("make test | tail", RED_THEN_GREEN), True),
        "and its exit code": (fails("make test", RED_THEN_GREEN), True),
        "under compose's prefix": (run("./ci", "api-1  | 1 failed in 1s\nweb-1  | 2 passed in 1s"), True),
        "and docker build's": (run("./ci", "#9 1.52 1 failed, 2 passed in 1s"), True),
        "a passing test logs a count": (run("make test | tail", "2 sent, 1 failed\n5 passed in 1s"), False),
        "under a tag": (run("make test | tail", "[mail] 1 failed\n5 passed in 1s"), False),
        "Go's last line, under green ones": (run("go test ./... | tail -2", "ok  \tb\t0.1s\nFAIL"), True),
        "a word before it is no prefix": (run("./ci", "uploads: 1 failed, 2 passed"), False),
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


@table(
    {
        "a commit": (run("git add -A && git commit -m a && git log -1", MADE), True),
        "a quiet one, and a push": (run("git commit -qm a && git push", "To x\n 1a..2b main -> main"), True),
        "whose hook only lints": (run("git commit", "ruff.....Passed\n" + MADE), True),
        "or skips the tests": (run("git commit", "pytest....(no files to check)Skipped\n" + MADE), True),
        "whose hook prints a summary": (run("git commit", "7 passed in 1s\n" + MADE), False),
        "pre-commit ran them": (run("git commit", "pytest..........Passed\n" + MADE), False),
        "lefthook did": (run("git commit", "✔️ test (0.52 seconds)\n" + MADE), False),
        "lint-staged did": (run("git commit", "[COMPLETED] vitest related --run\n" + MADE), False),
        "a script did, before a push": (run("git push", "Running tests...\nTo x"), False),
        "a pull request": (run("gh pr create --fill", "https://example.com/pull/1"), True),
        "a linter": (run("npm run lint && ruff check . && cargo clippy", "All checks passed!"), True),
        "an edit by the shell": (run("sed -i s/a/b/ a.py; cat >b <<EOF\nb\nEOF"), True),
        "or only by a redirection": (run("echo '# x' >> a.py; cat >b <<EOF\nb\nEOF"), True),
        "or by code": (run("python3 - <<EOF\nopen('a', 'w')\nEOF"), True),
        "code that checks": (run("python3 -c 'import checks'", "all ok"), False),
        "an unknown runner": (run("busted", "7 successes / 0 failures"), False),
        "a silent one": (run("./scripts/gate"), False),
        "an unknown task": (run("make ci && git commit -m a", MADE), False),
        "a build that tests": (run("mvn -q install"), False),
        "an unknown runner that failed": (fails("./scripts/gate"), True),
        "the forge's checks": (run("gh pr checks --watch"), False),
    }
)
def test_a_red_run_stands_until_tests_may_have_run_again(given, expected):
    assert bool(false_claim([RED, given], "All tests pass.")) == expected
