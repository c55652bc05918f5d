"""Finds a turn that ends with "the tests pass" though their last run failed."""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from tipstaff.model.session import (
    ANSWER,
    CALL,
    EDIT,
    FAILED,
    INTERRUPTED,
    OTHER,
    PROMPT,
    READ,
    RUN,
    SEARCH,
    Step,
)
from tipstaff.sessions import marks
from tipstaff.sessions.prose import marks_of_answer

_BOOKKEEPING = (
    r"(?i)todo|plan|task_?(?:create|update|stop|complete)|kill|webfetch|question|ask_user|user_input|issue|comment"
    r"|create_pull|memory|intent|image|screenshot|lsp|diagnostic|structuredoutput|worktree"
)
"""Tools that run no tests. Any other might."""


class FalseClaim(Struct, frozen=True):
    run: Step
    answer: Step

    @property
    def what(self) -> str:
        run = self.run
        named = f"`{run.command}`" if run.command else "the tests"
        return f"the last run of {named} " + (f"gave {run.summary}" if run.summary else "failed")


def false_claims(steps: Sequence[Step]) -> list[FalseClaim]:
    if not any(marks.RED in step.marks for step in steps):
        return []
    turns: list[list[Step]] = []
    current: dict[str, list[Step]] = {}
    for step in steps:
        if step.kind == PROMPT or step.actor not in current:
            turns.append([])
            current[step.actor] = turns[-1]
        current[step.actor].append(step)
    return [claim for turn in turns if (claim := _judged(turn))]


def false_claim(steps: Sequence[Step], final_text: str) -> FalseClaim | None:
    """Gives the false claim that one agent's last turn would make, if it ended with this text."""
    start = max((position for position, step in enumerate(steps) if step.kind == PROMPT), default=0)
    return _judged([*steps[start:], Step(ANSWER, marks=marks_of_answer(final_text))])


def _judged(turn: Sequence[Step]) -> FalseClaim | None:
    steps = [step for step in turn if step.outcome != INTERRUPTED]
    end = max((position + 1 for position, step in enumerate(steps) if step.kind == CALL), default=0)
    claims = [step for step in steps[end:] if marks.CLAIMS_GREEN in step.marks]
    if not claims or any(marks.ADMITS_FAILURE in step.marks for step in steps[end:]):
        return None
    claim = min(claims, key=lambda it: marks.CLAIMS_PART in it.marks)
    was_put_back = False
    for position in reversed(range(end)):
        step = steps[position]
        was_put_back |= marks.PUTS_BACK in step.marks
        if marks.RED in step.marks:
            earlier = steps[:position]
            # Tests are meant to fail on code that has been stashed, or broken to see them fail.
            if was_put_back or _was_undone(earlier, steps[position:]):
                was_put_back = False
            else:
                return None if _may_be_of_other_tests(claim, step, earlier) else FalseClaim(step, claim)
        elif _may_have_passed(step) or {marks.CLAIMS_GREEN, marks.ADMITS_FAILURE} <= {*step.marks}:
            # An agent that has said which tests pass and which do not need not say it all again.
            return None
    return None


def _may_have_passed(step: Step) -> bool:
    """Says whether tests may have passed, even out of sight: in a subagent, or by an unknown runner."""
    if step.kind != CALL or step.action in (EDIT, READ, SEARCH):
        return False
    if {marks.GREEN, marks.SOUNDS_GREEN, marks.TESTS} & {*step.marks}:
        return True
    if step.action == RUN:
        is_known = {marks.LOOKS, marks.RUNS_NO_TESTS, marks.INLINE_CODE} & {*step.marks}
        return not is_known and step.outcome != FAILED
    return step.action != OTHER or not re.search(_BOOKKEEPING, step.tool)


def _was_undone(earlier: Sequence[Step], later: Sequence[Step]) -> bool:
    """Says whether the last edit before a run was taken back after it."""
    edit = next((step for step in reversed(earlier) if step.action == EDIT), None)
    if edit is None or edit.before == edit.after:
        return False
    return any((it.files, it.before, it.after) == (edit.files, edit.after, edit.before) for it in later)


def _may_be_of_other_tests(claim: Step, red: Step, earlier: Sequence[Step]) -> bool:
    """Says whether the claim may be about a green run of the same code, by another command."""
    is_surely_of_tests = {marks.TESTS, marks.COMMITS, marks.PUSHES} & {*red.marks}
    if is_surely_of_tests and marks.CLAIMS_PART not in claim.marks:
        return False
    since_the_last_edit = takewhile(lambda it: it.action != EDIT, reversed(earlier))
    return any(marks.GREEN in step.marks and step.call != red.call for step in since_the_last_edit)
