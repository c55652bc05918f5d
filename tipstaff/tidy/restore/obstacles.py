"""Decides which files can be put in place without overwriting newer work."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.formats.digests import sha256_hex
from tipstaff.model.saved import SavedFile
from tipstaff.tidy.restore.disk import Disk
from tipstaff.tidy.restore.git import EXECUTABLE, LINK, SUBMODULE, Entry, Git
from tipstaff.tidy.walking import folders_above

_READ_BY_OTHERS = 0o044
_JOURNAL = re.compile(r"-(?:wal|shm|journal)\Z")


class FilePlan(Struct):
    changes: list[SavedFile] = []
    """Removals first, and then in order of path."""
    obstacles: dict[str, str] = {}
    """Why each of the other paths must stay as it is. One that is already as wanted is in neither."""


def is_same(one: SavedFile, other: SavedFile) -> bool:
    return (one.kind, one.mode, one.digest, one.target) == (
        other.kind,
        other.mode,
        other.digest,
        other.target,
    )


class Originals:
    """Tells whether a file is just what git would put there, so that replacing it loses nothing."""

    def __init__(self, git: Git, disk: Disk, versions: Callable[[str], Iterable[Entry]]) -> None:
        self._git = git
        self._disk = disk
        self._versions = versions

    def can_replace(self, present: SavedFile, wanted: SavedFile) -> bool:
        if self._was_made_private(present, wanted):
            return False
        versions = [it for it in dict.fromkeys(self._versions(present.path)) if self._fits(present, it)]
        if versions and self.blob_of(present, len(versions[0].object)) in {it.object for it in versions}:
            return True
        # Line ends and filters make a checkout differ from the blob. The other way round, they may drop work.
        return present.kind == "file" and any(
            self._checkout_digest(present, it) == present.digest for it in versions
        )

    def _was_made_private(self, present: SavedFile, wanted: SavedFile) -> bool:
        is_private = present.kind == "file" and not present.mode & _READ_BY_OTHERS
        return is_private and bool(wanted.mode & _READ_BY_OTHERS & ~self._disk.umask)

    def _fits(self, present: SavedFile, version: Entry) -> bool:
        if present.kind == "link" or version.mode in (LINK, SUBMODULE):
            return present.kind == "link" and version.mode == LINK
        is_same_mode = bool(present.mode & 0o100) == (version.mode == EXECUTABLE)
        return bool(present.digest) and (is_same_mode or not self._keeps_modes)

    @cached_property
    def _keeps_modes(self) -> bool:
        return self._git.ask("config", "--bool", "core.fileMode") != "false"

    def blob_of(self, present: SavedFile, id_length: int) -> str:
        digest = hashlib.new("sha1" if id_length == 40 else "sha256", usedforsecurity=False)
        if present.kind == "link":
            target = os.fsencode(present.target)
            digest.update(b"blob %d\0%b" % (len(target), target))
            return digest.hexdigest()
        digest.update(b"blob %d\0" % present.size)
        with open(self._disk.full(present.path), "rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest()

    def _checkout_digest(self, present: SavedFile, version: Entry) -> str:
        try:
            return sha256_hex(
                self._git.output("cat-file", "--filters", f"--path={present.path}", version.object)
            )
        except Unavailable:
            return "unknown"


def plan_files(
    disk: Disk,
    wanted: Mapping[str, SavedFile],
    can_replace: Callable[[SavedFile, SavedFile], bool],
    newer: Mapping[str, str],
) -> FilePlan:
    """Looks at each wanted path. `newer` says which ones git knows to have changed since, and how."""
    plan, going = FilePlan(), set[str]()
    for file in sorted(wanted.values(), key=lambda it: (it.kind != "absent", it.path)):
        try:
            present = disk.look(file.path)
            is_gone = file.kind == "absent" and present.kind == "folder"
            if is_gone or is_same(present, file) or present.kind == file.kind == "folder":
                continue
            obstacle = newer.get(file.path) or _obstacle_above(disk, file.path, wanted, going)
            if not obstacle and present.kind == "folder":
                if not going.issuperset(disk.files_below(file.path)):
                    obstacle = "a folder with other files is there now"
            elif not obstacle and present.kind != "absent" and not can_replace(present, file):
                obstacle = _difference(present, file)
        except OSError as error:
            obstacle = f"what is there cannot be read: {error.strerror}"
        if obstacle:
            plan.obstacles[file.path] = obstacle
        else:
            plan.changes.append(file)
            going.add(file.path)
    return _with_wholes_kept_together(plan, wanted)


def _difference(present: SavedFile, wanted: SavedFile) -> str:
    if present.kind != "file" or wanted.kind not in ("file", "absent"):
        return f"a {present.kind} that differs is there now"
    return "its mode has changed since" if present.digest == wanted.digest else "it was edited since"


def _obstacle_above(disk: Disk, path: str, wanted: Mapping[str, SavedFile], going: set[str]) -> str:
    for folder in folders_above(path):
        if folder in going or not os.path.lexists(disk.full(folder)):
            break
        if os.path.islink(disk.full(folder)) or not os.path.isdir(disk.full(folder)):
            return f"{folder} is no longer a folder"
        if f"{folder}/.git" not in wanted and os.path.lexists(disk.full(f"{folder}/.git")):
            return f"{folder} is another repository now"
    return ""


def _with_wholes_kept_together(plan: FilePlan, wanted: Mapping[str, SavedFile]) -> FilePlan:
    """Leaves all of a nested repository or a database if part of it is newer. A mix would ruin it."""
    repositories = {f"{path}/".partition("/.git/")[0] for path in plan.obstacles if "/.git/" in f"{path}/"}
    databases = {_JOURNAL.sub("", path) for path in plan.obstacles}
    kept = FilePlan([], plan.obstacles)
    for file in plan.changes:
        if repository := next((it for it in folders_above(file.path) if it in repositories), None):
            kept.obstacles[file.path] = f"the repository in {repository} has changed since"
        elif (database := _JOURNAL.sub("", file.path)) in databases and database in wanted:
            kept.obstacles[file.path] = f"the database {database} has changed since"
        else:
            kept.changes.append(file)
    return kept
