"""A temporary repository in which git can merge and stage without touching the real one.

It takes only harmless settings from the user and the repository, so it knows no driver, filter or hook.
Objects are copied into it: git renews the time of a borrowed file whenever it writes the same object.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

import pygit2
from pygit2.enums import ObjectType

from tipstaff.errors import Unavailable
from tipstaff.git.conflicts.merge_settings import AttributeFiles, MergeSettings
from tipstaff.git.repo import run_git

_CONFIG = (
    b"[core]\nbare = false\ncompression = 0\nsafecrlf = false\nfsync = none\nbigFileThreshold = 32m\n"
    b"packedGitLimit = 128m\npackedGitWindowSize = 16m\n"
)
_SIGNATURE = "tipstaff <> 0 +0000"


class Scratch:
    def __init__(self, git_dir: str, settings: MergeSettings) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tipstaff-")
        home = os.path.abspath(self._folder.name)
        self.git_dir, self._work_tree = os.path.join(home, "repo"), os.path.join(home, "tree")
        self.objects = os.path.join(self.git_dir, "objects")
        self.real_objects = os.path.join(git_dir, "objects")
        self._settings = settings
        self._copied: set[str] = set()
        self._variables = {
            **dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), home),
            "GIT_DIR": self.git_dir,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
        }
        for folder in (self._work_tree, f"{self.objects}/pack", f"{self.git_dir}/refs"):
            os.makedirs(folder)
        _write(f"{self.git_dir}/HEAD", b"ref: refs/heads/none\n")
        _write(f"{self.git_dir}/config", _CONFIG)
        _write(f"{home}/git/attributes", settings.users_attributes)
        self.set_own_attributes(settings.own_attributes)
        with suppress(FileNotFoundError):
            shutil.copy(os.path.join(git_dir, "shallow"), self.git_dir)
        self._writer = pygit2.Odb(self.objects)

    def close(self) -> None:
        self._folder.cleanup()

    def git(
        self, *arguments: str, rows: Iterable[str] = (), work_tree: str = "", borrow: bool = False
    ) -> bytes:
        """Run git here. With `borrow`, it sees the real repository's objects, and must write none."""
        folder = work_tree or self._work_tree
        variables = self._variables | {"GIT_WORK_TREE": folder}
        if borrow:
            quoted = self.real_objects.replace("\\", "\\\\").replace('"', '\\"')
            variables["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
        options = [word for pair in self._settings.harmless.items() for word in ("-c", "=".join(pair))]
        ending = "\0" if "-z" in arguments else "\n"
        request = os.fsencode("".join(row + ending for row in rows))
        answer = run_git(folder, *options, *arguments, stdin=request, variables=variables)
        found_conflicts = arguments[0] == "merge-tree" and answer.returncode == 1 and answer.stdout
        # A merge that cannot read a file may go on, and call it a conflict.
        if (answer.returncode and not found_conflicts) or b"error: " in answer.stderr:
            said = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"git {arguments[0]} failed: {said}")
        return answer.stdout

    def copy(self, ids: Iterable[str]) -> None:
        if wanted := set(ids) - self._copied:
            self.git(
                "pack-objects", "-q", "--window=0", f"{self.objects}/pack/pack", rows=wanted, borrow=True
            )
            self._copied |= wanted

    def write_blob(self, content: bytes) -> str:
        return str(self._writer.write(ObjectType.BLOB, content))

    def write_tree(self, blobs: Mapping[str, str]) -> str:
        """Write a folder of ordinary files, given by name."""
        rows = (b"100644 %s\0%s" % (name.encode(), bytes.fromhex(blobs[name])) for name in sorted(blobs))
        return str(self._writer.write(ObjectType.TREE, b"".join(rows)))

    def write_commit(self, tree: str, message: str, parents: Iterable[str] = ()) -> str:
        lines = [f"tree {tree}", *(f"parent {it}" for it in parents), f"author {_SIGNATURE}"]
        text = "\n".join([*lines, f"committer {_SIGNATURE}", "", message, ""])
        return str(self._writer.write(ObjectType.COMMIT, text.encode()))

    def merge(self, parents: Collection[str], our_tree: str, their_tree: str) -> list[str]:
        """Merge two trees that descend from these commits, and list the paths in conflict."""
        sides = self.write_commit(our_tree, "ours", parents), self.write_commit(their_tree, "theirs", parents)
        listing = self.git("merge-tree", "--write-tree", "-z", "--name-only", *sides)
        paths, _, messages = os.fsdecode(listing).partition("\0\0")
        found = [path for path in paths.split("\0")[1:] if path] or _named_in_conflicts(messages)
        # A file that is in another's way is listed under a name made up for it.
        return sorted({path.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}") for path in found})

    def set_attributes(self, files: AttributeFiles, read: Callable[[str], bytes]) -> None:
        """Make these the work tree's only files, which is where git looks for attributes."""
        shutil.rmtree(self._work_tree)
        os.mkdir(self._work_tree)
        for path, blob in files:
            if {"", ".", ".."}.isdisjoint(path.split("/")):
                _write(os.path.join(self._work_tree, path), read(blob))

    def set_own_attributes(self, content: bytes) -> None:
        """Set the attributes that outrank all others."""
        _write(f"{self.git_dir}/info/attributes", content)

    def attribute(self, name: str, paths: Collection[str], work_tree: str = "") -> dict[str, str]:
        """Give each path's value of an attribute, or `set`, `unset` or `unspecified`."""
        if not paths:
            return {}
        listing = self.git("check-attr", "-z", "--stdin", name, rows=paths, work_tree=work_tree, borrow=True)
        return dict(zip(paths, os.fsdecode(listing).split("\0")[2::3], strict=True))


def _named_in_conflicts(messages: str) -> list[str]:
    """Read the paths from git's messages. A folder that was split up is a conflict in no file."""
    fields, found = messages.split("\0"), []
    while fields[0].isdigit():
        count = int(fields[0])
        if fields[count + 1].startswith("CONFLICT"):
            found += fields[1 : count + 1]
        fields = fields[count + 3 :]
    return found


def _write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
