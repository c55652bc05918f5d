"""Saving work as the guard and `prune` do, and looking at all that a folder holds."""

import os
import stat
import subprocess
from pathlib import Path

from support.sandbox import SHELL_FUNCTION, Sandbox
from tipstaff.tidy.holdings import read_holdings
from tipstaff.tidy.saving import ToSave, save, whole_worktree


def save_worktree(sandbox, reason="git reset --hard", **fields):
    """Saves all that a worktree holds, with its whole history, and gives the id."""
    holdings = read_holdings(str(sandbox.root))
    wanted = ToSave(reason=reason, branch=holdings.repo.branch, tip=holdings.head, **fields)
    return save(holdings.repo, whole_worktree(wanted, holdings)).id


def add_worktree(sandbox, folder, branch):
    sandbox.git("worktree", "add", "--quiet", "-b", branch, folder)
    return Sandbox(folder)


def collect_garbage(sandbox):
    sandbox.git("reflog", "expire", "--expire=now", "--all")
    sandbox.git("gc", "--quiet", "--prune=now")


def snapshot(folder, below=""):
    """Gives each path's kind, mode and content, without following a link. The top `.git` is left out."""
    found = {}
    for name in os.listdir(Path(folder, below)):
        path = os.path.join(below, name)
        full = Path(folder, path)
        mode = full.lstat().st_mode
        if path == ".git":
            continue
        if stat.S_ISLNK(mode):
            found[path] = ("link", 0, os.readlink(full))
        elif stat.S_ISDIR(mode):
            found |= {path: ("folder", stat.S_IMODE(mode), None)} | snapshot(folder, path)
        else:
            found[path] = ("file", stat.S_IMODE(mode), full.read_bytes())
    return found


def state(sandbox):
    """Gives a worktree's files, index, branch and commit."""
    index = sandbox.git("-c", "core.quotePath=true", "ls-files", "--stage")
    return snapshot(sandbox.root), index, sandbox.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")


def paste_last_command(sandbox, run, expect=0):
    """Runs the command that an answer ends in, as a user would."""
    script = SHELL_FUNCTION + run.out.splitlines()[-1]
    done = subprocess.run(["bash", "-c", script], cwd=sandbox.root, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout
