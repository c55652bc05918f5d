"""Bounded reads and atomic writes."""

import os
import stat
from contextlib import suppress

from tipstaff.errors import ParseError
from tipstaff.formats import limits


def read_bytes(path: str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
    """A regular file's content. A link to a device or a pipe is refused, not waited on."""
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
    """Replace the file whole or not at all, keeping its permissions unless `mode` is given."""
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


def is_at_or_below(path: str, folder: str) -> bool:
    """Compares the two as they are spelt. The folder has no slash at its end."""
    return path == folder or path.startswith(f"{folder}/")


def user_config_folder() -> str:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(base, "tipstaff")
