"""Random worktrees, and commands that are killed or find the disk full at a chosen step."""

import ctypes
import errno
import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

from support.sandbox import Sandbox
from support.saved import collect_garbage, save_worktree, snapshot
from tipstaff.cli.main import main

_NAMES = (
    *(
        "plain.txt",
        "two words",
        "-rf",
        "line\nbreak",
        'it\'s "$x"',
        "tab\there",
        "café",
        "*",
        ":(top)",
        "back\\slash",
    ),
    *(" edges ", "x" * 200, "\x1b[31m", ".hidden", "日本語"),
    *((os.fsdecode(b"caf\xe9"), os.fsdecode(b"\xff\xfe")) if sys.platform == "linux" else ()),
)
_FILE_MODES = (0o644, 0o644, 0o600, 0o755, 0o700, 0o444, 0o400, 0o664, 0o640)
_FOLDER_MODES = (0o755, 0o700, 0o750, 0o555, 0o500, 0o775)
KINDS = (
    "binary",
    "empty",
    "text",
    "dangling link",
    "link to a folder",
    "hard link",
    "folder",
    "empty folder",
)
FATES = ("landed", "named", "wiped")
"""Pruned after a squash, pruned by name without having landed, or reset and cleaned."""


class World:
    """A repository with one random worktree, which can be put back as it was made."""

    def __init__(self, folder, seed):
        self.folder, self.fate = Path(folder), FATES[seed % len(FATES)]
        self.kinds = set()
        self._random, self._numbers = random.Random(seed), count()
        self._modes = {}
        self.repo = Sandbox(self.folder / "repo")
        self._make_branch()
        self._make_own_files()
        for path, mode in sorted(self._modes.items(), reverse=True):
            path.chmod(mode)
        self.expected = self.state()

    def _make_branch(self):
        repo = self.repo
        repo.write(".gitignore", "local/\n.env\n.worktrees/\n")
        repo.write("shared/both.txt", "start\n")
        repo.commit("Start")
        place = self._random.choice([self.folder / "the tree", repo.root / ".worktrees/tree"])
        repo.git("worktree", "add", "--quiet", "-b", "work", place)
        repo.git("config", "branch.work.description", "Random")
        self.tree = tree = Sandbox(place)
        self._fill(tree.root / "tracked", 3, depth=1)
        tree.write("shared/both.txt", "work\n")
        tree.write("gone/soon", "committed\n")
        tree.commit("Work")
        if self.fate == "landed":
            repo.git("merge", "--quiet", "--squash", "work")
            repo.commit("Squashed")

    def _make_own_files(self):
        tree = self.tree
        tree.write(".env", f"KEY=dummy{self._random.random()}\n").chmod(0o600)
        self._fill(tree.root / "local", 5, depth=2)
        if self.fate != "wiped":
            return  # `prune` keeps a worktree that has any of the following.
        self._fill(tree.root / "untracked", 2, depth=1)
        tree.write("shared/both.txt", "staged\n")
        tree.git("add", "shared")
        tree.write("shared/both.txt", "edited\n")
        shutil.rmtree(tree.root / "gone")
        Sandbox(tree.root / "local/inner", "--template=").commit("Inner")
        self.kinds.add("repository")

    def _fill(self, folder, number, depth):
        folder.mkdir()
        self._modes[folder] = self._random.choice(_FOLDER_MODES)
        for name in self._random.sample(_NAMES, number):
            path, kind = folder / name, self._random.choice(KINDS)
            self.kinds.add(kind)
            if kind == "dangling link":
                path.symlink_to(self._random.choice(_NAMES) + "/nowhere")
            elif kind == "link to a folder":
                path.symlink_to(self._random.choice(["..", self.repo.root / "shared"]))
            elif kind.endswith("folder"):
                self._fill(path, 2 if kind == "folder" and depth else 0, depth - 1)
            else:
                sizes = {"binary": self._random.choice([1, 5000, 70_000]), "empty": 0}
                text = f"line {next(self._numbers)}\r\nno end".encode()
                path.write_bytes(self._random.randbytes(sizes[kind]) if kind in sizes else text)
                path.chmod(self._random.choice(_FILE_MODES))
                if kind == "hard link":
                    os.link(path, f"{path}.again")

    def state(self):
        """Gives all that must come back."""
        questions = (
            "ls-files --stage",
            "rev-parse HEAD",
            "symbolic-ref HEAD",
            "config branch.work.description",
        )
        return snapshot(self.tree.root), [self.tree.git(*it.split()) for it in questions]

    @property
    def pruning(self):
        return ["prune", "--apply", "--offline", *(["work"] if self.fate == "named" else [])]

    def lose(self):
        """Lets the work go as its fate has it, and git forget all that it can."""
        if self.fate == "wiped":
            save_worktree(self.tree, kept_commits=[self.repo.git("rev-parse", "main")])
            _open_up(self.tree.root)
            self.tree.git("reset", "--quiet", "--hard", "HEAD~")
            self.tree.git("clean", "-qffdx")
        else:
            code, said, _ = run_command(self, self.pruning)
            assert code == 0 and not self.tree.root.exists(), said
        collect_garbage(self.repo)

    def keep_copy(self, copy):
        self._copy = copy
        subprocess.run(["cp", "-a", self.folder, copy], check=True)

    def put_back(self):
        _open_up(self.folder)
        shutil.rmtree(self.folder)
        subprocess.run(["cp", "-a", self._copy, self.folder], check=True)


def _open_up(folder):
    for below, _, _ in os.walk(folder):
        os.chmod(below, os.stat(below).st_mode | 0o700)


_TAKES_ROOM = {"open", "os.mkdir", "os.symlink", "os.link", "os.rename", "subprocess.Popen"}
_STEPS = _TAKES_ROOM | {"os.remove", "os.rmdir", "os.chmod", "os.truncate"}
_WRITING_GIT = {
    "-w",
    "--add",
    "--remove-section",
    "add",
    "checkout-index",
    "read-tree",
    "update-index",
    "update-ref",
}


def _is_step(event, arguments):
    """Tells whether an audit event may change a file. To stop before any other is to stop before the next."""
    if event == "open":
        return (
            not isinstance(arguments[0], int)
            and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            and arguments[0] != os.devnull
        )
    if event == "subprocess.Popen":
        return not _WRITING_GIT.isdisjoint(arguments[1])
    return event in _STEPS


def _give_up_roots_powers():
    """Makes a read-only folder one for root too."""
    if os.geteuid() == 0 and sys.platform == "linux":
        libc, drop_from_bounding_set, override_permissions, version_3 = ctypes.CDLL(None), 24, 1, 0x20080522
        libc.prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)
        libc.capset((ctypes.c_uint32 * 2)(version_3, 0), (ctypes.c_uint32 * 6)())


def run_command(world, arguments, fault="", at=0):
    """Runs tipstaff in a fork. Gives its exit code, what it said, and how many steps it took.

    At the step `at` it is `killed`, or the disk is `full` from then on, or `full once`.
    """
    said, told = (world.folder.parent.parent / name for name in ("said", "steps"))
    if not (child := os.fork()):
        try:
            steps = os.open(told, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            sys.stdout = sys.stderr = open(said, "w", buffering=1)  # noqa: SIM115
            os.chdir(world.repo.root)
            _give_up_roots_powers()
            numbers = count(1)

            def watch(event, details):
                if event not in _STEPS or not _is_step(event, details):
                    return
                os.write(steps, b".")
                number = next(numbers)
                if fault == "killed" and number == at:
                    os.kill(os.getpid(), signal.SIGKILL)
                is_full = (fault == "full" and number >= at) or (fault == "full once" and number == at)
                if is_full and event in _TAKES_ROOM:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

            sys.argv, sys.dont_write_bytecode = ["tipstaff", *arguments], True
            sys.addaudithook(watch)
            main()
        except SystemExit as stop:
            os._exit(stop.code or 0)
        finally:
            os._exit(99)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code, said.read_text(errors="replace"), told.stat().st_size
