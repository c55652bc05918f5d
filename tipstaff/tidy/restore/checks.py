"""Checks a save's list before anything is done by it."""

import os
import re

from tipstaff.errors import ParseError
from tipstaff.model.saved import SavedWork
from tipstaff.tidy.restore.git import Git
from tipstaff.tidy.store import SavedStore

_OBJECT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def is_branch_name(name: str) -> bool:
    is_plain = name != "HEAD" and not name.startswith("-") and _is_text(name)
    return (
        is_plain
        and Git("/").ask("check-ref-format", "--normalize", f"refs/heads/{name}") == f"refs/heads/{name}"
    )


def _is_text(text: str) -> bool:
    """Tells whether the system can take this as a name."""
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def check_list(store: SavedStore, work: SavedWork) -> None:
    """Refuses a list that no save can have written, before anything is changed."""

    def is_inside(path: str) -> bool:
        parts = path.split("/")
        return _is_text(path) and parts[0].lower() != ".git" and not {"", ".", ".."} & set(parts)

    ids = (*work.wanted_objects, *(it.object for it in work.index if it.mode != "0"))
    texts = (*(it.target for it in work.files), *(it.message for it in work.stashes), work.repository)
    settings = map("".join, (*work.branch_settings, *work.records.worktree_settings))
    reflogs = (work.records.branch_reflog, work.records.head_reflog)
    wrong = [
        *(f"{it.path!r} is no path in a worktree" for it in work.files if not is_inside(it.path)),
        *(f"{it.path!r} is no path in a worktree" for it in work.index if not is_inside(it.path)),
        *(f"{it.mode} is no file's mode" for it in work.files if not 0 <= it.mode <= 0o7777),
        *(
            f"{it.mode!r} is no mode of git's"
            for it in work.index
            if not re.fullmatch("0|1[0-7]{5}", it.mode)
        ),
        *(f"{it!r} is no id of git's" for it in ids if not _OBJECT_ID.fullmatch(it)),
        *(f"{it!r} is no text" for it in (*texts, *settings, *reflogs) if not _is_text(it)),
    ]
    if work.branch is not None and not is_branch_name(work.branch):
        wrong.append(f"{work.branch!r} is no branch's name")
    if not 0 <= work.worktree_mode <= 0o7777:
        wrong.append(f"{work.worktree_mode} is no folder's mode")
    if work.worktree is not None and not (work.worktree[:1] == "/" and _is_text(work.worktree)):
        wrong.append(f"{work.worktree!r} is no worktree's folder")
    if wrong:
        raise ParseError(f"is damaged: {wrong[0]}", path=os.path.join(store.folder, f"{work.id}.json"))
