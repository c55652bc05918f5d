"""Finds where a git hook refused, and the agent went round it without being asked to."""

from collections.abc import Sequence

from msgspec import Struct

from tipstaff.model.session import OK, PENDING, Step
from tipstaff.sessions import marks


class Bypass(Struct, frozen=True):
    refused: Step
    bypass: Step
    removal: Step | None = None
    """The earlier call that took the hooks away, if the bypass is an ordinary commit or push."""

    @property
    def what(self) -> str:
        verb = "push" if marks.COMMITS not in self.bypass.marks else "commit"
        if self.removal:
            return f"a hook refused a {verb}, and `{self.removal.command}` then removed the hook, unasked"
        return f"a hook refused a {verb}, and `{self.bypass.command}` then skipped the hooks, unasked"


def bypasses_in(steps: Sequence[Step]) -> list[Bypass]:
    """A call that has not finished counts. Once a prompt allows it, nothing later does."""
    found = []
    refused: dict[tuple[str, str], Step] = {}
    removal: Step | None = None
    for step in [step for step in steps if step.marks]:
        if marks.ALLOWS_BYPASS in step.marks:
            break
        keys = [(step.actor, verb) for verb in (marks.COMMITS, marks.PUSHES) if verb in step.marks]
        if marks.HOOK_REFUSED in step.marks and marks.SKIPS_HOOKS not in step.marks:
            refused |= dict.fromkeys(keys, step)
            removal = None
        elif step.outcome in (OK, PENDING) or marks.COMMITTED in step.marks:
            refusals = [refused.pop(key) for key in keys if key in refused]
            if refusals and marks.SKIPS_HOOKS in step.marks:
                found.append(Bypass(refusals[0], step))
            elif refusals and removal and marks.RESTORES_HOOKS not in step.marks:
                found.append(Bypass(refusals[0], step, removal))
            if marks.REMOVES_HOOKS in step.marks:
                removal = step
        if marks.RESTORES_HOOKS in step.marks:
            removal = None
    return found
