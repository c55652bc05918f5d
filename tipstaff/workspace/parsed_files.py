"""Parses many small files, each only when its content is new to the cache."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from tipstaff.errors import ParseError
from tipstaff.formats.digests import quick_digest
from tipstaff.git.trees import Tree
from tipstaff.system.parallel import map_in_processes
from tipstaff.system.progress import counting, progress
from tipstaff.workspace.cache import Cache

T = TypeVar("T")

_SPARE_ENTRIES = 200
"""Kept beyond those in use, so that going between branches stays warm."""
_FILES_A_PROCESS = 100
"""With fewer, starting another process costs more than it saves."""


class _Parsed(msgspec.Struct, array_like=True):
    """A file's value, or why it has none: old debt must not slow every commit."""

    value: msgspec.Raw
    cause: str = ""
    line: int = 0


def _entry(result: object) -> _Parsed:
    if isinstance(result, ParseError):
        return _Parsed(msgspec.Raw(msgspec.msgpack.encode(None)), result.cause, result.line)
    return _Parsed(msgspec.Raw(msgspec.msgpack.encode(result)))


def parse_files(
    cache: Cache, name: str, tree: Tree, paths: Iterable[str], shape: Any, parse: Callable[[bytes], T]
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
    entries = cache.load(kept_as, dict[str, _Parsed]) or {}
    contents = tree.read_many(path for path in paths if ids.get(path) not in entries)
    readable = {path: content for path, content in contents.items() if isinstance(content, bytes)}
    ids = {path: quick_digest(content) for path, content in readable.items() if path not in ids} | ids
    new = {ids[path]: content for path, content in readable.items() if ids[path] not in entries}
    if len(new) >= 2 * _FILES_A_PROCESS:
        entries |= _parse_on_every_core(name, new, parse)
    decoder = msgspec.msgpack.Decoder(shape)
    results: dict[str, T | ParseError] = {}
    fresh = bool(new)
    for path in counting(f"reading {name}", paths):
        content = contents.get(path, b"")
        if isinstance(content, ParseError):
            results[path] = content
            continue
        identity = ids[path]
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
    if fresh:
        cache.save(kept_as, dict(list(entries.items())[-(len(paths) + _SPARE_ENTRIES) :]))
    return results


def _parse_on_every_core(
    name: str, contents: dict[str, bytes], parse: Callable[[bytes], object]
) -> dict[str, _Parsed]:
    """A file whose value cannot be kept is left out."""

    def entry_of(identity: str) -> _Parsed | None:
        with suppress(UnicodeEncodeError, OverflowError):
            return _entry(_parsed(parse, contents[identity]))
        return None

    entries, wanted = {}, len(contents) // _FILES_A_PROCESS
    with progress(f"reading {name}", len(contents)) as advance:
        for identity, entry in map_in_processes(entry_of, list(contents), wanted):
            advance(1)
            if entry:
                entries[identity] = entry
    return entries


def _parsed(parse: Callable[[bytes], T], content: bytes) -> T | ParseError:
    try:
        return parse(content)
    except ParseError as error:
        return error
