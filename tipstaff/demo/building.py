"""Builds the demo's repository."""

import os
from datetime import UTC, datetime

from tipstaff.demo.day import bad_day
from tipstaff.engine.plugins import new_context
from tipstaff.errors import BadInput, Unavailable
from tipstaff.git.repo import Repo, run_git
from tipstaff.store.opening import open_embedded_store
from tipstaff.store.store import row_of

_README = """# A fleet's bad day

Made by `tipstaff demo`. The work ledger is in `.git/tipstaff/`.
"""
# The user's identity, signing key and hooks may be missing, and are not wanted here.
_SETTINGS = ("user.name=tipstaff", "user.email=demo@example.com", "commit.gpgsign=false", "core.hooksPath=")


def build_demo(folder: str) -> int:
    """Returns how many events it recorded."""
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise BadInput(f"{folder} is there already, and is not an empty folder", fix="name a new folder")
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, "README.md"), "w") as readme:
        readme.write(_README)
    _git(folder, "init", "--quiet", "--initial-branch=main")
    _git(folder, "add", "--force", "README.md")
    _git(folder, "commit", "--quiet", "--no-verify", "--message", "Start the shop")
    # Never the store in TIPSTAFF_STORE, which is a real fleet's.
    with open_embedded_store(new_context(Repo.discover(folder)), write=True) as store:
        return store.append(map(row_of, bad_day(datetime.now(UTC))))


def _git(folder: str, *arguments: str) -> None:
    answer = run_git(folder, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments)
    if answer.returncode:
        raise Unavailable(f"git {arguments[0]} failed: {answer.stderr.decode(errors='replace').strip()}")
