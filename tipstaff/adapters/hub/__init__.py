"""The mac hub."""

from tipstaff.adapters import HTTP_SETTINGS
from tipstaff.workspace.registry import Setting, SourceSpec

_SETTINGS = {"url": Setting("", "trusted; empty is $MAC_API_URL", needs_trust=True)}
SOURCES = [SourceSpec("mac", "network", f"{__name__}.detection:detect", _SETTINGS | HTTP_SETTINGS)]
