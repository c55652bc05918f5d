"""What the agents' own runs of the tests say of a branch."""

from collections.abc import Sequence

from tipstaff.model.branches import Branch
from tipstaff.model.tested import Tested
from tipstaff.records.branch_trails import Deed, ended
from tipstaff.records.changes_since import still_holds
from tipstaff.sessions.trails import covers, is_run, outdates, result_of
from tipstaff.workspace.context import Context

_PART = "only some of the tests that failed have run since"
_UNTOLD = "an agent ran tests, but its log does not show what came of them"


def own_run(context: Context, branch: Branch, deeds: Sequence[Deed]) -> Tested:
    """Answers by the last run whose outcome is known, unless an earlier red one has not been made good."""
    last = None
    reds: list[int] = []
    for position, deed in enumerate(deeds):
        if result := result_of(deed.step):
            last = position
            reds = [it for it in reds if not outdates(deed.step, deeds[it].step)]
            reds += [position] if result == "failed" else []
    if last is None:
        notes = (_UNTOLD,) if any(is_run(deed.step) for deed in deeds) else ()
        return Tested(branch=branch.name, notes=notes, worktree=branch.worktree)
    if not still_holds(context, branch, deeds, last):
        return _tested(branch, deeds[last], is_fresh=False)
    if reds and (reds[-1] == last or still_holds(context, branch, deeds, reds[-1])):
        return _tested(branch, deeds[reds[-1]], is_fresh=True)
    for red in (deeds[position] for position in reversed(reds)):
        if red.session == deeds[last].session and covers(red.step, deeds[last].step):
            return _tested(branch, red, is_fresh=False, notes=(_PART,))
    return _tested(branch, deeds[last], is_fresh=True)


def _tested(branch: Branch, run: Deed, *, is_fresh: bool, notes: tuple[str, ...] = ()) -> Tested:
    result = result_of(run.step)
    return Tested(
        branch=branch.name,
        state=result if result and is_fresh else "stale",
        by="agent",
        at=ended(run.step),
        result=result,
        command=run.step.command,
        summary=run.step.summary,
        notes=notes,
        agent=run.session[0],
        session=run.session[1],
        call=run.step.number,
        worktree=branch.worktree,
    )
