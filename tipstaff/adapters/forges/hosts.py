"""How the commands that tipstaff prints name a forge's repository."""

from tipstaff.adapters.forges.forge_kinds import GITHUB
from tipstaff.adapters.forges.remote import parse_remote, remote_url
from tipstaff.adapters.forges.site import Site
from tipstaff.model.work import PullHost
from tipstaff.workspace.context import Context


def host_of(context: Context, site: Site) -> PullHost:
    name: str = context.policy["sources.forge.remote"]
    found = parse_remote(remote_url(context.repo, name) or "")
    # The policy may name another repository than the remote's.
    remote = name if found and f"/{found.repository}".lower().endswith(f"/{site.repository}".lower()) else ""
    if site.kind is GITHUB:
        return PullHost(program="gh", repository=f"{site.web.authority}/{site.repository}", remote=remote)
    return PullHost(program="tea", repository=site.repository, remote=remote)
