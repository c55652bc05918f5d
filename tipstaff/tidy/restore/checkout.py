"""Fills a new worktree, and takes a worktree's files to another commit.

`git checkout` would overwrite ignored files, and leave half a file on a full disk. Here git writes into a
scratch folder, and each step can be repeated.
"""

import os
import tempfile
from collections.abc import Collection

from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.model.saved import SavedFile, SavedWork
from tipstaff.tidy.restore.disk import Disk
from tipstaff.tidy.restore.git import Entries, Entry, Git
from tipstaff.tidy.restore.obstacles import FilePlan, Originals, is_same, plan_files
from tipstaff.tidy.walking import folders_above


def saved_index(work: SavedWork) -> Entries:
    found: dict[str, tuple[Entry, ...]] = {}
    for it in work.index:
        found[it.path] = (
            () if it.mode == "0" else (*found.get(it.path, ()), Entry(it.mode, it.object, it.stage))
        )
    return found


def clashing_paths(paths: Collection[str], others: Collection[str]) -> set[str]:
    """Picks the paths that git cannot stage beside the others, as one name is a file and a folder."""
    folders = {folder for path in others for folder in folders_above(path)}
    return {path for path in paths if path in folders or any(it in others for it in folders_above(path))}


class Checkout:
    def __init__(self, disk: Disk, work: SavedWork) -> None:
        self._git = Git(disk.root)
        self._disk = disk
        self._work = work
        self._saved = {it.path: it for it in work.files}

    def fill(self) -> None:
        """Puts in each tracked file that is missing."""
        if not self._git.staged():
            self._git.change("read-tree", "HEAD")
        staged = {path: entries for path, entries in self._git.staged().items() if not entries[0].stage}
        missing = [path for path in staged if not self._disk.status(path)]
        folder, wanted = self._exported(staged, missing)
        self._apply(plan_files(self._disk, wanted, lambda *_: False, {}), folder)

    def move_to(self, commit: str) -> dict[str, str]:
        """Takes the files and the index from `HEAD` to a commit, or else changes nothing and says why."""
        head, target, staged = self._git.committed("HEAD"), self._git.committed(commit), self._git.staged()
        differing = {path for path in head.keys() | target.keys() if head.get(path) != target.get(path)}
        index = saved_index(self._work)
        obstacles = {
            path: "it was staged since"
            for path in differing
            if staged.get(path, ()) not in (head.get(path, ()), target.get(path, ()), index.get(path))
        }
        clashing = clashing_paths(differing & target.keys(), staged.keys() - differing)
        obstacles |= dict.fromkeys(clashing, "something staged since is in its way")
        folder, wanted = self._exported(target, differing & target.keys())
        wanted |= {path: SavedFile(path, "absent") for path in differing - target.keys()}
        originals = Originals(
            self._git, self._disk, lambda it: (*head.get(it, ()), *target.get(it, ()), *staged.get(it, ()))
        )
        for path in differing & self._saved.keys():
            # `git reset` without `--hard` leaves the saved edits on disk.
            if self._saved[path].kind != "folder" and is_same(self._disk.look(path), self._saved[path]):
                del wanted[path]
        plan = plan_files(self._disk, wanted, originals.can_replace, {})
        if obstacles := plan.obstacles | obstacles:
            return obstacles
        self._apply(plan, folder)
        for path in differing - target.keys():
            self._disk.remove_emptied_folders(path)
        self._git.stage({path: target.get(path, ()) for path in differing})
        return {}

    def _exported(self, tree: Entries, paths: Collection[str]) -> tuple[str, dict[str, SavedFile]]:
        folder = os.path.join(tempfile.mkdtemp(dir=self._disk.scratch), "files")
        if paths:
            self._git.export(tree, paths, folder)
        exported = Disk(folder, self._disk.scratch, {})
        files = {path: self._as_private_as_saved(exported.look(path)) for path in paths}
        if unwritten := [path for path, it in files.items() if it.kind == "absent"]:
            raise Unavailable(f"git did not write {unwritten[0]}")
        return folder, files

    def _as_private_as_saved(self, file: SavedFile) -> SavedFile:
        saved = self._saved.get(file.path)
        return (
            replace(file, mode=file.mode & (saved.mode | 0o711)) if saved and saved.kind == "file" else file
        )

    def _apply(self, plan: FilePlan, folder: str) -> None:
        for file in plan.changes:
            if file.kind == "absent":
                self._disk.remove(file.path)
                continue
            self._disk.put(file, content := os.path.join(folder, file.path))
            if file.kind == "file":
                os.unlink(content)  # The checkout then needs its room only once.
