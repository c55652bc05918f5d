from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings, strategies as st

from tipstaff.model.times import format_age, format_time, parse_time

ZONES = st.integers(-12 * 4, 14 * 4).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1970, 1, 1), datetime(2999, 1, 1), timezones=ZONES)
PIECES = [
    *"-/.:,TZ+ W0٣\0",
    "2026",
    "0001",
    "9999",
    "01",
    "13",
    "31",
    "24",
    "60",
    "Jan",
    "PM",
    "UTC",
    "2026-01-31",
]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-01-31", "2026-01-31T00:00:00Z"),
        ("2026-01-31 09:30", "2026-01-31T09:30:00Z"),
        ("2026-01-31T09:30:00.123456789-08:00", "2026-01-31T17:30:00Z"),
        (" 2026-01-31t09:30:00z ", "2026-01-31T09:30:00Z"),
        ("2026/1/31 9:30 PM", "2026-01-31T21:30:00Z"),
        ("2026/1/31 12:05 am", "2026-01-31T00:05:00Z"),
        ("31.01.2026", "2026-01-31T00:00:00Z"),
        ("1/31/2026", "2026-01-31T00:00:00Z"),
        ("January 31, 2026", "2026-01-31T00:00:00Z"),
        ("Sat, 31 Jan 2026 09:30:00 +0100", "2026-01-31T08:30:00Z"),
    ],
)
def test_an_unambiguous_spelling_is_read(text, moment):
    assert format_time(parse_time(text)) == moment


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2026", "day-first or month-first"),
        ("0001-01-01T00:00:00+14:00", "out of range"),
        ("2026-02-30", "is not a time"),
        ("2026-01-31 09:30 EST", "is not a time"),
        ("2026-01-31 25:30 PM", "is not a time"),
        ("2026-01-31-05:00", "is not a time"),
        ("", "is not a time"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


@given(
    MOMENTS,
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d %b %Y %H:%M:%S.%f %z", "%Y/%m/%d %I:%M:%S.%f %p %z"]),
)
def test_any_moment_comes_back_from_any_spelling(moment, spelling):
    assert parse_time(moment.strftime(spelling)) == moment


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text())
def test_any_text_is_refused_or_gives_a_time_that_is_safe_to_add_to(text):
    with suppress(ValueError):
        assert (parse_time(text) + timedelta(days=36500)).tzinfo is UTC


@pytest.mark.parametrize(
    ("minutes", "age"), [(-5, "0 min"), (59, "59 min"), (120, "2 h"), (200, "3 h 20 min"), (2880, "2 days")]
)
def test_an_age_is_short(minutes, age):
    assert format_age(timedelta(minutes=minutes)) == age
