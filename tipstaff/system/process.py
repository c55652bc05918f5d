"""Runs git to its end. Importing `subprocess` would cost `watch` more than git itself does."""

import os
import select
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

_CHUNK_BYTES = 1 << 16


class Finished(Struct):
    returncode: int
    stdout: bytes
    stderr: bytes


def start(arguments: Sequence[str], environment: Mapping[str, str]) -> Callable[[bytes], Finished]:
    """Gives a function that feeds the program its input and waits for it. Call that once."""
    (their_input, feed), (output, their_output), (errors, their_errors) = os.pipe(), os.pipe(), os.pipe()
    theirs = (their_input, their_output, their_errors)
    actions = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(theirs)]
    open_ends = {feed, output, errors}
    try:
        child = os.posix_spawnp(arguments[0], list(arguments), environment, file_actions=actions)
    except BaseException:
        _close(open_ends)
        raise
    finally:
        _close(theirs)

    def finish(stdin: bytes) -> Finished:
        try:
            received = _exchange(open_ends, feed, memoryview(stdin))
        finally:
            _close(open_ends)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return Finished(code, b"".join(received[output]), b"".join(received[errors]))

    return finish


def _close(descriptors: Iterable[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _exchange(open_ends: set[int], feed: int, unsent: memoryview) -> dict[int, list[bytes]]:
    """Write and read at once, or a full pipe would stall both sides. Closes each end when it is done."""
    received: dict[int, list[bytes]] = {descriptor: [] for descriptor in open_ends}
    os.set_blocking(feed, False)
    poller = select.poll()
    for descriptor in open_ends:
        poller.register(descriptor, select.POLLOUT if descriptor == feed else select.POLLIN)
    while open_ends:
        for descriptor, _ in poller.poll():
            if descriptor == feed:
                try:
                    unsent = unsent[os.write(feed, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                more = bool(unsent)
            else:
                received[descriptor].append(chunk := os.read(descriptor, _CHUNK_BYTES))
                more = bool(chunk)
            if not more:
                poller.unregister(descriptor)
                open_ends.remove(descriptor)
                os.close(descriptor)
    return received
