"""All that one agent's logs say was spent, in any repository.

The cache holds each log's bookmark and turns, and the account. With nothing changed, a run opens no log.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.catching_up import catch_up
from tipstaff.adapters.agents.log_index import entry_name
from tipstaff.adapters.agents.logs import Log, list_logs, read_log
from tipstaff.adapters.agents.protocol import Agent, Stamp
from tipstaff.adapters.agents.tally import deduplicate_turns
from tipstaff.adapters.agents.turns import TurnBatch
from tipstaff.formats.digests import quick_digest
from tipstaff.workspace.cache import Cache


class SessionLogs(Struct, array_like=True):
    logs: list[tuple[bytes, Stamp]] = []
    """The main one first. Paths are bytes, since they need not be UTF-8."""
    started_at: int = 0
    replayed_until: int = 0
    """Steps up to this time are another session's, which this one was forked from."""
    claims: list[tuple[int, str, bool]] = []


class AgentUsage(Struct, array_like=True):
    batches: list[TurnBatch] = []
    sessions: dict[str, SessionLogs] = {}
    damaged: list[tuple[bytes, int, list[str]]] = []
    """Each row that could not be read: its log, its number, and the folders that it may be about."""


def read_account(
    agent: Agent, places: Sequence[str], cache: Cache, meanwhile: Callable[[], None] = lambda: None
) -> tuple[AgentUsage, list[str]]:
    """The account, and the files and folders that could not be read, each with its cause.

    `meanwhile` is work to do while other processes read.
    """
    failures: list[str] = []
    stamps = {os.fsencode(path): stamp for path, stamp in list_logs(agent, places, failures).items()}
    if not stamps:
        return AgentUsage(), failures
    entry = entry_name(agent.name, places)
    listing = quick_digest(msgspec.msgpack.encode(stamps))
    if account := cache.load(f"{entry}-account", AgentUsage, listing):
        return account, failures
    earlier = cache.load(entry, dict[bytes, Log]) or {}
    logs, unread = catch_up(agent.name, stamps, earlier, partial(read_log, agent), Log, meanwhile)
    del earlier
    cache.save(entry, logs)
    account = account_of(agent, logs)
    if not unread:
        cache.save(f"{entry}-account", account, listing)
    return account, sorted(failures + unread)


def account_of(agent: Agent, logs: dict[bytes, Log]) -> AgentUsage:
    batches, replayed = deduplicate_turns(logs, agent.last_wins)
    account = AgentUsage(batches)
    for path in sorted(logs, key=lambda path: (bool(logs[path].actor), logs[path].started_at, path)):
        log = logs[path]
        session = account.sessions.setdefault(
            log.session, SessionLogs([], log.started_at, replayed.get(log.session, 0))
        )
        session.logs.append((path, log.bookmark.stamp))
        session.claims = sorted(
            {*session.claims, *log.claims}, key=lambda claim: (claim[0], claim[2], claim[1])
        )
        folders = sorted({batch.origin.folder for batch in log.batches})
        account.damaged += [
            (path, row, [folder] if folder else folders) for row, folder in log.bookmark.damaged
        ]
    return account
