"""What the small files in a checkout's git folder say about its HEAD."""

import os
from contextlib import suppress

# In the middle of a rebase or a bisection HEAD is detached, and one of these names the branch.
_INTERRUPTED = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def interrupted_branch(git_dir: str) -> str | None:
    """Names the branch that git has HEAD detached from for a while."""
    named = next(filter(None, (first_line(git_dir, name) for name in _INTERRUPTED)), "")
    return named.removeprefix("refs/heads/") if named not in ("", "detached HEAD") else None


def first_line(*path: str) -> str:
    with suppress(OSError, ValueError), open(os.path.join(*path), "rb") as file:
        return os.fsdecode(file.readline()).strip()
    return ""
