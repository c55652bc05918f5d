"""Finds the stashes that were made on a branch, or in a worktree. Git keeps one list for them all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tipstaff.git.checkouts import RENAME, SWITCH
from tipstaff.git.commits import commit_fields
from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries

_SUBJECT = r"(?:WIP on|On) (\(no branch\)|[^\s:]+):"
_DETACHED = "(no branch)"
_RESET_WITHIN = 5
"""Seconds. To stash is to reset, which the worktree's own reflog records."""


class _Stash(NamedTuple):
    name: str
    branch: str
    head: str
    at: int


class Stashes:
    def __init__(self, common_dir: str) -> None:
        self._common_dir = common_dir
        self._entries: list[ReflogEntry] = []
        self._stashes: list[_Stash] = []

    def made_in(
        self, branch: str | None, tip: str, of_branch: Sequence[ReflogEntry], of_head: Sequence[ReflogEntry]
    ) -> tuple[str, ...]:
        """Names them, given the reflogs of the branch and of the worktree's HEAD."""
        names = {branch, *(it[1] for entry in of_branch if (it := re.match(RENAME, entry.message)))}
        switches = (it.groups() for entry in of_head if (it := re.match(SWITCH, entry.message)))
        visited = {name for names_in_switch in switches for name in names_in_switch}
        heads = {tip, *(it.commit for it in of_head)}

        def is_its_own(stash: _Stash) -> bool:
            if stash.branch in names or (stash.branch == _DETACHED and not branch and stash.head in heads):
                return True
            was_on_it = stash.branch in visited or (stash.branch == _DETACHED and bool(visited))
            resets = (it.at for it in of_head if it.commit == stash.head and it.message.startswith("reset:"))
            return was_on_it and any(abs(at - stash.at) <= _RESET_WITHIN for at in resets)

        return tuple(it.name for it in self._read() if is_its_own(it))

    def _read(self) -> list[_Stash]:
        entries = reflog_entries(self._common_dir, "refs/stash")
        if entries != self._entries:
            rows = commit_fields(self._common_dir, {it.commit for it in entries}, "%H", "%P", "%s")
            commits = {commit: (parents.partition(" ")[0], subject) for commit, parents, subject in rows}
            self._entries, self._stashes = entries, []
            for number, entry in enumerate(reversed(entries)):
                head, subject = commits[entry.commit]
                made_on = re.match(_SUBJECT, subject)
                self._stashes.append(
                    _Stash(f"stash@{{{number}}}", made_on[1] if made_on else "", head, entry.at)
                )
        return self._stashes
