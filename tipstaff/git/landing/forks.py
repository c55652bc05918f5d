"""Which commits are a tip's own, where they left the base, and what they have changed since."""

from collections.abc import Mapping
from typing import NamedTuple

from tipstaff.git.commits import Parents, walk
from tipstaff.git.landing.history import BaseHistory, HistoryStep
from tipstaff.git.merging import FileEdit, Merger
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit


class OwnCommits(NamedTuple):
    commits: list[str]
    """The newest comes first."""
    roots: set[str]
    """The commits that they stand on."""


def own_outside(outside: Parents, commit: str) -> OwnCommits:
    """Gives the own commits of a tip that is not part of the base."""
    return OwnCommits(*walk(outside, commit, outside.__contains__))


def own_inside(history: BaseHistory, tip: Tip, known: Mapping[str, Commit]) -> OwnCommits:
    """Gives the own commits of a tip that is part of the base. `known` has those of `recent_line`."""
    if tip.unused:
        return OwnCommits([], set())
    if not history.on_line(tip.commit):
        index = history.entered[tip.commit]
        return OwnCommits(*walk(history.parents, tip.commit, lambda commit: history.entered[commit] == index))
    # After a fast-forward the graph no longer shows where the branch began.
    made = [it for it in recent_line(history, tip) if it in tip.made or known[it].subject in tip.made]
    if not made:
        # It has landed, and followed the base since.
        last = next((commit for commit in reversed(tip.made) if commit in history.entered), None)
        if last is None:
            return OwnCommits([], set())
        if not history.on_line(last):
            return own_inside(history, Tip(last), known)
        made = [commit for commit in recent_line(history, Tip(last, tip.made)) if commit in tip.made]
    return OwnCommits(made, set(history.parents[made[-1]][:1]))


def recent_line(history: BaseHistory, tip: Tip) -> list[str]:
    """Lists the commits of the line that may have been made on this branch, newest first."""
    if not history.on_line(tip.commit):
        return []
    end = history.entered[tip.commit] + 1
    return history.line[max(end - len(tip.made), 0) : end][::-1]


class Forks:
    """Where each of a tip's own commits left the base. One that merged the base in may have several forks."""

    def __init__(self, history: BaseHistory, merger: Merger, own: Parents, twins: Mapping[str, str]) -> None:
        """`own` has parents before children. `twins` has the base's commit for each former one."""
        self._history, self._merger, self._twins = history, merger, twins
        self._forks: dict[str, list[str]] = {}
        for commit, parents in own.items():
            roots = {root for parent in parents for root in self._forks.get(parent, (parent,))}
            self._forks[commit] = self._newest(roots)

    def fork(self, commit: str) -> str:
        """Gives the last of the base's commits that this one has, or nothing if it has none."""
        return "".join(self._forks[commit][:1])

    def in_base(self, fork: str) -> str:
        """Gives the base's present copy of a commit, which differs if its history was rewritten."""
        return self._twins.get(fork, fork)

    def position(self, fork: str) -> int:
        return self._history.position.get(self.in_base(fork), -1)

    def named_at(self, fork: str) -> int:
        """Gives the position at which the line had the names that a fork has for its files."""
        return self.position(self._history.left_line_at(self.in_base(fork))) if fork else -1

    def entry(self, commit: str) -> HistoryStep:
        """Gives the first commit of the line that has this one's fork."""
        return self._history.entry(self.in_base(self.fork(commit)))

    def edits(self, commit: str) -> list[FileEdit]:
        """Lists what a commit has changed since its forks."""
        fork, *others = self._forks[commit]
        edits = list(self._merger.diff(fork, commit).values())
        for other in others:
            start = self._merger.merge_base(fork, other)
            edits = [it for edit in edits if (it := self._without_other_fork(edit, start, other))]
        return edits

    def _without_other_fork(self, edit: FileEdit, start: str, other: str) -> FileEdit | None:
        """Takes from an edit what a second fork has brought."""
        merger = self._merger
        was, brought = merger.version(start, edit.path) if start else None, merger.version(other, edit.path)
        if brought == was:
            return edit
        if edit.old == was:
            return None if brought == edit.new else edit._replace(old=brought)
        if merger.three_way(was, edit.old, brought) == "conflict":
            return None if brought == edit.new else edit
        is_their_merge = edit.new and merger.merged(was, edit.old, brought) == merger.content(edit.new)
        return None if is_their_merge else edit

    def _newest(self, roots: set[str]) -> list[str]:
        """Drops each root that another one contains. The newest comes first."""
        kept: list[str] = []
        for root in sorted(roots, key=self.position, reverse=True):
            if not any(self._contains(newer, root) for newer in kept):
                kept.append(root)
        return kept

    def _contains(self, newer: str, older: str) -> bool:
        return self._history.on_line(self.in_base(newer)) or self._merger.merge_base(newer, older) == older
