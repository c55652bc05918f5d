"""What a format of token log provides. Each is one module here, listed in `spend.FORMATS`."""

from datetime import timedelta
from typing import Annotated, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct

from tipstaff.model.times import EPOCH, parse_time

T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, le=10**12)] | None

_MICROSECOND = timedelta(microseconds=1)


class Turn(Struct, gc=False):
    """One answer of a model. Turns with the same id in one family of sessions are the same turn."""

    id: str
    at: int
    """Microseconds since 1970."""
    folder: str
    branch: str
    input: int
    """Neither read from the cache nor written to it."""
    cache_write: int
    output: int
    cache_read: int


class Session(Struct, array_like=True, omit_defaults=True):
    """What earlier lines of a file said that later ones depend on. It is kept with the offset."""

    folder: str = ""
    branch: str = ""
    at: int = 0
    id: str = ""
    started_at: int = 0
    start_folder: str = ""
    ancestors: tuple[str, ...] = ()
    opening: tuple[tuple[str, int], ...] = ()
    """The id and time of its first turns."""
    totals: tuple[int, int, int] | None = None
    resets: int = 0


class LogFormat(Protocol):
    NAME: str
    """Its key under `sources:` in the policy."""
    HOME_VARIABLE: str
    HOME: str
    FOLDERS: tuple[str, ...]
    """Those of its home that hold logs."""
    REPEATS_GROW: bool
    """Whether a repeat of a turn may raise its counts. If not, the first one stands."""

    def read_line(self, line: bytes, session: Session) -> Turn | None:
        """ValueError if the line should hold usage and cannot be read."""

    def families(self, sessions: dict[bytes, Session], ours: set[bytes]) -> list[list[bytes]]:
        """Our files, grouped with those that may hold the same turns, originals first."""


def decode_line(line: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """The decoder's fields of one line, or ValueError. Other fields may hold anything."""
    try:
        return decoder.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    # Agents cut text in the middle of a character, which only the slower parser puts up with.
    import json

    try:
        value = json.loads(line.decode("utf-8-sig", errors="replace"))
        mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(mended, type=decoder.type, strict=False)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("not a line of this log") from None


def microseconds(timestamp: str) -> int:
    return (parse_time(timestamp) - EPOCH) // _MICROSECOND
