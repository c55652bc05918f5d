"""All the log files of one agent, and what the cache remembers of them.

The cache holds a bookmark for each file, the packed turns of each file that concerns this
repository, and the tally. With nothing changed, a run lists the files and opens none.
"""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import LogFormat
from tipstaff.adapters.agents.scanning import Bookmark, Stamp, scan, stamp_of
from tipstaff.adapters.agents.tally import Packed, PlaceSpend, tally
from tipstaff.errors import ParseError
from tipstaff.system.progress import progress
from tipstaff.workspace.cache import Cache


class Account(Struct):
    """What one agent spent in this repository."""

    places: list[PlaceSpend] = []
    damaged: list[str] = []
    """`path:line` of each line that could not be read."""


class LogFiles:
    def __init__(self, log_format: LogFormat, cache: Cache, is_ours: Callable[[str], bool]) -> None:
        self.failures: list[str] = []
        """The files and folders that could not be read, each with its cause."""
        self._format = log_format
        self._cache = cache
        self._is_ours = is_ours
        self._name = f"logs/{log_format.NAME}"
        self._marks: dict[bytes, Bookmark] = {}
        self._turns: dict[bytes, Packed] = {}

    def read(self, folders: Iterable[str]) -> Account:
        stamps = self._list(folders)
        if not stamps:
            return Account()
        listing = _digest(stamps)
        known = self._cache.load(f"{self._name}-folders", list[str], listing)
        if known is not None and (
            account := self._cache.load(f"{self._name}-account", Account, self._account_key(listing, known))
        ):
            return account
        self._catch_up(stamps)
        account = self._account()
        self._cache.save(f"{self._name}-bookmarks", self._marks)
        if not self.failures:
            listing = _digest({path: self._marks[path].stamp for path in stamps})
            marks = self._marks.values()
            known = sorted(
                {folder for mark in marks for folder, _ in mark.places}
                | {folder for mark in marks for _, folder in mark.damaged}
            )
            self._cache.save(f"{self._name}-folders", known, listing)
            self._cache.save(f"{self._name}-account", account, self._account_key(listing, known))
        return account

    def _account_key(self, listing: str, logged_folders: list[str]) -> str:
        """A new worktree makes old logs ours, though no log has changed."""
        return _digest([listing, [folder for folder in logged_folders if self._is_ours(folder)]])

    def _list(self, folders: Iterable[str]) -> dict[bytes, Stamp]:
        stamps = {}
        pending = [os.fsencode(folder) for folder in folders]
        visited = set()
        while pending:
            path = pending.pop()
            try:
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode) and path.endswith(b".jsonl"):
                    stamps[path] = stamp_of(status)
                elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in visited:
                    visited.add((status.st_dev, status.st_ino))
                    pending += [entry.path for entry in os.scandir(path) if _may_lead_to_logs(entry)]
            except FileNotFoundError:
                continue
            except OSError as error:
                self.failures.append(f"{os.fsdecode(path)}: {error.strerror}")
        return stamps

    def _catch_up(self, stamps: dict[bytes, Stamp]) -> None:
        earlier = self._cache.load(f"{self._name}-bookmarks", dict[bytes, Bookmark]) or {}
        for path in earlier.keys() - stamps.keys():
            with suppress(OSError):
                os.unlink(os.path.join(self._cache.folder or os.devnull, self._entry(path)))
        self._marks = {path: earlier[path] for path in stamps if path in earlier}
        changed = [path for path in stamps if path not in earlier or earlier[path].stamp != stamps[path]]
        unread = sum(stamps[path][1] - (earlier[path].offset if path in earlier else 0) for path in changed)
        with progress(f"reading {self._format.NAME} logs", max(unread, 1)) as advance:
            for path in changed:
                self._scan(path, self._marks.pop(path, None), advance)

    def _scan(
        self, path: bytes, earlier: Bookmark | None, advance: Callable[[int], None], wanted: bool = False
    ) -> None:
        try:
            mark, turns, continued = scan(self._format, path, earlier, advance)
        except FileNotFoundError:
            self._marks[path] = Bookmark()
            return
        except (OSError, ParseError) as error:
            cause = error.message if isinstance(error, ParseError) else error.strerror
            self.failures.append(f"{os.fsdecode(path)}: {cause}")
            return
        self._marks[path] = mark
        if not wanted and not self._concerns_us(mark):
            return
        if earlier and continued:
            if (start := self._stored_turns(path, earlier)) is None:
                return
            turns[:0] = start
        self._turns[path] = turns
        self._cache.save(self._entry(path), turns, _digest(mark))

    def _account(self) -> Account:
        ours = {path for path, mark in self._marks.items() if self._concerns_us(mark)}
        families = self._format.families({path: mark.session for path, mark in self._marks.items()}, ours)
        for family in families:
            for path in family:
                self._fetch_turns(path)
        files = (
            [(self._marks[path].places, self._turns[path]) for path in family if path in self._turns]
            for family in families
        )
        damaged = [
            f"{os.fsdecode(path)}:{number}"
            for path in sorted(self._marks)
            for number, folder in self._marks[path].damaged
            if self._is_ours(folder) or (not folder and (path in ours or not self._marks[path].places))
        ]
        return Account(tally(files, self._is_ours, self._format.REPEATS_GROW), damaged)

    def _fetch_turns(self, path: bytes) -> None:
        if path in self._turns:
            return
        if (stored := self._stored_turns(path, self._marks[path])) is None:
            self._scan(path, None, lambda _: None, wanted=True)
        else:
            self._turns[path] = stored

    def _stored_turns(self, path: bytes, mark: Bookmark) -> bytes | None:
        return self._cache.load(self._entry(path), bytes, _digest(mark))

    def _concerns_us(self, mark: Bookmark) -> bool:
        return any(self._is_ours(folder) for folder, _ in mark.places)

    def _entry(self, path: bytes) -> str:
        return f"{self._name}/{_digest(path)[:32]}"


def _may_lead_to_logs(entry: os.DirEntry[bytes]) -> bool:
    return entry.name.endswith(b".jsonl") or entry.is_symlink() or entry.is_dir()


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()
