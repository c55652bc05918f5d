"""How branches would merge into their bases. It is found out only for those that are asked about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tipstaff.errors import Unavailable
from tipstaff.git.ancestry import Ancestry
from tipstaff.git.merge_settings import AttributeFiles, attribute_files, read_merge_settings
from tipstaff.model.branches import Branch
from tipstaff.model.merges import BaseMerge
from tipstaff.records.landings import objects_stamp
from tipstaff.workspace.context import Context, Record

if TYPE_CHECKING:
    from tipstaff.git.conflicts import ConflictFinder

_MOST_REMEMBERED = 20_000

merge_settings = Record(lambda context: read_merge_settings(context.repo.common_dir))
merges_stamp = Record(lambda context: f"{merge_settings(context).digest} {objects_stamp(context)}")
"""Changes with whatever a merge depends on, apart from its commits."""


def base_merges(context: Context, branches: Sequence[Branch]) -> dict[str, BaseMerge]:
    """Merge each branch into its base, and give the results by the branch's name."""
    keys = {it.name: f"{it.tip} {it.base_tip} {_is_mergeable(it)}" for it in branches if it.base_tip}
    if not keys:
        return {branch.name: BaseMerge() for branch in branches}
    stored = context.cache.load("base-merges", dict[str, BaseMerge], merges_stamp(context)) or {}
    found = {name: stored[key] for name, key in keys.items() if key in stored}
    if missing := [it for it in branches if it.name in keys and it.name not in found]:
        with suppress(Unavailable):
            answers, unsettled = _merge_into_bases(context, missing)
            found |= answers
            base_tips = {branch.base_tip for branch in branches}
            kept = {key: it for key, it in stored.items() if key.split()[1] in base_tips}
            kept |= {keys[name]: it for name, it in answers.items() if name not in unsettled}
            context.cache.save("base-merges", kept, merges_stamp(context))
    return {branch.name: found.get(branch.name, BaseMerge()) for branch in branches}


def base_attributes(context: Context, base_tip: str) -> AttributeFiles:
    """Give the attributes that a merge into this commit goes by."""
    known = context.cache.load("base-attributes", dict[str, AttributeFiles]) or {}
    if base_tip not in known:
        known = dict(list(known.items())[-15:]) | {
            base_tip: attribute_files(context.repo.common_dir, base_tip)
        }
        context.cache.save("base-attributes", known)
    return known[base_tip]


@contextmanager
def open_finder(context: Context) -> Iterator["ConflictFinder"]:
    """Give a finder of conflicts that remembers its answers from one run to the next."""
    # pygit2 takes longer to import than a run that finds every answer in the cache.
    from tipstaff.git.conflicts import conflict_finder

    before = context.cache.load("merged", dict[str, list[str]], merges_stamp(context)) or {}
    remembered = dict(before)
    with conflict_finder(context.repo, merge_settings(context), remembered) as finder:
        yield finder
    if remembered != before:
        context.cache.save(
            "merged", dict(list(remembered.items())[-_MOST_REMEMBERED:]), merges_stamp(context)
        )


def _is_mergeable(branch: Branch) -> bool:
    return bool(branch.remainder) and branch.state not in ("landed", "unknown")


def _merge_into_bases(context: Context, branches: list[Branch]) -> tuple[dict[str, BaseMerge], set[str]]:
    """Give the answers, and the names of the branches for which a later run may know more."""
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
        from tipstaff.git.conflicts import Merge

        with suppress(Unavailable), open_finder(context) as finder:
            attributes = {tip: base_attributes(context, tip) for tip in {it.base_tip for it in merged}}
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
