"""How one change stands to another: held in it, a rival to it, or other work."""

import re
from collections.abc import Mapping

from tipstaff.git.appending import append_unlike_things
from tipstaff.git.landing import Base
from tipstaff.git.merging import Change
from tipstaff.model.branches import Commit, Landing
from tipstaff.model.landing import Relation

_BY_PRODUCT = re.compile(
    r"(?i)(change(log|s)|history|news|release.?notes)(\.(md|rst|txt))?|.*[.-]lock(\.\w+|b)?|go\.sum"
)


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
    if change.edits and (outcome == "same" or (outcome == "conflict" and is_below)):
        return Relation("contained", is_below=is_below)
    if outcome != "conflict":
        return Relation("other")
    change, other = _substance(change.without(bookkeeping)), _substance(other.without(bookkeeping))
    shared = change.files & other.files
    if len(shared) * 2 <= len(change.files) or len(shared) * 2 < len(other.files):
        return Relation("other")
    # Both ways round: a conflict that only one of them sees is with what the base did between their forks.
    clashes = _conflicts(base, change, other.tip) & _conflicts(base, other, change.tip)
    clashes -= _appended_to(git_dir, clashes, change, other)
    if not clashes or _is_built_on(base, ours, theirs):
        return Relation("other")
    return Relation("rival", tuple(sorted(clashes)))


def _substance(change: Change) -> Change:
    """Leaves out change logs and lock files, where unrelated work conflicts all the time."""
    edits = [edit for edit in change.edits if not _BY_PRODUCT.fullmatch(edit.path.rpartition("/")[2])]
    return change._replace(edits=edits or change.edits)


def _conflicts(base: Base, change: Change, onto: str) -> set[str]:
    return {path for path, outcome in base.merger.outcomes(change, onto) if outcome == "conflict"}


def _appended_to(git_dir: str, paths: set[str], change: Change, other: Change) -> set[str]:
    """Picks the files to which the two only append unlike things."""
    theirs = {edit.path: edit for edit in other.edits}
    both = (edit for edit in change.edits if edit.path in paths and edit.path in theirs)
    return {edit.path for edit in both if append_unlike_things(git_dir, edit, theirs[edit.path])}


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
