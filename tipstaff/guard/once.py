"""Marks for what is said once a session. They lie outside the repository, which may be what is at fault."""

import os
import time
from contextlib import suppress

from tipstaff.formats.files import make_private_folder
from tipstaff.workspace.stamps import KEPT_SECONDS, forget_old, users_cache_path


def is_first(*subject: str, within: float = KEPT_SECONDS) -> bool:
    """True for only one of the processes that ask. True also if no mark can be made."""
    path = users_cache_path("said", *subject)
    try:
        make_private_folder(os.path.dirname(path))
        with suppress(FileNotFoundError):
            if time.time() - os.stat(path).st_mtime > within:
                os.unlink(path)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        return not (isinstance(error, FileExistsError) and os.path.isfile(path))
    forget_old(os.path.dirname(path))
    return True
