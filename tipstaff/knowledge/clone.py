"""A clone's checkouts, and their outboxes."""

import os
import re

from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.model.knowledge import OUTBOX, Outbox

HALF_WRITTEN = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
"""The name of what `write_atomically` leaves when it is killed."""


def checkouts(repo: Repo) -> list[str]:
    """Lists the root of each worktree, this one first. Each has its own ledger and outbox."""
    if not os.path.isdir(os.path.join(repo.common_dir, "worktrees")):
        return [repo.root]
    return list(dict.fromkeys([repo.root, *repo.worktrees]))


def display_path(repo: Repo, root: str, path: str) -> str:
    """Spells a path in a checkout: relative for this one, and absolute for another."""
    return path if root == repo.root else os.path.join(root, path)


def pathspec(repo: Repo, path: str) -> str:
    """Spells a path from the root as git takes it from the current folder."""
    return path if os.path.realpath(os.getcwd()) == repo.root else f":/{path}"


def outbox_files(root: str) -> list[str]:
    return [path for path in Folder(root).files(OUTBOX) if not HALF_WRITTEN.fullmatch(os.path.basename(path))]


def read_outbox(repo: Repo) -> Outbox:
    outbox = Outbox()
    by_folder = {"sessions": outbox.sessions, "candidates": outbox.candidates}
    for root in checkouts(repo):
        for path in outbox_files(root):
            outbox_folder = path.removeprefix(f"{OUTBOX}/").partition("/")[0]
            by_folder.get(outbox_folder, outbox.others).append(display_path(repo, root, path))
    return outbox
