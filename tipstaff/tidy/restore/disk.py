"""Looks at and changes a worktree's files. It follows no link, and each file appears whole or not at all."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress

from tipstaff.errors import Unavailable
from tipstaff.formats import limits
from tipstaff.formats.digests import sha256_of_file
from tipstaff.formats.files import current_umask, make_private_folder, open_privately
from tipstaff.model.saved import SavedFile, SavedWork
from tipstaff.tidy.walking import folders_above

NEAR_SCRATCH = ".tipstaff-restoring"
"""At the top of a worktree that is on another file system than git's folder, while files are written."""
OWNER = 0o700


class Disk:
    def __init__(self, root: str, scratch: str, folder_modes: Mapping[str, int]) -> None:
        """`scratch` is a private folder. A folder that has to be made gets its mode from `folder_modes`."""
        self.root = root
        self.scratch = scratch
        self.umask = current_umask()
        self._staging = scratch
        self._folder_modes = folder_modes
        self._seen: dict[str, tuple[int, ...]] = {}

    def full(self, path: str) -> str:
        return os.path.join(self.root, path)

    def status(self, path: str) -> os.stat_result | None:
        """Gives None if nothing is there, or if the way there leads through anything but folders."""
        try:
            if all(stat.S_ISDIR(os.lstat(self.full(it)).st_mode) for it in folders_above(path)):
                return os.lstat(self.full(path))
        except FileNotFoundError:
            pass
        return None

    def is_folder(self, path: str) -> bool:
        return bool((status := self.status(path)) and stat.S_ISDIR(status.st_mode))

    def look(self, path: str) -> SavedFile:
        """Describes what is there as a save would. A pipe or a socket is a file without a digest."""
        if not (status := self.status(path)):
            return SavedFile(path, "absent")
        self._seen[path], mode = _stamp(status), stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return SavedFile(path, "folder", mode)
        if stat.S_ISLNK(status.st_mode):
            return SavedFile(path, "link", target=os.readlink(self.full(path)))
        if not stat.S_ISREG(status.st_mode):
            return SavedFile(path, "file", mode)
        return SavedFile(path, "file", mode, sha256_of_file(self.full(path)), status.st_size)

    def files_below(self, path: str) -> list[str]:
        found = []
        with os.scandir(self.full(path)) as entries:
            for entry in entries:
                below = f"{path}/{entry.name}"
                found += self.files_below(below) if entry.is_dir(follow_symlinks=False) else [below]
        return found

    def remove(self, path: str) -> None:
        """Removes a file or link that has been looked at and, as git does, the folders that this empties."""
        self._check_unchanged(path)
        os.unlink(self.full(path))
        self.remove_emptied_folders(path)

    def remove_emptied_folders(self, path: str) -> None:
        for folder in reversed(list(folders_above(path))):
            if folder not in self._folder_modes and self.is_folder(folder):
                with suppress(OSError):
                    os.rmdir(self.full(folder))

    def put(self, file: SavedFile, content: str = "") -> None:
        """Puts a file, link or folder in place of what was looked at. `content` holds a file's bytes."""
        for folder in folders_above(file.path):
            if not os.path.lexists(self.full(folder)):
                self._make_folder(folder)
            elif not stat.S_ISDIR(os.lstat(self.full(folder)).st_mode):
                raise Unavailable(f"{folder} is no longer a folder")
        if file.kind == "folder":
            if not self.is_folder(file.path):
                if os.path.lexists(self.full(file.path)):
                    self._check_unchanged(file.path)
                    os.unlink(self.full(file.path))
                self._make_folder(file.path)
        elif file.kind == "link":
            self._place(file.path, lambda new: os.symlink(file.target, new))
        else:
            self._place(file.path, lambda new: _copy(content, new, file))

    def _make_folder(self, path: str) -> None:
        """Makes a folder that is as private as it was from the start, and that its owner can still fill."""

        def make(new: str) -> None:
            os.mkdir(new, OWNER)
            os.chmod(new, self._folder_modes.get(path, 0o777 & ~self.umask) | OWNER)

        self._place(path, make)

    def _place(self, path: str, make: Callable[[str], None]) -> None:
        new, full = os.path.join(self._staging, "next"), self.full(path)
        try:
            make(new)
            if self.is_folder(path):
                for folder, _, _ in os.walk(full, topdown=False):
                    os.rmdir(folder)
            elif os.path.lexists(full):
                self._check_unchanged(path)
            os.rename(new, full)
        except BaseException as error:
            remove_tree(new)
            near = self.full(NEAR_SCRATCH)
            if not (isinstance(error, OSError) and error.errno == errno.EXDEV) or self._staging == near:
                raise
            self.clear_scratch()
            make_private_folder(near)
            with open(open_privately(os.path.join(near, ".gitignore")), "w") as rules:
                rules.write("*\n")
            self._staging = near
            self._place(path, make)

    def _check_unchanged(self, path: str) -> None:
        if not (status := self.status(path)) or _stamp(status) != self._seen.get(path):
            raise Unavailable("it changed during the restore")

    def clear_scratch(self) -> None:
        # The rule that hides the folder from git goes last.
        if self.is_folder(NEAR_SCRATCH):
            remove_tree(self.full(f"{NEAR_SCRATCH}/next"))
            remove_tree(self.full(NEAR_SCRATCH))


class Disks(dict[str, Disk]):
    """One for each worktree that a restore writes in, made when it is first asked for."""

    def __init__(self, scratch: str, work: SavedWork) -> None:
        self.scratch = scratch
        self._folder_modes = {it.path: it.mode for it in work.files if it.kind == "folder"}

    def __missing__(self, root: str) -> Disk:
        return self.setdefault(root, Disk(root, self.scratch, self._folder_modes))


def remove_tree(path: str) -> None:
    """Removes something of our own, as far as that can be done."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.unlink(path)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


def _copy(content: str, new: str, file: SavedFile) -> None:
    if not os.path.isfile(content):
        raise Unavailable("its saved copy is missing")
    digest = hashlib.sha256()
    with open(content, "rb") as source, open(open_privately(new, os.O_WRONLY | os.O_EXCL), "wb") as copy:
        while chunk := source.read(limits.MEGABYTE):
            digest.update(chunk)
            copy.write(chunk)
    if digest.hexdigest() != file.digest:
        raise Unavailable("its saved copy is damaged")
    os.chmod(new, file.mode)
