"""Counts the replies in which a stopped agent tried to work on."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import HookEvent
from tipstaff.model.session import PENDING, PROMPT, Step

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
        # The log may still end at the reply before. Where a batch's end will tell, it must show an open call.
        shown = (it for it in turn if (it.outcome == PENDING if is_in_batch else it.kind != PROMPT))
        reply = max((step.reply for step in shown), default=0)
        is_same_reply = reply == earlier.last_reply if reply and earlier.last_reply else earlier.is_in_batch
        return replace(
            earlier,
            replies=earlier.replies + (not is_same_reply),
            prompt_at=prompt_at,
            last_reply=reply,
            calls=(*self.calls[-_REMEMBERED_CALLS:], *filter(None, [event.identity])),
            is_in_batch=is_in_batch,
        )
