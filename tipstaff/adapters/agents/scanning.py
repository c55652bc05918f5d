"""Reads one log file on from where the last run stopped."""

import io
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import IO

import msgspec
from msgspec import Struct, field

from tipstaff.adapters.agents.protocol import LogFormat, Session, Turn
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode, encoding_of

TURN = struct.Struct("=8sqIqqqq")
"""A packed turn: a digest of its id, its time, the number of its place, and its four counts."""

Stamp = tuple[int, int, int, int]
Place = tuple[str, str]
"""A folder and a branch, as logged."""

_SAMPLE_BYTES = 64 * 1024
_SECOND = 10**9


class Bookmark(Struct, array_like=True):
    stamp: Stamp = (0, 0, 0, 0)
    offset: int = 0
    sample: int = 0
    """A checksum of the start and the end of what was read."""
    lines: int = 0
    session: Session = field(default_factory=Session)
    places: list[Place] = []
    damaged: list[tuple[int, str]] = []
    """The lines that should hold usage and could not be read, each with the folder, if that was known."""


def stamp_of(status: os.stat_result) -> Stamp:
    """No program can set the change time back, so it shows an edit that keeps size and mtime."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def scan(
    log_format: LogFormat, path: bytes, earlier: Bookmark | None, advance: Callable[[int], None]
) -> tuple[Bookmark, bytearray, bool]:
    """The new bookmark, the packed turns that were read, and whether they follow on from `earlier`."""
    with open(path, "rb", buffering=_SAMPLE_BYTES) as file:
        stamp = stamp_of(os.fstat(file.fileno()))
        splittable = _splits_on_line_feeds(file)
        if earlier and splittable and _only_grew(file, earlier, stamp):
            mark = msgspec.msgpack.decode(msgspec.msgpack.encode(earlier), type=Bookmark)
        else:
            mark, earlier = Bookmark(), None
        mark.stamp = stamp if _would_show_an_edit(stamp) else (*stamp[:3], 0)
        file.seek(mark.offset)
        stream = file if splittable else _recoded(path)
        turns = _pack(_turns(log_format, stream, mark, advance), mark, log_format.REPEATS_GROW)
        mark.sample = _sample(file, mark.offset)
    return mark, turns, earlier is not None


def _would_show_an_edit(stamp: Stamp) -> bool:
    """Not where times are whole seconds, or pairs of them, and the last change is that recent."""
    return stamp[3] % _SECOND != 0 or time.time_ns() - stamp[3] > 2 * _SECOND


def _splits_on_line_feeds(file: IO[bytes]) -> bool:
    start = file.readline(_SAMPLE_BYTES)
    return encoding_of(start).startswith("utf-8") and b"\r" not in start.rstrip()


def _recoded(path: bytes) -> IO[bytes]:
    return io.BytesIO(decode(read_bytes(os.fsdecode(path), limits.DATA_FILE_BYTES)).encode())


def _only_grew(file: IO[bytes], earlier: Bookmark, stamp: Stamp) -> bool:
    same_file, longer = stamp[0] == earlier.stamp[0], stamp[1] > earlier.stamp[1]
    # A last line without a line end may have gone on, and then it is another line.
    between_lines = b"\n" in os.pread(file.fileno(), 2, max(earlier.offset - 1, 0))
    return same_file and longer and between_lines and _sample(file, earlier.offset) == earlier.sample


def _sample(file: IO[bytes], end: int) -> int:
    length = min(end, _SAMPLE_BYTES)
    return zlib.crc32(os.pread(file.fileno(), length, 0) + os.pread(file.fileno(), length, end - length))


def _turns(
    log_format: LogFormat, stream: IO[bytes], mark: Bookmark, advance: Callable[[int], None]
) -> Iterator[Turn]:
    read_line, session, limit = log_format.read_line, mark.session, limits.LINE_BYTES
    offset, number = mark.offset, mark.lines
    reported = offset
    while line := stream.readline(limit):
        ended = line[-1] == 10
        if not ended and len(line) == limit:
            if not _skip_rest_of_line(stream):
                break
            offset, number = stream.tell(), number + 1
            mark.damaged.append((number, session.folder))
            continue
        if not ended and not _is_whole(line):
            break
        try:
            if turn := read_line(line, session):
                yield turn
        except ValueError:
            mark.damaged.append((number + 1, session.folder))
        offset += len(line)
        number += ended
        if offset - reported > limits.MEGABYTE:
            advance(offset - reported)
            reported = offset
    advance(offset - reported)
    mark.offset, mark.lines = offset, number


def _skip_rest_of_line(stream: IO[bytes]) -> bool:
    while piece := stream.readline(limits.MEGABYTE):
        if piece.endswith(b"\n"):
            return True
    return False


def _is_whole(last_line: bytes) -> bool:
    """A last line with no line end is still being written, unless it is complete JSON."""
    try:
        msgspec.json.decode(last_line.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True


def _pack(turns: Iterator[Turn], mark: Bookmark, repeats_grow: bool) -> bytearray:
    """Most repeats are neighbours, and are folded here. The tally finds the others."""
    packed = bytearray()
    numbers = {place: number for number, place in enumerate(mark.places)}

    def keep(turn: Turn) -> None:
        place = numbers.setdefault((turn.folder, turn.branch), len(numbers))
        key = blake2b(turn.id.encode(), digest_size=8).digest()
        packed.extend(
            TURN.pack(key, turn.at, place, turn.input, turn.cache_write, turn.output, turn.cache_read)
        )

    held = None
    for turn in turns:
        if held is None or held.id != turn.id or held.folder != turn.folder or held.branch != turn.branch:
            if held:
                keep(held)
            held = turn
        elif repeats_grow:
            held.at = max(held.at, turn.at)
            held.input = max(held.input, turn.input)
            held.cache_write = max(held.cache_write, turn.cache_write)
            held.output = max(held.output, turn.output)
            held.cache_read = max(held.cache_read, turn.cache_read)
    if held:
        keep(held)
    mark.places = list(numbers)
    return packed
