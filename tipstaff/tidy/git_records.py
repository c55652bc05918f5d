"""Reads the reflogs and the worktree's settings that go with a removal, and puts them back."""

import os
import re
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.git.commits import existing_commits
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.model.saved import GitRecords

_OF_ITS_PLACE = ("core.worktree", "core.bare", "core.sparsecheckout", "index.sparse")
"""A restored worktree is whole, and may be in another folder."""


def git_records(repo: Repo, branch: str | None, git_dir: str) -> GitRecords:
    """`git_dir` is the worktree's entry, or empty. A reftable's reflogs are not read."""
    return GitRecords(
        branch_reflog=_read(f"{repo.common_dir}/logs/{LOCAL}{branch}") if branch else "",
        head_reflog=_read(f"{git_dir}/logs/HEAD") if git_dir else "",
        worktree_settings=_settings(f"{git_dir}/config.worktree") if git_dir else (),
    )


def return_reflog(repo: Repo, file: str, saved: str) -> None:
    """Puts saved entries before those that the file has, without any whose commit has gone."""
    if not saved or os.path.isdir(f"{repo.common_dir}/reftable"):
        return
    lines = re.findall(r"(?m)^[0-9a-f]{40,64} [0-9a-f]{40,64} .*", saved)
    named = {id for line in lines for id in line.split()[:2] if id.strip("0")}
    gone = named - existing_commits(repo.common_dir, named)
    whole = [it for it in lines if gone.isdisjoint(it.split()[:2])]
    # A run that was cut off may have left some of them, the last one only in part.
    *present, _ = _read(file).split("\n")
    known = set(lines)
    text = "".join(f"{it}\n" for it in (*whole, *(it for it in present if it not in known)))
    os.makedirs(os.path.dirname(file), exist_ok=True)
    with open(file, "wb") as log:
        log.write(os.fsencode(text))


def _read(file: str) -> str:
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError), open(file, "rb") as log:
        return os.fsdecode(log.read().replace(b"\0", b""))
    return ""


def _settings(file: str) -> tuple[tuple[str, str], ...]:
    if not os.path.exists(file):
        return ()
    answer = run_git("/", "config", "--file", file, "--list", "-z")
    if answer.returncode:
        raise Unavailable(f"{file} cannot be read: {complaint(answer)}")
    rows = (it.partition("\n") for it in os.fsdecode(answer.stdout).split("\0")[:-1])
    return tuple(
        (key, value if has_value else "true")
        for key, has_value, value in rows
        if not key.startswith(_OF_ITS_PLACE)
    )
