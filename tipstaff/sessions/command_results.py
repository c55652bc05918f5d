"""Reads what a command's output shows: a commit, a hook's refusal, and tests that are red or green."""

from tipstaff.model.session import Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.digests import digest


def read_output(step: Step, output: str, failed: bool) -> bool:
    """Adds what a command's output shows, and says whether it failed."""
    if marks.COMMITS in step.marks or marks.PUSHES in step.marks:
        rest = tool_output.after_commit(output)
        if rest is not None:
            step.marks += (marks.COMMITTED,)
        unfinished = rest is None or marks.PUSHES in step.marks
        if unfinished and tool_output.hook_refused(rest or output, failed and marks.ONLY_GIT in step.marks):
            step.marks += (marks.HOOK_REFUSED,)
            failed = True
    if marks.LOOKS not in step.marks and marks.WAITS not in step.marks:
        step.summary, names = tool_output.failed_tests(output)
        if step.summary or names or (marks.TESTS in step.marks and tool_output.ends_in_fail(output)):
            step.marks += (marks.RED,)
            step.failing_tests = digest("\n".join(names))
            return True
        if tool_output.tests_passed(output):
            step.marks += (marks.GREEN,)
        elif failed and _exit_code_is_the_runners(step) and not tool_output.tests_never_ran(output):
            step.marks += (marks.RED,)
    return failed and not (marks.SEARCHES in step.marks and not output.strip())


def _exit_code_is_the_runners(step: Step) -> bool:
    return marks.ONLY_TESTS in step.marks and marks.SEARCHES not in step.marks
