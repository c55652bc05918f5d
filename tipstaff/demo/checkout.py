"""The demo's git repository, in which commits can be made at any time in the past."""

from datetime import datetime, timedelta
from pathlib import Path

from tipstaff.errors import Unavailable
from tipstaff.git.repo import run_git
from tipstaff.model.times import format_time

# The user's identity, signing key and hooks may be missing, and are not wanted here.
_SETTINGS = ("user.name=tipstaff", "user.email=demo@example.com", "commit.gpgsign=false", "core.hooksPath=")


class Checkout:
    """Times are in minutes before now."""

    def __init__(self, folder: Path, now: datetime) -> None:
        self.folder = folder
        self.now = now

    def time(self, ago: float) -> str:
        return format_time(self.now - timedelta(minutes=ago))

    def git(self, ago: float, *arguments: str) -> None:
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), self.time(ago))
        answer = run_git(str(self.folder), *settings, *arguments, variables=dates)
        if answer.returncode:
            raise Unavailable(f"git {arguments[0]} failed: {answer.stderr.decode(errors='replace').strip()}")

    def write(self, path: str, text: str) -> None:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")

    def commit(self, ago: float, subject: str, files: dict[str, str]) -> None:
        for path, text in files.items():
            self.write(path, text)
        self.git(ago, "add", "--force", *files)
        self.git(ago, "commit", "--quiet", "--no-verify", "--message", subject)

    def add_worktree(self, ago: float, path: str, branch: str) -> "Checkout":
        self.git(ago, "worktree", "add", "--quiet", "-b", branch, path)
        return Checkout(self.folder / path, self.now)
