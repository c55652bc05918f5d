"""Which commits are a tip's own, also once they are part of the base."""

from collections.abc import Mapping
from typing import NamedTuple

from tipstaff.git.commits import Parents, walk
from tipstaff.git.landing.history import BaseHistory
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit


class Own(NamedTuple):
    commits: list[str]
    """The newest comes first."""
    roots: set[str]
    """The commits that they stand on."""


def own_outside(outside: Parents, commit: str) -> Own:
    """Gives those of a tip that is not part of the base."""
    return Own(*walk(outside, commit, outside.__contains__))


def own_inside(history: BaseHistory, tip: Tip, known: Mapping[str, Commit]) -> Own:
    """Gives those of a tip that is part of the base. `known` has the commits of `recent_line`."""
    if tip.unused:
        return Own([], set())
    if not history.on_line(tip.commit):
        index = history.entered[tip.commit]
        return Own(*walk(history.parents, tip.commit, lambda commit: history.entered[commit] == index))
    # After a fast-forward the graph no longer shows where the branch began.
    made = [it for it in recent_line(history, tip) if it in tip.made or known[it].subject in tip.made]
    if not made:
        # It has landed, and followed the base since.
        last = next((commit for commit in reversed(tip.made) if commit in history.entered), None)
        if last is None:
            return Own([], set())
        if not history.on_line(last):
            return own_inside(history, Tip(last), known)
        made = [commit for commit in recent_line(history, Tip(last, tip.made)) if commit in tip.made]
    return Own(made, set(history.parents[made[-1]][:1]))


def recent_line(history: BaseHistory, tip: Tip) -> list[str]:
    """Lists the commits of the line that may have been made on this branch, newest first."""
    if not history.on_line(tip.commit):
        return []
    end = history.entered[tip.commit] + 1
    return history.line[max(end - len(tip.made), 0) : end][::-1]
