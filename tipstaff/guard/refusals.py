"""Counts the replies in which a stopped agent tried to work on."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.model.session import CALL, PENDING, PROMPT, Step

REPLIES_TO_END = 3
_REMEMBERED_CALLS = 20


class Refusals(Struct, frozen=True):
    """Those of one agent or subagent since its last prompt.

    The calls of one reply count once, since the model made them all before it heard of any refusal.
    """

    replies: int = 0
    prompt_at: datetime | None = None
    last_reply: int = 0
    """The log's number for the reply that was refused last, or 0 if the log showed none."""
    calls_in_reply: int = 0
    calls: tuple[int, ...] = ()
    """The last refused payloads. Two settings files may each run the hook for one call."""
    is_in_batch: bool = False
    """Whether the program will say when that reply's calls are over, and has not yet."""

    def with_call(self, event: HookEvent, turn: Sequence[Step], *, is_in_batch: bool) -> "Refusals":
        """Give the count after one more refused call. `turn` is the prompt and the latest steps."""
        if event.identity in self.calls:
            return self
        prompt_at = turn[0].at if turn and turn[0].kind == PROMPT else self.prompt_at
        earlier = self if self.prompt_at in (None, prompt_at) else Refusals()
        # The log may be late, or no longer written. It tells only of a reply that has this call still open.
        reply = max((step.reply for step in turn if step.outcome == PENDING), default=0)
        logged_calls = sum(step.reply == reply and step.kind == CALL for step in turn)
        if reply and earlier.last_reply not in (0, reply):
            is_same_reply = False
        else:
            is_logged = reply == earlier.last_reply != 0 and earlier.calls_in_reply < logged_calls
            is_same_reply = is_logged or earlier.is_in_batch
        return Refusals(
            replies=earlier.replies + (not is_same_reply),
            prompt_at=prompt_at,
            last_reply=reply,
            calls_in_reply=1 + (earlier.calls_in_reply if reply == earlier.last_reply else 0),
            calls=(*self.calls[-_REMEMBERED_CALLS:], *filter(None, [event.identity])),
            is_in_batch=is_in_batch,
        )
