"""What the guard reports of a session's spend: running totals, and the turns that led to them.

Times are in microseconds since 1970.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from tipstaff.model.budgets import Count, SpendTotal, added_up, catch_up, latest_totals
from tipstaff.model.prices import DAY
from tipstaff.model.times import EPOCH, parse_time

_Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]

HashedClaim = tuple[_Number, _Number, bool]
"""When an agent took a task (True) or gave it up, with a digest in place of the task's id."""


class CountedTurn(Struct, array_like=True, gc=False):
    """One answer of a model, as its log gives it."""

    id: _Number
    """A digest, which is the same in every copy of the log."""
    at: _Number
    input: Count
    cache_write: Count
    long_cache_write: Count
    output: Count
    cache_read: Count
    calls: Count
    fast: bool = False
    """All that earlier releases say of the tier."""
    tier: str = ""

    @property
    def tokens(self) -> int:
        return self.input + self.cache_write + self.output

    @property
    def size(self) -> int:
        """It grows when a log repeats the turn with more in it."""
        return self.input + self.cache_write + self.output + self.cache_read + self.calls


class SpendReport(SpendTotal, kw_only=True):
    """One `session.spend` event."""

    worker: str | None = None
    """The name that the session's guard was given, which may be empty. None if it did not report this."""
    committed_at: _Number = 0
    """When the branch was last committed to on that machine."""
    turns: list[CountedTurn] = []
    """Those that no earlier report lists."""
    claims: list[HashedClaim] = []


DatedReport = tuple[int, SpendReport]


def new_reports(
    known: dict[str, SpendTotal],
    counted: dict[int, int],
    totals: Sequence[SpendReport],
    elsewhere: Sequence[SpendReport] = (),
) -> list[SpendReport]:
    """Bring one session's rows up to these totals, and report what is new in them.

    `counted` has the size of each turn that was reported before. `elsewhere` are the new turns that the
    totals include, and that belong to another branch or task.
    """
    reports = {part.key: part for part in totals_of(elsewhere)}
    listed = {turn.id for part in elsewhere for turn in part.turns}
    known |= {row.key: row for row in added_up([*known.values(), *map(running_total, elsewhere)])}
    for row in catch_up(known, map(running_total, totals)):
        reports.setdefault(row.key, replace(totals[0], **asdict(row), turns=[]))
    for total in totals:
        if turns := [it for it in total.turns if it.size > counted.get(it.id, 0) and it.id not in listed]:
            reports[total.key] = replace(part_of(total, 0, 0), turns=turns)
    return [replace(it, **asdict(known[key])) if key in known else it for key, it in reports.items()]


def totals_of(parts: Sequence[SpendReport]) -> list[SpendReport]:
    """Add up the parts that have one key, and join their turns."""
    turns: dict[str, list[CountedTurn]] = {}
    for part in parts:
        turns.setdefault(part.key, []).extend(part.turns)
    return [replace(total, turns=turns[total.key]) for total in added_up(parts)]


def running_total(report: SpendReport) -> SpendTotal:
    """Give the report's total alone, without its turns and claims."""
    return SpendTotal(**{name: getattr(report, name) for name in SpendTotal.__struct_fields__})


def counted_in(recorded: Sequence[DatedReport], totals: Iterable[SpendReport]) -> dict[int, int]:
    """Give the sizes of the turns that one session's reports list, or include in a total without a list."""
    counted = {turn.id: turn.size for _, report in recorded for turn in report.turns}
    unlisted: dict[tuple[str, str], int] = {}
    for _, rest in unlisted_spend(recorded):
        unlisted[rest.day, rest.model] = unlisted.get((rest.day, rest.model), 0) + _amount(rest)
    for total in totals:
        left = unlisted.get((total.day, total.model), 0)
        for turn in sorted(total.turns, key=lambda turn: turn.at):
            if left > 0 and turn.id not in counted:
                counted[turn.id] = turn.size
                left -= turn.tokens + turn.cache_read
    return counted


def usd_before(recorded: Iterable[DatedReport], until: int) -> float:
    """Give the dollars of the reports whose turns all came before this time."""
    earlier = (it for at, it in recorded if max((turn.at for turn in it.turns), default=at) < until)
    return sum(it.usd for it in latest_totals(earlier).values())


def unlisted_spend(recorded: Iterable[DatedReport]) -> list[DatedReport]:
    """Give what each report adds to its running total beyond the turns that it lists, oldest first.

    Such spend has no time of its own. It is dated when it was recorded, but always within its day.
    """
    by_key: dict[str, list[DatedReport]] = {}
    for dated in recorded:
        by_key.setdefault(dated[1].key, []).append(dated)
    found = [
        (min(max(at, start), start + DAY - 1), rest)
        for reports in by_key.values()
        if (start := _start_of(reports[0][1].day)) is not None
        for at, rest in _unlisted(reports)
    ]
    return sorted(found, key=lambda dated: dated[0])


def _unlisted(reports: list[DatedReport]) -> Iterator[DatedReport]:
    highest = part_of(reports[0][1], 0, 0)
    steps, was_repriced = [], False
    for at, report in reports:
        if _amount(report) < _amount(highest):
            continue
        usd, unpriced = report.usd - highest.usd, report.unpriced_tokens - highest.unpriced_tokens
        was_repriced |= usd < 0 or unpriced < 0 or (usd > 0 and _amount(report) == _amount(highest))
        tokens, reads = report.tokens - highest.tokens, report.cache_read_tokens - highest.cache_read_tokens
        rest_tokens = max(tokens - sum([turn.tokens for turn in report.turns]), 0)
        rest_reads = max(reads - sum([turn.cache_read for turn in report.turns]), 0)
        if rest_tokens or rest_reads:
            step = replace(report, tokens=tokens, cache_read_tokens=reads, usd=usd, unpriced_tokens=unpriced)
            steps.append((at, part_of(step, rest_tokens, rest_reads)))
        highest = report
    for at, step in steps:
        # A new price changes the total of all that went before.
        rates = replace(highest, worker=step.worker) if was_repriced else step
        yield at, part_of(rates, step.tokens, step.cache_read_tokens)


def part_of(report: SpendReport, tokens: int, cache_read_tokens: int) -> SpendReport:
    """Give so many of the report's tokens, with their share of its dollars."""
    share = (tokens + cache_read_tokens) / (_amount(report) or 1)
    return replace(
        report,
        tokens=tokens,
        cache_read_tokens=cache_read_tokens,
        usd=report.usd * share,
        unpriced_tokens=report.unpriced_tokens * tokens // (report.tokens or 1),
        turns=[],
    )


def _amount(row: SpendTotal) -> int:
    return row.tokens + row.cache_read_tokens


@cache
def _start_of(day: str) -> int | None:
    """Give the day's first moment, or None for what an imported event may hold in place of a day."""
    with suppress(ValueError):
        return (parse_time(day) - EPOCH).days * DAY
    return None
