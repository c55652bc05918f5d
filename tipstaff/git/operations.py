"""Which of git's commands has stopped half way in a checkout."""

import os

from tipstaff.git.checkouts import first_line

# `am` keeps its state where a rebase may, and a rebase may stop in a merge or a pick.
_MARKERS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_START": "bisect",
    "sequencer": "cherry-pick",
}


def unfinished_operation(root: str) -> str:
    """Names the command, such as `rebase`, or gives nothing. It does not start git."""
    linked = first_line(root, ".git").removeprefix("gitdir:").strip()
    return operation_in(os.path.join(root, linked or ".git"))


def operation_in(git_dir: str) -> str:
    """Does the same from git's own folder for a checkout, which outlasts one that was deleted by hand."""
    return next((name for path, name in _MARKERS.items() if os.path.exists(f"{git_dir}/{path}")), "")
