"""GitHub, Gitea and Forgejo."""

from tipstaff.adapters import HTTP_SETTINGS
from tipstaff.adapters.forges.detection import approvals, detect
from tipstaff.adapters.forges.site import SOURCE
from tipstaff.workspace.registry import Setting, SourceSpec

_SETTINGS = {
    "remote": Setting("origin"),
    "kind": Setting("auto", shape={"enum": ["auto", "github", "gitea", "forgejo"]}),
    "url": Setting("", "trusted; empty is the remote's host", needs_trust=True),
    "repository": Setting("", "trusted; owner/name; empty is the remote's path", needs_trust=True),
    "issues": Setting(
        "auto",
        "issues as tasks; auto means only where there is no other tracker",
        {"enum": ["auto", True, False]},
    ),
    "branch_pattern": Setting(
        "",
        "a regular expression whose first group is the issue's number",
        {"type": "string", "format": "regex"},
    ),
}
SOURCES = [SourceSpec(SOURCE, "network", detect, _SETTINGS | HTTP_SETTINGS, approvals=approvals)]
