"""What one session has cost so far, from its own logs alone."""

import hashlib
import os
import time
from contextlib import suppress

from msgspec import Struct

from tipstaff.adapters.agents.accounts import read_account
from tipstaff.adapters.agents.known import AGENTS
from tipstaff.adapters.agents.port import moment_of
from tipstaff.adapters.agents.prices import prices_of
from tipstaff.model.prices import Cost, total_cost
from tipstaff.workspace.context import Context

_KEPT_SECONDS = 14 * 24 * 3600


class CostKey(Struct, frozen=True):
    day: str
    """In UTC."""
    model: str
    branch: str
    """As the log gives it, so empty for some agents."""


def session_costs(context: Context, agent: str, path: str) -> dict[CostKey, Cost]:
    """With its subagents and compactions. `path` is its main log, of which only what is new is read."""
    places = [path, *AGENTS[agent].companions(path)]
    name = f"sessions/{hashlib.sha256(os.fsencode(path)).hexdigest()[:32]}"
    if context.cache.folder and not os.path.exists(entry := os.path.join(context.cache.folder, "logs", name)):
        _forget_old_sessions(os.path.dirname(entry))
    account, _ = read_account(AGENTS[agent], places, context.cache, name)
    # A fork's history is older than the fork, and was paid for by its parent.
    started_at = min([session.started_at for session in account.sessions.values()], default=0)
    costs: dict[CostKey, list[Cost]] = {}
    for stretch in account.stretches:
        own = stretch.between(started_at, None)
        for part in own.by_day() if own else ():
            key = CostKey(moment_of(part.first_at).date().isoformat(), part.place.model, part.place.branch)
            costs.setdefault(key, []).append(prices_of(context).cost(part))
    return {key: total_cost(parts) for key, parts in costs.items()}


def _forget_old_sessions(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
