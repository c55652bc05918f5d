"""The names of branches that are not themselves pieces of work."""

import re

_LONG_LIVED = (
    r"main|master|trunk|dev|devel|develop(?:ment)?|next|canary|nightly|beta|alpha|integration|staging|stage|qa|uat"
    r"|prod(?:uction)?|live|stable|lts|maint(?:enance)?|gh-pages|releases?(?:/.*)?"
    # A line of versions, as in `v1.x`, `2.4`, `release-1.2` and `4.2-stable`.
    r"|(?:(?:rel(?:ease)?|stable|maint(?:enance)?|support|lts|branch|version)[-_/]?)?"
    r"v?\d+(?:(?:\.(?:\d+|x))+|-\d+(?=-stable))"
    r"(?:[-_/](?:stable|maint(?:enance)?|lts|dev(?:elop)?|release|branch|main))?|v\d+|(?:stable|lts|support)/[^/]+"
)
# GitHub's and Mergify's, Trunk's, Graphite's and Aviator's. Only GitHub's name says where it will land.
_MERGE_QUEUE = (
    r"gh-readonly-queue/(.+)/pr-\d+-\w+"
    r"|(?:tmp-)?mergify/merge-queue/.+|trunk-(?:merge|temp)/.+|gtmq_.+|mq-(?:bot|tmp)-.+"
)


def is_long_lived_name(name: str) -> bool:
    return re.fullmatch(_LONG_LIVED, name) is not None


def has_version(name: str) -> bool:
    return any(map(str.isdigit, name))


def queued_for(name: str) -> str | None:
    """Gives the branch that a merge queue's is for, or "" if it does not say. None if it is no queue's."""
    found = re.fullmatch(_MERGE_QUEUE, name)
    return found[1] or "" if found else None
