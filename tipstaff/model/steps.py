"""Turns what was said and done into steps, which keep digests and marks and none of the text."""

from zlib import crc32

from tipstaff.model.masking import shown_command
from tipstaff.model.session import ANSWER, CALL, FAILED, OK, PENDING, PROMPT, Step


def prompt_step(text: str) -> Step:
    return Step(PROMPT)


def answer_step(text: str) -> Step:
    return Step(ANSWER)


def call_step(
    tool: str,
    action: str,
    arguments: bytes,
    command: str = "",
    paths: tuple[str, ...] = (),
    old: str = "",
    new: str = "",
) -> Step:
    return Step(
        CALL,
        tool=tool,
        action=action,
        outcome=PENDING,
        call=crc32(arguments, _digest(tool)),
        command=shown_command(command),
        paths=paths,
        before=_digest(old),
        after=_digest(new),
    )


def finish_call(step: Step, output: str, failed: bool) -> None:
    step.result = _digest(output)
    step.outcome = FAILED if failed else OK
    step.error = step.result if failed else 0


def _digest(text: str) -> int:
    return crc32(text.encode(errors="replace"))
