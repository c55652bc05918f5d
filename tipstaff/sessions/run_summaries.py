"""Reads the summaries that test runners print, and tells whether the tests were red or green in the end."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from tipstaff.sessions.tool_output import without_timings

_LONGEST_LINE = 400
_MAY_TELL_OF_TESTS = (
    r"\d (?:tests? )?(?:pass|fail|error|target)|FAIL|ERROR: |PASS$|OK\b|[Ff]ail(?:ed|ures)?[:)]"
    r"|(?:pass|fail) \d|\bok [ \d|]|● |rspec \./|% tests|Errors: "
)
"""It spares the guard the compiling of the other patterns, for most output."""
_PREFIX = (
    r"\[[^\]]{1,60}\]:? "  # concurrently, mise, Maven
    r"|[a-z][\w.-]* +\| "  # docker compose
    r"|#\d+(?= [\d.]+ ) [\d.]+ "  # docker build
    r"|[@\w./-]+(?::[\w:.-]+| (?:test|check|e2e)[\w:.-]*): "  # turbo; pnpm and bun
    r"|(?P<word>[@a-z][\w./-]*): "  # nx, lerna
)
_LINES_WITH_A_PREFIX = 3
"""One word and a colon begins many a line, so it is a prefix only if it is repeated."""
_LOG_LEVELS = {"info", "warn", "warning", "error", "debug"}

# Summaries begin a line. The `error:` lines that passing tests log match none of them.
_TITLE = r"[ =]*(?:(?:Tests?|Test Files|Test Suites):? +|test result: \w+\. )?(?:\d+ [a-z]+(?:[,;]| \|) ?)*"
_FAILED_COUNT = (
    r"\d+ (?:runs|examples?), .*\b0 failures, (\d{1,9}) errors?"
    rf"|{_TITLE}(\d{{1,9}}) (?:tests? (?=failed\.?$))?(?:fail(?:ed|ing|ures?)?|errors?(?= in \d))(?:\.? *$"
    r"|[,;]| +[|(]| in \d)|(?:# |ℹ )fail (\d{1,9})|FAILED \((?:failures|errors)=(\d{1,9})"
    r"|(?:Failed|Passed)! +- Failed: +(\d{1,9})| +Errors +(\d{1,9}) errors?$"
    r"|Tests(?: run)?: \d+,.* (?:Failures|Errors): ([1-9]\d{0,8})|Tests(?: run)?: \d+,.* Failures: (0)"
    r"|(?:\d+ tests? completed,|\d+% tests passed,|(?:FAILED|ok) \| \d+ passed.*\|) (\d{1,9}) "
    r"(?:tests )?failed|\s?\s?Executed \d+ tests?, with (\d{1,9}) failure"
    r"| *Summary \[.*\] \d.* run: .*\b(\d{1,9}) failed|error: (\d{1,9}) targets? failed"
)
_PASSED = (
    rf"{_TITLE}\d+ (?:tests? )?pass(?:ed|ing)?\b|PASS$|OK(?: \(.*\))?$|(?:# |ℹ )pass \d"
    r"|100% tests passed| *Summary \[.*\] \d.* run: \d+ passed"
)
_GO_PACKAGE = r"(ok  |FAIL)\t(\S+)"
_FIRST_OF_TWO = r" *(?:Test Files|Test Suites:|\d+ failed *$)"
_SECOND_OF_TWO = r" *(?:Tests\b|\d+ passed \()"
"""jest and vitest count a file that does not load apart from the tests. Playwright counts passes last."""
_COUNT = r"\b(\d{1,9}) (fail(?:ed|ing|ures?)?|errors?|passed|skipped)\b"
_FAILED_TEST = (
    r" *(?:--- FAIL: (\S+)|FAILED (\S+::\S+)|\(fail\) (?:\(unnamed\)()|(.+?))(?: \[[\d.]+m?s\])?$"
    r"|FAIL +(?:(\S+\.\w+ > .*)|\S+\.\w+())|(?:FAIL|ERROR): (\w+ \(.+\))|test (\S+) \.\.\. FAILED"
    r"|not ok \d+ (?!.*# TODO)(.+)|● (.+ › .+)|rspec (\./\S+))"
)
_TAP_PLAN = r"(?m)^1\.\.[1-9]\d*$"


class Verdict(Struct, frozen=True):
    is_red: bool
    counts: str = ""
    """Those of a red summary, such as `3 failed, 10 passed`."""
    names: tuple[str, ...] = ()
    """The tests that failed. A file or a package that failed as a whole is not among them."""


class _Summary(Struct):
    line: str
    failures: int

    @property
    def size(self) -> tuple[str, int]:
        """The summary's title, and how many tests it counts. Two runs of one suite agree in both."""
        title = re.split(r"\d", self.line)[0].strip(" =").replace("FAILED", "ok")
        return title, sum(int(count) for count, _ in re.findall(_COUNT, self.line))

    @property
    def may_be_a_log(self) -> bool:
        """Whether it could as well be a line that a passing test logged, such as `2 sent, 1 failed`."""
        return "failed" in self.line and not re.search(r"(?i)pass|test| in \d", self.line)

    @property
    def counts(self) -> str:
        return ", ".join(map(" ".join, re.findall(_COUNT, self.line))) or f"{self.failures} failed"


class _Suite(Struct):
    """What has been printed under one prefix since its tests were last green."""

    red: _Summary | None = None
    names: set[str] = set()
    """Of what failed. A file or a package has an empty one."""
    awaits_second_line: bool = False


def verdict_of(output: str, *, is_one_run: bool) -> Verdict | None:
    """Gives None if the output says nothing of tests.

    A green summary outdates a red one. But one run may print a summary for each of several suites, so there
    it does so only if it counts as many tests.
    """
    suites: dict[str, _Suite] = {}
    for prefix, line in _lines(output):
        if package := re.match(_GO_PACKAGE, line):
            key, is_ok = f"{prefix}\t{package[2]}", package[1] != "FAIL"
            if is_ok and (key in suites or not is_one_run) and prefix in suites:
                suites[prefix].names.clear()
            suites[key] = _Suite(names=set() if is_ok else {""})
        elif line == "FAIL" and any("\t" in it for it in suites):
            # Go ends so, though the package that failed may have been cut off.
            suites.setdefault(prefix, _Suite()).names.add("")
        elif (summary := _summary(line)) and not (prefix and summary.may_be_a_log):
            _add(summary, suites.setdefault(prefix, _Suite()), is_one_run)
            if not (prefix or summary.failures or is_one_run):
                suites = {name: it for name, it in suites.items() if not name or "\t" in name}
        elif name := re.match(_FAILED_TEST, line):
            suites.setdefault(prefix, _Suite()).names.add(without_timings(name[name.lastindex or 0]))
    if not suites:
        return Verdict(False) if "\nok 1 " in output and re.search(_TAP_PLAN, output) else None
    failed = {name for it in suites.values() for name in it.names}
    names = tuple(sorted(failed - {""}))
    if reds := [it.red for it in suites.values() if it.red]:
        return Verdict(True, max(reds, key=lambda it: it.failures).counts, names)
    return Verdict(bool(failed), "", names)


def shows_green(output: str) -> bool:
    verdict = verdict_of(output, is_one_run=False)
    return verdict is not None and not verdict.is_red


def _add(summary: _Summary, suite: _Suite, is_one_run: bool) -> None:
    goes_on = suite.awaits_second_line and re.match(_SECOND_OF_TWO, summary.line)
    suite.awaits_second_line = bool(summary.failures and re.match(_FIRST_OF_TWO, summary.line))
    if summary.failures:
        suite.red = summary
    elif goes_on:
        return
    elif not (suite.red and is_one_run) or suite.red.may_be_a_log or _is_a_rerun(suite.red, summary):
        # mocha and bun print the count of passes between the names of the failures and their count.
        if suite.red or not re.match(r" *\d+ pass(?:ing)?\b|(?:# |ℹ )pass", summary.line):
            suite.names.clear()
        suite.red = None


def _is_a_rerun(red: _Summary, green: _Summary) -> bool:
    return red.size == green.size and green.size[1] > 0


def _summary(line: str) -> _Summary | None:
    if failed := re.match(_FAILED_COUNT, line):
        return _Summary(line, int(failed[failed.lastindex or 0]))
    return _Summary(line, 0) if re.match(_PASSED, line) else None


def _lines(output: str) -> Iterator[tuple[str, str]]:
    """Gives the lines that may tell of tests, each apart from the prefix that a task runner gave it."""
    lines = output.split("\n")
    first_words: Counter[str] = Counter()
    for line in filter(re.compile(_MAY_TELL_OF_TESTS).search, lines):
        line = line[:_LONGEST_LINE]
        found = re.match(_PREFIX, line)
        if found and (word := found["word"]):
            first_words = first_words or Counter(it.partition(":")[0] for it in lines)
            found = found if first_words[word] >= _LINES_WITH_A_PREFIX and word not in _LOG_LEVELS else None
        if not found or line.startswith(("ok | ", "FAILED | ")):  # Deno, and no container.
            yield "", line.rstrip()
        else:
            prefix = found[0].split()[0] if line[0] == "#" else found[0].strip("[]:| ")
            yield "" if prefix.lower() in _LOG_LEVELS else prefix, line[found.end() :].rstrip()
