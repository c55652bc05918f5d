"""One walk through all of a folder that is to be removed, and the removal itself. No link is followed."""

import os
import shutil
import stat
from collections.abc import Container
from contextlib import suppress

from msgspec import Struct
from xxhash import xxh3_128

from tipstaff.git.worktree_entries import entry_named_in

_BLOCK = 512


class Survey(Struct, kw_only=True):
    stamp: str = ""
    """It changes when anything inside does, and not when the folder is moved."""
    disk_bytes: int = 0
    """What its removal frees. A file that is also linked from elsewhere frees nothing."""
    repositories: list[str] = []
    """The folders inside that have a `.git`."""
    obstacle: str = ""
    """Says why it cannot be removed whole, or must not be."""


def survey(folder: str, without: Container[str] = ()) -> Survey:
    """Walks the folder, apart from the paths in `without`."""
    found, digest, device = Survey(), xxh3_128(), os.lstat(folder).st_dev
    links_seen: dict[int, int] = {}
    pending = [""]
    while pending:
        above = pending.pop()
        try:
            with os.scandir(f"{folder}/{above}") as entries:
                listed = sorted((it.name, it.stat(follow_symlinks=False)) for it in entries)
        except OSError as error:
            found.obstacle = f"{above or folder} cannot be read: {error.strerror}"
            continue
        for name, it in listed:
            path, is_folder = above + name, stat.S_ISDIR(it.st_mode)
            if f"{folder}/{path}" in without:
                continue
            fields = f"{path}\0{it.st_ino} {it.st_mode} {it.st_size} {it.st_mtime_ns} {it.st_ctime_ns}\0"
            digest.update(os.fsencode(fields))
            if not is_folder and it.st_nlink > 1:
                links_seen[it.st_ino] = links_seen.get(it.st_ino, 0) + 1
            if links_seen.get(it.st_ino, it.st_nlink) == it.st_nlink:
                found.disk_bytes += it.st_blocks * _BLOCK
            if name == ".git" and above and _is_repository(f"{folder}/{above}"):
                found.repositories.append(above.rstrip("/"))
            if not is_folder:
                continue
            if it.st_dev != device:
                found.obstacle = f"another file system is mounted on {path}"
            elif it.st_uid != os.geteuid() and not os.access(f"{folder}/{path}", os.W_OK | os.X_OK):
                found.obstacle = f"{path} belongs to another user, and cannot be removed"
            else:
                pending.append(f"{path}/")
    found.stamp = digest.hexdigest()
    return found


def entry_stamp(git_dir: str) -> str:
    """Stamps a worktree's entry. Git touches a shared index whenever it reads it, so that is left out."""
    shared = {f"{git_dir}/{name}" for name in os.listdir(git_dir) if name.startswith("sharedindex.")}
    return survey(git_dir, shared).stamp


def _is_repository(folder: str) -> bool:
    """Tells a real `.git` from the empty ones that uv and Codex's sandbox leave."""
    return os.path.lexists(f"{folder}/.git/HEAD") or bool(entry_named_in(folder))


def delete_folder(folder: str) -> None:
    """Deletes a folder, if it is there, even where parts of it are read-only. Raises OSError."""
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        return
    pending = [folder]
    while pending:
        with suppress(OSError):
            if stat.S_ISDIR(os.lstat(path := pending.pop()).st_mode):
                os.chmod(path, stat.S_IRWXU)
                pending += (f"{path}/{name}" for name in os.listdir(path))
    shutil.rmtree(folder)
