"""Keeps the saves at a worktree's endings from piling up copies of a file that changes all the time."""

import os

from msgspec.structs import replace

from tipstaff.formats import limits
from tipstaff.git.repo import Repo
from tipstaff.model.saved import END_OF_TURN, ENDINGS, LeftOut, SavedFile, SavedWork
from tipstaff.tidy.store import SavedStore

_LARGE_BYTES = 10 * limits.MEGABYTE
_LARGE_VERSIONS = 3


def drop_outgrown(repo: Repo, work: SavedWork, session: str) -> None:
    """Takes from earlier endings what this one has a later state of. A wipe's save is never touched.

    The session's own turns give up all of that, and other endings only the older versions of a large file.
    """
    store, made_at = SavedStore(repo), _made_at(repo)
    later = {it.path for it in work.files if it.kind in ("file", "link")}
    versions = {it.path: {it.digest} for it in work.files}
    for earlier in store.listing(work.at).saves:
        if earlier.reason not in ENDINGS or earlier.id == work.id:
            continue
        if earlier.worktree != work.worktree or not made_at <= earlier.at.timestamp() <= work.at.timestamp():
            continue
        if (earlier.reason, earlier.sessions, earlier.branch) != (END_OF_TURN, (session,), work.branch):
            large = [it for it in earlier.files if it.size > _LARGE_BYTES and it.path in later]
            for it in large:
                if len(versions[it.path]) < _LARGE_VERSIONS:
                    versions[it.path].add(it.digest)
            old = [it for it in large if it.digest not in versions[it.path]]
            left_out = (*earlier.left_out, *(LeftOut(it.path, "too_large") for it in old))
            _take_out(store, replace(earlier, left_out=left_out), old)
        elif _holds_all_of(repo, work, earlier, later):
            store.discard(earlier.id)
        else:
            # A restore needs a staged version and its file together.
            loose = later.difference(it.path for it in earlier.index)
            _take_out(store, earlier, [it for it in earlier.files if it.digest and it.path in loose])
    store.expire()


def _made_at(repo: Repo) -> float:
    """Gives when a linked worktree was made. What was saved from its folder before is another's."""
    return os.lstat(repo.path(".git")).st_mtime if repo.git_dir != repo.common_dir else 0


def _holds_all_of(repo: Repo, work: SavedWork, earlier: SavedWork, later: set[str]) -> bool:
    return (
        set(work.missed) <= set(earlier.missed)
        and set(work.paths).issuperset(earlier.paths)
        and later.issuperset(it.path for it in earlier.files if it.kind in ("file", "link"))
        and (earlier.tip in ("", work.tip) or repo.is_ancestor(earlier.tip, work.tip))
    )


def _take_out(store: SavedStore, work: SavedWork, files: list[SavedFile]) -> None:
    if gone := set(files):
        # Left unfinished, so that `expire` looks for content that is no longer needed.
        with store.adding():
            store.write(replace(work, files=tuple(it for it in work.files if it not in gone)), durable=False)
