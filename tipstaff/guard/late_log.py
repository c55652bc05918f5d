"""Makes up for Copilot CLI's log, which is written late, and has a call's result only after its hooks."""

from msgspec import Struct

from tipstaff.adapters.agents.copilot import digest_of_call, finish_heard_call, has_failed
from tipstaff.adapters.agents.copilot_hooks import wait_for_log
from tipstaff.adapters.agents.hooks import HeardCall, HookEvent
from tipstaff.model.session import PENDING, Step
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.stamps import cache_name

_REMEMBERED_CALLS = 8


class _Heard(Struct, array_like=True):
    at: int
    call: int
    has_failed: bool


def catch_up(cache: Cache, event: HookEvent, call: HeardCall) -> bool:
    """Wait for the log if the call may be part of a loop, and say whether its result can be added.

    Any other call does not wait. An open call in the log that looks like it can then be no earlier one.
    """
    name = cache_name("calls", event.session, event.subagent, str(event.moment))
    this = _Heard(call.at, digest_of_call(call), has_failed(call))
    # Two settings files may each run the hook for one call.
    earlier = [it for it in cache.load(name, list[_Heard]) or () if it != this][-_REMEMBERED_CALLS:]
    cache.save(name, [*earlier, this])
    may_loop = any(it.call == this.call or (it.has_failed and this.has_failed) for it in earlier)
    return not may_loop or wait_for_log(event.transcript, call.at)


def add_result(steps: list[Step], call: HeardCall) -> None:
    """Finish the call's step with what the hook was told, as the log will."""
    digest = digest_of_call(call)
    if step := next((it for it in reversed(steps) if it.call == digest and it.outcome == PENDING), None):
        finish_heard_call(step, call)
