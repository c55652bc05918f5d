"""Asks tipstaff, and the git program, how branches would merge."""

import os
import re
import subprocess

from tipstaff.records.branch_conflicts import base_merges, load_collisions
from tipstaff.records.branches import load_branches


def merges(repo):
    context = repo.context()
    return base_merges(context, load_branches(context))


def collisions(repo):
    found = load_collisions(repo.context())
    return {tuple(sorted((it.one.name, it.other.name))): list(it.files) for it in found}


def git_merges(repo, theirs, ours="main"):
    """Whether a real `git merge` is clean, and the files that it leaves unmerged."""
    repo.git("switch", "--quiet", "--detach", ours)
    merge = subprocess.run(
        ["git", "merge", "--no-commit", "--no-ff", theirs], cwd=repo.root, capture_output=True
    )
    assert merge.returncode in (0, 1), merge.stderr
    rows = repo.git("ls-files", "--unmerged", "-z").split("\0")[:-1]
    repo.git("reset", "--quiet", "--hard")
    repo.git("switch", "--quiet", "main")
    files = {re.sub(rf"~(HEAD|{re.escape(theirs)})$", "", row.partition("\t")[2]) for row in rows}
    return "conflict" if merge.returncode else "clean", tuple(sorted(files))


def change(repo, files):
    """`None` removes a file, `->x` makes a link to x, and a text that starts with `#!` is executable."""
    for path, content in files.items():
        file = repo.root / path
        if content is None:
            file.unlink()
            for folder in file.parents:
                if not any(folder.iterdir()):
                    folder.rmdir()
        elif content[:2] == "->":
            file.unlink(missing_ok=True)
            os.symlink(content[2:], file)
        else:
            repo.write(path, content).chmod(0o755 if content[:2] == "#!" else 0o644)
