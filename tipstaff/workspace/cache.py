"""The disposable cache. Whatever is wrong with it, the answer is computed afresh."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec

import tipstaff
from tipstaff.errors import ParseError
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Tree
from tipstaff.system.progress import counting
from tipstaff.workspace.pack import is_installed

T = TypeVar("T")

_SPARE_ENTRIES = 200
"""Kept beyond those in use, so that going between branches stays warm."""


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
        elif entry.name != "__pycache__" and entry.is_dir():
            times += _changes(entry.path)
    return times


def _header(key: str, payload: bytes | memoryview) -> bytes:
    return (quick_digest(_code_stamp() + os.fsencode(key)) + quick_digest(payload)).encode()


_HEADER_BYTES = 64


class _Parsed(msgspec.Struct, array_like=True):
    """A file's value, or why it has none: old debt must not slow every commit."""

    value: msgspec.Raw
    cause: str = ""
    line: int = 0


def _entry(result: object) -> _Parsed:
    if isinstance(result, ParseError):
        return _Parsed(msgspec.Raw(msgspec.msgpack.encode(None)), result.cause, result.line)
    return _Parsed(msgspec.Raw(msgspec.msgpack.encode(result)))


class Cache:
    def __init__(self, folder: str | None) -> None:
        self.folder = folder

    @classmethod
    def of(cls, repo: Repo) -> "Cache":
        return cls(os.path.join(repo.common_dir, "tipstaff-cache"))

    def load(self, name: str, shape: type[T], key: str = "") -> T | None:
        """What this build of tipstaff stored under this name and key, if it is intact."""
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
        with suppress(OSError, UnicodeEncodeError, OverflowError):
            payload = msgspec.msgpack.encode(value)
            write_atomically(os.path.join(self.folder, name), _header(key, payload) + payload, durable=False)

    def memo(self, name: str, key: str, shape: type[T], compute: Callable[[], T]) -> T:
        """`key` must spell out everything that the result depends on."""
        value = self.load(name, shape, key)
        if value is None:
            value = compute()
            self.save(name, value, key)
        return value

    def parse_files(
        self, name: str, tree: Tree, paths: Iterable[str], shape: Any, parse: Callable[[bytes], T]
    ) -> dict[str, T | ParseError]:
        """Each file parsed, or why it does not parse. Entries go by content, never by size or time.

        `parse` must depend on the bytes alone, and `shape` is the type that it returns.
        """
        paths = list(paths)
        if not paths:
            return {}
        ids = tree.content_ids(paths)
        # Git's ids and our digests are kept apart, or a hook and a run by hand would evict each other's.
        kept_as = f"{name}-in-git" if ids else name
        entries = self.load(kept_as, dict[str, _Parsed]) or {}
        contents = tree.read_many(path for path in paths if ids.get(path) not in entries)
        decoder = msgspec.msgpack.Decoder(shape)
        results: dict[str, T | ParseError] = {}
        fresh = False
        for path in counting(f"reading {name}", paths):
            content = contents.get(path, b"")
            if isinstance(content, ParseError):
                results[path] = content
                continue
            identity = ids.get(path) or quick_digest(content)
            # Popped and put back, so that the entries in use are the newest.
            if entry := entries.pop(identity, None):
                failure = entry.cause and ParseError(entry.cause, entry.line, path)
                results[path] = failure or decoder.decode(entry.value)
                entries[identity] = entry
                continue
            try:
                results[path] = parse(content)
            except ParseError as error:
                results[path] = error.at(path)
            with suppress(UnicodeEncodeError, OverflowError):
                entries[identity] = _entry(results[path])
                fresh = True
        if fresh:
            self.save(kept_as, dict(list(entries.items())[-(len(paths) + _SPARE_ENTRIES) :]))
        return results
