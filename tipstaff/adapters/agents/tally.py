"""Adds packed turns up by place and minute, counting each turn once."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from tipstaff.adapters.agents.scanning import TURN, Place

MINUTE = struct.Struct("=qqq")
"""A packed minute: the time of its last turn, its tokens and its cache reads."""

_KEY = struct.Struct(f"=Q{TURN.size - 8}x")
MICROSECONDS_A_MINUTE = 60_000_000
_FILTER_SLOTS_A_TURN = 16
_LARGEST = 2**63 - 1

Packed = bytes | bytearray
Row = tuple[bytes, int, int, int, int, int, int]


class PlaceSpend(Struct, array_like=True):
    folder: str
    branch: str
    turns: int = 0
    tokens: int = 0
    cache_read_tokens: int = 0
    last_at: int = 0
    minutes: bytearray = bytearray()
    """In no order, and a minute may be there more than once."""


def tally(
    families: Iterable[Sequence[tuple[list[Place], Packed]]],
    is_ours: Callable[[str], bool],
    repeats_grow: bool,
) -> list[PlaceSpend]:
    """A family is a list of files, and a file is its places and its packed turns."""
    totals: dict[Place, PlaceSpend] = {}
    for family in families:
        numbers: dict[Place, int] = {}
        files = [
            ([numbers.setdefault(place, len(numbers)) for place in places], turns) for places, turns in family
        ]
        targets = [
            totals.setdefault(place, PlaceSpend(*place)) if is_ours(place[0]) else None for place in numbers
        ]
        _add(_each_once(files, repeats_grow), targets)
    return [total for total in totals.values() if total.turns]


def _each_once(files: list[tuple[list[int], Packed]], repeats_grow: bool) -> Iterator[Row]:
    suspects = _maybe_repeated([turns for _, turns in files])
    merged = bytearray()
    for places, turns in files:
        for key, at, place, uncached, written, output, read in TURN.iter_unpack(turns):
            row = key, at, places[place], uncached, written, output, read
            offset = suspects.get(key)
            if offset is None:
                yield row
            elif offset < 0:
                suspects[key] = len(merged)
                merged += TURN.pack(*row)
            elif repeats_grow:
                first = TURN.unpack_from(merged, offset)
                counts = map(max, first[3:], row[3:])
                TURN.pack_into(merged, offset, key, max(first[1], at), first[2], *counts)
    yield from TURN.iter_unpack(merged)


def _maybe_repeated(files: list[Packed]) -> dict[bytes, int]:
    """Every key that is repeated, and a few that are not. A set of all keys would take far more memory."""
    slots = sum(map(len, files)) // TURN.size * _FILTER_SLOTS_A_TURN + 1
    seen = bytearray(slots)
    suspects = {}
    for turns in files:
        for (key,) in _KEY.iter_unpack(turns):
            if seen[slot := key % slots]:
                suspects[_KEY.pack(key)[:8]] = -1
            seen[slot] = 1
    return suspects


def _add(rows: Iterator[Row], targets: list[PlaceSpend | None]) -> None:
    """Neighbouring turns of one place and minute become one entry."""
    run, last_at, turns, tokens, reads = (0, 0), 0, 0, 0, 0

    def close_run() -> None:
        if turns and (total := targets[run[0]]):
            total.turns += turns
            total.tokens += tokens
            total.cache_read_tokens += reads
            total.last_at = max(total.last_at, last_at)
            total.minutes += MINUTE.pack(last_at, min(tokens, _LARGEST), min(reads, _LARGEST))

    for _, at, place, uncached, written, output, read in rows:
        if not (uncached or written or output or read):
            continue
        if (this := (place, at // MICROSECONDS_A_MINUTE)) != run or not turns:
            close_run()
            run, last_at, turns, tokens, reads = this, at, 0, 0, 0
        elif at > last_at:
            last_at = at
        turns += 1
        tokens += uncached + written + output
        reads += read
    close_run()
