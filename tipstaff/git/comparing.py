"""How one change stands to another: held in it, a rival to it, or other work."""

from collections.abc import Mapping

from tipstaff.git.by_products import is_by_product
from tipstaff.git.landing import Base
from tipstaff.git.merging import Change
from tipstaff.git.rivalry import redone_files
from tipstaff.model.branches import Commit, Landing
from tipstaff.model.landing import Relation


def relation(
    git_dir: str, base: Base, ours: Landing, theirs: Landing, bookkeeping: tuple[str, ...]
) -> Relation:
    """Tells how ours stands to theirs, each from its `start`.

    A conflict inside the `bookkeeping` folders makes no rivals: all work changes those.
    """
    merger = base.merger
    change, other = (merger.change(it.start, it.commits[0]) for it in (ours, theirs))
    outcome = merger.merge(change, other.tip)
    is_below = change.tip in theirs.commits
    # If theirs has these very commits, a conflict only means that it went on to rework them.
    is_reworked = outcome == "conflict" and is_below and not _was_dropped(base, change, other)
    if change.edits and (outcome == "same" or is_reworked):
        return Relation("contained", is_below=is_below)
    if outcome != "conflict":
        return Relation("other")
    change, other = _substance(change.without(bookkeeping)), _substance(other.without(bookkeeping))
    shared = change.files & other.files
    if len(shared) * 2 <= len(change.files) or len(shared) * 2 < len(other.files):
        return Relation("other")
    # Both ways round: a conflict that only one of them sees is with what the base did between their forks.
    clashes = _conflicts(base, change, other.tip) & _conflicts(base, other, change.tip)
    clashes &= redone_files(git_dir, base.merger.differ, change, other) if clashes else set()
    if not clashes or _is_built_on(base, ours, theirs):
        return Relation("other")
    return Relation("rival", tuple(sorted(clashes)))


def _substance(change: Change) -> Change:
    """Leaves out change logs and lock files, where unrelated work conflicts all the time."""
    edits = [edit for edit in change.edits if not is_by_product(edit.path)]
    return change._replace(edits=edits or change.edits)


def _conflicts(base: Base, change: Change, onto: str) -> set[str]:
    return {path for path, outcome in base.merger.outcomes(change, onto) if outcome == "conflict"}


def _was_dropped(base: Base, change: Change, other: Change) -> bool:
    """Tells whether a branch that has these commits took a part of them back, or lost it in a merge."""
    version, differ = base.merger.version, base.merger.differ
    kept = (it for it in change.edits if it.old and version(other.tip, it.path))
    return any(base.taking_back.withdrawn(change.edits, change.tip, other.tip)) or any(
        differ.lacks_hunk(it.old, it.new, version(other.fork, it.old_path), version(other.tip, it.path))
        for it in kept
    )


def _is_built_on(base: Base, ours: Landing, theirs: Landing) -> bool:
    if not set(ours.commits).isdisjoint(theirs.commits):
        return True
    history = base.history
    if theirs.landed_as and history.entered[theirs.landed_as] <= history.entered[ours.fork]:
        return True
    # The lower part of a stack is often amended or rebased after the upper part has left it.
    tip, *below = ours.commits
    twins = _identities(base.commits, theirs.commits)
    if twins & _identities(base.commits, tuple(below)) and not twins & _identities(base.commits, (tip,)):
        return True
    starts = (base.merger.change(ours.fork, commit) for commit in below)
    return any(start.edits and base.merger.holds(theirs.commits[0], start) for start in starts)


def _identities(commits: Mapping[str, Commit], ids: tuple[str, ...]) -> set[tuple[object, ...]]:
    """Gives what an amendment or a rebase leaves of these commits."""
    return {(commits[it].author, commits[it].authored_at, commits[it].subject) for it in ids if it in commits}
