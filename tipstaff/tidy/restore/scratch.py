"""The private folder in which a restore writes each file before it moves it into place."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tipstaff.formats.files import make_private_folder, open_privately
from tipstaff.tidy.restore.disk import remove_tree
from tipstaff.tidy.store import SavedStore


def clear_scratch(store: SavedStore) -> None:
    """Deletes what a killed restore had begun to write, unless another one is running."""
    if os.path.isdir(_scratch_path(store)):
        with suppress(OSError), scratch_folder(store, fcntl.LOCK_NB):
            pass


def _scratch_path(store: SavedStore) -> str:
    return os.path.join(store.folder, "restoring", "scratch")


@contextmanager
def scratch_folder(store: SavedStore, waiting: int = 0) -> Iterator[str]:
    """Lets one restore run at a time, and gives it an empty private folder."""
    scratch = _scratch_path(store)
    with open(open_privately(f"{scratch}.lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | waiting)
        remove_tree(scratch)
        make_private_folder(scratch)
        try:
            yield scratch
        finally:
            remove_tree(scratch)
