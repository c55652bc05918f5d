"""The one reader of reflogs, whether git keeps them in files or in a reftable."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tipstaff.git.repo import run_git

_LINE = r"(?m)^\w+ (\w+) [^\t\n]*> (\d+) [-+]\d+(?:\t(.*))?$"
_LISTED = r"(?m)^(\w+) (\S+)@\{(\d+)\} (.*)$"


class ReflogEntry(NamedTuple):
    """One move of a reference: where to, when, and what git said of it."""

    commit: str
    at: int
    message: str


def reflog_entries(git_dir: str, reference: str) -> list[ReflogEntry]:
    """Reads a reflog, oldest first. `git_dir` is a worktree's own for `HEAD`, and else the common one."""
    # The name may come from an agent's log.
    if ".." in reference:
        return []
    if tables := _read(os.path.join(git_dir, "reftable", "tables.list")):
        selection = "HEAD" if reference == "HEAD" else "--glob=refs/*"
        return _from_reftable(git_dir, selection, tables).get(reference, [])
    lines = re.findall(_LINE, _read(os.path.join(git_dir, "logs", reference)))
    return [ReflogEntry(commit, int(at), message) for commit, at, message in lines]


@lru_cache(maxsize=8)
def _from_reftable(git_dir: str, selection: str, tables: str) -> dict[str, list[ReflogEntry]]:
    """Asks git once for all references. `tables` changes with every write, which renews the answer."""
    question = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gD %gs", selection, "--")
    listing = os.fsdecode(run_git(git_dir, *question, variables={"GIT_DIR": git_dir}).stdout)
    found: dict[str, list[ReflogEntry]] = {}
    for commit, reference, at, message in reversed(re.findall(_LISTED, listing)):
        found.setdefault(reference, []).append(ReflogEntry(commit, int(at), message))
    return found


def _read(path: str) -> str:
    with suppress(OSError, ValueError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
