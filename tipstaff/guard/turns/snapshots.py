"""Notes a worktree's files before an agent changes them, and later tells whether it has."""

import os
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats.files import read_bytes
from tipstaff.git.reflog_entries import reflog_entries
from tipstaff.guard.turns.state import Snapshot
from tipstaff.verify.content import Content
from tipstaff.verify.tree_id import GONE
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.trunk_policy import branch_of

Copies = dict[bytes, bytes]
_MOST_COPIED_BYTES = 64 * 2**20
_LINK, _SUBMODULE = "120000", "160000"
_SWITCH = "checkout: moving from "


def snapshot_of(content: Content) -> Snapshot:
    return Snapshot(
        tree=content.tree,
        head=content.head,
        changes={os.fsencode(path): entry for path, entry in content.work.items()},
        branch=branch_of(content.repo),
        head_moves=len(reflog_entries(content.repo.git_dir, "HEAD")),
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


def after_switches(start: Snapshot, now: Content) -> Snapshot:
    """Moves the start to the commit that the turn last switched to, unless the turn itself made that."""
    arrival, made = start.head, set()
    for move in reflog_entries(now.repo.git_dir, "HEAD")[start.head_moves :]:
        if move.message.startswith(_SWITCH):
            arrival = arrival if move.commit in made else move.commit
        elif move.commit not in (arrival, start.head):
            made.add(move.commit)
    if arrival == start.head or not start.tree:
        return start
    # Git takes uncommitted files along, unless they were stashed.
    carried = {path: entry for path, entry in start.changes.items() if os.fsdecode(path) in now.work}
    tree = "" if carried else now.repo.ask("rev-parse", f"{arrival}^{{tree}}") or ""
    return replace(start, tree=tree, head=arrival, changes=carried, branch=branch_of(now.repo))


def is_same(start: Snapshot, now: Snapshot) -> bool:
    return start.tree == now.tree or (start.head, start.changes) == (now.head, now.changes)
