"""What a worktree holds that no commit does. Nothing is written to the repository to find it."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats import limits
from tipstaff.formats.files import current_umask, read_bytes
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.git.trees import id_of_blob
from tipstaff.model.saved import IndexEntry
from tipstaff.tidy.walking import folders_above, is_rebuilt

_SUBMODULE = "160000"
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames")
_EVERYTHING = ("--untracked-files=all", "--ignore-submodules=none", "--ignored=matching")
# A monitor is a program of the repository's, and a cache may be out of date.
_UNCACHED = ("-c", "core.fsmonitor=false", "-c", "core.untrackedCache=false", "-c", "core.splitIndex=false")
_PATH_AT = {"1": 8, "u": 10, "?": 1, "!": 1}
"""Where the path stands among the words of each kind of row."""


class Unlisted(NamedTuple):
    """What git does not list, though a new checkout would not bring it back."""

    paths: list[str]
    """Empty folders, tracked files with a mode of their own or behind a filter, and anything named `.git`."""
    folders: list[str]
    """Tracked folders with a mode of their own."""


class _Tracked(NamedTuple):
    tag: str
    entry: IndexEntry


class Holdings:
    """One look at a worktree. Paths are from its top, and one that stands for a whole folder ends in `/`."""

    def __init__(self, repo: Repo, worktrees: Iterable[str] | None = None) -> None:
        """A caller that looks at many passes the repository's `worktrees`, to spare git listing them."""
        self.repo = repo
        self.head = ""
        """Empty before the first commit."""
        self.changed: list[str] = []
        """Tracked paths that differ from the commit, on disk or staged. Deleted ones are among them."""
        self.unstaged: list[str] = []
        """Those of them that differ on disk from what is staged."""
        self.index: list[IndexEntry] = []
        self.untracked: list[str] = []
        self.ignored: list[str] = []
        self.worktrees = [
            os.path.relpath(folder, repo.root)
            for folder in (repo.worktrees if worktrees is None else worktrees)
            if folder.startswith(f"{repo.root}/") and os.path.lexists(f"{folder}/.git")
        ]
        """The repository's other worktrees that lie inside this one."""
        self._tracked = self._read_index()
        self._read_status()

    @property
    def uncommitted(self) -> list[str]:
        return sorted({*self.changed, *self.untracked})

    @cached_property
    def submodules(self) -> list[str]:
        """Lists those whose folder is not empty."""
        folders = {it.entry.path: self.repo.path(it.entry.path) for it in self._tracked if _is_submodule(it)}
        return [path for path, full in folders.items() if os.path.isdir(full) and os.listdir(full)]

    @cached_property
    def unlisted(self) -> Unlisted:
        """Walks the whole worktree, so it is only for when all of it goes."""
        listed = {it.removesuffix("/") for it in (*self.uncommitted, *self.ignored, *self.worktrees, ".git")}
        modes = {it.entry.path: it.entry.mode for it in self._tracked}
        known_folders = self._tracked_folders | {it for path in listed for it in folders_above(path)}
        # The worktree may have been made under another umask, which its own folder then shows.
        usual = {0o777 & ~current_umask(), 0o777 & os.stat(self.repo.root).st_mode}
        usual_modes = {"100755": usual, "100644": {it & 0o666 for it in usual}}
        found, waiting, filtered = Unlisted([], []), [""], self._filtered()
        while waiting:
            folder = waiting.pop()
            try:
                entries = [(folder + it.name, it.stat(follow_symlinks=False)) for it in self._scan(folder)]
            except OSError as error:
                raise Unavailable(f"{error.filename} cannot be read: {error.strerror}") from None
            for path, status in entries:
                mode = stat.S_IMODE(status.st_mode)
                if path in listed or modes.get(path) == _SUBMODULE:
                    continue
                if path in modes:
                    is_usual = path not in filtered and mode in usual_modes.get(modes[path], [mode])
                    if stat.S_ISREG(status.st_mode) and not is_usual:
                        found.paths.append(path)
                elif stat.S_ISDIR(status.st_mode) and path in known_folders:
                    waiting.append(f"{path}/")
                    if mode & 0o777 not in usual:
                        found.folders.append(path)
                else:
                    found.paths.append(path)
        return found

    def _filtered(self) -> set[str]:
        """Lists the files of which a filter commits something else, as one does that strips notebooks."""
        others = (":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)")
        paths = set(self._git("ls-files", "-z", "--", *others).split("\0"))
        return {it.path for _, it in self._tracked if it.path in paths and not self._is_its_blob(it)}

    def _is_its_blob(self, entry: IndexEntry) -> bool:
        """Tells whether a file has just the bytes that are staged. A large one is taken not to."""
        with suppress(OSError, ParseError):
            return id_of_blob(read_bytes(self.repo.path(entry.path), limits.MEGABYTE)) == entry.object
        return False

    def _scan(self, folder: str) -> list[os.DirEntry[str]]:
        with os.scandir(self.repo.path(folder)) as entries:
            return list(entries)

    @cached_property
    def _tracked_folders(self) -> set[str]:
        direct = {os.path.dirname(it.entry.path) for it in self._tracked}
        return direct | {above for folder in direct for above in folders_above(folder)}

    def _read_index(self) -> list[_Tracked]:
        rows = (row.partition("\t") for row in self._git("ls-files", "-v", "--stage", "-z").split("\0")[:-1])
        return [
            _Tracked(tag, IndexEntry(path, mode, blob, int(stage)))
            for facts, _, path in rows
            for tag, mode, blob, stage in [facts.split()]
        ]

    def _read_status(self) -> None:
        unmerged, others = set(), {"?": dict[str, None](), "!": dict[str, None]()}
        rebuilt = cache(lambda it: it not in self._tracked_folders and is_rebuilt(self.repo.path(it)))
        for row in self._status().split("\0")[:-1]:
            if row.startswith("# branch.oid ") and not row.endswith(")"):
                self.head = row.rpartition(" ")[2]
            if row[0] not in _PATH_AT:
                continue
            *words, path = row.split(" ", _PATH_AT[row[0]])
            if row[0] in others:
                path = next((f"{it}/" for it in folders_above(path) if rebuilt(it)), path)
                if path.removesuffix("/") not in self.worktrees:
                    others[row[0]][path] = None
                continue
            self.changed.append(path)
            if words[1][1] != ".":
                self.unstaged.append(path)
            if row[0] == "u":
                unmerged.add(path)
            elif words[1][0] != ".":
                self.index.append(IndexEntry(path, words[4].lstrip("0") or "0", words[7]))
        self.index += [it.entry for it in self._tracked if it.entry.path in unmerged]
        self.ignored = list(others["!"])
        self.untracked = [path for path in others["?"] if path not in others["!"]]

    def _status(self) -> str:
        """Asks git, with a copy of the index if it was told to take some files as unchanged."""
        overlooked = [
            it.entry.path
            for it in self._tracked
            if it.tag == "h" or (it.tag in "sS" and os.path.lexists(self.repo.path(it.entry.path)))
        ]
        if not overlooked:
            return self._git(*_STATUS, *_EVERYTHING)
        try:
            with tempfile.TemporaryDirectory(prefix="tipstaff-") as scratch:
                index = shutil.copy2(os.path.join(self.repo.git_dir, "index"), scratch)
                for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                    changing = ("-c", f"core.hooksPath={os.devnull}", "update-index", flag, "-z", "--stdin")
                    self._git(*changing, index=index, stdin="".join(f"{it}\0" for it in overlooked))
                return self._git(*_STATUS, *_EVERYTHING, index=index)
        except OSError as error:
            raise Unavailable(f"a temporary folder cannot be used: {error.strerror}") from None

    def _git(self, *arguments: str, index: str = "", stdin: str = "") -> str:
        named = {"GIT_DIR": self.repo.git_dir, "GIT_WORK_TREE": self.repo.root, "GIT_LITERAL_PATHSPECS": "0"}
        named |= {"GIT_INDEX_FILE": index} if index else {}
        answer = run_git(self.repo.root, *_UNCACHED, *arguments, stdin=os.fsencode(stdin), variables=named)
        if answer.returncode:
            raise Unavailable(f"the files of {self.repo.root} cannot be read: {complaint(answer)}")
        return os.fsdecode(answer.stdout)


def read_holdings(folder: str) -> Holdings:
    """Looks at the worktree that this folder is in."""
    return Holdings(Repo.discover(folder))


def _is_submodule(tracked: _Tracked) -> bool:
    return tracked.entry.mode == _SUBMODULE
