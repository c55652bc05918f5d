"""How branches would merge into their bases and with each other: `base_conflicts` and `collisions`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from typing import TYPE_CHECKING

from msgspec import Struct

from tipstaff.errors import Skip, Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.files import file_stamp
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.conflicts.merge_settings import AttributeFiles, attribute_files, read_merge_settings
from tipstaff.model.branches import Branch, Collision
from tipstaff.model.merges import (
    WHY_NOT_KNOWN,
    BaseMerge,
    has_commits_to_land,
    remainder_start,
)
from tipstaff.records.branch_landings import objects_stamp
from tipstaff.records.branches import load_branches
from tipstaff.records.sources import tracker_folders
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.git.conflicts.finder import ConflictFinder


_MOST_REMEMBERED = 20_000
_merge_settings = Record(lambda context: read_merge_settings(context.repo.common_dir))
_merges_stamp = Record(lambda context: f"{_merge_settings(context).digest} {objects_stamp(context)}")
"""Changes with whatever a merge depends on, apart from its commits."""
_Pair = tuple[str, str]


class _Compared(Struct):
    """Branches with one base, each of which has been compared with all the others."""

    stamps: dict[str, str] = {}
    """By name, how each one was then."""
    conflicts: dict[_Pair, list[str]] = {}
    unsettled: set[_Pair] = set()
    """The pairs for which a later run may know more."""


def base_merges(context: Context, branches: Sequence[Branch]) -> dict[str, BaseMerge]:
    """Merges each branch into its base, and gives the results by the branch's name."""
    keys = {it.name: f"{it.tip} {it.base_tip} {_is_mergeable(it)}" for it in branches if it.base_tip}
    if not keys:
        return {branch.name: BaseMerge() for branch in branches}
    stored = context.cache.load("base-merges", dict[str, BaseMerge], _merges_stamp(context)) or {}
    found = {name: stored[key] for name, key in keys.items() if key in stored}
    if missing := [it for it in branches if it.name in keys and it.name not in found]:
        with suppress(Unavailable):
            answers, unsettled = _merge_into_bases(context, missing)
            found |= answers
            base_tips = {branch.base_tip for branch in branches}
            kept = {key: it for key, it in stored.items() if key.split()[1] in base_tips}
            kept |= {keys[name]: it for name, it in answers.items() if name not in unsettled}
            context.cache.save("base-merges", kept, _merges_stamp(context))
    return {branch.name: found.get(branch.name, BaseMerge()) for branch in branches}


def _is_mergeable(branch: Branch) -> bool:
    return bool(branch.remainder) and branch.state not in ("landed", "unknown")


def _merge_into_bases(context: Context, branches: list[Branch]) -> tuple[dict[str, BaseMerge], set[str]]:
    """Gives the answers, and the names of the branches for which a later run may know more."""
    ancestry = Ancestry(context.repo.common_dir, (tip for it in branches for tip in (it.tip, it.base_tip)))
    bases = {it.name: ancestry.merge_bases(it.base_tip, it.tip) for it in branches}
    is_shallow = bool(context.repo.shallow_commits())
    found = {
        it.name: BaseMerge(
            behind=ancestry.behind(it.tip, it.base_tip) if bases[it.name] or not is_shallow else None
        )
        for it in branches
    }
    merged = [it for it in branches if _is_mergeable(it) and bases[it.name]]
    unsettled = {it.name for it in merged}
    if merged:
        from tipstaff.git.conflicts.finder import Merge  # It imports pygit2.

        with suppress(Unavailable), _open_finder(context) as finder:
            attributes = {tip: _base_attributes(context, tip) for tip in {it.base_tip for it in merged}}
            merges = [Merge(it.base_tip, it.tip, bases[it.name], attributes[it.base_tip]) for it in merged]
            for branch, it in zip(merged, finder.conflicts(merges), strict=True):
                found[branch.name] = BaseMerge(
                    "conflict" if it.files else "clean" if it.is_complete else None,
                    tuple(sorted(it.files)),
                    found[branch.name].behind,
                )
                if it.is_complete:
                    unsettled.remove(branch.name)
    return found, unsettled


@Record
def load_collisions(context: Context) -> list[Collision]:
    active = [
        it for it in load_branches(context) if it.state == "active" and (it.dirty or has_commits_to_land(it))
    ]
    places = {branch.name: place for place, branch in enumerate(active)}
    by_base: dict[str, list[Branch]] = {}
    for branch in active:
        by_base.setdefault(branch.base, []).append(branch)
    found = []
    unsettled: set[_Pair] = set()
    for branches in by_base.values():
        try:
            compared = _compare_branches(context, branches) if len(branches) > 1 else _Compared()
        except Unavailable as error:
            raise Skip(f"the branches cannot be compared: {error.message}") from None
        found += [
            (sorted(map(places.__getitem__, pair)), files) for pair, files in compared.conflicts.items()
        ]
        unsettled |= compared.unsettled
    if unsettled and not found:
        raise Skip(f"cannot tell whether {' and '.join(min(unsettled))} conflict: {WHY_NOT_KNOWN}")
    return [Collision(active[one], active[other], tuple(files)) for (one, other), files in sorted(found)]


def colliding_pairs(context: Context, branches: list[Branch], group: str) -> list[_Pair]:
    """Lists the pairs that collide, among branches of one base. `group` names these in the cache."""
    with suppress(Unavailable):
        if len(branches) > 1:
            return sorted(_compare_branches(context, branches, group).conflicts)
    return []


def _compare_branches(context: Context, branches: list[Branch], group: str = "") -> _Compared:
    """Compares the branches of one base. Only the pairs of which one has changed are looked at again."""
    attributes = _base_attributes(context, branches[0].base_tip or branches[0].tip)
    name = f"collisions-{group}{quick_digest(os.fsencode(branches[0].base))}"
    key = ascii((_merges_stamp(context), attributes, tracker_folders(context)))
    before = context.cache.load(name, _Compared, key) or _Compared()
    now = _Compared({branch.name: _branch_stamp(branch) for branch in branches})
    same = {branch for branch, stamp in now.stamps.items() if before.stamps.get(branch) == stamp}
    now.conflicts = {pair: files for pair, files in before.conflicts.items() if same.issuperset(pair)}
    if pairs := [
        it for it in combinations(sorted(now.stamps), 2) if not same.issuperset(it) or it in before.unsettled
    ]:
        _compare_pairs(context, branches, pairs, attributes, now)
    if now != before:
        context.cache.save(name, now, key)
    return now


def _compare_pairs(
    context: Context, branches: list[Branch], pairs: list[_Pair], attributes: AttributeFiles, into: _Compared
) -> None:
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.conflicts.collisions import CollisionFinder

    with _open_finder(context) as finder:
        collision_finder = CollisionFinder(
            context.repo.common_dir, finder, branches, tracker_folders(context)
        )
        for pair, conflicts in collision_finder.collisions(pairs, attributes).items():
            into.conflicts.pop(pair, None)
            if conflicts.files:
                into.conflicts[pair] = sorted(conflicts.files)
            if not conflicts.is_complete:
                into.unsettled.add(pair)


def _branch_stamp(branch: Branch) -> str:
    files = [(path, file_stamp(os.path.join(branch.worktree or "", path))) for path in branch.uncommitted]
    return quick_digest(ascii((branch.tip, remainder_start(branch), files)).encode())


def _base_attributes(context: Context, base_tip: str) -> AttributeFiles:
    """Gives the attributes that a merge into this commit goes by."""
    known = context.cache.load("base-attributes", dict[str, AttributeFiles]) or {}
    if base_tip not in known:
        known = dict(list(known.items())[-15:]) | {
            base_tip: attribute_files(context.repo.common_dir, base_tip)
        }
        context.cache.save("base-attributes", known)
    return known[base_tip]


@contextmanager
def _open_finder(context: Context) -> Iterator["ConflictFinder"]:
    """Gives a finder of conflicts that remembers its answers from one run to the next."""
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.conflicts.finder import conflict_finder

    before = context.cache.load("merged", dict[str, list[str]], _merges_stamp(context)) or {}
    remembered = dict(before)
    with conflict_finder(context.repo, _merge_settings(context), remembered) as finder:
        yield finder
    if remembered != before:
        context.cache.save(
            "merged", dict(list(remembered.items())[-_MOST_REMEMBERED:]), _merges_stamp(context)
        )
