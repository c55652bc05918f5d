"""The last check before work is given up: would merging it still change what is kept?

It is a second guard, so it shares no code with the search through history, and caches no answer.
"""

import os
import re
import tempfile
from functools import cache
from pathlib import Path

from tipstaff.errors import Unavailable
from tipstaff.git.repo import run_git

_NO_SETTINGS = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}


def would_add(common_dir: str, head: str, kept: str, base: str = "") -> bool:
    """Tells whether `head` merges cleanly into `kept`, and changes it. Unavailable if that cannot be told.

    Commits are given by their full ids. Name the `base` if `kept` is another branch that is meant for it:
    what `head` has from the base is then not counted, since the base is kept too.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="tipstaff-") as scratch:
            _borrow_objects(Path(scratch), Path(common_dir), kept)
            merge = _merge_with_git if _has_merge_tree() else _merge_with_pygit2
            merged = merge(scratch, kept, head)
            if merged is None or merged == _git(scratch, "rev-parse", f"{kept}^{{tree}}"):
                return False
            fork = base and _git(scratch, "merge-base", head, base)
            return not fork or merged != merge(scratch, kept, fork)
    except OSError as error:
        raise Unavailable(f"a temporary folder cannot be used: {error.strerror}") from None


def _borrow_objects(scratch: Path, source: Path, kept: str) -> None:
    """Makes a bare repository that reads the source's objects, and has none of its drivers or hooks."""
    for folder in ("objects/info", "refs", "info"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "HEAD").write_text("ref: refs/heads/none\n")
    (scratch / "objects/info/alternates").write_bytes(os.fsencode(source.absolute() / "objects") + b"\n")
    settings = f"[core]\nbare = true\nattributesFile = {os.devnull}\n"
    if len(kept) == 64:
        settings += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
    (scratch / "config").write_text(settings)
    if (source / "shallow").exists():
        (scratch / "shallow").write_bytes((source / "shallow").read_bytes())
    # This driver is built in, and makes a merge clean that would otherwise conflict.
    attributes = run_git("/", "cat-file", "blob", f"{kept}:.gitattributes", variables=_variables(scratch))
    unions = (line for line in attributes.stdout.splitlines() if b"merge=union" in line.split())
    (scratch / "info/attributes").write_bytes(b"\n".join(unions))


@cache
def _has_merge_tree() -> bool:
    version = re.findall(rb"\d+", run_git("/", "version").stdout)[:2]
    return tuple(map(int, version)) >= (2, 38)


def _merge_with_git(scratch: str, kept: str, head: str) -> str | None:
    """Gives the merged tree, or None for a conflict."""
    return _git(scratch, "merge-tree", "--write-tree", kept, head)


def _merge_with_pygit2(scratch: str, kept: str, head: str) -> str | None:
    """Gives the merged tree, or None for a conflict."""
    import pygit2  # It is slow to import, and seldom needed.

    # Unlike git, pygit2 would merge unrelated histories.
    _git(scratch, "merge-base", kept, head)
    try:
        repo = pygit2.Repository(scratch)
        index = repo.merge_commits(pygit2.Oid(hex=kept), pygit2.Oid(hex=head))
        return None if index.conflicts else str(index.write_tree(repo))
    except (KeyError, ValueError, pygit2.GitError) as error:
        raise Unavailable(f"git is older than 2.38, and pygit2 cannot merge here ({error})") from None


def _git(scratch: str, *arguments: str) -> str | None:
    """Gives what git prints, or None if it prints something and exits with 1, as after a conflict."""
    answer = run_git(scratch, *arguments, variables=_variables(scratch))
    # Before 2.45, git reports a tree that it cannot read, and then merges it as an empty one.
    errors = re.findall(r"(?m)^(?:error|fatal): (.*)", answer.stderr.decode(errors="replace"))
    if errors or not answer.stdout or answer.returncode not in (0, 1):
        raise Unavailable(f"git {arguments[0]} failed: {errors[0] if errors else 'it gave no answer'}")
    return None if answer.returncode else answer.stdout.decode().strip()


def _variables(scratch: str | Path) -> dict[str, str]:
    return _NO_SETTINGS | {"GIT_DIR": str(scratch)}
