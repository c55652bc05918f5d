"""The time in which a repository was set up, as seen from a session that is older than it.

A repository that was made, copied or restored after a session has times that tell only of that, so the log's
clock cannot be held against them. But the log's file is on the same disk: what is newer than it is a change.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tipstaff.adapters.agents.usage import SessionLogs
from tipstaff.model.times import SECOND
from tipstaff.workspace.context import Context, Record

_MAKING = 10
"""Seconds by which the first files may be older than git's folder."""
_WRITTEN_ONCE = ("description", "hooks", "info", "objects/info", "refs/tags", "config")


class SetUp(NamedTuple):
    """The time from the making of the repository to the writing of the log."""

    since: float = 0
    until: float = 0

    def holds(self, at: float) -> bool:
        return self.since < at <= self.until

    def precedes(self, times: Iterable[float]) -> bool:
        """Says whether a history began with the repository, so that no row of the log can be dated in it."""
        return bool(self.until) and all(at > self.since for at in times if at)


@Record
def _made_at(context: Context) -> float:
    """Tells when git's folder came to this disk, by the oldest of its parts that seldom change."""
    times = []
    for name in _WRITTEN_ONCE:
        with suppress(OSError):
            times.append(os.stat(os.path.join(context.repo.common_dir, name)).st_mtime)
    return min(times, default=0)


def set_up_for(context: Context, logs: SessionLogs, last_at: int) -> SetUp:
    """Gives an empty time for a session that went on in this repository, or whose log was here before it."""
    # A log that was restored may have kept its old time of writing, but not that of its last change.
    made_at, written_at = _made_at(context), max(stamp[3] for _, stamp in logs.logs) / 1e9
    is_older = logs.started_at / SECOND < made_at and last_at / SECOND < made_at + _MAKING
    return SetUp(made_at - _MAKING, written_at) if is_older and made_at <= written_at else SetUp()
