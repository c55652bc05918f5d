"""Which forge a remote is on, and which token belongs to it.

A clone's own policy is not believed on either point: its `kind` never brings a token to a host.
"""

import os
import shlex
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.forges.forge_kinds import GITEA, GITHUB, OTHER_HOSTS, ForgeKind
from tipstaff.adapters.forges.remote import Remote
from tipstaff.errors import Unavailable
from tipstaff.system.http.address import Address, Token, first_token, parse_address
from tipstaff.system.programs import run_program

SOURCE = "forge"
_GITHUB_COM = Address("https", "github.com", 443)


class Site(Struct):
    kind: ForgeKind
    web: Address
    api: Address
    repository: str
    token: Token | None
    advice: str
    """How to give it a token."""
    withheld: Token | None = None
    """A token that names no host. It may be used only once the user has approved this one."""


def find_site(remote: Remote, kind: str, *, chosen: bool, gh_seconds: float) -> Site | None:
    """Finds the remote's site and its token, or gives None for another kind of forge.

    `chosen` means that the address comes from a trusted policy.
    """
    host = remote.site.host
    if GITHUB.owns(host):
        return _github(remote, chosen, gh_seconds)
    if not chosen and any(f".{host}".endswith(f".{other}") for other in OTHER_HOSTS):
        return None
    if kind in ("gitea", "forgejo") or (kind == "auto" and _named_site(remote, *GITEA.address_variables)):
        return _gitea(remote, chosen)
    # Gitea's own CI sets GitHub's variables.
    if remote.is_at(_address_in("GITHUB_SERVER_URL")) and _in_gitea_actions():
        return _gitea(remote, chosen)
    github = _github(
        remote, chosen and (kind == "github" or not first_token(*GITEA.token_variables)), gh_seconds
    )
    named_github = _named_site(remote, *GITHUB.address_variables)
    if kind == "github" or github.token or host.startswith(GITHUB.host_words) or named_github:
        return github
    site = _gitea(remote, chosen)
    if not (site.token or site.withheld) and not any(word in host for word in GITEA.host_words):
        site.advice = f"for Gitea or Forgejo, {site.advice}; for GitHub Enterprise, {github.advice}"
    return site


def _address_in(name: str) -> Address | None:
    return parse_address(os.environ.get(name, ""))


def _named_site(remote: Remote, *variables: str) -> Address | None:
    """Gives the remote's web address, if one of these variables names its server."""
    for name in variables:
        if (named := _address_in(name)) and remote.is_at(named):
            # ssh tells nothing of the web address, and a token for an https site never goes in the clear.
            # A bare `host:port` does not say that it is one.
            says_https = named.scheme == "https" and ("://" in os.environ[name] or named.port == 443)
            return named if remote.over_ssh or (says_https and remote.site.scheme == "http") else remote.site
    return None


def _in_gitea_actions() -> bool:
    api = _address_in("GITHUB_API_URL")
    return api is not None and api.path.endswith(GITEA.api_path)


def _github(remote: Remote, chosen: bool, gh_seconds: float) -> Site:
    remote = remote.at_depth(GITHUB.depth)
    server, named_api = _address_in("GITHUB_SERVER_URL"), _address_in("GITHUB_API_URL")
    named = _named_site(remote, "GH_HOST", "GITHUB_SERVER_URL")
    if not named and (by_its_api := _named_site(remote, "GITHUB_API_URL")):
        named = replace(by_its_api, path=remote.site.path)
    web = named or remote.site
    hosted = GITHUB.owns(web.host)
    variables: tuple[str, ...] = ()
    last_resort: tuple[str, ...] = ()
    if remote.is_at(server):
        variables = (
            GITHUB.token_variables if hosted else GITHUB.server_token_variables + GITHUB.token_variables
        )
    elif web.host == _GITHUB_COM.host:
        # In a job on another server, these hold that server's token.
        variables = () if server else GITHUB.token_variables
    elif chosen or named:
        meant_for = _address_in("GH_HOST")
        if meant_for is None or remote.is_at(meant_for):
            variables = GITHUB.server_token_variables
            last_resort = () if server else GITHUB.token_variables
    token = first_token(*variables) or _ask_gh(web.authority, gh_seconds) or first_token(*last_resort)
    if web.scheme == "http" and not (chosen or named or web.is_loopback):
        # Only gh can have a token for it, and gh logs in over https.
        web = replace(web, scheme="https", port=443 if web.port == 80 else web.port)
    if named_api and (remote.is_at(server or _GITHUB_COM) or remote.is_at(named_api)):
        api = named_api
    elif hosted:
        api = Address("https", f"api.{web.host}", 443)
    else:
        api = replace(web, path=web.path + GITHUB.api_path)
    if web.host != _GITHUB_COM.host:
        advice = f"set GH_HOST={web.authority} and GH_ENTERPRISE_TOKEN, or run gh auth login"
    elif variables:
        advice = "set GH_TOKEN or GITHUB_TOKEN, or run gh auth login"
    else:
        advice = "run gh auth login, since GH_TOKEN and GITHUB_TOKEN belong to GITHUB_SERVER_URL"
    return Site(GITHUB, web, api, remote.repository, token, advice)


def _ask_gh(host: str, seconds: float) -> Token | None:
    if not any(os.access(os.path.join(folder, "gh"), os.X_OK) for folder in os.get_exec_path()):
        return None
    # gh would hand back a token from these for whichever host it is asked about.
    hidden = dict.fromkeys(GITHUB.token_variables + GITHUB.server_token_variables, "")
    with suppress(Unavailable):
        printed = run_program(["gh", "auth", "token", "--hostname", host], "/", seconds, variables=hidden)
        if secret := printed.decode(errors="replace").strip():
            return Token(secret, "gh auth token")
    return None


def _gitea(remote: Remote, chosen: bool) -> Site:
    remote = remote.at_depth(GITEA.depth)
    job = _named_site(remote, "GITHUB_SERVER_URL") if _in_gitea_actions() else None
    named = _named_site(remote, *GITEA.address_variables)
    web = named or job or remote.site
    own = first_token(*(name for name in GITEA.token_variables if remote.is_at(_server_of(name))))
    has_address = any(os.environ.get(name) for name in GITEA.address_variables)
    hostless = None if has_address else first_token(*GITEA.token_variables)
    token = own or (hostless if chosen or job else None)
    token = token or (first_token(*GITHUB.token_variables) if job else None)
    withheld = None if token else hostless
    naming = f"GITEA_URL={shlex.quote(web.url)}"
    if withheld:
        advice = (
            f"{withheld.origin} names no host, so it was not sent;"
            f" if it is for this one, run `tipstaff trust`, or: export {naming}"
        )
    elif remote.is_at(_server_of("GITEA_TOKEN")) or ((chosen or job) and not has_address):
        advice = "set GITEA_TOKEN"
    else:
        advice = f"set {naming} and GITEA_TOKEN"
    api = replace(web, path=web.path + GITEA.api_path)
    return Site(GITEA, web, api, remote.repository, token, advice, withheld)


def _server_of(token_variable: str) -> Address | None:
    """Gives the server that a token is for: FORGEJO_URL's for FORGEJO_TOKEN, even beside GITEA_URL."""
    family = token_variable.removesuffix("TOKEN")
    given = [name for name in GITEA.address_variables if os.environ.get(name)]
    return _address_in(min(given, key=lambda name: not name.startswith(family))) if given else None
