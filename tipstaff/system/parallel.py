"""Shares work that keeps a core busy among copies of this process."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 8
_SHARES = 64

_work: Callable[[Any], Any]
"""Set in each copy, which inherits the function: a closure cannot be sent to it."""


def map_in_processes(
    work: Callable[[T], R], items: Sequence[T], wanted: int, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[tuple[T, R]]:
    """Gives each item with its result, in no order. Whatever the copies leave undone is done here.

    If copies are started, this process calls `meanwhile` before it waits for them.
    """
    left = dict(enumerate(items))
    count = min(wanted, len(items), _cores(), _MOST_PROCESSES)
    # A lock that another thread holds would stay locked in the copy.
    if count > 1 and threading.active_count() == 1:
        for number, result in _in_copies(lambda number: work(items[number]), len(items), count, meanwhile):
            yield left.pop(number), result
    for item in left.values():
        yield item, work(item)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_copies(
    work: Callable[[int], R], total: int, copies: int, meanwhile: Callable[[], None]
) -> Iterator[tuple[int, R]]:
    # A warm `usage` or `watch` starts no copy, and these take a fifth of its time to import.
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    # A sandbox may refuse processes or semaphores, and a copy may be killed.
    with suppress(OSError, NotImplementedError, BrokenExecutor):
        pool = ProcessPoolExecutor(copies, get_context("fork"), _begin, (work, os.getpid()))
        try:
            shares = [pool.submit(_do, range(first, total, _SHARES)) for first in range(min(total, _SHARES))]
            meanwhile()
            for share in as_completed(shares):
                yield from share.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any], parent: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pool would leave a copy waiting for ever, with our output open, if its parent were killed.
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _do(numbers: range) -> list[tuple[int, Any]]:
    return [(number, _work(number)) for number in numbers]
