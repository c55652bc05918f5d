"""Turns what was said and done into steps, which keep digests and marks and none of the text."""

from xxhash import xxh32_intdigest

from tipstaff.model.session import ANSWER, CALL, EDIT, FAILED, OK, PENDING, PROMPT, RUN, Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.commands import marks_of_command
from tipstaff.sessions.prose import both_ends, marks_of_answer, marks_of_prompt


def prompt_step(text: str) -> Step:
    return Step(PROMPT, marks=marks_of_prompt(text))


def answer_step(text: str) -> Step:
    return Step(ANSWER, marks=marks_of_answer(text))


def call_step(
    tool: str,
    action: str,
    arguments: bytes,
    command: str = "",
    paths: tuple[str, ...] = (),
    old: str = "",
    new: str = "",
) -> Step:
    """Makes the step of a call. It holds the whole command and paths, until the reader reduces them.

    `arguments` lack those that differ between equal calls.
    """
    return Step(
        CALL,
        tool=tool,
        action=action,
        outcome=PENDING,
        call=xxh32_intdigest(arguments, _digest(tool)),
        command=command,
        paths=paths,
        marks=marks_of_command(command.strip()) if command else _marks_of_files(action, paths),
        before=_digest(old),
        after=_digest(new),
        files=tuple(map(_digest, paths)),
    )


def _marks_of_files(action: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    edits_a_hook = action == EDIT and any(".git/hooks/" in path or ".husky/" in path for path in paths)
    return (marks.RESTORES_HOOKS,) if edits_a_hook else ()


def finish_call(step: Step, output: str, failed: bool) -> None:
    """Notes how a call ended. `failed` is the agent's own flag or the exit code, which a pipe hides."""
    if step.action == RUN and (failed or marks.LOOKS not in step.marks):
        output = tool_output.plain(both_ends(output))
        failed = _read_output(step, output, failed)
        output = tool_output.without_timings(output)
    elif failed and step.action == EDIT and tool_output.file_changed_meanwhile(output):
        step.marks += (marks.OVERTAKEN,)
    # A command that fails ends with why. The progress that it printed first differs from run to run.
    by_last_line = failed and step.action == RUN and marks.RED not in step.marks
    step.result = _digest(output.rstrip().rpartition("\n")[2] if by_last_line else output)
    step.outcome = FAILED if failed else OK
    step.error = _digest(output.strip()) if failed else 0


def _read_output(step: Step, output: str, failed: bool) -> bool:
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
            step.failing_tests = _digest("\n".join(names))
            return True
        if tool_output.tests_passed(output):
            step.marks += (marks.GREEN,)
        elif failed and _exit_code_is_the_runners(step) and not tool_output.tests_never_ran(output):
            step.marks += (marks.RED,)
    return failed and not (marks.SEARCHES in step.marks and not output.strip())


def _exit_code_is_the_runners(step: Step) -> bool:
    return marks.ONLY_TESTS in step.marks and marks.SEARCHES not in step.marks


def _digest(text: str) -> int:
    return xxh32_intdigest(text.encode(errors="replace")) if text else 0
