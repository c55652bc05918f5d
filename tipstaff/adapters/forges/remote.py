"""A git remote's URL, in any of its spellings, as a web address and a repository."""

import os
import re
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.git.remotes import as_url
from tipstaff.git.repo import Repo
from tipstaff.system.http.address import Address, parse_address
from tipstaff.system.programs import run_program

_SSH = r"(?i:ssh|git|git\+ssh|ssh\+git)://(?:[^/]*@)?(?P<host>\[[^\]/]+\]|[^:/@]+)(?::\d*)?/(?P<path>.+)"
_DRIVE_OR_HELPER = r"(?:[^/:]*@)?[^:/@\[]:|[^:/\[]*::"
"""`C:/path` and `hg::URL` look like `host:path`."""
_GITHUB_ALIASES = ("www.github.com", "ssh.github.com")


class Remote(Struct):
    site: Address
    """Where its web pages would be."""
    repository: str
    """Its path there, of any depth."""
    over_ssh: bool = False
    site_is_whole: bool = False
    """Whether no folder of the path can belong to the site."""

    def at_depth(self, depth: int | None) -> "Remote":
        """Cuts the path for a forge whose repositories have this many folders. Any others are the site's."""
        folders = self.repository.split("/")
        above = folders[:-depth] if depth else []
        sub_path = "" if self.over_ssh or self.site_is_whole else "".join(f"/{name}" for name in above)
        site = replace(self.site, path=self.site.path + sub_path)
        return replace(self, site=site, repository=unquote("/".join(folders[len(above) :])))

    def is_at(self, address: Address | None) -> bool:
        """Tells whether it is on that server.

        An ssh remote says nothing of the web port; any other must have the same one.
        """
        if address is None or address.host != self.site.host:
            return False
        return self.over_ssh or address.authority == self.site.authority


def remote_url(repo: Repo, name: str) -> str | None:
    try:
        with open(os.path.join(repo.common_dir, "config"), "rb") as file:
            if not re.search(rb"(?i)\[\s*(remote|include)|worktreeconfig", file.read()):
                return None
    except OSError:
        pass
    return repo.ask("remote", "get-url", "--", name)


def through_ssh_alias(remote: Remote, seconds: float) -> Remote:
    """Looks up a host such as `github-work`, by which people with two accounts reach a forge."""
    alias = remote.site.host
    made_up = "." not in alias or ("github" in alias and alias != "github.com")
    if not (remote.over_ssh and made_up):
        return remote
    try:
        # -G prints the settings, and connects to nothing.
        settings = run_program(["ssh", "-G", "--", alias], "/", seconds).decode(errors="replace")
    except Unavailable:
        return remote
    named = re.search(r"(?m)^hostname (\S+)", settings)
    real = parse_remote(f"ssh://{named[1]}/{remote.repository}") if named else None
    # A dotted name is the web site's too, whichever machine takes its ssh traffic.
    return real if real and ("." not in alias or real.site.host == "github.com") else remote


def parse_remote(url: str) -> Remote | None:
    """Parses a remote's URL.

    It gives None for a local path, and for anything that names no owner and repository.
    """
    url = url.strip()
    if re.match(_DRIVE_OR_HELPER, url):
        return None
    ssh = re.fullmatch(_SSH, as_url(url))
    if ssh:
        url = f"https://{ssh['host']}/{ssh['path'].lstrip('/')}"
    address = parse_address(url) if "://" in url else None
    if address is None:
        return None
    path = address.path.removesuffix(".git").removeprefix("/")
    if parse_repository(unquote("/".join(path.split("/")[-2:]))) is None:
        return None
    if address.host in ("github.com", *_GITHUB_ALIASES):
        return Remote(Address("https", "github.com", 443), path, bool(ssh), site_is_whole=True)
    return Remote(replace(address, path=""), path, bool(ssh))


def parse_repository(text: str) -> str | None:
    name = text.strip().strip("/").removesuffix(".git")
    fits = re.fullmatch(r"[\w.-]+(/[\w.-]+)+", name, re.ASCII) and not {".", ".."} & set(name.split("/"))
    return name if fits else None
