"""Which forge a remote is on, and which token belongs to it.

A clone's own policy is not believed on either point: its `kind` never brings a token to a host.
"""

import os
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.forges.makes import GITEA, GITHUB, OTHER_HOSTS, Make
from tipstaff.adapters.forges.remote import Remote
from tipstaff.errors import Unavailable
from tipstaff.system.http.address import Address, Token, first_token, parse_address
from tipstaff.system.programs import run_program

SOURCE = "forge"
_GITHUB_COM = Address("https", "github.com", 443)


class Site(Struct):
    make: Make
    web: Address
    api: Address
    repository: str
    token: Token | None
    advice: str
    """How to give it a token."""
    unconfirmed: bool = False
    """Whether the server must show that it is a Gitea before it is sent the token."""
    guessed: bool = False
    """Whether the web address was only inferred from an ssh remote."""


def find_site(remote: Remote, kind: str, *, chosen: bool, gh_seconds: float) -> Site | None:
    """`chosen` means that the address comes from a trusted policy. None for another make of forge."""
    host = remote.site.host
    if GITHUB.owns(host):
        return _github(remote, chosen, gh_seconds)
    if not chosen and any(f".{host}".endswith(f".{other}") for other in OTHER_HOSTS):
        return None
    gitea = _variable(*GITEA.address_variables)
    if kind in ("gitea", "forgejo") or (kind == "auto" and remote.is_at(gitea)):
        return _gitea(remote, chosen)
    # Gitea's own CI sets GitHub's variables.
    if remote.is_at(_variable("GITHUB_SERVER_URL")) and _in_gitea_actions():
        return _gitea(remote, chosen)
    github = _github(
        remote, chosen and (kind == "github" or not first_token(*GITEA.token_variables)), gh_seconds
    )
    if kind == "github" or github.token or host.startswith(GITHUB.host_words) or _named_github(remote):
        return github
    site = _gitea(remote, chosen)
    if not site.token and not any(word in host for word in GITEA.host_words):
        site.advice = f"for Gitea or Forgejo, {site.advice}; for GitHub Enterprise, {github.advice}"
    return site


def _variable(*names: str) -> Address | None:
    return next((parse_address(os.environ[name]) for name in names if os.environ.get(name)), None)


def _knows_better(named: Address, remote: Remote) -> bool:
    """ssh tells nothing of the web address, and a token for an https site never goes in the clear."""
    return remote.over_ssh or (named.scheme, remote.site.scheme, remote.site.port) == ("https", "http", 80)


def _in_gitea_actions() -> bool:
    api = _variable("GITHUB_API_URL")
    return api is not None and api.path.endswith(GITEA.api_path)


def _named_github(remote: Remote) -> bool:
    return any(remote.is_at(_variable(name)) for name in GITHUB.address_variables)


def _github(remote: Remote, chosen: bool, gh_seconds: float) -> Site:
    remote = remote.at_depth(GITHUB.depth)
    web = remote.site
    server, named_api = _variable("GITHUB_SERVER_URL"), _variable("GITHUB_API_URL")
    for named in (server, _variable("GH_HOST")):
        if named and remote.is_at(named) and _knows_better(named, remote):
            web = named
    hosted = GITHUB.owns(web.host)
    api = (
        Address("https", f"api.{web.host}", 443) if hosted else replace(web, path=web.path + GITHUB.api_path)
    )
    if named_api and (remote.is_at(server or _GITHUB_COM) or remote.is_at(named_api)):
        api = named_api
    variables: tuple[str, ...] = ()
    last_resort: tuple[str, ...] = ()
    if remote.is_at(server):
        variables = (
            GITHUB.token_variables if hosted else GITHUB.server_token_variables + GITHUB.token_variables
        )
    elif web.host == _GITHUB_COM.host:
        # In a job on another server, these hold that server's token.
        variables = () if server else GITHUB.token_variables
    elif chosen or _named_github(remote):
        meant_for = _variable("GH_HOST")
        variables = GITHUB.server_token_variables if meant_for is None or remote.is_at(meant_for) else ()
        last_resort = () if server else GITHUB.token_variables
    token = first_token(*variables) or _ask_gh(web.authority, gh_seconds) or first_token(*last_resort)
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
    named, job = _variable(*GITEA.address_variables), _variable("GITHUB_SERVER_URL")
    in_job = _in_gitea_actions() and remote.is_at(job)
    web = remote.site
    told = named if remote.is_at(named) else job if in_job else None
    if told and _knows_better(told, remote):
        web = told
    bound = any(os.environ.get(name) for name in GITEA.address_variables)
    token = first_token(*GITEA.token_variables) if not bound or remote.is_at(named) else None
    if in_job:
        token = token or first_token(*GITHUB.token_variables)
    elsewhere = bound and not remote.is_at(named)
    advice = f"set GITEA_URL={web.url} and GITEA_TOKEN" if elsewhere else "set GITEA_TOKEN"
    api = replace(web, path=web.path + GITEA.api_path)
    unconfirmed = not (chosen or in_job or remote.is_at(named))
    return Site(
        GITEA, web, api, remote.repository, token, advice, unconfirmed, unconfirmed and remote.over_ssh
    )
