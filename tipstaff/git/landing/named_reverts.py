"""The revert that takes a landing back by naming it, and what else the git program alone can tell."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tipstaff.git.landing.history import BaseHistory, Step
from tipstaff.git.reverts import plain_subject
from tipstaff.model.branches import Commit


class Arrived(NamedTuple):
    """A change that the base has come to hold."""

    commits: Sequence[Commit]
    files: Collection[str]
    """Under every name that the base has given them. Empty if they are not known."""
    forked_at: int
    arrivals: Sequence[Step]
    """Newest first."""


def named_revert(history: BaseHistory, change: Arrived, after: Step) -> Step | None:
    """Finds the first revert past a commit that names a part of the change, and still stands."""
    if not (reverts := history.reverts(after.position)):
        return None
    own = {it.id for it in change.commits} | {it.id for it in change.arrivals}
    subjects = {plain_subject(commit.subject) for commit in change.commits}

    def is_part(commit: str) -> bool:
        # A rebase gives each commit a new id.
        copy = history.steps.get(commit)
        return commit in own or (
            copy is not None
            and change.forked_at < copy.position < change.arrivals[0].position
            and plain_subject(copy.subject) in subjects
            and not copy.files.keys().isdisjoint(change.files)
        )

    def names_own_commit(revert: Step) -> bool:
        said = revert.said
        if not (said and revert.files and change.files) or revert.reverts:
            return False
        return any(it.startswith(said.commits) for it in own) or said.subject in subjects - {""}

    def takes_back(revert: Step) -> bool:
        # One squash may bring in several branches, and be reverted for some files only.
        is_apart = revert.files and change.files and revert.files.keys().isdisjoint(change.files)
        return not is_apart and (any(map(is_part, revert.reverts)) or names_own_commit(revert))

    return next(filter(takes_back, reverts), None)


def possible_revert(history: BaseHistory, commits: Sequence[str], arrival: Step) -> Step | None:
    """Finds a commit that may have taken a change back, where the files' contents cannot be read."""
    for path, (before, _) in arrival.files.items():
        for step in history.touching(path, arrival.position):
            if step.files[path][1] == before:
                return step
    changed = {
        path for it in (arrival.id, *commits) if it in history.steps for path in history.steps[it].files
    }
    unnamed = (it for it in history.reverts(arrival.position) if not it.reverts)
    return next((it for it in unnamed if not (it.files and changed.isdisjoint(it.files))), None)
