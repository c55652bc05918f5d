"""What `hooks install` and `hooks uninstall` report."""

import os

from msgspec import Struct

from tipstaff.git.repo import run_git

STILL_CALLS = "still calls tipstaff"


class FileChange(Struct):
    path: str
    outcome: str
    next_steps: list[str] = []
    """What is left for the person to do."""
    still_calls: bool = False
    """Whether the file calls tipstaff after an uninstall."""


def qualified(changes: list[FileChange]) -> list[FileChange]:
    """Rewords an uninstall's report, so that it claims no removal while something still calls tipstaff."""
    if any(it.still_calls for it in changes):
        for it in changes:
            if it.outcome.startswith("removed"):
                _, semicolon, more = it.outcome.partition(";")
                it.outcome = f"taken out of this file{semicolon}{more}"
            elif it.outcome == "not installed":
                it.outcome = "not in this file"
    return changes


def is_tracked(root: str, path: str) -> bool:
    """Says whether git tracks a worktree's file. If git cannot say, it counts as tracked."""
    answer = run_git(root, "ls-files", "--", os.path.relpath(path, root))
    return bool(answer.returncode or answer.stdout)


def worktrees_step(flags: str = "") -> str:
    return (
        "merge the change into the other worktrees' branches, or edit their tracked files now:"
        f" tipstaff hooks uninstall {flags}--all-worktrees"
    )
