"""Turns a log's turns into those of the guard's reports, and back."""

from collections.abc import Iterable

from tipstaff.adapters.agents.turns import TurnBatch, TurnOrigin
from tipstaff.formats.digests import digest_as_integer
from tipstaff.model.spend_reports import CountedTurn


def counted_turns(batch: TurnBatch) -> list[CountedTurn]:
    fast = batch.origin.fast
    return [
        CountedTurn(key, at, given, written, long, output, read, calls, fast)
        for key, _, at, given, written, long, output, read, calls in batch.rows()
    ]


def batch_of(origin: TurnOrigin, turns: Iterable[CountedTurn]) -> TurnBatch:
    rows = (
        (it.id, 0, it.at, it.input, it.cache_write, it.long_cache_write, it.output, it.cache_read, it.calls)
        for it in turns
    )
    return TurnBatch.of(origin, rows)


def claim_digest(task_id: str) -> int:
    """Give what a report keeps of a claim's id. The id is part of a command, and so is not kept itself."""
    return digest_as_integer(task_id.lower())
