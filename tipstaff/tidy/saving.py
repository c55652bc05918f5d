"""Saves work that is about to be removed. Both `prune` and the guard save through here."""

import errno
import io
import json
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import BadInput, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import sha256_hex
from tipstaff.git.repo import Repo
from tipstaff.model.saved import (
    COMMITS,
    END_OF_TURN,
    GitObject,
    GitRecords,
    IndexEntry,
    LeftOut,
    SavedFile,
    SavedWork,
    Stash,
)
from tipstaff.tidy.git_objects import contents, needed_objects
from tipstaff.tidy.holdings import Holdings
from tipstaff.tidy.store import SavedStore
from tipstaff.tidy.walking import Files, folders_above, walk

MOST_BYTES = 250 * limits.MEGABYTE
_COST_OF_A_FILE = 64 * 1024
"""Making a file takes about as long as copying this many bytes."""


class ToSave(Struct, kw_only=True):
    """The fields are those of `SavedWork`, but the files are only named."""

    reason: str
    session: str = ""
    branch: str | None = None
    tip: str = ""
    worktree: str | None = None
    paths: Sequence[str] = ()
    """Changed, deleted and untracked ones. A folder stands for all that it holds."""
    ignored: Sequence[str] = ()
    """These are saved after `paths`, so they are the first to be left out."""
    folders: Sequence[str] = ()
    """Only the modes of these are saved."""
    index: Sequence[IndexEntry] = ()
    stashes: Sequence[Stash] = ()
    other_commits: Sequence[str] = ()
    kept_commits: Sequence[str] = ()
    records: GitRecords = GitRecords()


def whole_worktree(wanted: ToSave, holdings: Holdings) -> ToSave:
    """Adds all that would be lost with a worktree's folder."""
    return replace(
        wanted,
        worktree=holdings.repo.root,
        paths=[*holdings.uncommitted, *holdings.unlisted.paths],
        ignored=holdings.ignored,
        folders=holdings.unlisted.folders,
        index=holdings.index,
    )


def save(
    repo: Repo, wanted: ToSave, *, most_bytes: int = MOST_BYTES, deadline: float | None = None
) -> SavedWork:
    """Saves work, and says in `missed` what did not fit. Raises `Unavailable` if nothing can be written.

    Without a deadline it is all or nothing, and outlasts a loss of power: if anything is missed, no save
    is made. With one, by `time.monotonic`, whatever fits is kept.
    """
    store = SavedStore(repo)
    is_finished = False
    try:
        with store.adding() as finish:
            work = _Copier(repo, store, most_bytes, deadline).copy(wanted)
            if deadline is not None or not work.missed:
                work = _joined_with_earlier(work, wanted.session, store)
                store.write(work, durable=deadline is None)
                finish()
                is_finished = True
    except OSError as error:
        raise Unavailable(f"{store.folder} cannot be written: {error.strerror}") from None
    finally:
        if not is_finished:
            store.expire()
    return work


class _DoesNotFit(Exception):
    def __init__(self, cause: Literal["too_large", "out_of_time"]) -> None:
        self.cause = cause


class _Copier:
    """Copies one save's content into the store, the least costly first."""

    def __init__(self, repo: Repo, store: SavedStore, room: int, deadline: float | None) -> None:
        self._repo = repo
        self._store = store
        self._room = room
        self._deadline = deadline
        self._files: dict[str, SavedFile] = {}
        self._left_out: set[LeftOut] = set()

    def copy(self, wanted: ToSave) -> SavedWork:
        work = SavedWork(
            id="",
            at=datetime.now(UTC),
            reason=wanted.reason,
            branch=wanted.branch,
            tip=wanted.tip,
            branch_settings=_branch_settings(self._repo, wanted.branch),
            repository=self._repo.common_dir,
            worktree=wanted.worktree,
            worktree_mode=_mode_of(wanted.worktree) if wanted.worktree else 0,
            index=tuple(sorted(wanted.index, key=lambda it: (it.path, it.stage))),
            stashes=tuple(wanted.stashes),
            other_commits=tuple(wanted.other_commits),
            kept_commits=tuple(wanted.kept_commits),
            records=wanted.records,
        )
        root = wanted.worktree or ""
        # A wipe destroys files at once, while git keeps its objects for a time.
        loose = [it for it in wanted.ignored if not os.path.isdir(os.path.join(root, it))]
        self._copy_paths(root, wanted.paths)
        not_ignored = set(self._files)
        self._copy_paths(root, loose)
        objects: tuple[GitObject, ...] = ()
        with self._noting_failure(COMMITS):
            objects = tuple(self._copy_objects(work))
        self._copy_paths(root, sorted(set(wanted.ignored).difference(loose)))
        for path in self._files.keys() - not_ignored:
            self._files[path] = replace(self._files[path], ignored=True)
        self._note_folders(root, wanted.folders)
        work = replace(
            work,
            files=tuple(it for _, it in sorted(self._files.items())),
            objects=objects,
            left_out=tuple(sorted(self._left_out, key=lambda it: (it.path, it.cause))),
        )
        return replace(work, id=_id_of(work))

    def _copy_paths(self, root: str, paths: Sequence[str]) -> None:
        walked: dict[str, Files] = {}
        for path in paths:
            others = self._repo.worktrees if os.path.isdir(os.path.join(root, path)) else ()
            with self._noting_failure(path):
                walked[path] = walk(root, [path], others, self._check_time)
        for given, files in sorted(walked.items(), key=lambda it: _cost(it[1])):
            self._left_out.update(LeftOut(path, "rebuilt") for path in files.rebuilt)
            self._left_out.update(LeftOut(path, "unreadable") for path in files.unreadable)
            self._files.update((path, SavedFile(path, "absent")) for path in files.absent if path == given)
            with self._noting_failure(given):
                for path, status in sorted(files.found.items(), key=lambda it: it[1].st_size):
                    self._check_time()
                    self._copy_file(root, path, status)

    def _copy_file(self, root: str, path: str, status: os.stat_result) -> None:
        full, mode = os.path.join(root, path), stat.S_IMODE(status.st_mode)
        if path in self._files:
            return
        if stat.S_ISDIR(status.st_mode):
            self._files[path] = SavedFile(path, "folder", mode)
            return
        try:
            if stat.S_ISLNK(status.st_mode):
                self._files[path] = SavedFile(path, "link", target=os.readlink(full))
                return
            descriptor = os.open(full, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except FileNotFoundError:
            return
        except OSError:
            self._left_out.add(LeftOut(path, "unreadable"))
            return
        with open(descriptor, "rb") as source:
            self._take_room(status.st_size)
            self._files[path] = SavedFile(
                path, "file", mode, *self._store.add_content(source, self._check_time)
            )

    def _note_folders(self, root: str, more: Sequence[str]) -> None:
        """Notes the mode of each folder above a saved file, since it may be what keeps the file private."""
        direct = {os.path.dirname(path) for path in self._files} - {""}
        real_root = os.path.realpath(root) if root else ""
        for path in {*more, *direct, *(it for folder in direct for it in folders_above(folder))}:
            # Above a deleted file there may be nothing now, or a file or a link.
            full = os.path.join(real_root, path)
            if os.path.isdir(full) and os.path.realpath(full) == full and (mode := _mode_of(full)):
                self._files.setdefault(path, SavedFile(path, "folder", mode))

    def _copy_objects(self, work: SavedWork) -> Iterator[GitObject]:
        needed = needed_objects(self._repo, work.wanted_objects, work.kept_commits)
        self._take_room(sum(it.size for it in needed))
        for it, content in contents(self._repo, needed):
            self._check_time()
            digest, size = self._store.add_content(io.BytesIO(content), self._check_time)
            yield msgspec.convert((it.id, it.kind, digest, size), GitObject)

    def _take_room(self, size: int) -> None:
        if size > self._room:
            raise _DoesNotFit("too_large")
        self._room -= size

    def _check_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise _DoesNotFit("out_of_time")

    @contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        path = path.removesuffix("/")
        try:
            yield
        except _DoesNotFit as error:
            self._left_out.add(LeftOut(path, error.cause))
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            self._left_out.add(LeftOut(path, "no_space" if is_full else "unreadable"))
        except Unavailable:
            self._left_out.add(LeftOut(path, "unreadable"))


def _mode_of(path: str) -> int:
    with suppress(OSError):
        return stat.S_IMODE(os.lstat(path).st_mode)
    return 0


def _cost(files: Files) -> int:
    return files.size + len(files.found) * _COST_OF_A_FILE


def _branch_settings(repo: Repo, branch: str | None) -> tuple[tuple[str, str], ...]:
    listing = repo.ask("config", "--local", "-z", "--get-regexp", r"^branch\.") if branch else ""
    rows = (entry.partition("\n") for entry in (listing or "").split("\0"))
    return tuple(
        (key, value)
        for name, _, value in rows
        for section, _, key in [name.rpartition(".")]
        if section == f"branch.{branch}"
    )


def _id_of(work: SavedWork) -> str:
    """Names the work itself, whenever and why it was saved, and however far the trunk had got."""
    files = msgspec.to_builtins((work.files, work.index, work.stashes, work.missed))
    facts = (work.branch, work.tip, work.worktree, sorted(work.other_commits), files)
    return sha256_hex(json.dumps(facts).encode())[:12]


def _joined_with_earlier(work: SavedWork, session: str, store: SavedStore) -> SavedWork:
    """Adds the session to those that have saved the same work, whose objects are kept too."""
    sessions, objects, reason, records = [session], work.objects, work.reason, work.records
    with suppress(BadInput):
        earlier = store.load(work.id)
        sessions = [*earlier.sessions, session]
        objects = tuple(dict.fromkeys((*earlier.objects, *objects)))
        records = earlier.records if records == GitRecords() else records
        # A later turn's save replaces an earlier turn's, and must not so replace one that has another cause.
        reason = earlier.reason if reason == END_OF_TURN else reason
    each_session = tuple(dict.fromkeys(filter(None, sessions)))
    return replace(work, sessions=each_session, objects=objects, reason=reason, records=records)
