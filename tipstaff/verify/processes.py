"""Runs the programs of one run of the tests, passes on what they print, and ends what they leave behind."""

import mmap
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.verify.environment import variables_for_tests

_MARK = "TIPSTAFF_VERIFY_RUN"
"""Every descendant inherits it, even one that leaves its process group."""
_GRACE_SECONDS = 2
_KEPT_BYTES = 4096
_PIPE_BYTES = 1 << 20
_PID_BYTES = 8


class Processes:
    def __init__(
        self, folder: str, show: Callable[[bytes], None], variables: dict[str, str] | None = None
    ) -> None:
        self._folder = folder
        self._show = show
        self._id = os.urandom(16).hex()
        self._variables = variables_for_tests(variables or {}) | {_MARK: self._id, "PWD": folder}
        # One pipe serves all, since a server that the set-up starts goes on writing to it.
        self._output, self._their_output = os.pipe()
        self._leader = mmap.mmap(-1, _PID_BYTES)
        """The running program's id, in memory that a forked supervisor shares."""
        self.ending = b""
        """The last that the last program printed."""
        self.left_some = False
        """Whether a program that was allowed to has left others running."""

    def run(
        self, arguments: Sequence[str], seconds: float, watch: Callable[[], float], *, may_leave: bool = False
    ) -> int:
        """Gives the program's exit code. Raises `Unavailable` if it cannot start, or runs out of time.

        `watch` is called from time to time meanwhile, and says how many seconds to wait until the next.
        """
        self.ending = b""
        try:
            process = subprocess.Popen(
                arguments,
                cwd=self._folder,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=self._their_output,
                stderr=self._their_output,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            fix = "give each word as an item of its own, as in [make, test]" if " " in arguments[0] else ""
            raise Unavailable(f"{arguments[0]} could not be started: {cause}", fix=fix) from None
        self._leader[:] = process.pid.to_bytes(_PID_BYTES)
        if not self._relay_until_exit(process, time.monotonic() + seconds, watch):
            raise Unavailable(
                f"{arguments[0]} was cut off after {seconds:g} seconds",
                fix="if the tests need longer, raise verify.timeout_minutes on the trunk",
            )
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, 0 if may_leave else signal.SIGKILL)
            self.left_some |= may_leave
        self._leader[:] = bytes(_PID_BYTES)
        if select.select([self._output], [], [], 0)[0]:
            self._relay()
        return process.returncode

    @property
    def is_running(self) -> bool:
        return any(self._leader[:])

    def _relay_until_exit(
        self, process: subprocess.Popen[bytes], deadline: float, watch: Callable[[], float]
    ) -> bool:
        exited, announce = os.pipe()

        def wait() -> None:
            process.wait()
            os.close(announce)

        threading.Thread(target=wait, daemon=True).start()
        next_watch = time.monotonic() + 0.2
        try:
            while True:
                seconds = max(0, min(deadline, next_watch) - time.monotonic())
                ready = select.select([exited, self._output], [], [], seconds)[0]
                if exited in ready:
                    return True
                if time.monotonic() > deadline:
                    return False
                if ready:
                    self._relay()
                if time.monotonic() > next_watch:
                    next_watch = watch() + time.monotonic()
        finally:
            os.close(exited)

    def _relay(self) -> None:
        printed = os.read(self._output, _PIPE_BYTES)
        self.ending = (self.ending + printed)[-_KEPT_BYTES:]
        self._show(printed)

    def end_all(self) -> None:
        """Ends every process of this run. Each is first asked to, so that it can tidy up."""
        import psutil  # A run that ends by itself has no use for it.

        def is_ours(process: psutil.Process) -> bool:
            with suppress(psutil.Error, OSError):
                in_session = self.is_running and os.getsid(process.pid) == int.from_bytes(self._leader[:])
                return in_session or process.environ().get(_MARK) == self._id
            return False

        def is_alive(process: psutil.Process) -> bool:
            with suppress(psutil.Error):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
            return False

        known: set[psutil.Process] = set()
        for ending in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
            for process in filter(is_ours, psutil.process_iter()):
                with suppress(psutil.Error):
                    known.update([process, *process.children(recursive=True)])
            if not (known := set(filter(is_alive, known))):
                return
            for process in known:
                with suppress(psutil.Error):
                    process.send_signal(ending)
            deadline = time.monotonic() + _GRACE_SECONDS
            while any(map(is_alive, known)) and time.monotonic() < deadline:
                time.sleep(0.02)

    def close(self) -> None:
        os.close(self._output)
        os.close(self._their_output)
