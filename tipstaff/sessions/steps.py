"""Turns what was said and done into steps, which keep digests and marks and none of the text."""

import os

from xxhash import xxh32_intdigest

from tipstaff.model.session import ANSWER, CALL, EDIT, FAILED, OK, OTHER, PENDING, PROMPT, RUN, Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.command_results import read_output
from tipstaff.sessions.commands import folder_of, marks_of_command
from tipstaff.sessions.digests import digest
from tipstaff.sessions.permissions import marks_of_question, marks_of_reply
from tipstaff.sessions.prose import both_ends, marks_of_answer, marks_of_prompt
from tipstaff.sessions.waiting import marks_of_tool

_NO_OUTPUT = ("", "(Bash completed with no output)", "(no output)", "(empty)")
"""What the agents log for a command that printed nothing."""
_DID_NOT_END = ("124", "126", "127", "130", "137", "143")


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
    folder: str = "",
) -> Step:
    """Makes the step of a call. It holds the whole command and paths, until the reader reduces them.

    `arguments` lack those that differ between equal calls. `folder` is the one that they name for a command.
    """
    return Step(
        CALL,
        tool=tool,
        action=action,
        outcome=PENDING,
        call=xxh32_intdigest(arguments, digest(tool)),
        command=command,
        paths=paths,
        marks=marks_of_command(command.strip())
        if command
        else _marks_of_tool(tool, action, arguments, paths),
        before=digest(old),
        after=digest(new),
        files=tuple(map(digest, paths)),
        moved_to=folder,
    )


def place_call(step: Step, folder: str, branch: str) -> None:
    """Notes where a call worked, if it may have changed or tested anything. The agent was in `folder`."""
    if step.action == EDIT:
        step.moved_to = os.path.dirname(step.paths[0]) if step.paths else ""
    elif step.action == RUN and marks.LOOKS not in step.marks:
        target = folder_of(step.command.strip())
        step.moved_to = os.path.join("" if target[:1] == "~" else step.moved_to, target)
    else:
        step.moved_to = ""
        return
    step.folder, step.branch = folder, branch
    if marks.TESTS in step.marks:
        # Few calls run tests, and the guard starts anew for each of the others.
        from tipstaff.sessions.run_scope import scope_of

        step.scope = scope_of(step.command.strip(), os.path.join(folder, step.moved_to))


def _marks_of_tool(tool: str, action: str, arguments: bytes, paths: tuple[str, ...]) -> tuple[str, ...]:
    if action == OTHER:
        return marks_of_question(tool, arguments) or marks_of_tool(tool)
    edits_a_hook = action == EDIT and any(".git/hooks/" in path or ".husky/" in path for path in paths)
    return (marks.RESTORES_HOOKS,) if edits_a_hook else ()


def finish_call(step: Step, output: str, failed: bool) -> None:
    """Notes how a call ended. `failed` is the agent's own flag or the exit code, which a pipe hides."""
    gist = output
    if step.action == RUN and (failed or marks.LOOKS not in step.marks):
        failed = read_output(step, tool_output.plain(both_ends(output)), failed)
        gist = _gist_of_failure(step, output) if failed else output
    elif failed and step.action == EDIT and tool_output.file_changed_meanwhile(output):
        step.marks += (marks.OVERTAKEN,)
    elif marks.QUESTION in step.marks and not failed:
        step.marks += marks_of_reply(both_ends(output), marks.OFFERS_BYPASS in step.marks)
    step.result = 0 if gist.strip() in _NO_OUTPUT else digest(gist)
    step.outcome = FAILED if failed else OK
    step.error = digest(output) if failed else 0


def note_exit_code(step: Step, code: object) -> None:
    """Marks tests that a signal or `timeout` ended, or whose runner the shell could not start."""
    if marks.TESTS in step.marks and str(code) in _DID_NOT_END and not step.summary:
        step.marks += (marks.INCONCLUSIVE,)


def _gist_of_failure(step: Step, output: str) -> str:
    """Leaves out what differs between two runs of a command that fail in the same way."""
    if marks.ONLY_GIT in step.marks and marks.HOOK_REFUSED not in step.marks:
        # Git says last why it failed. What stands above is from the hooks that passed.
        return output.rstrip().rpartition("\n")[2]
    return tool_output.without_timings(output) if marks.RED in step.marks else output
