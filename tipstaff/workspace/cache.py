"""The disposable cache. Whatever is wrong with it, the answer is computed afresh."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

import msgspec

import tipstaff
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import tighten_if_loose, write_privately
from tipstaff.git.repo import Repo
from tipstaff.workspace.paths import is_installed, store_folder

T = TypeVar("T")

_CACHE_NOTHING = ("__pycache__", "cli", "report", "demo", "views", "act")
"""No code of these folders runs for an entry: they keep none, and no layer that does may import them."""


@cache
def _code_stamp() -> bytes:
    """Changes with any upgrade, even one that keeps the version number."""
    (folder,) = tipstaff.__path__
    # An installer writes every file anew, so one tells for all. A checkout may have been edited anywhere.
    changes = [os.stat(tipstaff.__file__).st_ctime_ns] if is_installed() else sorted(_changes(folder))
    return os.fsencode(f"{tipstaff.__version__} {folder} {quick_digest(msgspec.msgpack.encode(changes))}")


def _changes(folder: str) -> list[int]:
    times = []
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            times.append(entry.stat().st_ctime_ns)
        elif entry.name not in _CACHE_NOTHING and entry.is_dir():
            times += _changes(entry.path)
    return times


def _header(key: str, payload: bytes | memoryview) -> bytes:
    return (quick_digest(_code_stamp() + os.fsencode(key)) + quick_digest(payload)).encode()


_HEADER_BYTES = 64


def _remove_index_of_logs(folder: str) -> None:
    """Removes what earlier releases kept here of the logs, which names other projects."""
    for name in ("logs", "session-costs"):
        if os.path.isdir(index := os.path.join(folder, name)) and not os.path.islink(folder):
            import shutil  # This happens once in a clone, and every hook imports this module.

            shutil.rmtree(index, ignore_errors=True)


class Cache:
    """An entry's name is a path below the folder, or an absolute one for what must be kept elsewhere."""

    def __init__(self, folder: str | None, *, deferred: bool = False) -> None:
        """A `deferred` cache writes only at `flush`, and until then a load gives what was there before."""
        self.folder = folder
        self._deferred = deferred
        self._unwritten: dict[str, bytes] = {}

    @classmethod
    def of(cls, repo: Repo, *, deferred: bool = False) -> "Cache":
        """Opens the repository's cache, and closes to others what an earlier release left in git's folder."""
        folder = os.path.join(repo.common_dir, "tipstaff-cache")
        _remove_index_of_logs(folder)
        tighten_if_loose(folder)
        # The embedded ledger is never opened once a shared store has taken its place.
        tighten_if_loose(store_folder(repo))
        return cls(folder, deferred=deferred)

    def beside(self, folder: str) -> "Cache":
        """Opens a cache in another folder, which writes when this one does."""
        other = Cache(folder, deferred=self._deferred)
        other._unwritten = self._unwritten
        return other

    def load(self, name: str, shape: type[T], key: str = "") -> T | None:
        """Gives what this build of tipstaff stored under this name and key, if it is intact."""
        if self.folder is None:
            return None
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                stored = memoryview(file.read())
            payload = stored[_HEADER_BYTES:]
            if stored[:_HEADER_BYTES] != _header(key, payload):
                return None
            return msgspec.msgpack.decode(payload, type=shape)
        except (OSError, msgspec.DecodeError):
            return None

    def save(self, name: str, value: object, key: str = "") -> None:
        if self.folder is None:
            return
        with suppress(UnicodeEncodeError, OverflowError):
            payload = msgspec.msgpack.encode(value)
            self._unwritten[os.path.join(self.folder, name)] = _header(key, payload) + payload
        if not self._deferred:
            self.flush()

    def flush(self) -> None:
        """Writes what has been saved so far."""
        while self._unwritten:
            with suppress(OSError):
                write_privately(*self._unwritten.popitem(), durable=False)

    def memo(self, name: str, key: str, shape: type[T], compute: Callable[[], T]) -> T:
        """Gives the stored value, or computes and stores it. `key` must spell out all that it depends on."""
        value = self.load(name, shape, key)
        if value is None:
            value = compute()
            self.save(name, value, key)
        return value
