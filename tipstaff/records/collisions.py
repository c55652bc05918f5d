"""The record `collisions`: the pairs of active branches and worktrees that would conflict."""

import os
from itertools import combinations

from msgspec import Struct

from tipstaff.errors import Skip, Unavailable
from tipstaff.formats.digests import quick_digest
from tipstaff.git.file_stamps import file_stamp
from tipstaff.git.merge_settings import AttributeFiles
from tipstaff.model.branches import Branch, Collision
from tipstaff.model.merges import WHY_NOT_KNOWN, has_commits_to_land, remainder_start
from tipstaff.records.branches import load_branches
from tipstaff.records.history import tracker_folders
from tipstaff.records.merges import base_attributes, merges_stamp, open_finder
from tipstaff.workspace.context import Context, Record

_Pair = tuple[str, str]


class _Compared(Struct):
    """Branches with one base, each of which has been compared with all the others."""

    stamps: dict[str, str] = {}
    """By name, how each one was then."""
    conflicts: dict[_Pair, list[str]] = {}
    unsettled: set[_Pair] = set()
    """The pairs for which a later run may know more."""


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
            compared = _compared(context, branches) if len(branches) > 1 else _Compared()
        except Unavailable as error:
            raise Skip(f"the branches cannot be compared: {error.message}") from None
        found += [
            (sorted(map(places.__getitem__, pair)), files) for pair, files in compared.conflicts.items()
        ]
        unsettled |= compared.unsettled
    if unsettled and not found:
        raise Skip(f"cannot tell whether {' and '.join(min(unsettled))} conflict: {WHY_NOT_KNOWN}")
    return [Collision(active[one], active[other], tuple(files)) for (one, other), files in sorted(found)]


def _compared(context: Context, branches: list[Branch]) -> _Compared:
    """Compare the branches of one base. Only the pairs of which one has changed are looked at again."""
    attributes = base_attributes(context, branches[0].base_tip or branches[0].tip)
    name = f"collisions-{quick_digest(os.fsencode(branches[0].base))}"
    key = ascii((merges_stamp(context), attributes, tracker_folders(context)))
    before = context.cache.load(name, _Compared, key) or _Compared()
    now = _Compared({branch.name: _stamp(branch) for branch in branches})
    same = {branch for branch, stamp in now.stamps.items() if before.stamps.get(branch) == stamp}
    now.conflicts = {pair: files for pair, files in before.conflicts.items() if same.issuperset(pair)}
    if pairs := [
        it for it in combinations(sorted(now.stamps), 2) if not same.issuperset(it) or it in before.unsettled
    ]:
        _compare(context, branches, pairs, attributes, now)
    if now != before:
        context.cache.save(name, now, key)
    return now


def _compare(
    context: Context, branches: list[Branch], pairs: list[_Pair], attributes: AttributeFiles, into: _Compared
) -> None:
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.collisions import Collider

    with open_finder(context) as finder:
        collider = Collider(context.repo.common_dir, finder, branches, tracker_folders(context))
        for pair, conflicts in collider.collisions(pairs, attributes).items():
            into.conflicts.pop(pair, None)
            if conflicts.files:
                into.conflicts[pair] = sorted(conflicts.files)
            if not conflicts.is_complete:
                into.unsettled.add(pair)


def _stamp(branch: Branch) -> str:
    files = [(path, file_stamp(os.path.join(branch.worktree or "", path))) for path in branch.uncommitted]
    return quick_digest(ascii((branch.tip, remainder_start(branch), files)).encode())
