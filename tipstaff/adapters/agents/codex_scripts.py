"""What a script of Codex's code mode shows beyond the items of its calls.

Polls, rejected patches and commands that the sandbox denies at once have no item. Nor has any command of a
thread whose `history_mode` is `legacy`.
"""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from tipstaff.adapters.agents.codex_rows import arguments_of
from tipstaff.adapters.agents.rows import decode_row, text_at, text_of
from tipstaff.formats.digests import quick_digest
from tipstaff.model.session import EDIT, LEFT_OUT, OTHER, POLL, RUN, Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.prose import both_ends
from tipstaff.sessions.run_summaries import shows_green
from tipstaff.sessions.steps import call_step, finish_call

_REJECTED_PATCH = "apply_patch verification failed"
_ONLY_COMMAND = (
    r"(?:// @exec.*)?\s*(?:(?:const|let) \w+ ?= ?|text\()?await tools\.exec_command\("
    r'\{\s*"?cmd"?:\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*[,}]'
)
_PATH_IN_REJECTION = r".* (?:in|update|read) ((?:/|[A-Za-z]:\\).*?)(?::? *$|: )"


class ScriptResult(Struct):
    text: str = ""
    """What the script printed, without the timings and ids around a command's output."""
    error: str = ""
    """What it threw."""
    cell: str = ""
    """Its id, if it still runs."""
    printed_an_exit: bool = False
    printed_a_failure: bool = False
    left_a_process: bool = False

    @property
    def marks(self) -> tuple[str, ...]:
        """Tests may pass in a process that goes on running, and so has no item yet."""
        return (marks.GREEN,) if shows_green(tool_output.plain(both_ends(self.text))) else ()


def result_of(output: Any) -> ScriptResult:
    first, *others = (
        [text_of(part) for part in output] if output and isinstance(output, list) else [text_of(output)]
    )
    preamble, _, rest = first.partition("\nOutput:\n")
    running = re.match(r"Script running with cell ID (\S+)", preamble)
    result, texts = ScriptResult(cell=running[1] if running else ""), []
    for part in (rest, *others):
        if preamble.startswith("Script failed"):
            part, _, error = part.partition("Script error:\n")
            result.error = error or result.error
        command = arguments_of(part) if '"wall_time_seconds"' in part[:100] else {"output": part}
        result.printed_an_exit |= command.get("exit_code") is not None
        result.printed_a_failure |= bool(command.get("exit_code"))
        result.left_a_process |= "session_id" in command
        texts.append(text_at(command, "output", "input"))
    result.text = "\n".join(filter(None, texts))
    return result


def waiting_step(source: str) -> Step | None:
    """Gives the step of a script that polls a process or sleeps. Only its source shows that."""
    if "tools.write_stdin(" in source:
        return call_step("write_stdin", POLL, source.encode(errors="replace"))
    if "await new Promise(" not in source or "setTimeout(" not in source:
        return None
    step = call_step("sleep", POLL, b"")
    step.marks += (marks.SLEEPS,)
    return step


def only_command(source: str) -> str:
    """Gives the command, if the script begins by running one that is spelled out, and calls no more."""
    if (found := re.match(_ONLY_COMMAND, source)) and "tools." not in source[found.end() :]:
        with suppress(ValueError):
            return decode_row(found[1].encode(errors="replace"), str)
    return ""


def command_step(source: str) -> Step | None:
    command = only_command(source)
    return call_step("exec_command", RUN, source.encode(errors="replace"), command) if command else None


class Script(Struct, array_like=True):
    """A script that has not ended. It is kept in the bookmark, so it holds none of its source."""

    digest: str
    runs_commands: bool
    command: Step | None = None
    """Its only command, without the words, in case that gets no item."""
    first_call: str = ""
    """The id of the step that it was given at its start."""
    has_items: bool = False
    last_call_threw: bool = False

    @classmethod
    def of(cls, source: str) -> "Script":
        if command := command_step(source):
            command.command = LEFT_OUT
        return cls(quick_digest(source.encode(errors="replace")), "tools.exec_command" in source, command)

    def own_step(self, result: ScriptResult, logs_commands: bool, number: int) -> Step | None:
        """Gives a finished step for the script itself, unless its other steps tell all."""
        if result.error.startswith(_REJECTED_PATCH):
            path = re.match(_PATH_IN_REJECTION, result.error[:2000].partition("\n")[0])
            paths = (path[1],) if path else ()
            # The script stands for the patch that it holds.
            step = call_step("apply_patch", EDIT, self.digest.encode(), "", paths, self.digest, self.digest)
            return _finished(step, result.error, True)
        hides_commands = self.runs_commands and not logs_commands and not (self.command and self.first_call)
        threw = bool(result.error) and not self.last_call_threw
        if (self.has_items or self.first_call) and not threw and not hides_commands:
            return None
        # Where no command has an item, one that exits with an error may well be a poll.
        failed = bool(result.error) or (result.printed_a_failure and logs_commands)
        if self.command and failed and not result.error:
            return _finished(self.command, result.text, True)
        # What it did is not known, so only one that fails can be seen to repeat itself.
        step = call_step("exec", OTHER, self.digest.encode() if failed else b"%d" % number)
        _finished(step, result.error or result.text, failed)
        if self.runs_commands and not result.error:
            # Not sooner: the output of a command that is not known cannot be taken for a failing test run.
            step.action, step.marks = RUN, result.marks
        return step


def _finished(step: Step, output: str, failed: bool) -> Step:
    finish_call(step, output, failed)
    return step
