"""The ignored files of a checkout, which git overwrites without a word where a commit has that path."""

import os
from collections.abc import Collection, Iterable

from tipstaff.git.repo import run_git


def ignored_paths(folder: str) -> set[str]:
    """Lists them from the checkout's top. A folder that holds nothing else is one path, which ends in `/`."""
    question = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return set(os.fsdecode(run_git(folder, *question).stdout).split("\0")[:-1])


def in_the_way(folder: str, loose: Collection[str], written: Iterable[str]) -> list[str]:
    """Picks the paths that could only be written over one of the `loose` files or folders."""
    found = []
    for path in written:
        above = [path[:at] for at, letter in enumerate(path) if letter == "/"]
        is_inside = any(f"{it}/" in loose for it in (*above, path)) and os.path.lexists(f"{folder}/{path}")
        if is_inside or any(it in loose for it in (*above, path)):
            found.append(path)
    return found


def overwritten_on_the_way(folder: str, *commits: str) -> tuple[str, ...]:
    """Lists the ignored files that a switch, a merge or a rebase among HEAD and these commits may replace."""
    if not (ignored := ignored_paths(folder)):
        return ()
    question = ("log", "-z", "-m", "--format=", "--name-only", "--no-renames", "--no-show-signature")
    listings = (run_git(folder, *question, f"HEAD...{it}", "--").stdout for it in commits if it)
    touched = {path for it in listings for path in os.fsdecode(it).split("\0") if path}
    return tuple(in_the_way(folder, ignored, sorted(touched)))
