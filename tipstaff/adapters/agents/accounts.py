"""All that one agent's logs say was spent, in any repository.

The cache holds each log's bookmark and turns, and the account. With nothing changed, a run opens no log.
"""

import hashlib
import os
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.logs import Log, failure, list_logs, read_log
from tipstaff.adapters.agents.port import Agent, Stamp
from tipstaff.adapters.agents.stretches import Stretch
from tipstaff.adapters.agents.tally import tally
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.system.parallel import map_in_processes
from tipstaff.system.progress import progress
from tipstaff.workspace.cache import Cache

_BYTES_WORTH_A_PROCESS = 24 * limits.MEGABYTE


class SessionLogs(Struct, array_like=True):
    logs: list[tuple[bytes, Stamp]] = []
    """The main one first. Paths are bytes, since they need not be UTF-8."""
    started_at: int = 0
    replayed_until: int = 0
    """Steps up to this time are another session's, which this one was forked from."""
    claims: list[tuple[int, str, bool]] = []


class Account(Struct, array_like=True):
    stretches: list[Stretch] = []
    sessions: dict[str, SessionLogs] = {}
    damaged: list[tuple[bytes, int, list[str]]] = []
    """Each row that could not be read: its log, its number, and the folders that it may be about."""


def read_account(
    agent: Agent,
    places: Iterable[str],
    cache: Cache,
    name: str = "",
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[Account, list[str]]:
    """The account, and the files and folders that could not be read, each with its cause.

    `name` keeps these places apart in the cache. `meanwhile` is work to do while other processes read.
    """
    failures: list[str] = []
    stamps = {os.fsencode(path): stamp for path, stamp in list_logs(agent, places, failures).items()}
    if not stamps:
        return Account(), failures
    entry = f"logs/{name or agent.name}"
    listing = hashlib.sha256(msgspec.msgpack.encode(stamps)).hexdigest()
    if account := cache.load(f"{entry}-account", Account, listing):
        return account, failures
    earlier = cache.load(entry, dict[bytes, Log]) or {}
    logs, unread = _catch_up(agent, stamps, earlier, meanwhile)
    del earlier
    cache.save(entry, logs)
    account = account_of(agent, logs)
    if not unread:
        cache.save(f"{entry}-account", account, listing)
    return account, sorted(failures + unread)


def _catch_up(
    agent: Agent, stamps: dict[bytes, Stamp], earlier: dict[bytes, Log], meanwhile: Callable[[], None]
) -> tuple[dict[bytes, Log], list[str]]:
    logs = {path: log for path, log in earlier.items() if log.bookmark.stamp == stamps.get(path)}
    sizes = {
        path: abs(stamp[1] - (earlier[path].bookmark.offset if path in earlier else 0))
        for path, stamp in stamps.items()
        if path not in logs
    }

    def read(path: bytes) -> Log | bytes | None:
        try:
            return read_log(agent, os.fsdecode(path), stamps[path], earlier.get(path))
        except FileNotFoundError:
            return None
        except (OSError, ParseError) as error:
            return os.fsencode(failure(os.fsdecode(path), error))

    failures, total = [], sum(sizes.values())
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    results = map_in_processes(
        read, largest_first, Log | bytes | None, total // _BYTES_WORTH_A_PROCESS, meanwhile
    )
    with progress(f"reading {agent.name} logs", max(total, 1)) as advance:
        for path, result in results:
            advance(sizes[path])
            if isinstance(result, Log):
                logs[path] = result
            elif result:
                failures.append(os.fsdecode(result))
    return logs, failures


def account_of(agent: Agent, logs: dict[bytes, Log]) -> Account:
    stretches, replayed = tally(logs, agent.last_wins)
    account = Account(stretches)
    for path in sorted(logs, key=lambda path: (bool(logs[path].actor), logs[path].started_at, path)):
        log = logs[path]
        session = account.sessions.setdefault(
            log.session, SessionLogs([], log.started_at, replayed.get(log.session, 0))
        )
        session.logs.append((path, log.bookmark.stamp))
        session.claims = sorted(
            {*session.claims, *log.claims}, key=lambda claim: (claim[0], claim[2], claim[1])
        )
        folders = sorted({stretch.place.folder for stretch in log.stretches})
        account.damaged += [
            (path, row, [folder] if folder else folders) for row, folder in log.bookmark.damaged
        ]
    return account
