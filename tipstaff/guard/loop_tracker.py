"""Follows what repeats in a turn, to say when a loop earns a note and when it has gone on too long."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.model.session import FAILED, OK, PENDING, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loop_patterns import BUSY_POLLING, is_a_read
from tipstaff.sessions.loops import Loop, loops_in
from tipstaff.sessions.waiting import has_waited

REPEATS_TO_END = 20
MOST_NOTES = 3
_REPEATS_FOR_ANOTHER_NOTE = 10
"""Past the last note a loop with this many repeats still gets one, since none is ended without it."""
_LONGEST_CYCLE = 8
_CALLS_BETWEEN_LOOPS = 10
"""With no loop going on for this many calls, the next one is a new loop."""


class LoopTracker(Struct):
    """What has repeated in one turn, which lasts from one prompt to the next."""

    prompt_at: datetime | None = None
    followed: int = 0
    """The number of the last call that was taken in."""
    noted: str = ""
    """What the agent was told is repeating, while that loop lasts."""
    noted_call: int = 0
    repeats: int = 0
    """Replies in a row whose calls failed exactly as they just had. A note starts the count afresh."""
    recent: list[tuple[int, int]] = []
    reply: int = 0
    calm_calls: int = 0
    pattern: str = ""
    """Of the loop that is going on, whether or not it has earned a note."""

    def follow(self, turn: Sequence[Step]) -> None:
        """Take in the new calls. `turn` is the prompt and the latest steps, most of which it has seen."""
        if turn and turn[0].kind == PROMPT and turn[0].at != self.prompt_at:
            self.prompt_at, self.followed, self.noted, self.repeats, self.recent = turn[0].at, 0, "", 0, []
        for step in turn:
            if step.number > self.followed and step.outcome != PENDING:
                self.followed = step.number
                self._take(step)

    def _take(self, call: Step) -> None:
        if call.outcome not in (OK, FAILED):
            return
        has_failed = call.outcome == FAILED
        seen = call.call, call.error if has_failed else call.result
        # Whoever waits between two looks is polling, whatever the look is.
        is_waiting = has_waited(call) or marks.WAITS in call.marks
        if is_waiting or seen not in self.recent or not (has_failed or is_a_read(call)):
            self.repeats = 0
        elif has_failed and (not call.reply or call.reply != self.reply):
            self.repeats += 1
        self.recent = [*self.recent[1 - _LONGEST_CYCLE :], seen]
        self.reply = call.reply if has_failed else self.reply
        self.calm_calls += 1

    def new_loop(self, turn: Sequence[Step], notes: int) -> Loop | None:
        """Give the loop that is going on, if it earns a note after this many `notes`."""
        loop = next((loop for loop in reversed(loops_in(turn)) if loop.ongoing), None)
        self.pattern = loop.pattern if loop else ""
        if loop:
            self.calm_calls = 0
        elif self.calm_calls >= _CALLS_BETWEEN_LOOPS and not self.repeats:
            self.noted = ""
        if not loop or not (notes < MOST_NOTES or len(loop.positions) > _REPEATS_FOR_ANOTHER_NOTE):
            return None
        # A note about some other call has not told the agent to wait for this one.
        is_new_poll = loop.pattern == BUSY_POLLING and loop.call != self.noted_call and notes < MOST_NOTES
        return loop if is_new_poll or not self.noted else None

    def note(self, loop: Loop) -> None:
        self.noted, self.noted_call, self.repeats = loop.what, loop.call, 0

    @property
    def has_gone_on_too_long(self) -> bool:
        return bool(self.noted) and self.repeats >= REPEATS_TO_END
