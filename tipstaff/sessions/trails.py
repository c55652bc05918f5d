"""Reduces a session to what bears on its tests: the runs, what changed around them, and how it ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.model.session import ANSWER, CALL, EDIT, FAILED, OK, PROMPT, RunScope, Step
from tipstaff.sessions import marks
from tipstaff.sessions.false_claims import false_claims

Ending = Literal["finished", "asking", "unfinished"]

_NO_RUN_OF_THESE_FILES = {
    *(marks.LOOKS, marks.ASKS, marks.WAITS, marks.RUNS_NO_TESTS, marks.INLINE_CODE, marks.VERIFIES),
}
"""Whatever summary such a command prints is from a log, from CI, or from a run with a record of its own."""
_KEPT = {marks.WRITES, marks.PUTS_BACK, marks.SWITCHES, marks.COMMITS, marks.SOUNDS_GREEN}


class Trail(Struct, array_like=True):
    steps: list[Step]
    """The calls that ran tests, changed files, committed or switched, in the order of time."""
    ending: Ending
    """How its last turn with an answer or a call ended."""
    is_prompted: bool
    """Whether a prompt came after that. It may be no more than `/exit`."""
    denied: list[datetime]
    """The times of the red runs after which it said that the tests pass."""


def trail_of(steps: Sequence[Step]) -> Trail:
    kept: list[Step] = []
    wants_red = False
    for step in steps:
        if step.kind == PROMPT and not step.actor:
            wants_red = marks.WANTS_RED in step.marks
        elif marks.DISOWNS in step.marks:
            _disown_last_red(kept)
        elif step.folder and (is_run(step) or changes_files(step) or not _KEPT.isdisjoint(step.marks)):
            kept.append(replace(step, marks=(*step.marks, marks.WANTS_RED)) if wants_red else step)
    own = [step for step in steps if not step.actor and step.kind in (PROMPT, ANSWER, CALL)]
    return Trail(
        _without_middle_edits(sorted(kept, key=lambda step: step.at)),
        _ending(steps, own),
        bool(own) and own[-1].kind == PROMPT,
        [claim.run.at for claim in false_claims(steps)],
    )


def _disown_last_red(steps: list[Step]) -> None:
    for position, step in reversed(list(enumerate(steps))):
        if marks.RED in step.marks:
            if marks.DISOWNS not in step.marks:
                steps[position] = replace(step, marks=(*step.marks, marks.DISOWNS))
            return


def _ending(steps: Sequence[Step], own: Sequence[Step]) -> Ending:
    last = next((step for step in reversed(own) if step.kind != PROMPT), None)
    if last is None or last.kind != ANSWER or any(step.actor and step.at > last.at for step in steps):
        return "unfinished"
    return "asking" if marks.ASKS_PERSON in last.marks else "finished"


def _without_middle_edits(steps: list[Step]) -> list[Step]:
    """Keeps only the first and the last edit of each file in each place."""
    positions: dict[object, list[int]] = {}
    for position, step in enumerate(steps):
        if step.action == EDIT:
            positions.setdefault((step.folder, step.branch, step.files), []).append(position)
    middle = {position for found in positions.values() for position in found[1:-1]}
    return [step for position, step in enumerate(steps) if position not in middle]


def is_run(step: Step) -> bool:
    """Says whether the call set out to run tests, or ran them by a program that is not known."""
    if marks.TESTS in step.marks:
        return marks.VERIFIES not in step.marks
    has_summary = marks.GREEN in step.marks or marks.RED in step.marks
    return has_summary and _NO_RUN_OF_THESE_FILES.isdisjoint(step.marks)


def changes_files(step: Step) -> bool:
    if step.action == EDIT:
        return step.outcome == OK
    return step.outcome in (OK, FAILED) and (marks.WRITES in step.marks or marks.PUTS_BACK in step.marks)


def result_of(step: Step) -> Literal["passed", "failed"] | None:
    """Gives what came of a run of tests. None for any other call, and where that cannot be told."""
    if step.outcome not in (OK, FAILED) or marks.INCONCLUSIVE in step.marks or not is_run(step):
        return None
    if marks.RED in step.marks:
        return "failed"
    if step.outcome == OK and marks.SHOWS_EXIT in step.marks:
        return "passed"
    # A green line under a bad exit code may be that of one suite before a time-out.
    may_be_partial = marks.HIDES_FAILURES in step.marks or (
        step.outcome == FAILED and (marks.ENDS_IN_TESTS in step.marks or marks.TESTS not in step.marks)
    )
    return "passed" if marks.GREEN in step.marks and not may_be_partial else None


def covers(run: Step, other: Step) -> bool:
    """Says whether one run selects all the tests that another did, as far as their commands show."""
    if run.call == other.call:
        return True
    if run.scope is None or other.scope is None:
        # A script that is not known, such as `make check`, is taken to run everything.
        return run.scope is None
    return _is_same_suite(run.scope, other.scope) and _selects_all(run.scope, other.scope)


def outdates(run: Step, red: Step) -> bool:
    """Says whether a later run takes the place of a red one."""
    return marks.BARE_EXIT in red.marks or covers(run, red)


def _is_same_suite(one: RunScope, other: RunScope) -> bool:
    return one.kind == other.kind and (one.suite == other.suite or not (one.suite and other.suite))


def _selects_all(scope: RunScope, other: RunScope) -> bool:
    has_targets = all(any(path[: len(it)] == it for it in scope.targets) for path in other.targets)
    return has_targets and {*scope.filters} <= {*other.filters}


def fails_alike(run: Step, other: Step) -> bool:
    """Says whether two red runs name the same tests, or if they name none, count as many failures."""
    if run.failing_tests and other.failing_tests:
        return run.failing_tests == other.failing_tests
    return _failures(run) == _failures(other) and (covers(run, other) or covers(other, run))


def _failures(run: Step) -> list[str]:
    return [count for count in run.summary.split(", ") if "fail" in count or "error" in count]
