"""What one running session has cost so far, from its own logs alone."""

import os
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import asdict, replace

from tipstaff.adapters.agents.index import at_least_turns, entry_name, log_index
from tipstaff.adapters.agents.logs import Log, list_logs
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.adapters.agents.protocol import LoggedAgent
from tipstaff.adapters.agents.registry import agent_named
from tipstaff.adapters.agents.turns import AT, KEY, TurnBatch, counted_turns
from tipstaff.adapters.agents.unknown_format import why_spend_is_unread
from tipstaff.adapters.agents.usage import deduplicate_turns
from tipstaff.model.prices import Cost, total_cost
from tipstaff.model.spend_reports import SpendReport, totals_of
from tipstaff.model.times import moment_of
from tipstaff.sessions.task_claims import TaskClaim
from tipstaff.workspace.context import Context

_OPEN_TURNS = 100
"""A turn may be written again, but not after this many newer ones."""


class CostKey(Struct, frozen=True):
    day: str
    """In UTC."""
    model: str


class SessionCosts(Struct):
    costs: dict[CostKey, Cost]
    batches: list[TurnBatch]
    settled_until: int
    """Turns before this time will not be written again."""
    claims: list[TaskClaim]
    branch_logged_at: int | None
    """When the log named the branch, or None if it does so in every turn."""
    why_unread: Callable[[], str]
    """Says why some spend cannot be read, if the log's format is not known."""

    def totals(self, whose: SpendReport, listed_since: int) -> list[SpendReport]:
        """Gives the totals by day and model, each with its turns from this time on."""
        parts = [_with_cost(whose, key, cost) for key, cost in self.costs.items()]
        for batch in self.batches:
            recent = batch.between(listed_since, None)
            for part in recent.by_day() if recent else ():
                parts.append(replace(whose, **asdict(_key_of(part)), turns=counted_turns(part)))
        return totals_of(parts)


def report_of(context: Context, part: TurnBatch, whose: SpendReport) -> SpendReport:
    """Prices turns of one day, and lists them."""
    return replace(_with_cost(whose, _key_of(part), prices_of(context).cost(part)), turns=counted_turns(part))


def uncounted(batch: TurnBatch, counted: Container[int]) -> TurnBatch | None:
    """Gives the turns whose keys are not among these."""
    rows = [row for row in batch.rows() if row[KEY] not in counted]
    return TurnBatch.of(batch.origin, rows) if rows else None


def _key_of(part: TurnBatch) -> CostKey:
    return CostKey(moment_of(part.first_at).date().isoformat(), part.origin.model)


def _with_cost(whose: SpendReport, key: CostKey, cost: Cost) -> SpendReport:
    return replace(whose, **asdict(key), **asdict(cost) | {"usd": cost.usd or 0.0})


def session_costs(context: Context, agent: str, path: str, session: str = "") -> SessionCosts:
    """Prices a session, with its subagents and compactions. Only what is new in the logs is read.

    `path` is its main log. Where a subagent's does not lie beside that, give it too, with the same `session`.
    """
    reader = agent_named(agent)
    logs = _session_logs(context, reader, path, session or path)
    # A fork's history is older than the fork, and was paid for by its parent.
    started_at = min((log.started_at for log in logs.values() if log.started_at), default=0)
    since = max([started_at, *(log.copied_until for log in logs.values())])
    counted, _ = deduplicate_turns(logs, reader.last_wins)
    batches = [own for batch in counted if (own := batch.between(since, None))]
    costs: dict[CostKey, list[Cost]] = {}
    for part in (part for batch in batches for part in batch.by_day()):
        costs.setdefault(_key_of(part), []).append(prices_of(context).cost(part))
    times = sorted(at for batch in batches for at in batch.column(AT)[-2 * _OPEN_TURNS - 1 :])
    return SessionCosts(
        {key: total_cost(parts) for key, parts in costs.items()},
        batches,
        times[-_OPEN_TURNS] if len(times) > 2 * _OPEN_TURNS else 0,
        sorted({claim for log in logs.values() for claim in log.claims}),
        None if reader.logs_every_branch else started_at,
        partial(why_spend_is_unread, reader, logs),
    )


def _session_logs(context: Context, agent: LoggedAgent, path: str, session: str) -> dict[bytes, Log]:
    """Reads the logs that the session has now, and those that it was seen with before."""
    index, name = log_index(context), entry_name(agent, "session", session)
    known = index.cache.load(name, list[bytes]) or []
    if not known:
        index.forget_old()
    logs = {}
    places = {path, *agent.companions(path), *map(os.fsdecode, known)}
    for found, stamp in list_logs(agent, places, []).items():
        with suppress(FileNotFoundError):
            log = os.fsencode(found)
            logs[log] = at_least_turns(partial(index.follow, agent, log, stamp), agent, log, stamp)
    # What a deleted log cost is still spent.
    logs |= {gone: kept for gone in known if gone not in logs and (kept := index.kept(agent, gone))}
    if sorted(logs) != known:
        index.cache.save(name, sorted(logs))
    return logs
