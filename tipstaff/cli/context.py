"""Turns the options that commands share into a context. Free of typer, for the quick commands."""

import os
import sys
from datetime import datetime

from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Repo
from tipstaff.model.times import parse_time
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Reach


def change_folder(folder: str) -> None:
    """`-C DIR`: as with git, other paths are then relative to it."""
    sys.argv[0] = os.path.abspath(sys.argv[0])
    if index := os.environ.get("GIT_INDEX_FILE"):
        os.environ["GIT_INDEX_FILE"] = os.path.abspath(index)
    try:
        os.chdir(folder)
    except OSError as error:
        raise BadInput(f"-C {folder}: {error.strerror}") from None


def parse_now(text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise BadInput(f"--now: {error}") from None


def open_context(
    reach: Reach = "network", *, now: str | None = None, policy: str | None = None, offline: bool = False
) -> Context:
    """The repository around the current folder, as its work tree stands."""
    policy_file = os.path.abspath(policy) if policy else None
    return new_context(
        Repo.discover(), "local" if offline else reach, now=parse_now(now), policy_file=policy_file
    )
