"""When the next request may go: rate limits, and the gap between writes."""

import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from tipstaff.model.times import format_age, parse_time
from tipstaff.system.http.failures import OutOfReach
from tipstaff.system.progress import progress

_UNSTATED_WAIT_SECONDS = 60
_LEAST_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 366 * 86400

# By host, not by client: one process may open several clients in turn.
_last_write: dict[str, float] = {}


def stated_wait(headers: Mapping[str, str]) -> float | None:
    """Reads how many seconds the server asks us to wait, by its own clock where it shows one."""
    now = time.time()
    with suppress(ValueError):
        now = parse_time(headers.get("date", "")).timestamp()
    after, reset = headers.get("retry-after", "").strip(), headers.get("x-ratelimit-reset", "")
    with suppress(ValueError):
        return float(after) if after.replace(".", "", 1).isdecimal() else parse_time(after).timestamp() - now
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - now
    return None


class Pace:
    def __init__(self, host: str, max_wait_seconds: float, write_gap_seconds: float) -> None:
        self._host = host
        self._patience = max_wait_seconds
        self._write_gap = write_gap_seconds
        self._resume_at = 0.0
        self._lock = threading.Lock()

    def is_limited(self, status: int, headers: Mapping[str, str], body: bytes) -> bool:
        """Notes what an answer says of limits. True if the request was turned away, and may be repeated."""
        spent = headers.get("x-ratelimit-remaining") == "0"
        refused = status == 429 or (
            status == 403 and (spent or "retry-after" in headers or b"rate limit" in body.lower())
        )
        wait = stated_wait(headers) if refused or spent else None
        if refused:
            wait = _UNSTATED_WAIT_SECONDS if wait is None else max(wait, _LEAST_WAIT_SECONDS)
        if wait:
            with self._lock:
                self._resume_at = max(self._resume_at, time.monotonic() + min(wait, _LONGEST_WAIT_SECONDS))
        return refused

    def wait(self, writing: bool) -> None:
        # Sleeping under the lock holds back every other request too.
        with self._lock:
            wait = self._resume_at - time.monotonic()
            if wait > max(self._patience, 0):
                left = f"{wait:.0f} seconds" if wait < 120 else format_age(timedelta(seconds=wait))
                raise OutOfReach(
                    f"{self._host} is rate-limiting this token for another {left}", fix="run it again then"
                )
            if wait > 0:
                self._patience -= wait
                self._sit_out(wait)
        if writing and self._host in _last_write:
            time.sleep(max(0.0, _last_write[self._host] + self._write_gap - time.monotonic()))

    def _sit_out(self, seconds: float) -> None:
        steps = math.ceil(seconds)
        with progress(f"waiting {steps} s for the rate limit of {self._host}", steps) as advance:
            for _ in range(steps):
                time.sleep(seconds / steps)
                advance(1)

    def wrote(self) -> None:
        _last_write[self._host] = time.monotonic()
