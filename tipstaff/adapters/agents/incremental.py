"""Reads the lines of one log, on from where the last reading stopped."""

import io
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import msgspec
from msgspec import Struct

from tipstaff.adapters.agents.protocol import LoggedAgent, Stamp
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.text import decode, encoding_of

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
    turn_reader: bytes = b""
    step_reader: bytes = b""
    """The readers' fields, as they were at the offset."""


def stamp_of(status: os.stat_result) -> Stamp:
    """Stamps a file. No program can set the change time back, so it shows an edit that keeps size and mtime.

    Where times are whole seconds, or pairs of them, a file that has only just changed matches no later stamp.
    """
    changed, now = status.st_ctime_ns, time.time_ns()
    is_settled = changed % _SECOND != 0 or now - changed > 2 * _SECOND
    return status.st_ino, status.st_size, status.st_mtime_ns, changed if is_settled else now


def lines_after(agent: LoggedAgent, path: str, mark: Bookmark) -> Iterable[bytes | None]:
    """Gives each further line, and then moves the offset past them. None is a line too long to hold."""
    whole = None if mark.offset else agent.rows_of(path)
    return chain.from_iterable(_lines(path, mark)) if whole is None else whole


def only_grew(path: str, earlier: Bookmark, stamp: Stamp) -> bool:
    if not earlier.offset or stamp[0] != earlier.stamp[0] or stamp[1] <= earlier.stamp[1]:
        return False
    with open(path, "rb", buffering=0) as file:
        return _sample(file, earlier.offset) == earlier.sample


def _sample(file: IO[bytes], end: int) -> int:
    length = min(end, _SAMPLE_BYTES)
    return zlib.crc32(os.pread(file.fileno(), length, 0) + os.pread(file.fileno(), length, end - length))


def _lines(path: str, mark: Bookmark) -> Iterator[Iterable[bytes | None]]:
    """Gives the lines in blocks, which is quicker than one at a time."""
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
    """Says whether LF ends the lines. In wide encodings and with bare CRs it does not."""
    return encoding_of(first_line).startswith("utf-8") and b"\r" not in first_line.rstrip()


def _block_with_a_line_end(file: IO[bytes], offset: int, limit: int) -> bytes:
    """Reads a block that holds a line end, unless the file or the limit ends first."""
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
    """Says whether a last line with no line end is complete JSON. If not, it is still being written."""
    try:
        msgspec.json.decode(last_line.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
