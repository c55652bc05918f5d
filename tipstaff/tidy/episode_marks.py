"""Tells the files that the hooks themselves leave in each worktree from someone's work."""

import os
import re

from tipstaff.errors import ParseError
from tipstaff.formats.files import is_at_or_below, read_bytes
from tipstaff.model.knowledge import LEDGER_FILE, LOCAL

_MARK = re.compile(rb'"event": ?"(?:session\.\w+|knowledge\.derived)"')


def only_marks_episodes(root: str, path: str) -> bool:
    """Says whether a file or folder holds just a local ledger without notes, and what makes git ignore it."""
    full = os.path.join(root, path.removesuffix("/"))
    if not is_at_or_below(path, os.path.dirname(LOCAL)) or os.path.islink(full):
        return False
    try:
        if os.path.isdir(full):
            names = os.listdir(full)
            return all(only_marks_episodes(root, os.path.join(path, it)) for it in names)
        if path == LEDGER_FILE:
            return all(map(_MARK.search, read_bytes(full).splitlines()))
        if path != f"{LOCAL}/.gitignore":
            return False
        # It is needed as long as it has anything to hide.
        others = set(os.listdir(os.path.dirname(full))) - {".gitignore"}
        return all(only_marks_episodes(root, f"{LOCAL}/{it}") for it in others)
    except (OSError, ParseError):
        return False
