"""What the reason of a save says about the state that followed it."""

import re

from tipstaff.model.saved import SavedWork


def removed_the_branch(work: SavedWork) -> bool:
    """Tells whether a branch of that name must have been made since."""
    return _says(work, r"^prune|branch (?:-[dD]|--delete)")


def removed_the_worktree(work: SavedWork) -> bool:
    return _says(work, r"^prune|worktree remove")


def may_move_the_branch(work: SavedWork) -> bool:
    return _says(work, r"reset|checkout|switch|branch|update-ref") and not removed_the_branch(work)


def may_switch_branches(work: SavedWork) -> bool:
    return _says(work, r"checkout|switch")


def may_take_other_versions(work: SavedWork) -> bool:
    """Tells whether the wipe may have filled files from any commit, as `git checkout main -- FILE` does."""
    return _says(work, r"checkout|restore")


def _says(work: SavedWork, pattern: str) -> bool:
    return re.search(pattern, work.reason) is not None
