"""The branch that each branch is meant for: the trunk, or a long-lived one."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from tipstaff.formats.digests import quick_digest
from tipstaff.git.commits import independent
from tipstaff.git.lines import Parting, partings
from tipstaff.model.long_lived import is_long_lived_name, queued_for
from tipstaff.model.work import PullRequest
from tipstaff.records.history import references, trunk_tips
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context, Record

_FEWEST_MERGED_INTO = 3
"""Fewer pull requests than this may have been merged into a branch that was only the bottom of a stack."""


class BaseBranch(NamedTuple):
    name: str
    tips: tuple[str, ...]
    """One, unless its copies here and on the remote have diverged."""


@Record
def pulls_by_branch(context: Context) -> dict[str, PullRequest]:
    """Gives the open pull request of each branch of this repository, or else its last merged one."""
    pulls = (it for it in _pull_requests(context) if it.state != "closed" and not it.fork)
    return {it.branch: it for it in sorted(pulls, key=lambda it: (it.state == "open", it.opened_at))}


@Record
def long_lived_branches(context: Context) -> dict[str, BaseBranch]:
    """Gives the trunk, if there is one, and then the others on which work lands."""
    trunk, tips = trunk_tips(context)
    if not (trunk and tips):
        return {}
    merged_into = Counter(it.base for it in _pull_requests(context) if it.state == "merged")
    found = {trunk: BaseBranch(trunk, tuple(tips))}
    for name, copies in references(context).items():
        is_in_use = merged_into[name] >= _FEWEST_MERGED_INTO and name not in pulls_by_branch(context)
        if name != trunk and (is_in_use or is_long_lived_name(name)):
            ours = [it for it in copies if it.remote in ("", context.repo.remote)] or copies[:1]
            found[name] = BaseBranch(name, tuple(dict.fromkeys(it.commit for it in ours)))
    return found


def newest_tips(context: Context, base: BaseBranch) -> list[str]:
    """Drops the copy of a base that is merely behind the other."""
    if len(base.tips) == 1:
        return list(base.tips)
    kept = independent(context.repo.common_dir, base.tips)
    return [tip for tip in base.tips if tip in kept]


def bases_of(context: Context, commits: Mapping[str, Collection[str]]) -> dict[str, list[BaseBranch]]:
    """Gives, by name, each branch's base, and then any other on which it may have landed instead."""
    bases = long_lived_branches(context)
    trunk, *others = bases.values()
    parted = _partings(context, bases, {it for tips in commits.values() for it in tips}) if others else {}
    found = {}
    for name, tips in commits.items():
        pull = pulls_by_branch(context).get(name)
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


def _partings(context: Context, bases: Mapping[str, BaseBranch], commits: set[str]) -> dict[str, Parting]:
    tips = {name: base.tips for name, base in bases.items()}
    key = quick_digest(repr((tips, sorted(commits), context.repo.shallow_commits())).encode())
    return context.cache.memo(
        "partings", key, dict[str, Parting], lambda: partings(context.repo.common_dir, tips, commits)
    )


def _pull_requests(context: Context) -> list[PullRequest]:
    readings = (state.reading for state in read_sources(context) if state.reading)
    return [pull for reading in readings for pull in reading.pull_requests or ()]
