"""The branches of a repository, here and on its remotes, and the head of a worktree."""

import os

from msgspec import Struct

from tipstaff.git.commits import git_output
from tipstaff.git.repo import run_git

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/"


class GitRef(Struct, frozen=True, gc=False):
    full_name: str
    commit: str
    committed_at: int
    remote: str = ""

    @property
    def short_name(self) -> str:
        """Gives `main` or `origin/main`."""
        return self.full_name.split("/", 2)[-1]

    @property
    def branch(self) -> str:
        """Gives the name without a remote's."""
        return self.short_name[len(self.remote) + 1 :] if self.remote else self.short_name


def list_references(git_dir: str, *selection: str, dated: bool = False) -> list[GitRef]:
    """Lists the branches that these options and patterns of `git for-each-ref` select.

    `committed_at` is 0 unless `dated` is set, which has git open every commit.
    """
    fields = f"--format=%(refname) %(objectname) {'%(committerdate:unix)' if dated else ''} %(symref)"
    listing = os.fsdecode(git_output(git_dir, "for-each-ref", fields, *selection))
    rows = [row.split(" ") for row in listing.split("\n") if row]
    # A remote's name may itself hold a slash.
    may_be_nested = any(row[0].startswith(REMOTE) and row[0].count("/") > 3 for row in rows)
    remotes = os.fsdecode(git_output(git_dir, "remote")).split() if may_be_nested else []
    nested = [name for name in remotes if "/" in name]
    found = []
    for full_name, commit, at, points_to in rows:
        remote = ""
        if full_name.startswith(REMOTE):
            name = full_name.removeprefix(REMOTE)
            remote = next((it for it in nested if name.startswith(f"{it}/")), name.partition("/")[0])
        reference = GitRef(full_name, commit, int(at or 0), remote)
        if reference.branch not in ("", "HEAD") and not points_to:
            found.append(reference)
    return found


def branch_references(git_dir: str) -> dict[str, list[GitRef]]:
    """Lists every branch's copies, by its name without a remote's. The local one comes first."""
    found: dict[str, list[GitRef]] = {}
    for reference in list_references(git_dir, LOCAL, REMOTE, dated=True):
        found.setdefault(reference.branch, []).append(reference)
    return found


def head_of(worktree: str) -> GitRef | None:
    """Reads the commit that a worktree has checked out. None if it has none, or is gone."""
    fields = run_git(worktree, "log", "-1", "--format=%H %ct").stdout.decode().split()
    return GitRef("HEAD", fields[0], int(fields[1])) if len(fields) == 2 else None
