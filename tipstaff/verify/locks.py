"""Lets one run at a time have a worktree, or a content. A lock goes with the process that holds it."""

import fcntl
import os
import time
from collections.abc import Callable

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import open_privately
from tipstaff.git.repo import Repo
from tipstaff.workspace.paths import store_folder

_RETRY_SECONDS = 0.05


def lock_file(repo: Repo) -> str:
    return os.path.join(store_folder(repo), "verify.lock")


class RunLocks:
    """Each name is one byte of one empty file, so that no file is left for it."""

    def __init__(self, repo: Repo, wait_seconds: float, on_wait: Callable[[], None]) -> None:
        self._file = open_privately(lock_file(repo))
        self._deadline = time.monotonic() + wait_seconds
        self._on_wait = on_wait
        self._has_waited = False

    def take(self, *name: str) -> None:
        byte = int(quick_digest(os.fsencode("\0".join(name)))[:15], 16)
        while True:
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
                return
            except (BlockingIOError, PermissionError):
                if time.monotonic() > self._deadline:
                    raise Unavailable("another run on these files has outlasted its time limit") from None
            if not self._has_waited:
                self._has_waited = True
                self._on_wait()
            time.sleep(_RETRY_SECONDS)

    def close(self) -> None:
        os.close(self._file)
