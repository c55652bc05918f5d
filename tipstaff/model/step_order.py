"""The order in which to take the branches' next steps."""

from collections.abc import Mapping, Sequence

from tipstaff.model.branches import Branch
from tipstaff.model.next_steps import Next

NEAREST_FIRST: tuple[Next, ...] = ("land", "verify", "rebase", "mend", "commit", "prune", "wait")
Size = tuple[int, int]
"""A number of commits, and of changed lines."""


def left_to_redo(collides_with: Mapping[str, Sequence[str]], sizes: Mapping[str, Size]) -> dict[str, Size]:
    """Gives, by name, how much work would have to be rebased if that branch landed first."""
    return {
        name: (sum(sizes[it][0] for it in others), sum(sizes[it][1] for it in others))
        for name, others in collides_with.items()
    }


def in_order(branches: Sequence[Branch], steps: Mapping[str, Next], redo: Mapping[str, Size]) -> list[Branch]:
    """Sorts by step and then by what is left to redo. No branch comes before the one that it is built on."""
    waiting = sorted(
        branches, key=lambda it: (NEAREST_FIRST.index(steps[it.name]), redo.get(it.name, (0, 0)))
    )
    places = {branch.name: place for place, branch in enumerate(waiting)}
    lower = {branch.name: branch.stacked_on for branch in branches}

    def place_in_stack(branch: Branch) -> tuple[int, int]:
        stack = [branch.name]
        # Pull requests can be for each other's branches.
        while (below := lower[stack[-1]]) and below in places and below not in stack:
            stack.append(below)
        return max(places[name] for name in stack), len(stack)

    return sorted(waiting, key=place_in_stack)
