"""The branches of a repository, here and on its remotes."""

import os

from msgspec import Struct

from tipstaff.git.commits import ask_about

LOCAL = "refs/heads/"
_REMOTE = "refs/remotes/"


class Reference(Struct, frozen=True, gc=False):
    full_name: str
    commit: str
    committed_at: int
    remote: str = ""


def branch_references(git_dir: str) -> dict[str, list[Reference]]:
    """By the branch's name without a remote's. The local one comes first."""
    fields = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
    rows = [
        row.split(" ")
        for row in os.fsdecode(ask_about(git_dir, "for-each-ref", fields, LOCAL, _REMOTE)).split("\n")
        if row
    ]
    has_remotes = any(row[0].startswith(_REMOTE) for row in rows)
    # A remote's name may itself hold a slash.
    nested = (
        [name for name in os.fsdecode(ask_about(git_dir, "remote")).split() if "/" in name]
        if has_remotes
        else []
    )
    found: dict[str, list[Reference]] = {}
    for full_name, commit, at, points_to in rows:
        name, remote = full_name.split("/", 2)[2], ""
        if full_name.startswith(_REMOTE):
            remote = next((it for it in nested if name.startswith(f"{it}/")), name.partition("/")[0])
            name = name[len(remote) + 1 :]
        if name not in ("", "HEAD") and not points_to:
            found.setdefault(name, []).append(Reference(full_name, commit, int(at or 0), remote))
    return found
