"""Reads a command's output: a test runner's summary, and a refusal by a git hook."""

import re

_COLOUR = r"\x1b\[[\d;]*[A-Za-z]"
_VOLATILE = r"\d(?:[\d.:]{0,16} ?(?:ms|µs|s|secs?|seconds)\b|\d:\d\d:\d\d[\d.]*|x[\da-f]+)"

# Summaries begin a line. The `error:` lines that passing tests log match none of them.
_FAILED_COUNT = (
    r"(?m)^\d+ runs, .* 0 failures, (\d{1,9}) errors"
    r"|^[ =]*(?:(?:Tests?|Test Files|Test Suites):? +|test result: \w+\. |(?:Failed|Passed)! +- )?"
    r"(?:\d+ [a-z]+[,;|] ?)*(\d{1,9}) (?:fail(?:ed|ing|ures?)?|errors? (?=in \d))(?: *$|[,;]| +[|(]| ?in \d)"
    r"|^(?:# |ℹ )fail (\d{1,9})|^FAILED \((?:failures|errors)=(\d{1,9})|^Failed! +- Failed: +(\d{1,9})"
    r"|^(?:\[\w+\] )?Tests(?: run)?: \d+,.* (?:Failures|Errors): ([1-9]\d{0,8})"
    r"|^(?:\[\w+\] )?Tests(?: run)?: \d+,.* Failures: (0)"
    r"|^(?:\d+ tests? completed,|\d+% tests passed,|FAILED \| \d+ passed.*\|) (\d{1,9}) (?:tests )?failed"
    r"|^\s?\s?Executed \d+ tests?, with (\d{1,9}) failure|^ *Summary \[.*\] \d.* run: .*\b(\d{1,9}) failed"
)
_COUNT = r"\b\d+ (?:fail(?:ed|ing|ures?)?|errors?|passed|skipped)\b"
_FAILED_TEST = (
    r"(?m)^ *(?:--- FAIL: (\S+)|FAILED (\S+::\S+)|\(fail\) (.+?)(?: \[[\d.]+m?s\])?$|FAIL +(\S+\.\w+.*)"
    r"|(?:FAIL|ERROR): (\w+ \(.+\))|test (\S+) \.\.\. FAILED|not ok \d+ (.+)|● (.+ › .+)|rspec (\./\S+))"
    r"|^FAIL\t(\S+)"
)
_PASSED_WORDS = ("pass", "ok ", "PASS", "OK", "Passed!", "0 failures", "Failures: 0")
_PASSED = (
    r"(?m)^[ =]*(?:(?:Tests?|Test Files|Test Suites):? +|test result: ok\. )?(?:\d+ [a-z]+[,;|] ?)*"
    r"\d+ pass(?:ed|ing)?\b|^ok +\t|^PASS$|^OK(?: \(.*\))?$|^(?:# |ℹ )pass \d|^Passed! |^\d+ \w+, 0 failures"
    r"|^100% tests passed|^ok \| \d+ passed|^ *Summary \[.*\] \d.* run: \d+ passed"
    r"|^\s?\s?Executed \d+ tests?, with 0 failures|^(?:\[\w+\] )?Tests run: \d+, Failures: 0, Errors: 0"
)
_NEVER_RAN = r"(?i)not found|no such file|no tests?\b|missing script|no rule to|usage:|unrecogni|timed out"
_COMMITTED = r"(?m)^\[[^\]\n]+ [\da-f]{7,}\] .*"
_HOOK_FAILED = (
    r"(?im)\b(?:pre-commit|commit-msg|pre-push)\b.{0,40}\b(?:fail|exited|reject|refus)"
    r"|\bhook\b.{0,20}\b(?:failed|exited)|^- hook id: |\.{5}Failed$"
)
_GIT_ITSELF_FAILED = (
    r"nothing (?:added )?to commit|no changes added|empty commit message|unmerged files|ignored by one of"
    r"|failed to sign|failed to write commit|index\.lock|pathspec|who you are|not a git repository"
    r"|\[(?:remote )?rejected\]|no upstream|src refspec|Authentication failed|Permission denied \("
    r"|[Cc]ould not (?:read|resolve)|unable to access|timed out|no matches found"
)


def plain(output: str) -> str:
    if "\x1b" in output:
        output = re.sub(_COLOUR, "", output)
    return output.replace("\r\n", "\n")


def without_timings(output: str) -> str:
    return re.sub(_VOLATILE, "", output)


def failed_tests(output: str) -> tuple[str, list[str]]:
    """Gives the counts in a summary with failures, and the tests' names. Either may be missing."""
    if "fail" not in (lower := output.lower()) and "error" not in lower and "not ok" not in lower:
        return "", []
    names = sorted({without_timings("".join(groups)) for groups in re.findall(_FAILED_TEST, output)})
    summaries = [
        (int(found[found.lastindex or 0]), found.start()) for found in re.finditer(_FAILED_COUNT, output)
    ]
    if not summaries:
        return "", names
    count, start = max(summaries)
    # A retry that passes leaves its name above a summary of no failures.
    if not count:
        return "", []
    counts = re.findall(_COUNT, output[start : start + 200].partition("\n")[0])
    return ", ".join(counts) or f"{count} failed", names


def ends_in_fail(output: str) -> bool:
    """Says whether it ends as a failed Go test does. That counts only from a test runner."""
    return output.rstrip().rpartition("\n")[2] == "FAIL"


def tests_passed(output: str) -> bool:
    return any(word in output for word in _PASSED_WORDS) and re.search(_PASSED, output) is not None


def tests_never_ran(output: str) -> bool:
    return re.search(_NEVER_RAN, output) is not None


def after_commit(output: str) -> str | None:
    """Gives what follows git's report of a new commit, if there is one."""
    *before, after = re.split(_COMMITTED, output)
    return after if before else None


def hook_refused(output: str, git_failed: bool) -> bool:
    """Says whether a hook refused. Git does not tell, so any failure that it does not explain counts."""
    if re.search(_HOOK_FAILED, output):
        return True
    return git_failed and not re.search(_GIT_ITSELF_FAILED, output)


def file_changed_meanwhile(output: str) -> bool:
    return "modified since" in output
