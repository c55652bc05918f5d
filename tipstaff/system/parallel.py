"""Shares work that keeps a core busy among copies of this process.

`multiprocessing` would do, but importing it and starting its pool takes a tenth of a first run.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

import msgspec

T = TypeVar("T")
R = TypeVar("R")

_MOST_PROCESSES = 8
_BATCHES = 256
"""A batch's number is one byte, which a process takes from a pipe that all share."""


def map_in_processes(
    work: Callable[[T], R],
    items: Sequence[T],
    shape: Any,
    wanted: int,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[tuple[T, R]]:
    """Each item with its result, of type `shape`, in no order. Whatever a copy leaves undone is done here.

    If copies are started, this process calls `meanwhile` before it joins them.
    """
    left = dict(enumerate(items))
    count = min(wanted, len(items), _cores(), _MOST_PROCESSES)
    # A lock that another thread holds would stay locked in the copy.
    if count > 1 and _threads() == 1:
        for number, result in _shared(work, items, shape, count - 1, meanwhile):
            yield left.pop(number), result
    for item in left.values():
        yield item, work(item)


def _threads() -> int:
    return sys.modules["threading"].active_count() if "threading" in sys.modules else 1


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _taken(queue: int, count: int) -> Iterator[int]:
    while batch := os.read(queue, 1):
        yield from range(batch[0], count, _BATCHES)


def _shared(
    work: Callable[[T], R], items: Sequence[T], shape: Any, copies: int, meanwhile: Callable[[], None]
) -> Iterator[tuple[int, R]]:
    queue, filling = os.pipe()
    os.write(filling, bytes(range(min(len(items), _BATCHES))))
    os.close(filling)
    children: dict[int, int] = {}
    try:
        for _ in range(copies):
            answers, answering = os.pipe()
            try:
                children[answers] = os.fork() or _serve(work, items, queue, answering)
            except OSError:
                os.close(answers)
                break
            finally:
                os.close(answering)
        meanwhile()
        for number in _taken(queue, len(items)):
            yield number, work(items[number])
        for answers in children:
            with open(answers, "rb", closefd=False) as file:
                answer = file.read()
            with suppress(msgspec.DecodeError):
                yield from msgspec.msgpack.decode(answer, type=list[tuple[int, shape]])
    finally:
        os.close(queue)
        for answers, child in children.items():
            os.close(answers)
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _serve(work: Callable[[T], R], items: Sequence[T], queue: int, answering: int) -> NoReturn:
    try:
        results = [(number, work(items[number])) for number in _taken(queue, len(items))]
        with open(answering, "wb") as file:
            file.write(msgspec.msgpack.encode(results))
    finally:
        os._exit(0)
