"""Puts saved files, folders and staged changes into a worktree, apart from those that have changed since."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.saved import SavedFile, SavedWork
from tipstaff.model.times import format_time
from tipstaff.system.progress import counting
from tipstaff.tidy.restore.checkout import clashing_paths, saved_index
from tipstaff.tidy.restore.disk import OWNER, Disk
from tipstaff.tidy.restore.git import Entries, Entry, Git
from tipstaff.tidy.restore.obstacles import Originals, plan_files
from tipstaff.tidy.restore.outcome import NOT_IGNORED, FilesOutcome, describe_failure
from tipstaff.tidy.restore.reasons import may_take_other_versions
from tipstaff.tidy.store import SavedStore
from tipstaff.tidy.walking import folders_above

_EMPTY_BLOBS = ("e69de29bb2d1d643", "473a0f4c3be8a936")
_MOST_OLD_VERSIONS = 1000
"""Of paths that are looked up in history, since they go on a command line."""


class FileRestorer:
    def __init__(self, disk: Disk, store: SavedStore, work: SavedWork, *, is_worktree: bool) -> None:
        self._disk = disk
        self._git = git = Git(disk.root)
        self._store = store
        self._work = work
        self._is_worktree = is_worktree
        self._base = git.committed(work.tip and git.commit(work.tip)) if is_worktree else {}
        self._head = git.committed(git.commit("HEAD")) if is_worktree else {}
        self._staged = git.staged() if is_worktree else {}
        self._saved_index = saved_index(work)
        self._outcome = FilesOutcome()

    def restore(self, why_not_tracked: str = "") -> FilesOutcome:
        """Restores all that it can. With `why_not_tracked`, tracked files are left for that reason."""
        wanted = {it.path: it for it in self._work.files}
        paths = {path for path in wanted if wanted[path].kind != "folder" or path in self._base}
        paths |= self._saved_index.keys()
        newer = {path: why for path in paths if (why := self._newer_in_git(path))}
        if why_not_tracked:
            newer |= {it: why_not_tracked for it in paths if it in self._base or it in self._saved_index}
        originals = Originals(self._git, self._disk, self._versions)
        plan = plan_files(self._disk, wanted, originals.can_replace, newer)
        self._outcome.left |= plan.obstacles
        folders = [it for it in self._work.files if it.kind == "folder"]
        self._open_folders(folders)
        # The rules of what is ignored come back before anything that depends on them.
        ignored = {
            it for it in plan.changes if it.ignored and it.kind in ("file", "link") and not _is_rules(it)
        }
        self._put([it for it in plan.changes if it not in ignored])
        exposed = self._git.not_ignored(it.path for it in ignored if self._can_reach(it.path))
        self._outcome.left |= dict.fromkeys(sorted(exposed), NOT_IGNORED)
        self._put([it for it in plan.changes if it in ignored and it.path not in exposed])
        for file in wanted.values():
            if file.kind == "absent":
                self._disk.remove_emptied_folders(file.path)
        self._close_folders(folders)
        self._stage(paths, newer)
        return self._outcome

    def _index_wanted(self, path: str) -> tuple[Entry, ...]:
        return self._saved_index.get(path, self._base.get(path, ()))

    def _newer_in_git(self, path: str) -> str:
        head, staged = self._head.get(path, ()), self._staged.get(path, ())
        if head != self._base.get(path, ()):
            return "it was committed differently since"
        if staged in (head, self._index_wanted(path)) or self._is_only_intended(path):
            return ""
        return (
            ""
            if len(staged) == 1 and staged[0] in self._old_versions.get(path, ())
            else "it was staged since"
        )

    def _is_only_intended(self, path: str) -> bool:
        """Tells whether the entry is that of `git add --intent-to-add`, which a save does not note."""
        is_new = path not in self._head and path not in self._saved_index
        return is_new and any(it.object.startswith(_EMPTY_BLOBS) for it in self._staged.get(path, ()))

    def _versions(self, path: str) -> Iterable[Entry]:
        return (*self._head.get(path, ()), *self._staged.get(path, ()), *self._old_version_on_disk(path))

    def _old_version_on_disk(self, path: str) -> list[Entry]:
        if not (versions := self._old_versions.get(path)) or not self._disk.status(path):
            return []
        # A file may have thousands of versions, and trying each through git's filters would be slow.
        blob = self._git.ask("hash-object", "--", path)
        return [it for it in versions if it.object == blob or os.path.islink(self._disk.full(path))]

    @cached_property
    def _old_versions(self) -> dict[str, set[Entry]]:
        """Finds what was committed for each saved path before the save, if the wipe may have taken that."""
        paths = [it for it in self._work.paths if it in self._base or it in self._staged]
        if not (
            self._is_worktree and may_take_other_versions(self._work) and 0 < len(paths) <= _MOST_OLD_VERSIONS
        ):
            return {}
        changes = (
            "--format=",
            "--raw",
            "-z",
            "-m",
            "--root",
            "--no-abbrev",
            "--no-renames",
            "--full-history",
        )
        before = f"--until={format_time(self._work.at)}"
        words = self._git.ask("log", "--all", before, *changes, "--", *paths).split("\0")
        found: dict[str, set[Entry]] = {}
        for facts, path in zip(words[::2], words[1::2], strict=False):
            _, mode, _, blob, _ = facts.split()
            found.setdefault(path, set()).add(Entry(mode, blob))
        return found

    def _can_reach(self, path: str) -> bool:
        """Tells whether no link is on the way, since git will not say what it ignores beyond one."""
        return not any(os.path.islink(self._disk.full(it)) for it in folders_above(path))

    def _put(self, files: list[SavedFile]) -> None:
        for file in counting("restoring", files):
            with self._noting_failure(file.path):
                if file.kind == "absent":
                    self._disk.remove(file.path)
                else:
                    self._disk.put(file, self._store.file_path(file.digest) if file.kind == "file" else "")
                self._outcome.written.append(file.path)

    def _open_folders(self, folders: list[SavedFile]) -> None:
        """Makes each folder that is there as private as it was, and lets its owner fill it."""
        for folder in folders:
            with self._noting_failure(folder.path):
                if (mode := self._mode_of(folder.path)) is None:
                    continue
                # The mode that git gives a folder is no choice of anyone's.
                is_ours = mode in (folder.mode, 0o777 & ~self._disk.umask)
                working = folder.mode | OWNER if is_ours else mode & (folder.mode | 0o7000 | OWNER)
                if working != mode:
                    os.chmod(self._disk.full(folder.path), working)

    def _close_folders(self, folders: list[SavedFile]) -> None:
        for folder in reversed(folders):
            with self._noting_failure(folder.path):
                if self._mode_of(folder.path) == folder.mode | OWNER != folder.mode:
                    os.chmod(self._disk.full(folder.path), folder.mode)

    def _mode_of(self, folder: str) -> int | None:
        status = self._disk.status(folder)
        return stat.S_IMODE(status.st_mode) if status and stat.S_ISDIR(status.st_mode) else None

    def _stage(self, paths: set[str], newer: dict[str, str]) -> None:
        outcome = self._outcome
        differing = {it for it in paths if self._staged.get(it, ()) != self._index_wanted(it)}
        differing -= {it for it in differing if self._is_only_intended(it)} | outcome.failed.keys()
        obstacles = {it: why for it in differing if (why := outcome.left.get(it) or newer.get(it))}
        if not self._is_worktree:
            obstacles = dict.fromkeys(differing, "there is no index to stage it in")
        possible = differing - obstacles.keys()
        clashing = clashing_paths(
            [it for it in possible if self._index_wanted(it)], self._staged.keys() - possible
        )
        obstacles |= dict.fromkeys(clashing, "something staged since is in its way")
        for path in obstacles.keys() & self._saved_index.keys():
            outcome.left.setdefault(path, obstacles[path])
        entries: Entries = {path: self._index_wanted(path) for path in sorted(possible - clashing)}
        try:
            self._git.stage(self._with_objects(entries))
            outcome.staged = [path for path in entries if path not in outcome.failed]
        except (OSError, Unavailable) as error:
            outcome.failed |= dict.fromkeys(entries, f"it could not be staged: {describe_failure(error)}")

    def _with_objects(self, entries: Entries) -> Entries:
        """Keeps the entries whose content git has. Any other would make the index useless."""
        ids = {it.object for path in entries for it in self._saved_index.get(path, ())}
        asked = "".join(f"{it}\n" for it in ids.intersection(self._work.wanted_objects)).encode()
        rows = (
            self._git.output("cat-file", "--batch-check", stdin=asked).decode().splitlines() if asked else []
        )
        missing = {row.split()[0] for row in rows if row.endswith(" missing")}
        lost = [path for path, some in entries.items() if any(it.object in missing for it in some)]
        self._outcome.failed |= dict.fromkeys(lost, "its staged version is not in git")
        return {path: some for path, some in entries.items() if path not in self._outcome.failed}

    @contextmanager
    def _noting_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except (OSError, TipstaffError) as error:
            self._outcome.failed[path] = describe_failure(error)


def _is_rules(file: SavedFile) -> bool:
    return os.path.basename(file.path) == ".gitignore"
