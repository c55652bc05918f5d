"""Files and folders that only their owner can read, whatever the umask."""

import os
import stat
from contextlib import suppress

from tipstaff.formats.files import write_atomically

_FILE, _FOLDER = 0o600, 0o700
_OTHERS = 0o077


def make_private_folder(path: str) -> None:
    """Make the folder, and those above it, where they are missing."""
    if not path or os.path.isdir(path):
        return
    make_private_folder(os.path.dirname(path))
    with suppress(FileExistsError):
        os.mkdir(path, _FOLDER)
        _set_mode(path, _FOLDER)


def write_privately(path: str, data: bytes, *, durable: bool = True) -> None:
    make_private_folder(os.path.dirname(path))
    write_atomically(path, data, mode=_FILE, durable=durable)


def open_privately(path: str, flags: int = os.O_WRONLY) -> int:
    """Give a descriptor for writing to the file, which is made if it is missing."""
    make_private_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_CREAT | flags, _FILE)
    if stat.S_IMODE(os.fstat(descriptor).st_mode) != _FILE:
        _set_mode(descriptor, _FILE)
    return descriptor


def tighten(path: str) -> None:
    """Take away what others may do with this file or folder. A link may lead anywhere, and is left alone."""
    if mode := _loose_mode(path):
        _set_mode(path, mode & ~_OTHERS)


def tighten_tree(folder: str) -> None:
    """Tighten a folder and all that it holds. The folder comes last, so that an interrupted run is redone."""
    if not os.path.islink(folder):
        for above, folders, files in os.walk(folder, topdown=False):
            for name in (*files, *folders):
                tighten(os.path.join(above, name))
        tighten(folder)


def tighten_if_loose(folder: str) -> None:
    """Tighten the tree if others can get into it. Otherwise this costs a single look."""
    if _loose_mode(folder):
        tighten_tree(folder)


def _loose_mode(path: str) -> int:
    """Give its permissions if others have any, and else 0."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return 0
    return stat.S_IMODE(mode) if mode & _OTHERS and not stat.S_ISLNK(mode) else 0


def _set_mode(path: str | int, mode: int) -> None:
    # Some file systems keep no permissions, and another user's file is not ours to change.
    with suppress(OSError):
        os.chmod(path, mode)
