"""The index of the agents' logs, which `usage`, `doctor` and the guard share.

It tells of every project, so it is kept once for the user, and no repository holds it. A log whose steps were
read has an entry of its own, which the guard can load alone. The turns of all logs also stand together, with
their sum, so that a run in which nothing has changed opens no log.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial

import msgspec

import tipstaff
from tipstaff.adapters.agents.logs import Log, WantsSteps, failure, in_any_folder, list_logs, read_log
from tipstaff.adapters.agents.protocol import LoggedAgent, Stamp
from tipstaff.adapters.agents.unknown_format import Outline, outline_of
from tipstaff.adapters.agents.usage import AgentUsage, usage_of
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import tighten_if_loose, user_cache_folder
from tipstaff.system.parallel import map_in_processes
from tipstaff.system.progress import progress
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.stamps import forget_old

_BYTES_WORTH_A_PROCESS = 24 * limits.MEGABYTE
_BYTES_WORTH_READING_AGAIN = limits.MEGABYTE


class Summary(msgspec.Struct, array_like=True):
    """What a run needs of an agent's logs, without opening one."""

    usage: AgentUsage = msgspec.field(default_factory=AgentUsage)
    outlines: dict[bytes, Outline] = {}


class LogIndex:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._followed: dict[bytes, Log] = {}
        """The guard asks more than once, and writes only after it has answered."""

    def summary(
        self,
        agent: LoggedAgent,
        places: Sequence[str],
        wants_steps: Callable[[Stamp], WantsSteps | None] = lambda _: None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> tuple[Summary, list[str]]:
        """Sums the logs in these places, and names what could not be read, each with its cause.

        The steps that `wants_steps` asks for are read in the same pass. `meanwhile` is work to do while other
        processes read.
        """
        failures: list[str] = []
        stamps = {os.fsencode(path): stamp for path, stamp in list_logs(agent, places, failures).items()}
        if not stamps:
            return Summary(), failures
        entry, listing = entry_name(agent, *sorted(places)), quick_digest(msgspec.msgpack.encode(stamps))
        if summary := self.cache.load(f"{entry}-sum", Summary, listing):
            return summary, failures
        self.forget_old()
        earlier = self.cache.load(entry, dict[bytes, Log]) or {}

        def read(path: bytes) -> Log:
            known, stamp = self.kept(agent, path) or earlier.get(path), stamps[path]
            read_on = partial(self._read_on, agent, path, stamp, known, wants_steps(stamp))
            return at_least_turns(read_on, agent, path, stamp).without_steps()

        logs, unread = _catch_up(agent, stamps, earlier, read, meanwhile)
        earlier.clear()
        self.cache.save(entry, logs)
        summary = Summary(usage_of(agent, logs), {path: outline_of(log) for path, log in logs.items()})
        if not unread:
            self.cache.save(f"{entry}-sum", summary, listing)
        return summary, sorted(failures + unread)

    def with_steps(
        self, agent: LoggedAgent, stamps: dict[bytes, Stamp]
    ) -> tuple[dict[bytes, Log], list[str]]:
        """Gives these logs with their steps, and names those that could not be read."""
        earlier = {path: log for path in stamps if (log := self.kept(agent, path))}

        def read(path: bytes) -> Log:
            return self._read_on(agent, path, stamps[path], earlier.get(path), in_any_folder)

        return _catch_up(agent, stamps, earlier, read)

    def follow(self, agent: LoggedAgent, path: bytes, stamp: Stamp) -> Log:
        """Gives a running session's log with its steps. Raises OSError or ParseError."""
        earlier = self._followed.get(path) or self.kept(agent, path)
        if earlier and earlier.bookmark.stamp == stamp:
            return earlier
        log = self._followed[path] = read_log(agent, os.fsdecode(path), stamp, earlier, in_any_folder)
        # A path is kept only if its file is there, and a call that still runs may yet make it.
        is_short = stamp[1] - (earlier.bookmark.offset if earlier else 0) < _BYTES_WORTH_READING_AGAIN
        if not (log.ends_in_running_call and is_short):
            self._keep(agent, path, log)
        return log

    def kept(self, agent: LoggedAgent, path: bytes) -> Log | None:
        """Gives the log's own entry, however old, and even if the log is gone."""
        return self.cache.load(entry_name(agent, "log", os.fsdecode(path)), Log)

    def forget_old(self) -> None:
        if self.cache.folder:
            forget_old(self.cache.folder)

    def _read_on(
        self,
        agent: LoggedAgent,
        path: bytes,
        stamp: Stamp,
        earlier: Log | None,
        wants_steps: WantsSteps | None,
    ) -> Log:
        if earlier and earlier.bookmark.stamp == stamp:
            return earlier
        log = read_log(agent, os.fsdecode(path), stamp, earlier, wants_steps)
        if log.step_chunks is not None:
            self._keep(agent, path, log)
        return log

    def _keep(self, agent: LoggedAgent, path: bytes, log: Log) -> None:
        self.cache.save(entry_name(agent, "log", os.fsdecode(path)), log)


@Record
def log_index(context: Context) -> LogIndex:
    """Opens the user's index. Where that cannot be written, each run reads the logs afresh."""
    if context.cache.folder is None or (folder := user_cache_folder()) is None:
        return LogIndex(Cache(None))
    tighten_if_loose(folder)
    return LogIndex(context.cache.beside(os.path.join(folder, "logs")))


def at_least_turns(read: Callable[[], Log], agent: LoggedAgent, path: bytes, stamp: Stamp) -> Log:
    """Reads a log for its spend, which a crash on its steps must not lose. What needs those reports it."""
    try:
        return read()
    except Exception:
        return read_log(agent, os.fsdecode(path), stamp)


def entry_name(agent: LoggedAgent, *subject: str) -> str:
    """Names an entry. Two installations would each drop the other's, so each has its own."""
    return f"{agent.name}-{quick_digest(ascii((*subject, *tipstaff.__path__)).encode())}"


def _catch_up(
    agent: LoggedAgent,
    stamps: dict[bytes, Stamp],
    earlier: dict[bytes, Log],
    read: Callable[[bytes], Log],
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[dict[bytes, Log], list[str]]:
    """Reads the logs that have changed, on several cores if there is much to read."""
    current = {path: it for path, it in earlier.items() if it.bookmark.stamp == stamps.get(path)}
    sizes = {
        path: abs(stamp[1] - (earlier[path].bookmark.offset if path in earlier else 0))
        for path, stamp in stamps.items()
        if path not in current
    }

    def attempt(path: bytes) -> Log | str | None:
        try:
            return read(path)
        except FileNotFoundError:
            return None
        except (OSError, ParseError) as error:
            return failure(os.fsdecode(path), error)

    failures, total = [], sum(sizes.values())
    largest_first = sorted(sizes, key=sizes.__getitem__, reverse=True)
    processes = total // _BYTES_WORTH_A_PROCESS
    with progress(f"reading {agent.name} logs", max(total, 1)) as advance:
        for path, result in map_in_processes(attempt, largest_first, processes, meanwhile):
            advance(sizes[path])
            if isinstance(result, str):
                failures.append(result)
            elif result is not None:
                current[path] = result
    return current, sorted(failures)
