"""Turns packed into columns of numbers, because a year of logs holds a million of them."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from operator import add, itemgetter

from msgspec import Struct

from tipstaff.formats.digests import digest_as_integer
from tipstaff.model.prices import DAY
from tipstaff.model.spend_reports import CountedTurn

KEY, REPLAY_KEY, AT, INPUT, CACHE_WRITE, LONG_CACHE_WRITE, OUTPUT, CACHE_READ, CALLS = range(9)
"""The numbers of a turn: digests of its two ids, its time in microseconds since 1970, and its counts."""

_WIDTH = CALLS + 1
_LARGEST = 2**63 - 1

TurnRow = Sequence[int]


class TurnOrigin(Struct, array_like=True, frozen=True, gc=False):
    """What a batch's turns have in common, as the log gives it."""

    session: str = ""
    model: str = ""
    tier: str = ""
    folder: str = ""
    branch: str = ""
    commit: str = ""
    in_subagent: bool = False


class TurnBatch(Struct, array_like=True, gc=False):
    """Turns of one origin, oldest first, and at least one. The totals spare most readers the turns."""

    origin: TurnOrigin
    packed: bytes
    first_at: int
    last_at: int
    input: int
    cache_write: int
    long_cache_write: int
    output: int
    cache_read: int
    calls: int
    largest_prompt: int
    replies: int
    """The turns that cost something. Codex logs each call as a turn of its own."""

    @classmethod
    def of(cls, origin: TurnOrigin, rows: Iterable[TurnRow]) -> "TurnBatch":
        ordered = sorted(rows, key=itemgetter(AT))
        return cls._from_numbers(origin, array("q", chain.from_iterable(ordered)))

    @classmethod
    def of_counts(cls, origin: TurnOrigin, turns: Iterable[tuple[int, int, int, int, int]]) -> "TurnBatch":
        """For spend that no log holds: each turn's time, input, cache writes, output and cache reads."""
        rows = ((0, 0, at, given, written, 0, output, read, 0) for at, given, written, output, read in turns)
        return cls.of(origin, ([min(number, _LARGEST) for number in row] for row in rows))

    @classmethod
    def _from_numbers(cls, origin: TurnOrigin, numbers: "array[int]") -> "TurnBatch":
        columns = [numbers[column::_WIDTH] for column in range(_WIDTH)]
        given, written, long, output, read, calls = (min(sum(counts), _LARGEST) for counts in columns[INPUT:])
        prompts = list(map(add, map(add, columns[INPUT], columns[CACHE_WRITE]), columns[CACHE_READ]))
        replies = sum(map(bool, map(add, prompts, columns[OUTPUT])))
        times = columns[AT][0], columns[AT][-1]
        totals = given, written, long, output, read, calls
        return cls(origin, numbers.tobytes(), *times, *totals, max(prompts), replies)

    @property
    def tokens(self) -> int:
        return self.input + self.cache_write + self.output

    def column(self, number: int) -> Sequence[int]:
        return memoryview(self.packed).cast("q")[number::_WIDTH]

    def rows(self) -> Iterator[TurnRow]:
        return zip(*[iter(memoryview(self.packed).cast("q"))] * _WIDTH, strict=True)

    def row(self, position: int) -> TurnRow:
        return memoryview(self.packed).cast("q")[position * _WIDTH : (position + 1) * _WIDTH].tolist()

    def with_rows(self, rows: Iterable[TurnRow]) -> "TurnBatch":
        """Adds the turns, each in place of the one with its key. The others are not unpacked."""
        numbers = array("q", self.packed)
        starts = dict(zip(self.column(KEY), count(0, _WIDTH), strict=False))
        for row in rows:
            start = starts.get(row[KEY], len(numbers))
            numbers[start : start + _WIDTH] = array("q", row)
        batch = self._from_numbers(self.origin, numbers)
        times = list(batch.column(AT))
        return batch if times == sorted(times) else self.of(self.origin, batch.rows())

    def between(self, since: int | None, until: int | None) -> "TurnBatch | None":
        """The turns from one time, and before another."""
        if (since is None or since <= self.first_at) and (until is None or self.last_at < until):
            return self
        times = self.column(AT)
        start = 0 if since is None else bisect_left(times, since)
        stop = len(times) if until is None else bisect_left(times, until)
        if start >= stop:
            return None
        return self._from_numbers(
            self.origin, array("q", self.packed[start * _WIDTH * 8 : stop * _WIDTH * 8])
        )

    def split(self, times: Iterable[int]) -> "list[TurnBatch]":
        """In pieces, each of which begins at one of the times or at the start."""
        cuts = sorted({at for at in times if self.first_at < at <= self.last_at})
        if not cuts:
            return [self]
        pieces = map(self.between, [None, *cuts], [*cuts, None])
        return [piece for piece in pieces if piece]

    def by_day(self) -> "list[TurnBatch]":
        """Parted at each midnight in UTC."""
        if self.first_at // DAY == self.last_at // DAY:
            return [self]
        return self.split({at - at % DAY for at in self.column(AT)})


def merged(first: TurnRow, again: TurnRow, last_wins: bool) -> TurnRow:
    """Two copies of one turn."""
    if last_wins and any(again[INPUT:CALLS]):
        return again
    # Three times as quick as `max`.
    return [one if one > other else other for one, other in zip(first, again, strict=True)]


def counted_turns(batch: TurnBatch) -> list[CountedTurn]:
    tier = batch.origin.tier
    return [
        CountedTurn(key, at, given, written, long, output, read, calls, tier == "fast", tier)
        for key, _, at, given, written, long, output, read, calls in batch.rows()
    ]


def batch_of(origin: TurnOrigin, turns: Iterable[CountedTurn]) -> TurnBatch:
    rows = (
        (it.id, 0, it.at, it.input, it.cache_write, it.long_cache_write, it.output, it.cache_read, it.calls)
        for it in turns
    )
    return TurnBatch.of(origin, rows)


def claim_digest(task_id: str) -> int:
    """Give what a report keeps of a claim's id. The id is part of a command, and so is not kept itself."""
    return digest_as_integer(task_id.lower())
