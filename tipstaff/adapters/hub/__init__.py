"""Tasks, agents and projects, from a mac hub."""

import os

from tipstaff.adapters import HTTP_SETTINGS
from tipstaff.adapters.source import Source
from tipstaff.errors import Skip
from tipstaff.system.http.address import first_token, named_address, parse_address
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Setting, SourceSpec


def detect(context: Context) -> Source | None:
    from_environment = os.environ.get("MAC_API_URL", "").strip()
    if not from_environment and not context.policy["sources.mac.url"]:
        return None
    if context.offline:
        raise Skip("the mac hub was not read, because of --offline; run without it to check its tasks")
    # Only now: httpx would slow `watch`, the guard, and every run that has no hub.
    from tipstaff.adapters.hub.source import Hub

    from_policy = context.trusted("sources.mac.url")
    address = named_address(
        from_policy or from_environment, "sources.mac.url" if from_policy else "MAC_API_URL"
    )
    owner = parse_address(from_environment) if from_environment else address
    if owner is None or not owner.holds(address):
        return Hub(context, address, None, f"MAC_API_TOKEN belongs to MAC_API_URL: set that to {address.url}")
    return Hub(context, address, first_token("MAC_API_TOKEN"), "set MAC_API_TOKEN")


_SETTINGS = {"url": Setting("", "trusted; empty is $MAC_API_URL", needs_trust=True)}
SOURCES = [SourceSpec("mac", "network", detect, _SETTINGS | HTTP_SETTINGS)]
