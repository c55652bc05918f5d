"""Names the files of a worktree as they stand, by the id that git would give a commit of them all."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import msgspec

from tipstaff.errors import Unavailable
from tipstaff.formats.files import file_stamp, write_privately
from tipstaff.git.repo import Repo, complaint, run_git
from tipstaff.verify.tree_id import GONE, Entries, Entry, tree_id

_GITLINK = "160000"
_ABSENT = "000000"
_COARSEST_CLOCK_NS = 2 * 10**9
"""A file that changed more recently than this could change again without a new time."""
_OWN_STATE = ".ai/local/"
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames")
_EVERYTHING = ("--untracked-files=all", "--ignore-submodules=none", "--ignored=matching")
# Where a path stands among the words of a row: an ordinary change, an unmerged file, an untracked one.
_PATH_AT = {"1": 8, "u": 10, "?": 1}


class Content:
    """One look at a worktree. Nothing is written to the repository for it."""

    def __init__(self, repo: Repo, earlier: "Content | None" = None) -> None:
        """A file that has not been touched since the `earlier` look is not read again."""
        self.repo = repo
        self.head: str | None = None
        self.untracked: set[str] = set()
        self.has_ignored = False
        self.changes: Entries = {}
        """How the files differ from HEAD."""
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._blobs: dict[str, str] = {}
        self._index = file_stamp(os.path.join(repo.git_dir, "index"))
        self._has_overlooked = False
        self._read(earlier)

    @cached_property
    def outputs(self) -> set[str]:
        """The untracked files that are just as a run of the tests left them. They are no one's work."""
        known = read_outputs(self.repo) if self.untracked else {}
        return {path for path in self.untracked if known.get(path) == self.changes[path]}

    @cached_property
    def work(self) -> Entries:
        """The changes that are not outputs."""
        return {path: entry for path, entry in self.changes.items() if path not in self.outputs}

    @cached_property
    def tree(self) -> str:
        return self.tree_without(self.outputs)

    @cached_property
    def committed_files(self) -> Entries:
        rows = self._git("ls-tree", "-r", "-z", self.head).split("\0")[:-1] if self.head else []
        split = (row.split(None, 2) for row in rows)
        return {path: (mode, blob) for mode, _, rest in split for blob, path in [rest.split("\t", 1)]}

    def tree_without(self, paths: Iterable[str]) -> str:
        left_out = set(paths)
        changes = {path: entry for path, entry in self.changes.items() if path not in left_out}
        return tree_id(self.repo, self.head, changes)

    def _read(self, earlier: "Content | None") -> None:
        committed: Entries = {}
        modes: dict[str, str] = {}
        for row in self._git(*_STATUS, *_EVERYTHING).split("\0")[:-1]:
            if row.startswith("# branch.oid ") and not row.endswith(")"):
                self.head = row.rpartition(" ")[2]
            self.has_ignored |= row[0] == "!" and not self._is_foreign(row[2:])
            if row[0] not in _PATH_AT:
                continue
            *words, path = row.split(" ", _PATH_AT[row[0]])
            if row[0] == "1":
                committed[path], modes[path] = (words[3], words[6]), words[5]
            elif row[0] == "u":
                committed[path], modes[path] = (words[4], words[8]), words[6]
            elif not self._is_foreign(path):
                # `git rm --cached` lists a file twice.
                modes[path := path.removesuffix("/")] = ""
                if path not in committed:
                    self.untracked.add(path)
        is_same_index = earlier and earlier._index == self._index and not earlier._has_overlooked
        for path, entry in ({} if is_same_index else self._overlooked()).items():
            committed.setdefault(path, entry)
            modes.setdefault(path, entry[0])
        for path, entry in self._entries(modes, earlier).items():
            before = committed.get(path, GONE)
            if entry != (GONE if before[0] == _ABSENT else before):
                self.changes[path] = entry
        self.untracked &= self.changes.keys()

    def _is_foreign(self, path: str) -> bool:
        """Tells whether an untracked path is tipstaff's own state, or another worktree."""
        is_worktree = path.endswith("/") and os.path.realpath(self.repo.path(path)) in self.repo.worktrees
        return is_worktree or path.startswith(_OWN_STATE)

    def _overlooked(self) -> Entries:
        """Lists the files that git was told to take as unchanged, and that are there to be changed."""
        listing = "\0" + self._git("ls-files", "-v", "--stage", "-z")
        self._has_overlooked = any(f"\0{tag} " in listing for tag in "hsS")
        if not self._has_overlooked:
            return {}
        found = {}
        for row in listing.split("\0")[1:-1]:
            facts, _, path = row.partition("\t")
            tag, mode, blob, _ = facts.split()
            if tag == "h" or (tag in "sS" and os.path.lexists(self.repo.path(path))):
                found[path] = mode, blob
        return found

    def _entries(self, modes: dict[str, str], earlier: "Content | None") -> Entries:
        """Gives each path's entry. `modes` has git's word on a tracked file, and is empty for any other."""
        found: Entries = {}
        files = {}
        settled_before = time.time_ns() - _COARSEST_CLOCK_NS
        for path, mode in modes.items():
            full = self.repo.path(path)
            try:
                status = os.lstat(full)
            except (FileNotFoundError, NotADirectoryError):
                mode = _ABSENT
            if mode == _ABSENT:
                found[path] = GONE
            elif stat.S_ISREG(status.st_mode):
                files[path] = mode if mode.startswith("10") else self._mode_of_new_file(status.st_mode)
                if status.st_ctime_ns < settled_before:
                    self._stamps[path] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            elif stat.S_ISLNK(status.st_mode):
                found[path] = "120000", self._git("hash-object", "--stdin", stdin=os.readlink(full)).strip()
            elif os.path.exists(f"{full}/.git"):
                inner = read_content(full)
                is_committed = inner.head and not inner.changes
                found[path] = _GITLINK, str(inner.head) if is_committed else inner.tree_without(())
            else:
                found[path] = GONE
        if earlier:
            self._blobs = {p: earlier._blobs[p] for p, _ in self._stamps.items() & earlier._stamps.items()}
        if unread := [path for path in files if path not in self._blobs]:
            blobs = self._git("hash-object", "--stdin-paths", stdin="".join(map(_quoted_line, unread)))
            self._blobs |= zip(unread, blobs.split(), strict=True)
        return found | {path: (mode, self._blobs[path]) for path, mode in files.items()}

    def _mode_of_new_file(self, mode: int) -> str:
        return "100755" if mode & stat.S_IXUSR and self._heeds_modes else "100644"

    @cached_property
    def _heeds_modes(self) -> bool:
        return self.repo.ask("config", "--type=bool", "core.fileMode") != "false"

    def _git(self, *arguments: str, stdin: str = "") -> str:
        named = {"GIT_DIR": self.repo.git_dir, "GIT_WORK_TREE": self.repo.root}
        answer = run_git(self.repo.root, *arguments, stdin=os.fsencode(stdin), variables=named)
        if answer.returncode:
            raise Unavailable(f"the files of {self.repo.root} cannot be read: {complaint(answer)}")
        return os.fsdecode(answer.stdout)


def read_content(folder: str) -> Content:
    return Content(Repo.discover(folder))


def _quoted_line(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"\n'


def _outputs_file(repo: Repo) -> str:
    return os.path.join(repo.git_dir, "tipstaff", "test-outputs")


def read_outputs(repo: Repo) -> Entries:
    """Gives the untracked files that runs of the tests made in this worktree, as the last run left them."""
    with suppress(OSError, msgspec.DecodeError), open(_outputs_file(repo), "rb") as file:
        stored = msgspec.msgpack.decode(file.read(), type=dict[bytes, Entry])
        return {os.fsdecode(path): entry for path, entry in stored.items()}
    return {}


def write_outputs(repo: Repo, outputs: Entries) -> None:
    if outputs != read_outputs(repo):
        stored = {os.fsencode(path): entry for path, entry in outputs.items()}
        write_privately(_outputs_file(repo), msgspec.msgpack.encode(stored), durable=False)
