"""Reads `git log`."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime

from tipstaff.git.repo import Repo

_LAST_SECOND = 253_402_300_799


def from_timestamp(seconds: float) -> datetime:
    """Turns a commit's or a file's time, which can be any number, into a date."""
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_SECOND), UTC)


def changed_files(
    repo: Repo, *selection: str, commits: list[str] | None = None
) -> Iterator[tuple[str, int, list[str]]]:
    """Yields each commit of a `git log`, with its time and the files that it changed."""
    # A merge that is asked for by name stands for all that it brought in.
    merges = ("-m", "--first-parent") if commits else ()
    options = ("-z", "--root", "--name-only", "--no-renames", "--format=/%H %ct", *merges)
    listing = repo.output("log", *options, *selection, stdin="\n".join(commits or ()).encode())
    # No path starts with a slash, so it marks a commit.
    for entry in os.fsdecode(b"\0" + listing).split("\0/")[1:]:
        header, _, names = entry.partition("\0")
        commit, _, at = header.partition(" ")
        yield commit, int(at or 0), [name for name in names.removeprefix("\n").split("\0") if name]
