"""Spend that a ledger reports and that a log holds too. It was paid once, so it counts once."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from tipstaff.model.work import Spend

_REPORTED_WITHIN = timedelta(days=1)
_CLOCKS_DIFFER_BY = timedelta(minutes=5)


def without_overlap(reported: Sequence[Spend], logged: Sequence[Spend]) -> tuple[list[Spend], list[Spend]]:
    """What only the reports hold, and what only the logs do. Both are one task's, oldest first.

    A report names no turn. It is taken to be about the logged turns before it, if they are recent.
    Where the totals agree exactly, the times do not matter: a ledger may be filled long afterwards.
    """
    reports, turns = [replace(entry) for entry in reported], [replace(entry) for entry in logged]
    same_total = sum(entry.tokens for entry in reports) == sum(entry.tokens for entry in turns)
    for count in ("tokens", "cache_read_tokens"):
        oldest = reached = 0
        for report in reports:
            while reached < len(turns) and (same_total or turns[reached].at <= report.at + _CLOCKS_DIFFER_BY):
                reached += 1
            if not (same_total or (reached and report.at - turns[reached - 1].at <= _REPORTED_WITHIN)):
                continue
            while oldest < reached and getattr(report, count):
                shared = min(getattr(report, count), getattr(turns[oldest], count))
                for entry in (report, turns[oldest]):
                    setattr(entry, count, getattr(entry, count) - shared)
                oldest += not getattr(turns[oldest], count)
    return _still_counting(reports), _still_counting(turns)


def _still_counting(entries: list[Spend]) -> list[Spend]:
    return [entry for entry in entries if entry.tokens or entry.cache_read_tokens]
