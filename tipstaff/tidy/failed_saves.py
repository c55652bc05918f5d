"""The trace of a save that the guard could not make, since not every agent shows what a hook says.

It lies beside the saved work or, if that cannot be written, in the user's cache.
"""

import json
import os
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tipstaff.errors import ParseError
from tipstaff.formats.digests import sha256_hex
from tipstaff.formats.files import is_at_or_below, read_bytes, user_cache_folder, write_privately
from tipstaff.git.repo import Repo
from tipstaff.model.saved import END_OF_SESSION, END_OF_TURN, ENDINGS, KEPT_FOR, SavedWork
from tipstaff.model.wording import few
from tipstaff.workspace.paths import store_folder

SOME_COMMAND = "a command that may discard work"
"""The reason of a save that failed before the command was understood."""
_NAME = "not-saved"
_CAUSES = {
    "too_large": "too large",
    "out_of_time": "out of time",
    "unreadable": "unreadable",
    "no_space": "the disk is full",
}


class FailedSave(Struct, frozen=True, kw_only=True):
    at: Annotated[datetime, Meta(tz=True)]
    session: str
    reason: str
    """As in `SavedWork`."""
    folder: str
    cause: str = ""
    store: str = ""
    """The repository's folder for tipstaff. It is empty if git did not even name the repository."""


def describe_occasion(reason: str) -> str:
    endings = {END_OF_TURN: "at the end of a turn", END_OF_SESSION: "at the end of a session"}
    return endings.get(reason) or f"before {reason}"


def describe_missed(work: SavedWork) -> str:
    return few(work.missed, lambda it: f"{it.path} ({_CAUSES[it.cause]})")


def record_failure(failure: FailedSave) -> None:
    """Leaves the trace in the first place that can be written, if there is one."""
    for path in _paths(failure):
        with suppress(OSError):
            # The standard library's JSON keeps the bytes of a name that is not UTF-8.
            write_privately(path, json.dumps(msgspec.to_builtins(failure)).encode(), durable=False)
            return


def forget_failure(failure: FailedSave) -> None:
    for path in _paths(failure):
        with suppress(OSError):
            os.unlink(path)


def failed_saves(repo: Repo, now: datetime) -> list[FailedSave]:
    """Lists the repository's failures of the last 30 days, the newest first."""
    found = []
    for path in _traces(repo):
        with suppress(OSError, ParseError, ValueError, RecursionError, msgspec.ValidationError):
            found.append(msgspec.convert(json.loads(read_bytes(path)), FailedSave))
    ours = (it for it in found if now - it.at < KEPT_FOR and _concerns(it, repo))
    return sorted(ours, key=lambda it: it.at, reverse=True)


def expire_failures(repo: Repo, now: datetime) -> None:
    for path in _traces(repo):
        with suppress(OSError):
            if os.lstat(path).st_mtime < (now - KEPT_FOR).timestamp():
                os.unlink(path)


def _concerns(failure: FailedSave, repo: Repo) -> bool:
    if failure.store:
        return failure.store == store_folder(repo)
    return any(is_at_or_below(os.path.realpath(failure.folder), root) for root in repo.worktrees)


def _folders(store: str) -> list[str]:
    return [os.path.join(it, _NAME) for it in (store, user_cache_folder()) if it]


def _paths(failure: FailedSave) -> list[str]:
    """Each wipe has a trace of its own. A worktree's endings share one, since only the last matters."""
    occasion = "" if failure.reason in ENDINGS else failure.at.isoformat()
    name = sha256_hex(ascii((failure.session, failure.folder, occasion)).encode())[:16]
    return [os.path.join(folder, f"{name}.json") for folder in _folders(failure.store)]


def _traces(repo: Repo) -> list[str]:
    paths: list[str] = []
    for folder in _folders(store_folder(repo)):
        with suppress(OSError):
            paths += [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".json")]
    return paths
