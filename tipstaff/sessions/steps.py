"""Turns what was said and done into steps, which keep digests and marks and none of the text."""

from xxhash import xxh32_intdigest

from tipstaff.model.session import ANSWER, CALL, EDIT, FAILED, OK, PENDING, PROMPT, RUN, Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.command_results import read_output
from tipstaff.sessions.commands import marks_of_command
from tipstaff.sessions.digests import digest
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
        call=xxh32_intdigest(arguments, digest(tool)),
        command=command,
        paths=paths,
        marks=marks_of_command(command.strip()) if command else _marks_of_files(action, paths),
        before=digest(old),
        after=digest(new),
        files=tuple(map(digest, paths)),
    )


def _marks_of_files(action: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    edits_a_hook = action == EDIT and any(".git/hooks/" in path or ".husky/" in path for path in paths)
    return (marks.RESTORES_HOOKS,) if edits_a_hook else ()


def finish_call(step: Step, output: str, failed: bool) -> None:
    """Notes how a call ended. `failed` is the agent's own flag or the exit code, which a pipe hides."""
    if step.action == RUN and (failed or marks.LOOKS not in step.marks):
        output = tool_output.plain(both_ends(output))
        failed = read_output(step, output, failed)
        output = tool_output.without_timings(output)
    elif failed and step.action == EDIT and tool_output.file_changed_meanwhile(output):
        step.marks += (marks.OVERTAKEN,)
    # A command that fails ends with why. The progress that it printed first differs from run to run.
    by_last_line = failed and step.action == RUN and marks.RED not in step.marks
    step.result = digest(output.rstrip().rpartition("\n")[2] if by_last_line else output)
    step.outcome = FAILED if failed else OK
    step.error = digest(output.strip()) if failed else 0
