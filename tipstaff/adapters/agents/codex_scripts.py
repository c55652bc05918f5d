"""What a script of Codex's code mode shows beyond the items of its calls.

Polls, rejected patches and commands that the sandbox denies have no item.
"""

import re
from typing import Any

from msgspec import Struct

from tipstaff.adapters.agents.codex_rows import arguments_of
from tipstaff.adapters.agents.rows import text_at, text_of
from tipstaff.formats.digests import quick_digest
from tipstaff.model.session import EDIT, OTHER, POLL, Step
from tipstaff.sessions import marks, tool_output
from tipstaff.sessions.prose import both_ends
from tipstaff.sessions.steps import call_step

_REJECTED_PATCH = "apply_patch verification failed"
_PATH_IN_REJECTION = r".* (?:in|update|read) ((?:/|[A-Za-z]:\\).*?)(?::? *$|: )"


class ScriptResult(Struct):
    text: str = ""
    """What the script printed, without the timings and ids around a command's output."""
    error: str = ""
    """What it threw."""
    cell: str = ""
    """Its id, if it still runs."""
    printed_a_failure: bool = False

    def has_failed(self, logs_commands: bool) -> bool:
        """Where no command has a row, one that exits with an error may well be a poll."""
        return bool(self.error) or (self.printed_a_failure and logs_commands)

    @property
    def marks(self) -> tuple[str, ...]:
        """Tests may pass in a process that goes on running, and so has no item yet."""
        return (marks.GREEN,) if tool_output.tests_passed(tool_output.plain(both_ends(self.text))) else ()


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
        result.printed_a_failure |= bool(command.get("exit_code"))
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


class Script(Struct, array_like=True):
    """A script that has not ended. It is kept in the bookmark, so it holds none of its source."""

    digest: str
    has_steps: bool
    last_call_threw: bool = False

    @classmethod
    def of(cls, source: str, has_steps: bool) -> "Script":
        return cls(quick_digest(source.encode(errors="replace")), has_steps)

    def own_step(self, result: ScriptResult, logs_commands: bool, number: int) -> Step | None:
        """Gives a step for the script itself, unless those of its calls tell all."""
        if result.error.startswith(_REJECTED_PATCH):
            path = re.match(_PATH_IN_REJECTION, result.error[:2000].partition("\n")[0])
            return call_step("apply_patch", EDIT, self.digest.encode(), "", (path[1],) if path else ())
        if self.has_steps and (self.last_call_threw or not result.error):
            return None
        # What it did is not known, so only one that fails can be seen to repeat itself.
        identity = self.digest if result.has_failed(logs_commands) else str(number)
        step = call_step("exec", OTHER, identity.encode())
        step.marks += () if self.has_steps else result.marks
        return step
