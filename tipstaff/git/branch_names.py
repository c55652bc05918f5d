"""Which names a branch has had, and when. A branch may be renamed, and a name may be used again."""

import re
from functools import cached_property

from msgspec import Struct

from tipstaff.git.checkouts import RENAME, SWITCH
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.model.times import SECOND

_CREATED = "branch: Created from "
_MERGE = r"merge (\S+): "


class HeldName(Struct, frozen=True):
    """A name, and the time for which it meant this branch, in microseconds since 1970. None sets no bound."""

    name: str
    since: int | None = None
    until: int | None = None


class BranchNames:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    def held_by(self, branch: str) -> list[HeldName]:
        """Lists the names, oldest first. One begins only where this clone saw an earlier branch bear it."""
        entries = reflog_entries(self._repo.common_dir, f"refs/heads/{branch}")
        renames = [(entry.at, it[1], it[2]) for entry in entries if (it := re.match(RENAME, entry.message))]
        first = renames[0][1] if renames else branch
        start = entries[0].message if entries else ""
        # One that was made from a remote's copy goes on with that one's work.
        is_new = start.startswith(_CREATED) and not start.endswith(f"/{first}")
        taken = [(entries[0].at if is_new else 0, first), *((at, new) for at, _, new in renames)]
        ends = [*((at + 1) * SECOND for at, _, _ in renames), None]
        held: list[HeldName] = []
        for (at, name), until in zip(taken, ends, strict=True):
            is_reused = self._first_seen.get(name, at) < at or any(it.name == name for it in held)
            held.append(HeldName(name, at * SECOND if is_reused else None, until))
        return held

    @cached_property
    def _first_seen(self) -> dict[str, int]:
        """When each name was first checked out or merged, here or in the main checkout."""
        seen: dict[str, int] = {}
        names = re.compile(f"{SWITCH}|{_MERGE}")
        for git_dir in {self._repo.git_dir, self._repo.common_dir}:
            for entry in reflog_entries(git_dir, "HEAD"):
                if found := names.match(entry.message):
                    seen |= {it: min(entry.at, seen.get(it, entry.at)) for it in found.groups() if it}
        return seen
