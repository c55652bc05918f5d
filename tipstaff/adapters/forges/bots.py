"""Which accounts are bots."""

import re

from tipstaff.adapters.forges.shapes import User

_SYSTEM_USERS = ("gitea-actions", "forgejo-actions")
_NAMED_AS_BOT = re.compile(r"(?i).*(\[bot\]|[-_.](ro)?bot)|renovate|dependabot|codecov-(commenter|io)")
"""Gitea has no apps, so its bots are plain accounts, as some old ones on GitHub are."""


def is_bot(user: User | None) -> bool:
    """Tells whether the forge marks the account as a bot, or its name says that it is one."""
    if user is None:
        return False
    return user.type == "Bot" or user.login in _SYSTEM_USERS or bool(_NAMED_AS_BOT.fullmatch(user.login))
