"""Follows what repeats in a turn, to say when a loop earns a note and when it has gone on too long."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.model.session import FAILED, OK, PENDING, POLL, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loops import Loop, loops_in

REPEATS_TO_END = 20
MOST_NOTES = 3
_REPEATS_FOR_ANOTHER_NOTE = 10
"""Past the last note a loop this long still gets one, since no session is ended without it."""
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
    repeats: int = 0
    """Replies in a row whose calls and results had all just been seen. A note starts the count afresh."""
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
        # Whoever waits between two looks is polling, whatever the look is.
        if call.action == POLL or marks.WAITS in call.marks or (call.call, call.result) not in self.recent:
            self.repeats = 0
        elif not call.reply or call.reply != self.reply:
            self.repeats += 1
        self.recent = [*self.recent[1 - _LONGEST_CYCLE :], (call.call, call.result)]
        self.reply = call.reply
        self.calm_calls += 1

    def new_loop(self, turn: Sequence[Step], notes: int) -> Loop | None:
        """Give the loop that is going on, if it earns a note after this many `notes`."""
        loop = next((loop for loop in reversed(loops_in(turn)) if loop.ongoing), None)
        self.pattern = loop.pattern if loop else ""
        if loop:
            self.calm_calls = 0
        elif self.calm_calls >= _CALLS_BETWEEN_LOOPS and not self.repeats:
            self.noted = ""
        has_room = notes < MOST_NOTES or self.repeats >= _REPEATS_FOR_ANOTHER_NOTE
        return loop if has_room and not self.noted else None

    def note(self, loop: Loop) -> None:
        self.noted, self.repeats = loop.what, 0

    @property
    def has_gone_on_too_long(self) -> bool:
        return bool(self.noted) and self.repeats >= REPEATS_TO_END
