"""A temporary folder that does not outlive the process that holds it, however that ends."""

import fcntl
import glob
import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from tipstaff.verify.supervisor import always

_PREFIX = "tipstaff-checkout-"
_TRIES = 100


@contextmanager
def held_folder() -> Iterator[str]:
    """Gives a new private folder, and removes it after the block or after a kill."""
    temporary = os.path.realpath(tempfile.gettempdir())
    _sweep(temporary)
    folder = os.path.join(temporary, _PREFIX + secrets.token_hex(6))
    # The clean-up is arranged before the folder exists, so that no kill can come between the two.
    with ExitStack() as lock, always(lambda: remove_folder(folder)):
        lock.callback(os.close, _make_and_lock(folder))
        yield folder


def remove_folder(folder: str) -> None:
    """Removes it even if parts are read-only, or a dying process is still writing there."""
    for _ in range(_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        _open_up(folder)
        time.sleep(0.02)


def _open_up(folder: str) -> None:
    with suppress(OSError):
        if stat.S_ISDIR(os.lstat(folder).st_mode):
            os.chmod(folder, stat.S_IRWXU)
            for name in os.listdir(folder):
                _open_up(os.path.join(folder, name))


def _make_and_lock(folder: str) -> int:
    """Tries again if another run's sweep takes the folder before it is locked."""
    while True:
        os.mkdir(folder, stat.S_IRWXU)
        with suppress(FileNotFoundError):
            held = os.open(folder, os.O_RDONLY)
            fcntl.flock(held, fcntl.LOCK_SH)
            if os.path.exists(folder):
                return held
            os.close(held)


def _sweep(temporary: str) -> None:
    """Removes this user's folders that nothing holds, as a power cut leaves them."""
    for name in glob.glob(f"{_PREFIX}*", root_dir=temporary):
        with suppress(OSError):
            held = os.open(folder := os.path.join(temporary, name), os.O_RDONLY | os.O_NOFOLLOW)
            try:
                if os.fstat(held).st_uid == os.getuid():
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_folder(folder)
            finally:
                os.close(held)
