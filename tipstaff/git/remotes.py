"""A clone's remote: which it is, where it is, and fetching branches from it."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from tipstaff.errors import TipstaffError
from tipstaff.formats.text import comparable
from tipstaff.git.references import LOCAL
from tipstaff.git.repo import Repo, run_git
from tipstaff.system.programs import ProgramFailed, run_program

_SCP = r"(?:[^/:]*@)?(\[[^\]/]+\]|[^:/]+):(?!//)(.*)"
_LOOPBACK = ("localhost", "::1")
_LONGEST_CHAIN = 8
_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LC_ALL": "C"}
_ONLY_THESE = ("--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
_TRIES = 3


class RemoteLocation(Struct, frozen=True):
    """Where a repository is, the same in every spelling of its URL, and without credentials."""

    path: str
    host: str = ""
    """Empty for a folder."""
    web: str = ""
    """The site's own URL, if it is reached over HTTP."""

    @property
    def name(self) -> str:
        """Gives `owner/name`, as a forge has it."""
        return "/".join(self.path.split("/")[-2:])

    def __str__(self) -> str:
        return f"{self.web or self.host}{'/' if self.web else ':'}{self.path}" if self.host else self.path


def upstream_of(repo: Repo, remote: str = "") -> RemoteLocation | Repo:
    """Finds where this clone's work goes to, through any clones and mirrors on this disk.

    That chain may end in a checkout which has no remote, such as this one.
    """
    for _ in range(_LONGEST_CHAIN):
        url = _url(repo, remote) or _url(repo, repo.main_remote)
        if not url:
            break
        location, remote = parse_location(url, repo.root), ""
        if location.host or (further := _clone_at(repo, url)) is None:
            return location
        repo = further
    return repo


def _url(repo: Repo, remote: str | None) -> str | None:
    return repo.ask("remote", "get-url", "--", remote) if remote else None


def _clone_at(repo: Repo, url: str) -> Repo | None:
    """Opens the checkout or the mirror at a local URL.

    Any other bare repository is where work goes, whatever it was once cloned from.
    """
    folder = _folder(url, repo.root)
    if run_git(folder, "config", "--local", "--type=bool", "remote.origin.mirror").stdout.strip() == b"true":
        return Repo(folder, folder, folder)
    folder = folder.removesuffix("/.git")
    with suppress(TipstaffError):
        return Repo.discover(folder) if os.path.exists(f"{folder}/.git") else None
    return None


def _folder(url: str, root: str) -> str:
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
    return os.path.realpath(os.path.join(root, path))


def as_url(spelt: str) -> str:
    """Turns `[user@]host:path` into an `ssh://` URL, and leaves anything else as it is."""
    scp = re.fullmatch(_SCP, spelt)
    return f"ssh://{scp[1]}/{scp[2]}" if scp else spelt


def parse_location(url: str, root: str) -> RemoteLocation:
    """Reads a remote's URL or path. `root` is what a relative path starts from."""
    url = as_url(url)
    if "://" not in url or url.startswith("file://"):
        return RemoteLocation(comparable(_folder(url, root)).removesuffix(".git").rstrip("/"))
    # A password may hold what would end the host.
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(f"{scheme}://{rest.rpartition('@')[2]}")
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return RemoteLocation(comparable(rest.rpartition("@")[2]), scheme)
    host = "127.0.0.1" if host in _LOOPBACK else comparable(host).removeprefix("www.")
    site = f"{parts.scheme}://{host}" + (f":{port}" if port not in (None, 80, 443) else "")
    path = comparable(unquote(parts.path)).lower().strip("/").removesuffix(".git")
    return RemoteLocation(path, host, site if parts.scheme in ("http", "https") else "")


class Fetcher:
    """Brings a remote's branches to where `git fetch` would. No other reference is touched."""

    def __init__(self, repo: Repo, seconds: float, url: str = "", variables: dict[str, str] | None = None):
        self._repo = repo
        self._seconds = seconds
        self._address = url or repo.remote
        self._variables = _NO_PROMPT | (variables or {})

    def tips(self, branches: Collection[str]) -> dict[str, str]:
        """Asks the remote for the commit of each of these that it has, and of its default branch."""
        listing = self._git(
            "ls-remote", "--symref", "--", self._address, "HEAD", *(LOCAL + it for it in branches)
        )
        rows = [row.split("\t") for row in listing.splitlines() if "\t" in row]
        commits = {name: value for value, name in rows if not value.startswith("ref: ")}
        tips = {branch: commits[LOCAL + branch] for branch in branches if LOCAL + branch in commits}
        for value, name in rows:
            if name == "HEAD" and value.startswith(f"ref: {LOCAL}") and name in commits:
                tips[value.removeprefix(f"ref: {LOCAL}")] = commits[name]
        return tips

    def fetch(self, branches: Collection[str]) -> dict[str, str]:
        """Fetches what `tips` gives, and gives that."""
        tips = self.tips(branches)
        for tries_left in reversed(range(_TRIES)):
            moved = [
                name for name, commit in tips.items() if self._repo.commit(self._tracking(name)) != commit
            ]
            if not moved:
                break
            specs = (f"+{LOCAL}{name}:{self._tracking(name)}" for name in moved)
            try:
                self._git("fetch", "--quiet", *_ONLY_THESE, "--", self._address, *specs)
                break
            except ProgramFailed as failure:
                # Someone else's fetch was under way.
                if not tries_left or "lock" not in failure.complained:
                    raise
        return tips

    def _tracking(self, branch: str) -> str:
        return f"refs/remotes/{self._repo.remote}/{branch}"

    def _git(self, *arguments: str) -> str:
        command = ["git", "--git-dir", self._repo.git_dir, *arguments]
        return os.fsdecode(run_program(command, self._repo.root, self._seconds, variables=self._variables))
