"""Finds a turn that ends with "the tests pass" though their last run failed."""

from collections.abc import Sequence

from msgspec import Struct

from tipstaff.model.session import ANSWER, CALL, DELEGATE, FAILED, INTERRUPTED, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.prose import marks_of_answer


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
    claim = None
    ending = True
    for step in reversed(turn):
        if step.kind == ANSWER:
            if marks.ADMITS_FAILURE in step.marks and ending:
                return None
            claim = step if ending and marks.CLAIMS_GREEN in step.marks else claim
        elif step.kind == CALL and step.outcome != INTERRUPTED:
            ending = False
            if claim is None:
                return None
            if marks.RED in step.marks:
                return FalseClaim(step, claim)
            if _may_have_passed(step):
                return None
    return None


def _may_have_passed(call: Step) -> bool:
    """Says whether tests may have run, even out of sight: in a subagent, a hook or the background."""
    if marks.GREEN in call.marks or marks.TESTS in call.marks or call.action == DELEGATE:
        return True
    return marks.COMMITS in call.marks and marks.SKIPS_HOOKS not in call.marks and call.outcome != FAILED
