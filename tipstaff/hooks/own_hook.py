"""Writes and removes our git hook. A hook that was there before is kept beside it, and runs first."""

import os

from tipstaff.errors import BadInput
from tipstaff.formats.files import write_atomically
from tipstaff.git.repo import run_git
from tipstaff.hooks import husky, lefthook, pre_commit
from tipstaff.hooks.own_script import (
    KEPT,
    has_our_parts,
    runs_kept_renamed,
    with_our_parts,
    without_our_parts,
)
from tipstaff.hooks.scripts import HOOKS, is_ours, program_folder, read_script


def generator_of(script: str) -> str:
    """Names the manager that wrote a hook and can write it again, or nothing for any other hook."""
    tests = {"husky": husky.is_launcher, "lefthook": lefthook.is_stub, "pre-commit": pre_commit.is_stub}
    return next((manager for manager, wrote in tests.items() if wrote(script)), "")


def own_text(path: str) -> str:
    """Reads a hook. One that is a link to the other hook is the user's, so it counts as empty."""
    folder = os.path.realpath(os.path.dirname(path))
    is_alias = os.path.islink(path) and os.path.realpath(path) in [f"{folder}/{name}" for name in HOOKS]
    return "" if is_alias else read_script(path)


def renamed_hook(path: str, name: str) -> str:
    """Gives the user's hook that this one, of an earlier release, runs under another name than its own."""
    kept = os.path.join(os.path.dirname(path), name + KEPT)
    is_users = os.access(kept, os.X_OK) and not generator_of(read_script(kept))
    return kept if is_users and runs_kept_renamed(read_script(path), name) else ""


class OwnHook:
    """Our hook in one folder. Making one changes nothing, and raises whatever would stop `write`."""

    def __init__(self, folder: str, name: str) -> None:
        path = os.path.join(folder, name)
        self._kept = path + KEPT
        is_moved = pre_commit.is_stub(read_script(path)) and is_ours(read_script(path + pre_commit.MOVED))
        self.path = path + pre_commit.MOVED if is_moved else path
        present, kept = own_text(self.path), read_script(self._kept)
        self._displaces = os.path.lexists(self.path) and not has_our_parts(present, name)
        if self._displaces and os.path.lexists(self._kept) and kept != present and not generator_of(kept):
            message = f"{path} was replaced after an earlier install, which kept another hook as {self._kept}"
            raise BadInput(message, fix="merge the two or delete one, then: tipstaff hooks install")
        ours, theirs = ("", present) if self._displaces else (present, kept)
        self._script = with_our_parts(ours, name, program_folder(), theirs)

    def write(self) -> str:
        if not self._displaces and read_script(self.path) == self._script and os.access(self.path, os.X_OK):
            return "already installed"
        if self._displaces:
            os.replace(self.path, self._kept)
        write_atomically(self.path, os.fsencode(self._script), mode=0o755)
        yours = f"; your own is kept as {os.path.basename(self._kept)}, and runs first, under its own name"
        folder, name = os.path.split(self.path)
        if self._displaces and run_git(folder, "ls-files", "--", name).stdout:
            yours += "; commit both files together, or `git clean` deletes yours"
        return "installed" + (yours if os.path.lexists(self._kept) else "")


def remove(path: str, name: str) -> str:
    """Takes our hook out from wherever a manager has moved it, and puts the kept one in its place."""
    kept = os.path.join(os.path.dirname(path), name + KEPT)
    if os.path.basename(path) != name and generator_of(read_script(kept)):
        os.unlink(kept)  # Its manager has put a fresh copy in the hook's place.
    has_kept = os.path.lexists(kept)
    if rest := without_our_parts(read_script(path), name, read_script(kept) if has_kept else None):
        write_atomically(path, os.fsencode(rest))
        return "removed; the lines that you added stay" + (f", and so does {name}{KEPT}" if has_kept else "")
    if has_kept:
        os.replace(kept, path)
        return "removed; your own is back"
    os.unlink(path)
    return "removed"
