"""Finds where an agent goes round in circles. `doctor` and the guard ask the same function."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from tipstaff.model.session import CALL, FAILED, OK, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loop_patterns import FEWEST_REPEATS, PATTERNS, Hit, Turn

_SLACK = 3
"""Calls after its last repeat for which any loop that has not been mended still counts as going on."""
_MOST_SLACK = 10


class Loop(Struct, frozen=True):
    pattern: str
    actor: str
    positions: tuple[int, ...]
    """Where the calls that repeat are among the steps."""
    what: str
    ongoing: bool
    """Whether the agent is still in it, or stopped in it."""
    call: int
    """The digest of its first call."""

    @property
    def first(self) -> int:
        return self.positions[0]

    @property
    def last(self) -> int:
        return self.positions[-1]


def loops_in(steps: Sequence[Step]) -> list[Loop]:
    """Gives the loops in the order in which they began. Of patterns that see the same calls, one tells."""
    loops = []
    for turn in (turn for turn in _turns(steps) if len(turn.calls) >= FEWEST_REPEATS):
        for pattern, hit in _distinct_hits(turn):
            positions = tuple(turn.positions[index] for index in hit.calls)
            ongoing = not (hit.mended or _got_on(turn, hit)) and _is_fresh(steps, positions)
            loops.append(Loop(pattern, turn.actor, positions, hit.what, ongoing, steps[positions[0]].call))
    return sorted(loops, key=lambda loop: loop.first)


def last_turns(steps: Sequence[Step]) -> list[Step]:
    """Leaves out the turns that are too far back to hold a loop that still goes on."""
    kept = []
    calls: dict[str, int] = {}
    complete: set[str] = set()
    for step in reversed(steps):
        if step.actor not in complete:
            kept.append(step)
            calls[step.actor] = calls.get(step.actor, 0) + (step.kind == CALL)
            if step.kind == PROMPT and calls[step.actor] > _MOST_SLACK:
                complete.add(step.actor)
    return kept[::-1]


def _turns(steps: Sequence[Step]) -> list[Turn]:
    turns: list[Turn] = []
    current: dict[str, Turn] = {}
    for position, step in enumerate(steps):
        if step.kind == PROMPT or step.actor not in current:
            current[step.actor] = Turn(step.actor, marks.WANTS_RED in step.marks)
            turns.append(current[step.actor])
        if step.kind == CALL and step.outcome in (OK, FAILED) and marks.OVERTAKEN not in step.marks:
            current[step.actor].calls.append(step)
            current[step.actor].positions.append(position)
    return turns


def _distinct_hits(turn: Turn) -> list[tuple[str, Hit]]:
    """Leaves out a hit whose last call a more telling one holds. One that goes on beyond that is kept."""
    hits = []
    told: set[int] = set()
    for pattern, find in PATTERNS.items():
        for hit in find(turn):
            if hit.calls[-1] not in told:
                hits.append((pattern, hit))
                told.update(hit.calls)
    return hits


def _got_on(turn: Turn, hit: Hit) -> bool:
    later = turn.calls[hit.calls[-1] + 1 :]
    return any(call.outcome == OK and {marks.GREEN, marks.COMMITTED} & {*call.marks} for call in later)


def _is_fresh(steps: Sequence[Step], positions: tuple[int, ...]) -> bool:
    """Says whether no more has happened since the last repeat than happened between two repeats."""
    last = steps[positions[-1]]

    def own_calls(start: int, end: int) -> int:
        return sum(step.kind == CALL and step.actor == last.actor for step in steps[start + 1 : end])

    since = own_calls(positions[-1], len(steps))
    if last.actor:
        # A subagent's loop is over once the session has gone on. Others that work beside it do not count.
        beside = {step.actor for step in steps if step.actor and step.at <= last.at}
        since += sum(step.kind == CALL and step.actor not in beside and step.at > last.at for step in steps)
    return since <= min(_MOST_SLACK, max(_SLACK, *(own_calls(*pair) for pair in pairwise(positions))))
