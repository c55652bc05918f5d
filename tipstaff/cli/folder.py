"""The option `-C DIR`, which every command has."""

import os
import sys
from contextlib import suppress

from tipstaff.errors import BadInput

_left: list[str] = []


def current_folders() -> list[str]:
    """Lists the folder that this command was started in, and the one that `-C` moved it to."""
    return [*_left, os.getcwd()]


def change_folder(folder: str) -> None:
    """Moves into the folder. As with git, other paths are then relative to it."""
    sys.argv[0] = os.path.abspath(sys.argv[0])
    if index := os.environ.get("GIT_INDEX_FILE"):
        os.environ["GIT_INDEX_FILE"] = os.path.abspath(index)
    with suppress(OSError):
        _left.append(os.getcwd())
    try:
        os.chdir(folder)
    except OSError as error:
        raise BadInput(f"-C {folder}: {error.strerror}") from None
