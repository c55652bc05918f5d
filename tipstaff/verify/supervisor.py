"""Sees that a clean-up is done however this process ends, even by SIGKILL."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextmanager
def always(clean_up: Callable[[], None]) -> Iterator[None]:
    """Calls `clean_up` after the block. If this process is killed first, a copy that was forked here does.

    The copy sees memory as it was on entry. Of nested blocks, the inner one is cleaned up first.
    """
    lifeline, held = os.pipe()
    if not (watcher := os.fork()):
        os.close(held)
        _clean_up_at_death(lifeline, clean_up)
    os.close(lifeline)
    heeded = [it for it in _ENDINGS if signal.getsignal(it) == signal.SIG_DFL]
    try:
        for ending in heeded:
            signal.signal(ending, _exit)
        yield
    finally:
        # A second Ctrl-C waits, or it would leave the job half done.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
        try:
            clean_up()
        finally:
            os.kill(watcher, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(watcher, 0)
            os.close(held)
            for ending in heeded:
                signal.signal(ending, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _exit(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)


def _clean_up_at_death(lifeline: int, clean_up: Callable[[], None]) -> NoReturn:
    try:
        # A kill of the whole process group must not reach it.
        os.setsid()
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_IGN)
        os.read(lifeline, 1)
        clean_up()
    finally:
        os._exit(0)
