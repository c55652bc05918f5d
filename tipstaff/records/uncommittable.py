"""The new files of a worktree that a commit of everything must not take."""

import os
import stat

from tipstaff.git.repo import run_git
from tipstaff.tidy.walking import folders_above, is_rebuilt

_HEAD_BYTES = 4096


def unfit_to_commit(folder: str, uncommitted: tuple[str, ...]) -> tuple[str, ...]:
    """Picks the credentials, rebuilt folders and repositories of which git tracks nothing yet."""
    places = {it for path in uncommitted for it in (*folders_above(path), path)}
    rebuilt = {it for it in places if is_rebuilt(f"{folder}/{it}")}
    found = set()
    for path in uncommitted:
        if top := next((it for it in (*folders_above(path), path) if it in rebuilt), ""):
            found.add(top)
        elif path.endswith("/") or _holds_credentials(folder, path):
            found.add(path.removesuffix("/"))
    if not found:
        return ()
    listing = run_git(folder, "--literal-pathspecs", "ls-files", "-z", "--", *found).stdout
    tracked = {it for path in os.fsdecode(listing).split("\0") for it in (*folders_above(path), path)}
    return tuple(sorted(found - tracked))


def _holds_credentials(folder: str, path: str) -> bool:
    # Its patterns are slow to compile, and most runs have no uncommitted file.
    from tipstaff.judge.withholding.credential_files import is_credential_file

    try:
        if not stat.S_ISREG(os.lstat(f"{folder}/{path}").st_mode):
            return is_credential_file(path, "")
        with open(f"{folder}/{path}", "rb") as file:
            return is_credential_file(path, file.read(_HEAD_BYTES).decode(errors="replace"))
    except OSError:
        return False
