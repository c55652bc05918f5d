"""When a branch was made, what it was called before, and how its tip has moved."""

import re
from datetime import datetime
from functools import cache, cached_property

from tipstaff.git.checkouts import RENAME
from tipstaff.git.references import LOCAL
from tipstaff.git.reflog_entries import ReflogEntry
from tipstaff.git.reflogs import own_entries
from tipstaff.model.branches import Branch
from tipstaff.workspace.context import Context, Record

_reflogs = Record(lambda context: cache(lambda name: own_entries(context.repo.common_dir, LOCAL + name)))


class Lineage:
    """Times are whole seconds, as git keeps them."""

    def __init__(self, branch: Branch, reflog: list[ReflogEntry]) -> None:
        self._branch = branch
        self.reflog = reflog

    @property
    def made_at(self) -> int | None:
        """Gives the time at which it was cut, if its reflog reaches back so far."""
        is_whole = self.reflog and self.reflog[0].message.startswith("branch: Created from")
        return self.reflog[0].at if is_whole else None

    @cached_property
    def former_names(self) -> dict[str, int]:
        """Gives the time until which it had each of them."""
        renames = (entry for entry in self.reflog if entry.message.startswith("Branch: "))
        return {found[1]: entry.at for entry in renames if (found := re.match(RENAME, entry.message))}

    def was_named(self, name: str | None, at: datetime) -> bool:
        """Tells whether what happened under this name at this time happened to this branch."""
        until = self.former_names.get(name or "")
        had_it = name == self._branch.name or (until is not None and at.timestamp() < until + 1)
        return had_it and not self._is_before_its_time(at)

    def _is_before_its_time(self, at: datetime) -> bool:
        if self.made_at is None or at.timestamp() >= self.made_at or not self._branch.base:
            return False
        # A branch that was deleted and checked out again still has its old commits.
        return not any(commit.authored_at.timestamp() < self.made_at for commit in self._branch.commits)


def lineage_of(context: Context, branch: Branch) -> Lineage:
    return Lineage(branch, _reflogs(context)(branch.name) if branch.local and not branch.detached else [])


def last_move(context: Context, name: str, until: int) -> int:
    """Gives the time at which a branch last moved, up to this one. 0 if its reflog does not say."""
    return max((entry.at for entry in _reflogs(context)(name) if entry.at <= until), default=0)
