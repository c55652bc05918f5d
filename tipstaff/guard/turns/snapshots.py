"""Notes a worktree's files before an agent changes them, and later tells whether it has."""

import os
import re
import time
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats.files import read_bytes
from tipstaff.git.reflog_entries import ReflogEntry, reflog_entries
from tipstaff.git.repo import Repo
from tipstaff.guard.turns.state import Snapshot
from tipstaff.verify.content import Content
from tipstaff.verify.tree_id import GONE
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.trunk_policy import branch_of

Copies = dict[bytes, bytes]
_MOST_COPIED_BYTES = 64 * 2**20
_LINK, _SUBMODULE = "120000", "160000"
_SWITCH = "checkout: moving from "
_FAST_FORWARD = r"(?:pull\b.*|merge (\S+)): Fast-forward"


def snapshot_of(content: Content) -> Snapshot:
    return Snapshot(
        tree=content.tree,
        head=content.head,
        changes={os.fsencode(path): entry for path, entry in content.work.items()},
        branch=branch_of(content.repo),
        head_moves=len(reflog_entries(content.repo.git_dir, "HEAD")),
        at=time.time(),
    )


def with_copies(snapshot: Snapshot, root: str, cache: Cache, name: str) -> Snapshot:
    """Keeps the uncommitted files under this name, since git has none of them. Too many are not kept."""
    copies: Copies = {}
    room = _MOST_COPIED_BYTES
    with suppress(OSError, ParseError):
        for path, (mode, _) in snapshot.changes.items():
            file = os.path.join(root, os.fsdecode(path))
            if mode not in (GONE[0], _SUBMODULE):
                copies[path] = os.fsencode(os.readlink(file)) if mode == _LINK else read_bytes(file, room)
                room -= len(copies[path])
        if copies:
            cache.save(name, copies)
            return replace(snapshot, copies=name)
    return snapshot


def uncommitted_files(snapshot: Snapshot, cache: Cache) -> list[tuple[str, bytes | None, str]]:
    """Gives each one's path, content and mode, after those that were removed. Raises if any was not kept."""
    copies = (cache.load(snapshot.copies, Copies) if snapshot.copies else None) or {}
    if any(entry != GONE and path not in copies for path, entry in snapshot.changes.items()):
        raise Unavailable("the uncommitted files were not kept")
    files = [(os.fsdecode(path), copies.get(path), mode) for path, (mode, _) in snapshot.changes.items()]
    return sorted(files, key=lambda file: file[1] is not None)


def forget_copies(snapshot: Snapshot, cache: Cache) -> None:
    if snapshot.copies and cache.folder:
        with suppress(OSError):
            os.unlink(os.path.join(cache.folder, snapshot.copies))


def snapshot_at(repo: Repo, commit: str, branch: str | None = None) -> Snapshot:
    return Snapshot(tree=repo.tree_of(commit) or "", head=commit, branch=branch)


def as_made(repo: Repo) -> Snapshot:
    """Gives the files that a worktree was made with."""
    moves = reflog_entries(repo.git_dir, "HEAD")
    return replace(snapshot_at(repo, moves[0].commit, branch_of(repo)), head_moves=1) if moves else Snapshot()


def follow_head(start: Snapshot, repo: Repo) -> tuple[str | None, dict[str, str | None]]:
    """Gives the last commit of others that the turn switched to or pulled.

    With it come the branches that the turn committed on and left, each with such a commit of its own.
    """
    arrival = previous = start.head
    made: set[str | None] = set()
    left: dict[str, str | None] = {}
    for move in reflog_entries(repo.git_dir, "HEAD")[start.head_moves :]:
        if move.message.startswith(_SWITCH):
            if previous in made:
                left.setdefault(move.message.removeprefix(_SWITCH).partition(" ")[0], arrival)
            arrival = arrival if move.commit in made else move.commit
        elif _is_pull(move, repo) and not any(it and repo.is_ancestor(it, move.commit) for it in made):
            arrival = move.commit
        elif move.commit not in (arrival, start.head):
            made.add(move.commit)
        previous = move.commit
    return arrival, left


def _is_pull(move: ReflogEntry, repo: Repo) -> bool:
    """Says whether HEAD only caught up with a remote."""
    if not (found := re.match(_FAST_FORWARD, move.message)):
        return False
    if found[1] in (None, "FETCH_HEAD"):
        return True
    return (repo.ask("rev-parse", "--symbolic-full-name", found[1]) or "").startswith("refs/remotes/")


def after_switches(start: Snapshot, now: Content) -> Snapshot:
    """Moves the start to the commit that the turn last switched to or pulled, unless it holds its work."""
    arrival, _ = follow_head(start, now.repo)
    if arrival == start.head or not start.tree:
        return start
    # Git takes uncommitted files along, unless they were stashed.
    carried = {path: entry for path, entry in start.changes.items() if os.fsdecode(path) in now.work}
    tree = "" if carried or not arrival else now.repo.tree_of(arrival) or ""
    return replace(start, tree=tree, head=arrival, changes=carried, branch=branch_of(now.repo))


def is_same(start: Snapshot, now: Snapshot) -> bool:
    return start.tree == now.tree or (start.head, start.changes) == (now.head, now.changes)
