"""Where a commit left its base, and what it has changed since. It may have several forks."""

from collections.abc import Mapping

from tipstaff.git.commits import Parents
from tipstaff.git.landing.history import BaseHistory, Step
from tipstaff.git.merging import Edit, Merger


class Forks:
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
        return self._twins.get(fork, fork)

    def position(self, fork: str) -> int:
        return self._history.position.get(self.in_base(fork), -1)

    def named_at(self, fork: str) -> int:
        """Gives the position at which the line had the names that a fork has for its files."""
        return self.position(self._history.left_line_at(self.in_base(fork))) if fork else -1

    def entry(self, commit: str) -> Step:
        """Gives the first commit of the line that has this one's fork."""
        return self._history.entry(self.in_base(self.fork(commit)))

    def edits(self, commit: str) -> list[Edit]:
        fork, *others = self._forks[commit]
        edits = list(self._merger.diff(fork, commit).values())
        for other in others:
            start = self._merger.merge_base(fork, other)
            edits = [it for edit in edits if (it := self._beyond(edit, start, other))]
        return edits

    def _beyond(self, edit: Edit, start: str, other: str) -> Edit | None:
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
        for root in sorted(roots, key=self.position, reverse=True) if len(roots) > 1 else roots:
            if not any(self._contains(newer, root) for newer in kept):
                kept.append(root)
        return kept

    def _contains(self, newer: str, older: str) -> bool:
        return self._history.on_line(self.in_base(newer)) or self._merger.merge_base(newer, older) == older
