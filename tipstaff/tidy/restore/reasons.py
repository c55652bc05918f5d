"""What the reason of a save says about the state that followed it."""

import re

from tipstaff.model.saved import SavedWork


def removed_the_branch(work: SavedWork) -> bool:
    """Tells whether a branch of that name must have been made since."""
    return _says(work, r"^prune|branch -D")


def removed_the_worktree(work: SavedWork) -> bool:
    return _says(work, r"^prune|^rm |worktree remove")


def left_the_branch_alone(work: SavedWork) -> bool:
    """Tells whether each of the wipes could only take files or stashes."""
    verbs = "clean|stash|reflog|restore|rm|mv|apply|checkout-index|read-tree|submodule"
    return all(re.match(rf"git (?:{verbs})\b", it) for it in work.reason.split(", "))


def may_move_the_branch(work: SavedWork) -> bool:
    return _says(work, r"reset|checkout|switch|branch|update-ref|add -B") and not removed_the_branch(work)


def may_switch_branches(work: SavedWork) -> bool:
    return _says(work, r"checkout|switch")


def may_take_other_versions(work: SavedWork) -> bool:
    """Tells whether the wipe may have filled files from any commit, as `git checkout main -- FILE` does."""
    return _says(work, r"checkout|restore")


def _says(work: SavedWork, pattern: str) -> bool:
    return re.search(pattern, work.reason) is not None
