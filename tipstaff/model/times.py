"""Times. Every one is a `datetime` with a zone; text without a zone is UTC."""

import re
from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
SECOND = 1_000_000
"""In microseconds."""

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_LONGEST = 80
_YEARS = range(1000, 9000)

# Left uncompiled: only unusual spellings reach them, and `watch` pays for every import.
_YEAR_FIRST = r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)"
_YEAR_LAST = r"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.](?P<y>\d{4})"
_DAY_NAMED = r"(?:[A-Z]+, )?(?P<d>\d\d?)[ -](?P<m>[A-Z]{3})[A-Z]*\.?[ -](?P<y>\d{4})"
_NAMED_DAY = r"(?:[A-Z]+, )?(?P<m>[A-Z]{3})[A-Z]*\.? (?P<d>\d\d?),? (?P<y>\d{4})"
_CLOCK = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>AM|PM)?"
    r" ?(?:Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)


def parse_time(text: str) -> datetime:
    """Reads ISO 8601 or another unambiguous spelling. ValueError says what is wrong."""
    try:
        # The library takes any character after the date, and would read a zone there as the time of day.
        moment = _parse_spelling(text) if text[10:11] in ("+", "-") else datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_spelling(text)
    if moment.year not in _YEARS:
        raise ValueError(f"{text!r} is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse_spelling(text: str) -> datetime:
    wrong = ValueError(f"{text[:_LONGEST]!r} is not a time; write it as 2026-01-31T09:30:00Z")
    spelling = text.strip().upper()
    if len(spelling) > _LONGEST:
        raise wrong
    for date in (_YEAR_FIRST, _YEAR_LAST, _DAY_NAMED, _NAMED_DAY):
        if parts := re.fullmatch(date + _CLOCK, spelling, re.ASCII):
            break
    else:
        raise wrong
    if not parts["m"].isdigit() and parts["m"] not in _MONTHS:
        raise wrong
    day = int(parts["d"])
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"]) + 1
    if date is _YEAR_LAST and day <= 12:
        if month <= 12 and day != month:
            raise ValueError(f"{text!r} could be day-first or month-first; write it as YYYY-MM-DD")
        day, month = month, day
    hour = int(parts["hour"] or 0)
    if parts["half"] and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "PM" else 0)
    clock = f"{hour:02}{parts['rest'] or ':00'}{parts['offset'] or ''}"
    try:
        return datetime.fromisoformat(f"{parts['y']}-{month:02}-{day:02}T{clock}")
    except ValueError:
        raise wrong from None


def format_time(moment: datetime, timespec: str = "seconds") -> str:
    return moment.astimezone(UTC).isoformat("T", timespec)[:-6] + "Z"


def format_age(age: timedelta) -> str:
    """Writes an age as `45 min`, `3 h 20 min` or `12 days`."""
    if age.days >= 2:
        return f"{age.days} days"
    minutes = max(0, int(age.total_seconds() // 60))
    hours, rest = divmod(minutes, 60)
    if hours == 0:
        return f"{minutes} min"
    return f"{hours} h {rest} min" if rest else f"{hours} h"


def microseconds(moment: datetime) -> int:
    """Counts the microseconds since 1970. Spend keeps its times so, because there are many."""
    return (moment - EPOCH) // _MICROSECOND


def moment_of(count: int) -> datetime:
    """Gives the time that `microseconds` counted."""
    return EPOCH + count * _MICROSECOND
