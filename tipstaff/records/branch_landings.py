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
    answers: dict[tuple[str, Tip], dict[BaseBranch, list[OnBase]]] = {
        (name, tip): {} for name, own in work.items() for tip in own
    }
    for base in long_lived.values():
        asking = [
            key
            for key, known in answers.items()
            if base in bases[key[0]] and not any(map(_is_settled, known.get(bases[key[0]][0], ())))
        ]
        # Where its copies have diverged and tell the same, the remote's is the one that work must merge with.
        for copy, commit in reversed(list(enumerate(newest_tips(context, base)))) if asking else ():
            found = landings_on(context, f"{base.name} {copy}", commit, {tip for _, tip in asking}, ignored)
            for name, tip in asking:
                on_base = OnBase(found.of[tip], base.name, commit, found.commits)
                answers[name, tip].setdefault(base, []).append(on_base)
    best = {
        (name, tip): min((it for base in bases[name] for it in known.get(base, ())), key=_rank)
        for (name, tip), known in answers.items()
    }
    for name in tips.keys() - work.keys():
        best |= {(name, tip): OnBase(Landing("empty", _LONG_LIVED), name, tip.commit) for tip in tips[name]}
    return best


def _is_settled(answer: OnBase) -> bool:
    """Tells whether the answer on a branch's likelier base makes another needless."""
    return answer.landing.state != "unlanded" or bool(answer.landing.reverted_by)


def _rank(answer: OnBase) -> tuple[int, int]:
    """Where a base's copies have diverged, either can land a change, or revert it."""
    landing = answer.landing
    return -1 if landing.reverted_by else _BEST_FIRST.index(landing.state), len(landing.remainder)
