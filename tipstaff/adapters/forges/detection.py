"""Pull requests and issues, from the forge that the git remote is on."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from tipstaff.adapters.forges.hosts import host_of
from tipstaff.adapters.forges.remote import (
    Remote,
    parse_remote,
    parse_repository,
    remote_url,
    through_ssh_alias,
)
from tipstaff.adapters.forges.site import Site, find_site
from tipstaff.adapters.source import Source
from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.model.work import PullHost
from tipstaff.system.http.address import Address, named_address
from tipstaff.workspace.context import Context

_OFFLINE = "was not read, because of --offline; run without it to check pull requests"
_APPROVAL = "gitea-token-host"


def detect(context: Context) -> Source | None:
    policy = context.policy
    if policy["sources.forge.url"] and context.offline:
        raise Skip(f"the forge {_OFFLINE}")
    if not (site := _site(context)):
        return None
    where = f"{site.web.authority}/{site.repository}"
    if context.offline:
        raise Skip(f"{where} {_OFFLINE}")
    if site.token is None:
        if policy["sources.forge.enabled"] is True:
            raise Unavailable(f"there is no token for {where}", fix=site.advice)
        raise Skip(f"no token for {where}, so its pull requests were not read: {site.advice}")
    # Only now: httpx would slow `watch`, the guard, and every run in a repository that is on no forge.
    from tipstaff.adapters.forges.source import ForgeSource

    return ForgeSource(context, site)


def site_to_write(context: Context) -> Site:
    """Gives the forge's site, with its token. Raises `Unavailable` if there is none."""
    if context.policy["sources.forge.enabled"] is False:
        raise Unavailable("sources.forge.enabled is false")
    if not (site := _site(context)):
        remote = context.policy["sources.forge.remote"]
        raise Unavailable(f"there is no remote {remote} on GitHub, Gitea or Forgejo", fix="git remote -v")
    if site.token is None:
        raise Unavailable(f"there is no token for {site.web.authority}/{site.repository}", fix=site.advice)
    return site


def forge_host(context: Context) -> PullHost | None:
    """Tells how a command names the forge's repository, with no request. None where no forge is evident."""
    try:
        site = _site(context) if context.policy["sources.forge.enabled"] is not False else None
    except TipstaffError:
        return None
    if site is None:
        return None
    host = site.web.host
    is_named = site.kind.owns(host) or any(word in host for word in site.kind.host_words)
    is_evident = site.token or is_named or context.policy["sources.forge.kind"] != "auto"
    return host_of(context, site) if is_evident else None


def approvals(context: Context) -> Iterator[tuple[str, str]]:
    """Gives the remote's site, if a token that names no host waits to go there, or was let go before."""
    if context.policy["sources.forge.enabled"] is False or context.policy["sources.forge.url"]:
        return
    if not (remote := parse_remote(remote_url(context.repo, context.policy["sources.forge.remote"]) or "")):
        return
    site = _site_of(context, through_ssh_alias(remote, context.policy["sources.command_timeout_seconds"]))
    # A shell that lacks the token must not withdraw what a service goes by.
    if site and (site.withheld or context.trust.was_granted(_APPROVAL, site.web.url)):
        yield _APPROVAL, site.web.url


def _site(context: Context) -> Site | None:
    remote, named = _remote(context)
    if not (site := remote and _site_of(context, remote)):
        return None
    site.repository = named or site.repository
    # TIPSTAFF_TRUST vouches for a repository's files. It names no host, so it does not count here.
    if site.withheld and context.trust.was_granted(_APPROVAL, site.web.url):
        site.token = site.withheld
    return site


def _site_of(context: Context, remote: Remote) -> Site | None:
    policy = context.policy
    return find_site(
        remote,
        policy["sources.forge.kind"],
        chosen=bool(policy["sources.forge.url"]),
        gh_seconds=policy["sources.command_timeout_seconds"],
    )


def _remote(context: Context) -> tuple[Remote | None, str | None]:
    """Gives the git remote, on the site that a trusted policy names, and the repository that it names."""
    name = context.policy["sources.forge.remote"]
    spelt = remote_url(context.repo, name)
    remote = parse_remote(spelt) if spelt else None
    url, named = context.trusted("sources.forge.url"), context.trusted("sources.forge.repository")
    repository = parse_repository(named) if named else None
    if named and not repository:
        raise Unavailable("sources.forge.repository is not owner/name")
    if url:
        if not (path := repository or (remote and remote.repository)):
            raise Unavailable(
                f"sources.forge.url is set, but the remote {name} names no repository",
                fix="set sources.forge.repository to owner/name",
            )
        site = _web_address(named_address(url, "sources.forge.url"))
        return Remote(site, path, site_is_whole=True), repository
    if spelt is None and name != context.shipped_policy["sources.forge.remote"]:
        raise Unavailable(f"sources.forge.remote is {name}, but there is no such remote", fix="git remote -v")
    return remote and through_ssh_alias(remote, context.policy["sources.command_timeout_seconds"]), repository


def _web_address(given: Address) -> Address:
    """Gives the site's address, since people name its API's just as often."""
    if given.host in ("api.github.com", "github.com"):
        return Address("https", "github.com", 443)
    return replace(given, path=re.sub(r"/api/v[13]$", "", given.path))
