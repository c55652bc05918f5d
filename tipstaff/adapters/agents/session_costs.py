"""What one session has cost so far, from its own logs alone.

The guard asks before every call. So old turns are kept only as totals, and a long session costs no more time
than a short one.
"""

import os
from array import array
from contextlib import suppress

from msgspec import Struct

from tipstaff.adapters.agents.logs import Log, list_logs, read_log
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.adapters.agents.tally import deduplicate_turns
from tipstaff.adapters.agents.turns import AT, KEY, TurnBatch
from tipstaff.model.prices import Cost, total_cost
from tipstaff.model.times import moment_of
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import forget_old, users_cache_path

_KEPT_TURNS = 100
"""A turn may be written again, but not after this many newer ones."""


class CostKey(Struct, frozen=True):
    day: str
    """In UTC."""
    model: str
    branch: str
    """As the log gives it, so empty for some agents."""


class _Kept(Struct):
    logs: dict[bytes, Log] = {}
    settled: list[tuple[CostKey, Cost]] = []
    settled_until: int = 0
    settled_ids: bytes = b""
    """For a subagent whose log begins with a copy of its parent's turns."""


class Details(Struct):
    """What lies behind a session's costs."""

    batches: list[TurnBatch] = []
    """Its latest turns, among them all that are new."""
    settled_until: int = 0
    """From now on, turns before this time are kept only as totals."""
    claims: list[tuple[int, str, bool]] = []


def session_costs(
    context: Context, agent: str, path: str, session: str = "", details: Details | None = None
) -> dict[CostKey, Cost]:
    """With its subagents and compactions. Only what is new in the logs is read.

    `path` is its main log. Where a subagent's does not lie beside that, give it too, with the same `session`.
    `details` is filled in.
    """
    reader = AGENTS[agent]
    # A log names the folder, the branch and the tasks of every project that the session has visited.
    name = users_cache_path("costs", context.repo.common_dir, session or path)
    key = repr(context.policy["prices"])
    kept = context.cache.load(name, _Kept, key) or _Kept()
    if not kept.logs:
        forget_old(os.path.dirname(name))
    has_news = False
    places = {path, *reader.companions(path), *map(os.fsdecode, kept.logs)}
    for log, stamp in list_logs(reader, places, []).items():
        earlier = kept.logs.get(os.fsencode(log))
        if not earlier or earlier.bookmark.stamp != stamp:
            with suppress(FileNotFoundError):
                now = kept.logs[os.fsencode(log)] = read_log(reader, log, stamp, earlier)
                now.batches = now.batches if earlier else _without(now.batches, kept.settled_ids)
                has_news = True
    # A fork's history is older than the fork, and was paid for by its parent.
    started_at = min((it.started_at for it in kept.logs.values() if it.started_at), default=0)
    since = max(kept.settled_until, started_at, *(it.copied_until for it in kept.logs.values()))
    batches = _between(deduplicate_turns(kept.logs, reader.last_wins)[0], since, None)
    costs = _priced(context, batches, kept.settled)
    if len(times := sorted(at for it in batches for at in it.column(AT))) > 2 * _KEPT_TURNS:
        until = kept.settled_until = times[-_KEPT_TURNS]
        old = _between(batches, None, until)
        kept.settled = list(_priced(context, old, kept.settled).items())
        kept.settled_ids += b"".join(array("q", it.column(KEY)).tobytes() for it in old)
        for it in kept.logs.values():
            it.batches = _between(it.batches, until, None)
    if details:
        details.batches, details.settled_until = batches, kept.settled_until
        details.claims = sorted({claim for it in kept.logs.values() for claim in it.claims})
    if has_news:
        context.cache.save(name, kept, key)
    return costs


def _without(batches: list[TurnBatch], ids: bytes) -> list[TurnBatch]:
    known = set(array("q", ids))
    rest = ((it.origin, [row for row in it.rows() if row[KEY] not in known]) for it in batches)
    return [TurnBatch.of(place, rows) for place, rows in rest if rows] if known else batches


def _between(batches: list[TurnBatch], since: int | None, until: int | None) -> list[TurnBatch]:
    return [part for batch in batches if (part := batch.between(since, until))]


def _priced(
    context: Context, batches: list[TurnBatch], settled: list[tuple[CostKey, Cost]]
) -> dict[CostKey, Cost]:
    costs = {key: [cost] for key, cost in settled}
    for part in (part for batch in batches for part in batch.by_day()):
        key = CostKey(moment_of(part.first_at).date().isoformat(), part.origin.model, part.origin.branch)
        costs.setdefault(key, []).append(prices_of(context).cost(part))
    return {key: total_cost(parts) for key, parts in costs.items()}
