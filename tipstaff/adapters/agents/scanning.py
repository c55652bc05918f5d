"""Reads the rows of one log, on from where the last run stopped."""

import io
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, TypeVar

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import Agent, Reader, Stamp
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode, encoding_of

R = TypeVar("R", bound=Reader)

_SAMPLE_BYTES = 16 * 1024
_BLOCK_BYTES = 512 * 1024
_SECOND = 10**9


class Bookmark(Struct, array_like=True):
    stamp: Stamp = (0, 0, 0, 0)
    offset: int = 0
    """0 for a log that is always read whole."""
    sample: int = 0
    """A checksum of the start and the end of what was read."""
    rows: int = 0
    reader: bytes = b""
    """The reader's fields, as they were at the offset."""
    damaged: list[tuple[int, str]] = []
    """The rows that could not be read, each with the folder, if that was known."""


def stamp_of(status: os.stat_result) -> Stamp:
    """No program can set the change time back, so it shows an edit that keeps size and mtime.

    Where times are whole seconds, or pairs of them, a file that has only just changed matches no later stamp.
    """
    changed, now = status.st_ctime_ns, time.time_ns()
    is_settled = changed % _SECOND != 0 or now - changed > 2 * _SECOND
    return status.st_ino, status.st_size, status.st_mtime_ns, changed if is_settled else now


def resume(path: str, stamp: Stamp, earlier: Bookmark | None, kind: type[R]) -> tuple[Bookmark, R]:
    """Where to read on, and the reader as it was there. The offset is 0 if the log must be read afresh."""
    if earlier and _only_grew(path, earlier, stamp):
        mark = Bookmark(stamp, earlier.offset, earlier.sample, earlier.rows, b"", list(earlier.damaged))
        return mark, msgspec.msgpack.decode(earlier.reader, type=kind)
    reader = kind()
    reader.begin(os.fsencode(path).decode(errors="replace"))
    return Bookmark(stamp), reader


def scan(agent: Agent, path: str, mark: Bookmark, reader: Reader, read: Callable[[bytes], None]) -> None:
    """Give `read` each further row, and move the bookmark past them. OSError or ParseError if that fails."""
    whole = None if mark.offset else agent.rows_of(path)
    rows = chain.from_iterable(_lines(path, mark)) if whole is None else whole
    number = mark.rows
    for number, row in enumerate(rows, mark.rows + 1):
        try:
            if row is None:
                raise ValueError("too long")
            read(row)
        except ValueError:
            if row is None or row.strip():
                mark.damaged.append((number, reader.folder))
    mark.rows = number


def _only_grew(path: str, earlier: Bookmark, stamp: Stamp) -> bool:
    if not earlier.offset or stamp[0] != earlier.stamp[0] or stamp[1] <= earlier.stamp[1]:
        return False
    with open(path, "rb", buffering=0) as file:
        return _sample(file, earlier.offset) == earlier.sample


def _sample(file: IO[bytes], end: int) -> int:
    length = min(end, _SAMPLE_BYTES)
    return zlib.crc32(os.pread(file.fileno(), length, 0) + os.pread(file.fileno(), length, end - length))


def _lines(path: str, mark: Bookmark) -> Iterator[Iterable[bytes | None]]:
    """Many at a time. None stands for a line that is too long to hold."""
    with open(path, "rb") as file:
        if not mark.offset and not _splits_on_lf(file.readline(_SAMPLE_BYTES)):
            yield io.BytesIO(decode(read_bytes(path, limits.DATA_FILE_BYTES)).encode())
            return
        offset, limit = mark.offset, limits.LINE_BYTES
        while block := _block_with_a_line_end(file, offset, limit):
            if end := block.rfind(b"\n") + 1:
                # This finds the line ends several times as quickly as a file's own `readline` does.
                lines = io.BytesIO(block).readlines()
                offset += end
                yield lines if end == len(block) else lines[:-1]
            elif len(block) == limit and _skip_rest_of_line(file, offset + limit):
                offset = file.tell()
                yield [None]
            elif len(block) < limit and _is_whole(block):
                # The line may yet go on, and be another line then. So the next read starts afresh.
                offset = 0
                yield [block]
                break
            else:
                break
        mark.offset, mark.sample = offset, _sample(file, offset)


def _splits_on_lf(first_line: bytes) -> bool:
    """Wide encodings and bare CRs do not."""
    return encoding_of(first_line).startswith("utf-8") and b"\r" not in first_line.rstrip()


def _block_with_a_line_end(file: IO[bytes], offset: int, limit: int) -> bytes:
    """Without one only at the end of the file, or if there is none within the limit."""
    size = min(_BLOCK_BYTES, limit)
    while len(block := os.pread(file.fileno(), size, offset)) == size < limit and b"\n" not in block:
        size = min(2 * size, limit)
    return block


def _skip_rest_of_line(stream: IO[bytes], offset: int) -> bool:
    stream.seek(offset)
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
