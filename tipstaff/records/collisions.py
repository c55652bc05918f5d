"""The record `collisions`: the pairs of active branches and worktrees that would conflict."""

from itertools import combinations

from tipstaff.errors import Skip, Unavailable
from tipstaff.model.branches import Branch, Collision
from tipstaff.records.branches import load_branches
from tipstaff.records.history import tracker_folders
from tipstaff.workspace.context import Context, Record


@Record
def load_collisions(context: Context) -> list[Collision]:
    active = [branch for branch in load_branches(context) if branch.state == "active"]
    bookkeeping = tracker_folders(context)
    changing: dict[str, list[int]] = {}
    for index, branch in enumerate(active):
        for path in {*(branch.files if branch.remainder else ()), *branch.uncommitted}:
            if not path.startswith(bookkeeping):
                changing.setdefault(path, []).append(index)
    shared: dict[tuple[int, int], set[str]] = {}
    for path, indexes in changing.items():
        for pair in combinations(indexes, 2):
            shared.setdefault(pair, set()).add(path)
    pairs = [(active[one], active[other], shared[one, other]) for one, other in sorted(shared)]
    return _colliding(context, pairs) if pairs else []


def _colliding(context: Context, pairs: list[tuple[Branch, Branch, set[str]]]) -> list[Collision]:
    before = context.cache.load("collisions", dict[str, list[str]]) or {}
    known, found, collider = {}, [], None
    for one, other, files in pairs:
        key = " ".join([one.tip, one.fork, other.tip, other.fork, str(len(files))])
        is_committed = files.isdisjoint(one.uncommitted) and files.isdisjoint(other.uncommitted)
        if not is_committed or (conflicts := before.get(key)) is None:
            # pygit2 takes longer to import than a run that finds every answer in the cache.
            from tipstaff.git.collisions import Collider

            try:
                collider = collider or Collider(context.repo.common_dir)
                conflicts = collider.conflicts(one, other, files)
            except Unavailable as error:
                raise Skip(f"{one.name} and {other.name} cannot be compared: {error.message}") from None
        if is_committed:
            known[key] = conflicts
        if conflicts:
            found.append(Collision(one, other, tuple(conflicts)))
    if known != before:
        context.cache.save("collisions", known)
    return found
