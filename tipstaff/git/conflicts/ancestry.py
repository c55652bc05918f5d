"""Where any two of many commits parted, and how far one is behind another, from one walk of history."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.git.commits import git_output, graph

_MOST_ARGUMENTS = 200


class Ancestry:
    """Each tip is a bit, and each commit has the bits of the tips that lead to it."""

    def __init__(self, git_dir: str, tips: Iterable[str]) -> None:
        self._bits = {tip: 1 << place for place, tip in enumerate(sorted(set(tips)))}
        self._counts: Counter[int] = Counter()
        self._meetings: list[tuple[str, int, set[int]]] = []
        from_children: dict[str, set[int]] = {}
        history = graph(git_dir, self._bits, _below_all(git_dir, list(self._bits)))
        for commit, parents in reversed(history.items()):
            children = from_children.pop(commit, set())
            reached_by = self._bits.get(commit, 0)
            for bits in children:
                reached_by |= bits
            if reached_by not in children:
                self._meetings.append((commit, reached_by, children))
            self._counts[reached_by] += 1
            for parent in parents:
                from_children.setdefault(parent, set()).add(reached_by)

    def merge_bases(self, one: str, other: str) -> tuple[str, ...]:
        """Give the latest commits that both lead to, as `git merge-base --all` does."""
        both = self._bits[one] | self._bits[other]
        return tuple(
            commit
            for commit, reached_by, children in self._meetings
            if reached_by & both == both and all(bits & both != both for bits in children)
        )

    def behind(self, tip: str, base: str) -> int:
        """Count the commits of the base that the tip lacks."""
        ours, theirs = self._bits[tip], self._bits[base]
        return sum(count for bits, count in self._counts.items() if bits & theirs and not bits & ours)


def _below_all(git_dir: str, tips: list[str]) -> list[str]:
    """Find where the walk may stop. It goes to the root if the tips are many, or share no commit."""
    with suppress(Unavailable):
        if len(tips) <= _MOST_ARGUMENTS:
            shared = git_output(git_dir, "merge-base", "--octopus", *tips).decode().strip()
            return git_output(git_dir, "rev-parse", f"{shared}^@").decode().split()
    return []
