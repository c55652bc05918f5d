"""Does a job in a second process, and stops waiting for it in time."""

import faulthandler
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress

_LONGEST_LIFE_SECONDS = 120
_LAST = b"\0"


def answer_within(seconds: float, job: Callable[[Callable[[bytes, bool], bool]], None]) -> tuple[bytes, bool]:
    """Run the job, and give the last line that it sent in time and whether it was done.

    The job sends each line with whether it is the last that matters, and learns whether we still wait.

    A signal could not interrupt a name lookup or a database's lock. And a job that is only slow runs on, so
    that it fills its caches for the next call.
    """
    deadline = time.monotonic() + seconds
    ours, theirs = os.pipe()
    if os.fork() == 0:
        try:
            os.close(ours)
            _detach()
            job(lambda line, is_last: _send(theirs, line, is_last))
        finally:
            os._exit(0)
    os.close(theirs)
    try:
        lines, ended = b"\n", False
        while not ended and select.select([ours], [], [], max(0, deadline - time.monotonic()))[0]:
            lines += (more := os.read(ours, 1 << 16))
            ended = not more or _LAST in lines
        whole, is_last, _ = lines.partition(_LAST)
        return whole.split(b"\n")[-1 if is_last else -2], ended
    finally:
        os.close(ours)


def _send(pipe: int, line: bytes, is_last: bool) -> bool:
    with suppress(BrokenPipeError), open(pipe, "wb", closefd=False) as file:
        file.write(line + (_LAST if is_last else b"\n"))
        file.flush()
        return True
    return False


def _detach() -> None:
    """Leave our streams and process group: whoever started us waits for the one, and may end the other."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    faulthandler.dump_traceback_later(_LONGEST_LIFE_SECONDS, file=nothing, exit=True)
