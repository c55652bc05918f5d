"""Reads what a command's output shows: a commit, a hook's refusal, and tests that are red or green."""

import re

from tipstaff.model.session import Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.digests import digest
from tipstaff.sessions.run_summaries import Verdict, verdict_of

_NEVER_RAN = r"(?i)not found|no such file|no tests?\b|missing script|no rule to|usage:|unrecogni|timed out"
_ENDED_OTHERWISE = (
    r"(?im)timed out|waiting for file changes|watch usage|did not exit|^(?:terminated|killed)|sigterm"
    r"|command not found|missing script|no rule to|no tests (?:ran|found)"
)
_WAS_CUT_SHORT = (
    r"(?im)\A(?:Command (?:running in|was (?:manually )?backgrounded|moved to|timed out|did not complete)"
    r"|<command (?:started in|with shellId))|is still running after|^!+ KeyboardInterrupt|^Signal: \d"
    r"|^(?:Command|shell tool) .{0,40}(?:timed out|timeout)"
)
_FOUND_NONE = (
    r"(?im)no tests? (?:ran|found|to run|files|specified|were found)|\bRan 0 tests|\b0 (?:tests? )?pass"
    r"|\b0 examples|\bpass 0$|\d (?:deselected|skipped) in \d|Nothing to be done for|did not match any test"
    r"|matched no packages|does not contain main module"
)
_HINDERED = (
    r"(?i)operation not permitted|failed to listen|connection refused|ECONNREFUSED|no such host|ENOTFOUND"
    r"|(?:unable to|cannot|could not) connect|not found in \$?PATH|command not found|read-only file system"
    r"|while trying to connect|docker daemon"
)
_RAN_SOME = r"(?m)\b[1-9]\d* (?:tests? )?pass|\bRan [1-9]|^ok .*[s)]$|coverage: |\bpass [1-9]"
_SOUNDS_GREEN = r"(?i)pass|\bok\b|succe|green|[✓✔✅]"


def read_output(step: Step, output: str, failed: bool) -> bool:
    """Adds what a command's output shows, and says whether it failed."""
    if failed and tool_output.agent_refused(output):
        step.marks += (marks.INCONCLUSIVE,) if marks.TESTS in step.marks else ()
        return True
    verdict = None if marks.LOOKS in step.marks else _verdict(step, output, failed)
    # A command that waits may print the log of a run that is long past.
    is_red = bool(verdict and verdict.is_red and marks.WAITS not in step.marks)
    if (verdict or marks.TESTS in step.marks) and _is_inconclusive(verdict, output):
        step.marks += (marks.INCONCLUSIVE,)
    if marks.COMMITS in step.marks or marks.PUSHES in step.marks:
        failed = _read_git(step, output, failed, is_red)
    if verdict and is_red:
        step.marks += (marks.RED,) if _tells_of_tests(verdict, output) else (marks.RED, marks.BARE_EXIT)
        step.marks += (marks.HINDERED,) if re.search(_HINDERED, output) else ()
        step.summary, step.failing_tests = verdict.counts, digest("\n".join(verdict.names))
        return True
    if verdict and not verdict.is_red:
        step.marks += (marks.GREEN,)
    elif not {marks.LOOKS, marks.RUNS_NO_TESTS} & {*step.marks} and re.search(_SOUNDS_GREEN, output[-500:]):
        step.marks += (marks.SOUNDS_GREEN,)
    return failed and not (marks.SEARCHES in step.marks and not output.strip())


def _tells_of_tests(verdict: Verdict, output: str) -> bool:
    return bool(verdict.counts or verdict.names or verdict_of(output, is_one_run=False))


def _is_inconclusive(verdict: Verdict | None, output: str) -> bool:
    """Says whether the output shows that the tests did not run, or not to their end."""
    if verdict and verdict.is_red and (verdict.counts or verdict.names):
        return False
    if verdict and verdict.is_red and (tool_output.hook_is_broken(output) or re.search(_HINDERED, output)):
        return True
    found_none = re.search(_FOUND_NONE, output) and not re.search(_RAN_SOME, output)
    return bool(found_none or re.search(_WAS_CUT_SHORT, output))


def _verdict(step: Step, output: str, failed: bool) -> Verdict | None:
    runner_failed = failed and marks.ENDS_IN_TESTS in step.marks
    verdict = verdict_of(output, is_one_run=marks.ONE_RUN in step.marks)
    if verdict and not verdict.is_red:
        # The count is green though a file did not load, an error was not handled, or coverage is too low.
        if runner_failed and not re.search(_ENDED_OTHERWISE, output[-500:]):
            among_suites = verdict_of(output, is_one_run=True)
            return among_suites if among_suites and among_suites.is_red else Verdict(True)
    elif not verdict:
        ends_as_go_does = marks.TESTS in step.marks and output.rstrip().rpartition("\n")[2] == "FAIL"
        only_the_runner_can_have = runner_failed and marks.ONLY_TESTS in step.marks
        if ends_as_go_does or (only_the_runner_can_have and not re.search(_NEVER_RAN, output)):
            return Verdict(True)
    return verdict


def _read_git(step: Step, output: str, failed: bool, tests_are_red: bool) -> bool:
    """Adds what came of a commit or a push, and says whether it failed."""
    parts = tool_output.split_at_commit(output)
    if parts:
        step.marks += (marks.COMMITTED,)
    before, after = parts or ("", output)
    may_be_unfinished = not parts or marks.PUSHES in step.marks
    if may_be_unfinished and tool_output.hook_failed(after, failed and marks.ONLY_GIT in step.marks):
        if tests_are_red or not tool_output.hook_is_broken(after):
            step.marks += (marks.HOOK_REFUSED,)
        failed = True
    if tool_output.hook_ran_tests(before + after if may_be_unfinished else before):
        step.marks += (marks.SOUNDS_GREEN,)
    return failed
