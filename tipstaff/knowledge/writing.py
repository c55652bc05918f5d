"""What every change to the knowledge files goes through: one lock, and paths that stay where they should."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from tipstaff.errors import BadInput
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import USUAL_TRUNKS, Repo
from tipstaff.git.trees import Folder
from tipstaff.knowledge.clone import HALF_WRITTEN
from tipstaff.model.knowledge import CANDIDATES, CURATED, LOCAL, OUTBOX, SESSIONS
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import find_trunk

OUTBOX_FOLDERS = {SESSIONS: f"{OUTBOX}/sessions", CANDIDATES: f"{OUTBOX}/candidates"}
"""For each tracked folder, where its records wait."""


@contextmanager
def locked(repo: Repo) -> Iterator[None]:
    """Admits one writer in all the worktrees of a clone. The system frees the lock of one that is killed."""
    # On git's folder itself, since an agent's sandbox may not let a file be made in it.
    descriptor = os.open(repo.common_dir, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        _remove_half_written(repo)
        yield
    finally:
        os.close(descriptor)


def _remove_half_written(repo: Repo) -> None:
    """Remove what a killed writer left, before a `git add` takes it."""
    for folder in (CANDIDATES, CURATED, SESSIONS, OUTBOX):
        for path in Folder(repo.root).files(folder):
            if HALF_WRITTEN.fullmatch(os.path.basename(path)) and is_link_free(repo.root, path):
                os.unlink(repo.path(path))


def is_link_free(root: str, path: str) -> bool:
    """Tells whether no link below `.ai` leads the path elsewhere, and `.ai` is in the work tree."""
    top, _, rest = path.partition("/")
    base = os.path.realpath(os.path.join(root, top))
    inside = base.startswith(root + os.sep) and ".git" not in base.removeprefix(root).split(os.sep)
    return inside and os.path.realpath(os.path.join(base, rest)) == os.path.join(base, rest)


def require_link_free(repo: Repo, path: str) -> None:
    if not is_link_free(repo.root, path):
        target = os.path.realpath(repo.path(path))
        raise BadInput(f"{path} leads through a link to {target}, and was not written", fix="remove the link")


def prepare_path(repo: Repo, path: str) -> str:
    """Makes a file's folder, has git ignore it if it is local, and gives its full path."""
    require_link_free(repo, path)
    ignore_file = repo.path(f"{LOCAL}/.gitignore")
    if path.startswith(f"{LOCAL}/") and not os.path.lexists(ignore_file) and not repo.ignores(path):
        write_atomically(ignore_file, b"*\n")
    os.makedirs(os.path.dirname(repo.path(path)), exist_ok=True)
    return repo.path(path)


def on_protected_trunk(context: Context) -> bool:
    branch = context.repo.branch
    if branch is None or not context.policy["knowledge.protected_trunk"]:
        return False
    trunk = find_trunk(context).name
    # Before the first commit there is no branch yet to recognise as the trunk.
    return branch == trunk if trunk else branch in USUAL_TRUNKS


def new_path(folder: str, record_id: str, to_outbox: bool) -> str:
    return f"{OUTBOX_FOLDERS[folder] if to_outbox else folder}/{record_id}.md"
