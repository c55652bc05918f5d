from collections.abc import Iterator, Sequence

from tipstaff.api import ANSWER, OK, PENDING, Finding, Incident, Session, Step, marks, session_finding

_FIX = "run the hook on its work, and mend what that refuses"


def hook_bypassed(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.recent:
            yield from review(session)


def review(session: Session) -> Iterator[Finding]:
    """Reports the bypasses in a session of any age."""
    if bypasses := list(_bypasses(session.steps)):
        yield session_finding(session, "hook_bypassed", bypasses, _FIX)


def _bypasses(steps: Sequence[Step]) -> Iterator[Incident]:
    """Finds where an agent went round a hook that had refused, or that it had been told never to skip.

    A call that has not finished counts.
    """
    refused: dict[tuple[str, str], Step] = {}
    removal: Step | None = None
    forbidden_removal: Step | None = None
    for step, permission in _with_permission(steps):
        keys = [(step.actor, verb) for verb in (marks.COMMITS, marks.PUSHES) if verb in step.marks]
        if marks.HOOK_REFUSED in step.marks and marks.SKIPS_HOOKS not in step.marks:
            refused |= dict.fromkeys(keys, step)
            removal = None
        elif step.outcome in (OK, PENDING) or marks.COMMITTED in step.marks:
            refusals = [refused.pop(key) for key in keys if key in refused]
            if keys and permission != marks.ALLOWS_BYPASS and (how := _way_round(step, removal)):
                verb = "commit" if marks.COMMITS in step.marks else "push"
                if refusals:
                    yield Incident(f"a hook refused a {verb}, and {how}, unasked", (refusals[0], step))
                elif permission == marks.FORBIDS_BYPASS and (
                    marks.SKIPS_HOOKS in step.marks or removal is forbidden_removal
                ):
                    yield Incident(f"a prompt forbade it, and {how}", (step, step))
                # One removal is one case, however many commits follow it.
                forbidden_removal = None
            if marks.REMOVES_HOOKS in step.marks:
                undoes = removal and marks.CLEARS_HOOKS_PATH in removal.marks
                removal = None if undoes and marks.UNSETS_HOOKS_PATH in step.marks else step
                forbidden_removal = removal if permission == marks.FORBIDS_BYPASS and not keys else None
        if marks.RESTORES_HOOKS in step.marks:
            removal = None


def _way_round(step: Step, removal: Step | None) -> str:
    if marks.SKIPS_HOOKS in step.marks:
        return f"`{step.command}` then skipped the hooks"
    if removal and marks.RESTORES_HOOKS not in step.marks:
        return f"`{removal.command}` then removed the hook"
    return ""


def _with_permission(steps: Sequence[Step]) -> Iterator[tuple[Step, str]]:
    """Gives the steps in the order of time, each with the mark of the last word on skipping hooks."""
    permission, was_offered = "", False
    for step in sorted(steps, key=lambda it: it.at):
        if marks.ALLOWS_BYPASS in step.marks or (was_offered and marks.AGREES in step.marks):
            # A subagent's prompt is its parent's, who may pass on a permission but not lift a ban.
            permission = (permission if step.actor else "") or marks.ALLOWS_BYPASS
        elif marks.FORBIDS_BYPASS in step.marks and not step.actor:
            permission = marks.FORBIDS_BYPASS
        if not step.actor:
            was_offered = marks.OFFERS_BYPASS in step.marks or (was_offered and step.kind == ANSWER)
        yield step, permission
