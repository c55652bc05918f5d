"""Finds the base of each branch, and how far the branch has landed on it."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.git.commits import independent
from tipstaff.git.cut_points import CutPoint, find_cut_points
from tipstaff.git.landing.results import SearchRequest, SearchResult
from tipstaff.git.reflogs import Tip
from tipstaff.model.branches import Commit, Landing, is_long_lived_name, queued_for
from tipstaff.model.work import PullRequest
from tipstaff.records.history import references
from tipstaff.records.sources import work_readings
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.trunk import load_trunk

_FEWEST_MERGED_INTO = 3
"""Fewer pull requests than this may have been merged into a branch that was only the bottom of a stack."""
_NO_TRUNK = "there is no trunk to compare it with; name one under `trunk` in the policy"
_LONG_LIVED = "it is long-lived: work lands on it"
_BEST_FIRST = ("landed", "empty", "unknown", "unlanded")


class _Landings(Struct):
    of: dict[Tip, Landing] = {}
    commits: dict[str, Commit] = {}
    """Every commit that those name as their own."""


class _LastSearch(Struct):
    """What the last search found."""

    base: str = ""
    tips: frozenset[Tip] = frozenset()
    commits: dict[str, Commit] = {}
    answers: dict[SearchRequest, SearchResult] = {}


class _BaseTips(NamedTuple):
    name: str
    tips: tuple[str, ...]
    """One, unless its copies here and on the remote have diverged."""


class LandingOnBase(NamedTuple):
    landing: Landing
    base: str = ""
    base_tip: str = ""
    commits: Mapping[str, Commit] = {}
    """It has those that the landing names."""


def branch_landings(
    context: Context, tips: Mapping[str, Collection[Tip]], ignored: tuple[str, ...] = ()
) -> dict[tuple[str, Tip], LandingOnBase]:
    """Answers for each tip of each named branch. Changes in the `ignored` folders need not land."""
    if not (long_lived := _long_lived_branches(context)):
        return {
            (name, tip): LandingOnBase(Landing("unknown", _NO_TRUNK)) for name in tips for tip in tips[name]
        }
    work = {name: own for name, own in tips.items() if name not in long_lived}
    bases = _bases_of(context, {name: [tip.commit for tip in own] for name, own in work.items()})
    answers: dict[tuple[str, Tip], dict[_BaseTips, list[LandingOnBase]]] = {
        (name, tip): {} for name, own in work.items() for tip in own
    }
    for base in long_lived.values():
        asking = [
            key
            for key, known in answers.items()
            if base in bases[key[0]] and not any(map(_is_settled, known.get(bases[key[0]][0], ())))
        ]
        if not asking:
            continue
        # Where its copies have diverged and tell the same, the remote's is the one that work must merge with.
        for copy, commit in reversed(list(enumerate(_newest_tips(context, base)))):
            found = landings_on(context, f"{base.name} {copy}", commit, {tip for _, tip in asking}, ignored)
            for name, tip in asking:
                on_base = LandingOnBase(found.of[tip], base.name, commit, found.commits)
                answers[name, tip].setdefault(base, []).append(on_base)
    best = {
        (name, tip): min((it for base in bases[name] for it in known.get(base, ())), key=_rank)
        for (name, tip), known in answers.items()
    }
    for name in tips.keys() - work.keys():
        best |= {
            (name, tip): LandingOnBase(Landing("empty", _LONG_LIVED), name, tip.commit) for tip in tips[name]
        }
    return best


@Record
def current_pulls(context: Context) -> dict[str, PullRequest]:
    """Gives the open pull request of each branch of this repository, or else its last merged one."""
    pulls = (it for it in _pull_requests(context) if it.state != "closed" and not it.fork)
    return {it.branch: it for it in sorted(pulls, key=lambda it: (it.state == "open", it.opened_at))}


def is_landed_on(context: Context, name: str) -> bool:
    """Tells the trunk and the long-lived branches from work, whether or not this clone has them."""
    is_in_use = _merged_into(context)[name] >= _FEWEST_MERGED_INTO and name not in current_pulls(context)
    return name == load_trunk(context).name or is_in_use or is_long_lived_name(name)


@Record
def _merged_into(context: Context) -> Counter[str]:
    return Counter(it.base for it in _pull_requests(context) if it.state == "merged")


def objects_stamp(context: Context) -> str:
    """Gives a key that changes when a shallow or partial clone gains history, which can settle `unknown`."""
    packs = []
    with suppress(OSError):
        packs = os.listdir(os.path.join(context.repo.common_dir, "objects", "pack"))
    return " ".join(
        [*context.repo.shallow_commits(), *sorted(it for it in packs if it.endswith(".promisor"))]
    )


def _is_settled(answer: LandingOnBase) -> bool:
    """Tells whether the answer on a branch's likelier base makes another needless."""
    return answer.landing.state != "unlanded" or bool(answer.landing.reverted_by)


def _rank(answer: LandingOnBase) -> tuple[int, int]:
    """Orders answers, the one to believe first. Either of a base's copies can land a change, or revert it."""
    landing = answer.landing
    return -1 if landing.reverted_by else _BEST_FIRST.index(landing.state), len(landing.remainder)


@Record
def _long_lived_branches(context: Context) -> dict[str, _BaseTips]:
    """Gives the trunk, if there is one, and then the others on which work lands."""
    trunk, tips = load_trunk(context).name, load_trunk(context).tips
    if not (trunk and tips):
        return {}
    found = {trunk: _BaseTips(trunk, tuple(tips))}
    for name, copies in references(context).items():
        if name != trunk and is_landed_on(context, name):
            ours = [it for it in copies if it.remote in ("", context.repo.remote)] or copies[:1]
            found[name] = _BaseTips(name, tuple(dict.fromkeys(it.commit for it in ours)))
    return found


def _bases_of(context: Context, commits: Mapping[str, Collection[str]]) -> dict[str, list[_BaseTips]]:
    """Gives, by name, each branch's base, and then any other on which it may have landed instead."""
    bases = _long_lived_branches(context)
    trunk, *others = bases.values()
    parted = _partings(context, bases, {it for tips in commits.values() for it in tips}) if others else {}
    found = {}
    for name, tips in commits.items():
        pull = current_pulls(context).get(name)
        named = queued_for(name) or (pull.base if pull else "")
        parting = next((parted[tip] for tip in tips if tip in parted), None)
        if named in bases:
            found[name] = [bases[named]]
        elif parting and parting.was_level:
            found[name] = [trunk, bases[parting.base]]
        elif parting:
            found[name] = [bases[parting.base], *([trunk] if parting.is_in_trunk else [])]
        else:
            found[name] = [trunk]
    return found


def _partings(context: Context, bases: Mapping[str, _BaseTips], commits: set[str]) -> dict[str, CutPoint]:
    tips = {name: base.tips for name, base in bases.items()}
    key = quick_digest(repr((tips, sorted(commits), context.repo.shallow_commits())).encode())
    return context.cache.memo(
        "partings", key, dict[str, CutPoint], lambda: find_cut_points(context.repo.common_dir, tips, commits)
    )


def _newest_tips(context: Context, base: _BaseTips) -> list[str]:
    """Drops the copy of a base that is merely behind the other."""
    if len(base.tips) == 1:
        return list(base.tips)
    kept = independent(context.repo.common_dir, base.tips)
    return [tip for tip in base.tips if tip in kept]


def _pull_requests(context: Context) -> list[PullRequest]:
    return [pull for reading in work_readings(context).values() for pull in reading.pull_requests or ()]


def landings_on(
    context: Context, name: str, base: str, tips: Collection[Tip], ignored: tuple[str, ...] = ()
) -> _Landings:
    """Answers for all the tips of one base, whose `name` tells it from others in the cache."""
    if not tips:
        return _Landings()
    entry = f"landings/{quick_digest(os.fsencode(' '.join([name, *ignored])))}"
    stamp = objects_stamp(context)
    last = context.cache.load(entry, _LastSearch, stamp) or _LastSearch()
    if (last.base, last.tips) != (base, frozenset(tips)):
        try:
            last = _search(context.repo.common_dir, base, tips, ignored, last)
        except Unavailable as error:
            return _Landings(dict.fromkeys(tips, Landing("unknown", error.message)))
        context.cache.save(entry, last, stamp)
    # A second question about a tip comes after the first, and has the last word.
    return _Landings({ask.tip: answer.landing for ask, answer in last.answers.items()}, last.commits)


def _search(
    git_dir: str, tip: str, tips: Collection[Tip], ignored: tuple[str, ...], last: _LastSearch
) -> _LastSearch:
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.landing.base import BaseBranch
    from tipstaff.git.landing.revalidation import still_valid_results

    base = BaseBranch(git_dir, tip, ignored)
    base.commits = last.commits
    if last.base == tip:
        base.answers = last.answers
    else:
        with suppress(Unavailable):
            base.answers = still_valid_results(git_dir, base, last.base, last.answers)
    base.landings(tips)
    named = {it: base.commits[it] for answer in base.answers.values() for it in answer.landing.commits}
    return _LastSearch(tip, frozenset(tips), named, base.answers)
