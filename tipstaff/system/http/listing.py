"""Many requests: every page of a listing, and the details of many things a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tipstaff.errors import Unavailable
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import OutOfReach, Rejected
from tipstaff.system.progress import progress

T = TypeVar("T")


def pages(
    client: Client,
    path: str,
    shape: Any,
    max_pages: int,
    *,
    page_size: int | None = None,
    rows_of: Callable[[Any], list[Any]] = lambda page: page,
    links_name_any_host: bool = False,
) -> Iterator[Any]:
    """Yields the rows of every page. Raises `Unavailable`, after the rows so far, if it is cut short."""
    first = url = client.api.url + path
    visited: set[str] = set()
    count = 0
    while True:
        visited.add(url)
        page, answer = client.fetch(url, shape)
        rows = rows_of(page) or []
        count += len(rows)
        yield from rows
        if not answer.next_url:
            break
        url, page_size = answer.next_url, len(rows)
        if links_name_any_host:
            url = f"{first.partition('?')[0]}?{url.partition('?')[2]}"
        if url in visited:
            raise _cut_short(first, "its pages lead back to an earlier one")
        if len(visited) >= max_pages:
            raise _cut_short(first, f"it has more than {max_pages} pages", "raise max_pages under sources:")
    if page_size and len(rows) >= page_size:
        # A full last page keeps its ETag when a further page appears, and a 304 need not say so.
        client.confirmed.pop(url, None)
        client.remembered.pop(url, None)
    if answer.total is not None and count < answer.total:
        raise _cut_short(first, f"it ended after {count:,} of {answer.total:,} rows")


def _cut_short(url: str, cause: str, fix: str = "") -> Unavailable:
    return Unavailable(f"the listing {url.partition('?')[0]} was cut short: {cause}", fix=fix)


def unless_absent(rows: Iterator[T], absent: Sequence[int] = (404, 410)) -> Iterator[T]:
    """Yields the rows, or none if the server has no such listing. One that fails part-way still fails."""
    try:
        yield next(rows)
    except StopIteration:
        return
    except Rejected as rejection:
        if rejection.status in absent:
            return
        raise
    yield from rows


def for_each(label: str, items: Sequence[T], visit: Callable[[T], None], at_once: int) -> list[Unavailable]:
    """Visits every item, and gives the failures. Once the server is out of reach, the rest are left."""
    failures: list[Unavailable] = []
    given_up = False

    def attempt(item: T) -> None:
        nonlocal given_up
        try:
            if not given_up:
                visit(item)
        except Unavailable as failure:
            failures.append(failure)
            if isinstance(failure, OutOfReach):
                given_up = True

    with progress(label, len(items)) as advance, ThreadPoolExecutor(max(at_once, 1)) as pool:
        try:
            for _ in pool.map(attempt, items):
                advance(1)
        finally:
            given_up = True
    return sorted(failures, key=lambda failure: failure.message)


def summarise_failures(failures: Sequence[Unavailable]) -> Unavailable:
    others = len({failure.message for failure in failures}) - 1
    more = f" (and {others:,} more)" if others else ""
    return Unavailable(f"read only in part: {failures[0].message}{more}", fix=failures[0].fix)
