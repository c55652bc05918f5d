"""How far each branch has landed on its own base."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing
from tipstaff.records.bases import BaseBranch, bases_of, long_lived_branches, newest_tips
from tipstaff.records.landings import landings_on
from tipstaff.workspace.context import Context

_NO_TRUNK = "there is no trunk to compare it with; name one under `trunk` in the policy"
_LONG_LIVED = "it is long-lived: work lands on it"
_BEST_FIRST = ("landed", "empty", "unknown", "unlanded")


class OnBase(NamedTuple):
    landing: Landing
    base: str = ""
    base_tip: str = ""
    commits: Mapping[str, Commit] = {}
    """It has those that the landing names."""


def branch_landings(
    context: Context, tips: Mapping[str, Collection[Tip]], ignored: tuple[str, ...] = ()
) -> dict[tuple[str, Tip], OnBase]:
    """Answers for each tip of each named branch. Changes in the `ignored` folders need not land."""
    if not (long_lived := long_lived_branches(context)):
        return {(name, tip): OnBase(Landing("unknown", _NO_TRUNK)) for name in tips for tip in tips[name]}
    work = {name: own for name, own in tips.items() if name not in long_lived}
    bases = bases_of(context, {name: [tip.commit for tip in own] for name, own in work.items()})
    asked: dict[BaseBranch, set[Tip]] = {}
    for name, own in work.items():
        for base in bases[name]:
            asked.setdefault(base, set()).update(own)
    answers = {
        base: [
            (commit, landings_on(context, f"{base.name} {copy}", commit, own, ignored))
            for copy, commit in enumerate(newest_tips(context, base))
        ]
        for base, own in asked.items()
    }
    found = {}
    for name, own in tips.items():
        for tip in own:
            if name in long_lived:
                found[name, tip] = OnBase(Landing("empty", _LONG_LIVED), name, tip.commit)
                continue
            each = (
                OnBase(it.of[tip], base.name, commit, it.commits)
                for base in bases[name]
                for commit, it in answers[base]
            )
            found[name, tip] = min(each, key=lambda it: _rank(it.landing))
    return found


def _rank(landing: Landing) -> tuple[int, int]:
    """Where a base's copies have diverged, either can land a change, or revert it."""
    return -1 if landing.reverted_by else _BEST_FIRST.index(landing.state), len(landing.remainder)
