"""Tells when a log is in a format that its agent's reader does not know.

What the reader found gives a doubt, at no cost: no tokens, no folder or no command. An empty session gives
the same, so a doubt alone proves nothing. Only then is the log looked at again, without the agent's schema.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from tipstaff.adapters.agents.incremental import Bookmark, lines_after
from tipstaff.adapters.agents.logs import Log
from tipstaff.adapters.agents.protocol import LoggedAgent, Stamp
from tipstaff.adapters.agents.turns import AT, CALLS, INPUT, OUTPUT
from tipstaff.errors import ParseError
from tipstaff.model.session import ANSWER, FAILED, OK, OTHER, POLL, RUN, Step

if TYPE_CHECKING:
    from tipstaff.adapters.agents.sightings import Sightings

_NO_COUNT = "the model answered, yet no count of tokens is recognised"
_NO_MORE_COUNTS = "the model went on answering after the last count of tokens that is recognised"
_NAME_OF_A_TRANSCRIPT = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}|^(rollout|session)-|^events\."
_LATE_REPLIES = 3
"""A reply's count may be written after it, and one that is interrupted has none."""


class Outline(Struct, array_like=True):
    """Enough of a log to tell whether it needs a closer look."""

    stamp: Stamp
    session: str
    folder: str
    """Empty if the log names none."""
    has_tokens: bool
    doubts_spend: bool


class Unknown(Struct, array_like=True):
    cause: str
    hides_spend: bool
    last_at: int = 0
    """The time of its last row in microseconds since 1970, if that can be told."""
    has_known_rows: bool = True


def outline_of(log: Log) -> Outline:
    paid = [batch for batch in log.batches if batch.replies]
    ends_unpaid = max((batch.last_at for batch in log.batches), default=0) > _last_paid_at(log)
    lacks_cache = sum(it.replies for it in paid) > 1 and not any(it.cache_read for it in paid)
    doubts = _lacks_counts(log) or _lacks_folder(log) or ends_unpaid or lacks_cache
    return Outline(log.bookmark.stamp, log.session, _folder(log.first_folder), bool(paid), doubts)


def why_spend_is_unread(agent: LoggedAgent, logs: Mapping[bytes, Log]) -> str:
    """Says why a running session's spend cannot be read, or nothing. It is quick where all is well."""
    has_tokens = any(batch.replies for log in logs.values() for batch in log.batches)
    for path, log in logs.items():
        last_steps = [step for chunk in (log.step_chunks or [])[-1:] for step in chunk.steps()]
        if _lacks_counts(log) or _unpaid_replies(log, last_steps) >= _LATE_REPLIES:
            try:
                seen = _second_look(agent, os.fsdecode(path))
            except (OSError, ParseError):
                continue  # It has just been read, so it was deleted or is being replaced.
            is_side_file = has_tokens and not seen.known_rows
            if not is_side_file and (cause := _unread_spend(log, last_steps, seen, os.fsdecode(path))):
                return cause
    return ""


def examine(agent: LoggedAgent, path: str, log: Log, is_ours: Callable[[str], bool] | None) -> Unknown | None:
    """Says what is missed in a log whose steps were read. Raises OSError or ParseError.

    `is_ours` tells this repository's folders. It is None for a transcript that is only to be checked, which
    needs no folder and may have been stripped of its counts.
    """
    if log.unknown_format:
        return Unknown(log.unknown_format, True)
    steps = log.steps()
    doubts_spend = outline_of(log).doubts_spend or _unpaid_replies(log, steps) >= _LATE_REPLIES
    if not doubts_spend and _has_commands(steps):
        return None
    seen = _second_look(agent, path)
    folders = [folder] if (folder := _folder(log.first_folder)) else seen.folders
    if is_ours and folders and not any(map(is_ours, folders)):
        return None
    cause = _unread_spend(log, steps, seen, path)
    if cause in (_NO_COUNT, _NO_MORE_COUNTS) and not is_ours:
        cause = cause if cause == _NO_COUNT and seen.counts else ""
    if not cause and is_ours and _lacks_folder(log):
        cause = "no working folder is recognised, so its turns count for no repository"
    if found := cause or _unread_commands(log, steps, seen):
        return Unknown(found, bool(cause), seen.last_at, bool(seen.known_rows))
    return None


def _second_look(agent: LoggedAgent, path: str) -> "Sightings":
    from tipstaff.adapters.agents.sightings import sightings_in  # The guard seldom has a doubt.

    return sightings_in(lines_after(agent, path, Bookmark()), agent.recognises)


def _folder(logged: str) -> str:
    """Gemini's reader gives a digest of the folder, even of one that is missing."""
    return "" if logged == "sha256:None" else logged


def _lacks_folder(log: Log) -> bool:
    return bool(log.batches) and not any(_folder(batch.origin.folder) for batch in log.batches)


def _lacks_counts(log: Log) -> bool:
    return not (any(batch.input for batch in log.batches) and any(batch.output for batch in log.batches))


def _last_paid_at(log: Log) -> int:
    last = 0
    for batch in (batch for batch in log.batches if batch.replies):
        rows = map(batch.row, reversed(range(len(batch.column(AT)))))
        last = max(last, next(row[AT] for row in rows if any(row[INPUT:CALLS])))
    return last


def _unpaid_replies(log: Log, steps: Iterable[Step]) -> int:
    """Counts the replies after the last that has tokens, of the actor with the most."""
    replies: dict[str, set[int]] = {}
    for step in steps:
        if step.reply > log.last_paid_reply and (step.number or step.kind == ANSWER):
            replies.setdefault(step.actor, set()).add(step.reply)
    return max(map(len, replies.values()), default=0)


def _is_a_fork(log: Log) -> bool:
    """Says whether the log may hold another's history, which its reader rightly passes over."""
    return bool(log.ancestors or log.copied_until)


def _unread_spend(log: Log, steps: list[Step], seen: "Sightings", path: str) -> str:
    # A provider that reports no usage leaves zeros, in a format that is known.
    says_zero = bool(seen.counts) and not any(seen.counts[-1].values())
    unpaid = _unpaid_replies(log, steps)
    if any(batch.replies for batch in log.batches):
        if unpaid >= _LATE_REPLIES and not says_zero:
            return _NO_MORE_COUNTS
        return _unread_kind_of_count(log, seen)
    counts = {tuple(it.items()) for it in seen.counts if any(it.values())}
    if unpaid:
        return _NO_COUNT if (counts and not _is_a_fork(log)) or (unpaid > 1 and not says_zero) else ""
    if _is_a_fork(log):
        return ""
    has_spoken = seen.has_counted_speech or (not says_zero and (seen.has_speech or len(counts) > 1))
    if has_spoken or (counts and seen.calls):
        return "the model answered, yet no turn is recognised"
    is_named_as_one = re.search(_NAME_OF_A_TRANSCRIPT, os.path.basename(path))
    is_all_new = seen.rows > 2 and not seen.known_rows and seen.folders
    return "none of its rows is recognised" if is_named_as_one and is_all_new else ""


def _unread_kind_of_count(log: Log, seen: "Sightings") -> str:
    """Names a kind of tokens that the log counts, and of which the reader found none."""
    from tipstaff.adapters.agents import sightings

    outputs = {output for batch in log.batches for output in batch.column(OUTPUT)}
    # Only the turns' own counts tell. A log also quotes those of subagents and side requests.
    own = [it for it in seen.counts if outputs == {0} or it.get(sightings.OUTPUT) in outputs]
    if outputs == {0} and any(it.get(sightings.OUTPUT) for it in own):
        return "its counts of output tokens are not recognised"
    has_input = any(it.get(sightings.INPUT, 0) not in (0, it.get(sightings.CACHED)) for it in own)
    if has_input and not any(batch.input for batch in log.batches):
        return "its counts of input tokens are not recognised"
    if any(it.get(sightings.CACHED) for it in own) and not any(batch.cache_read for batch in log.batches):
        return "its counts of cached tokens are not recognised"
    return ""


def _has_commands(steps: list[Step]) -> bool:
    return any(step.action == RUN and step.command for step in steps)


def _unread_commands(log: Log, steps: list[Step], seen: "Sightings") -> str:
    if log.step_chunks is None or _has_commands(steps):
        return ""
    calls = [step for step in steps if step.number]
    shells = [step.tool for step in calls if step.action == RUN and step.outcome in (OK, FAILED)]
    if shells and any(call.in_code or call.tool in shells for call in seen.calls):
        return f"the commands in the calls of `{shells[0]}` are not recognised"
    # Until the model has been asked again, a call may still wait for a permission.
    has_gone_on = sum(batch.replies for batch in log.batches) > 1 and not _is_a_fork(log)
    # A script that waits for its command has only the wait for a step.
    is_polling = any(step.action == POLL for step in calls)
    for call in seen.calls:
        own = [step for step in calls if step.tool == call.tool]
        # A script that failed may not have got as far as its command.
        ended = [step for step in own if step.outcome == OK or (step.outcome == FAILED and not call.in_code)]
        if any(step.action == OTHER for step in ended):
            return f"it runs commands through `{call.tool}`, in which none is recognised"
        if not own and has_gone_on and not (call.in_code and is_polling):
            return f"its calls of `{call.tool}` are not recognised"
    return ""
