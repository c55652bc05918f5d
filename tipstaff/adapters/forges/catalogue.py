"""Every pull request, or every issue. A long history is read once, and from then on caught up with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from typing import Any, TypeVar

from tipstaff.adapters.forges.shapes import Issue, Pull
from tipstaff.errors import Unavailable
from tipstaff.system.http.client import Answer, Client
from tipstaff.system.progress import progress
from tipstaff.workspace.cache import Cache

Row = TypeVar("Row", Pull, Issue)

LONG_HISTORY = 1000
"""Rows. A shorter listing is cheap enough to read whole every time."""
_OVERLAP = timedelta(hours=2)
"""A row can change behind a read that is under way, and no read takes this long."""


def read_catalogue(
    cache: Cache,
    name: str,
    key: str,
    shape: Any,
    listing: Callable[[str], Iterator[Row]],
    changed_since: Callable[[datetime], Iterator[Row]],
) -> tuple[list[Row], list[Unavailable]]:
    """Gives as many rows as could be read, and why the rest could not. `listing` takes `all` or `open`."""
    file = "forge-" + name.replace(" ", "-")
    earlier: list[Row] = cache.load(file, shape, key) or []
    newest = max((row.updated_at for row in earlier if row.updated_at), default=None)
    rows = chain(listing("open"), changed_since(newest - _OVERLAP)) if newest else listing("all")
    found = {row.number: row for row in earlier if newest and row.state != "open"}
    failures = []
    try:
        with progress(name) as advance:
            for row in rows:
                found[row.number] = row
                advance(1)
    except Unavailable as failure:
        failures.append(failure)
    ordered = [found[number] for number in sorted(found)]
    if not failures and len(ordered) >= LONG_HISTORY and ordered != earlier:
        cache.save(file, ordered, key)
    return ordered, failures


def while_newer_than(rows: Iterator[Row], since: datetime) -> Iterator[Row]:
    """Yields the start of a listing that has the latest change first."""
    for row in rows:
        if row.updated_at and row.updated_at < since:
            return
        yield row


@contextmanager
def keeping_etags(client: Client, cache: Cache, name: str, failures: Sequence[Unavailable]) -> Iterator[None]:
    """Keep the ETags of the requests made inside between runs. `failures` is looked at afterwards."""
    before = cache.load(name, dict[str, Answer]) or {}
    client.remembered, client.confirmed = before, {}
    yield
    # What a failed run did not reach is kept, so that runs cut off by a rate limit add up.
    kept = before | client.confirmed if failures else client.confirmed
    if kept != before:
        cache.save(name, kept)
    client.remembered = kept
