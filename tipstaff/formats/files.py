"""Bounded reads, atomic writes, and files that only their owner can read."""

import os
import stat
import sys
from contextlib import suppress

from tipstaff.errors import ParseError
from tipstaff.formats import limits


def file_stamp(file: str) -> str:
    """Give a text that changes whenever the file does."""
    try:
        it = os.lstat(file)
    except OSError:
        return "gone"
    return f"{it.st_dev} {it.st_ino} {it.st_mode} {it.st_size} {it.st_mtime_ns} {it.st_ctime_ns}"


_FILE, _FOLDER = 0o600, 0o700
_OTHERS = 0o077


def make_private_folder(path: str) -> None:
    """Makes the folder, and those above it, where they are missing."""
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
    """Gives a descriptor for writing to the file, which is made if it is missing."""
    make_private_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_CREAT | flags, _FILE)
    if stat.S_IMODE(os.fstat(descriptor).st_mode) != _FILE:
        _set_mode(descriptor, _FILE)
    return descriptor


def tighten(path: str) -> None:
    """Takes away what others may do with a file or folder. A link may lead anywhere, and is left alone."""
    if mode := _loose_mode(path):
        _set_mode(path, mode & ~_OTHERS)


def tighten_tree(folder: str) -> None:
    """Tightens a folder and all that it holds. The folder is last, so that an interrupted run is redone."""
    if not os.path.islink(folder):
        for above, folders, files in os.walk(folder, topdown=False):
            for name in (*files, *folders):
                tighten(os.path.join(above, name))
        tighten(folder)


def tighten_if_loose(folder: str) -> None:
    """Tightens the tree if others can get into it. Otherwise this costs a single look."""
    if _loose_mode(folder):
        tighten_tree(folder)


def _loose_mode(path: str) -> int:
    """Gives a path's permissions if others have any, and else 0."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return 0
    return stat.S_IMODE(mode) if mode & _OTHERS and not stat.S_ISLNK(mode) else 0


def _set_mode(path: str | int, mode: int) -> None:
    # Some file systems keep no permissions, and another user's file is not ours to change.
    with suppress(OSError):
        os.chmod(path, mode)


def read_bytes(path: str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
    """Reads a regular file. A link to a device or a pipe is refused, not waited on."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ParseError("is not a regular file")
        if status.st_size > limit:
            raise ParseError(limits.too_large("the file", limit))
        data = os.read(descriptor, status.st_size + 1)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def write_atomically(path: str, data: bytes, *, mode: int | None = None, durable: bool = True) -> None:
    """Replaces the file whole or not at all, keeping its permissions unless `mode` is given."""
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.tmp")
    if mode is None and os.path.exists(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    try:
        # A private file is never open to others, even while it is being written.
        descriptor = os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666 if mode is None else mode)
        with open(descriptor, "wb") as file:
            file.write(data)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def current_umask() -> int:
    mask = os.umask(_OTHERS)
    os.umask(mask)
    return mask


def is_at_or_below(path: str, folder: str) -> bool:
    """Tells whether the path is the folder or lies in it, by their spelling alone."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def user_config_folder() -> str:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(base, "tipstaff")


def user_cache_folder() -> str | None:
    """Gives the folder for what may tell of several projects, or None for a user without a home."""
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    base = os.environ.get("XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser(usual)
    return os.path.join(base, "tipstaff") if os.path.isabs(base) else None
