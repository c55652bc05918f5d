"""Copies git's objects into the saved work, where `git gc` cannot reach them, and back."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tipstaff.errors import Unavailable
from tipstaff.formats import limits
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.model.saved import GitObject, SavedWork
from tipstaff.tidy.store import SavedStore

_BATCH_BYTES = 32 * limits.MEGABYTE


class NeededObject(NamedTuple):
    id: str
    kind: str
    size: int


def needed_objects(repo: Repo, wanted: Collection[str], kept: Collection[str]) -> list[NeededObject]:
    """Lists all that the `wanted` commits and blobs need, and the `kept` commits do not hold."""
    if not wanted:
        return []
    request = [*wanted, *(f"^{commit}" for commit in kept)]
    # What a partial clone has never fetched is still on its remote.
    question = ("rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", "--stdin")
    ids = _git(repo, *question, lines=request).decode().split()
    rows = map(str.split, _git(repo, "cat-file", "--batch-check", lines=ids).decode().splitlines())
    return [NeededObject(id, kind, int(size)) for id, kind, size in rows]


def contents(repo: Repo, objects: Sequence[NeededObject]) -> Iterator[tuple[NeededObject, bytes]]:
    """Yields each object with its bytes. Only a few megabytes of them are held at once."""
    batches: list[list[NeededObject]] = []
    room = 0
    for it in objects:
        if it.size > room or not batches:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(it)
        room -= it.size
    for batch in batches:
        answer, start = _git(repo, "cat-file", "--batch", lines=[it.id for it in batch]), 0
        for it in batch:
            header = f"{it.id} {it.kind} {it.size}\n".encode()
            if not answer.startswith(header, start):
                raise Unavailable(f"git no longer has the object {it.id}")
            start += len(header) + it.size + 1
            yield it, answer[start - it.size - 1 : start - 1]


def return_objects(repo: Repo, store: SavedStore, work: SavedWork) -> None:
    """Puts a save's objects back into git. Raises `Unavailable` unless its commits are then whole."""
    _write(repo, store, work.objects)
    if _is_whole(repo, work):
        return
    # The history that it started from may have been thrown away since, and saved in its turn.
    for other in store.listing(work.at).saves:
        _write(repo, store, other.objects)
    if not _is_whole(repo, work):
        raise Unavailable(
            f"git no longer has all the history that the commits of {work.id} start from",
            fix="git fetch --all",
        )


def _is_whole(repo: Repo, work: SavedWork) -> bool:
    question = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
    try:
        _git(repo, *question, lines=work.wanted_objects)
    except Unavailable:
        return False
    return True


def _write(repo: Repo, store: SavedStore, objects: Sequence[GitObject]) -> None:
    folder = os.path.dirname(store.file_path("0" * 64))
    for kind in ("blob", "tree", "commit", "tag"):
        if not (some := [it for it in objects if it.kind == kind and store.has_intact(it.digest)]):
            continue
        # `--literally` takes an old object that today's git would not write.
        writing = ("hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths")
        _git(repo, "-C", folder, *writing, lines=[it.digest for it in some])


def _git(repo: Repo, *arguments: str, lines: Sequence[str]) -> bytes:
    if not lines:
        return b""
    variables = {"GIT_DIR": repo.common_dir, "GIT_NO_REPLACE_OBJECTS": "1"}
    request = "".join(f"{line}\n" for line in lines).encode()
    answer = run_git(repo.common_dir, *arguments, stdin=request, variables=variables)
    if answer.returncode:
        raise Unavailable(f"git's objects cannot be copied: {complaint(answer)}")
    return answer.stdout
