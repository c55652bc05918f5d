"""Pull requests and issues, from the forge that the git remote is on."""

import re

from msgspec.structs import replace

from tipstaff.adapters.forges.remote import (
    Remote,
    parse_remote,
    parse_repository,
    remote_url,
    through_ssh_alias,
)
from tipstaff.adapters.forges.site import find_site
from tipstaff.adapters.source import Source
from tipstaff.errors import Skip, Unavailable
from tipstaff.system.http.address import Address, named_address
from tipstaff.workspace.context import Context

_OFFLINE = "was not read, because of --offline; run without it to check pull requests"


def detect(context: Context) -> Source | None:
    policy = context.policy
    chosen = bool(policy["sources.forge.url"])
    if chosen and context.offline:
        raise Skip(f"the forge {_OFFLINE}")
    remote = _remote(context)
    site = remote and find_site(
        remote,
        policy["sources.forge.kind"],
        chosen=chosen,
        gh_seconds=policy["sources.command_timeout_seconds"],
    )
    if not site:
        return None
    where = f"{site.web.authority}/{site.repository}"
    if context.offline:
        raise Skip(f"{where} {_OFFLINE}")
    if site.token is None:
        if policy["sources.forge.enabled"] is True:
            raise Unavailable(f"there is no token for {where}", fix=site.advice)
        raise Skip(f"no token for {where}, so its pull requests were not read: {site.advice}")
    if site.kind == "github":
        from tipstaff.adapters.forges.github import GitHub

        return GitHub(context, site)
    from tipstaff.adapters.forges.gitea import Gitea

    return Gitea(context, site)


def _remote(context: Context) -> Remote | None:
    """The git remote, with what a trusted policy says in place of its host or its path."""
    name = context.policy["sources.forge.remote"]
    spelt = remote_url(context.repo, name)
    remote = parse_remote(spelt) if spelt else None
    url, named = context.trusted("sources.forge.url"), context.trusted("sources.forge.repository")
    repository = parse_repository(named) if named else remote and remote.repository
    if named and not repository:
        raise Unavailable("sources.forge.repository is not owner/name")
    if url and not repository:
        raise Unavailable(
            f"sources.forge.url is set, but the remote {name} names no repository",
            fix="set sources.forge.repository to owner/name",
        )
    if url and repository:
        return Remote(_web_address(named_address(url, "sources.forge.url")), repository)
    if spelt is None and name != context.shipped_policy["sources.forge.remote"]:
        raise Unavailable(f"sources.forge.remote is {name}, but there is no such remote", fix="git remote -v")
    if not (remote and repository):
        return None
    remote = through_ssh_alias(remote, context.policy["sources.command_timeout_seconds"])
    return replace(remote, repository=repository)


def _web_address(given: Address) -> Address:
    """People give the API's address as often as the site's."""
    if given.host in ("api.github.com", "github.com"):
        return Address("https", "github.com", 443)
    return replace(given, path=re.sub(r"/api/v[13]$", "", given.path))
