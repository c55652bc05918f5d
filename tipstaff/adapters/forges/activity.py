"""Which accounts are bots, and when something last happened that was not a bot's doing."""

import re
from collections.abc import Container, Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tipstaff.adapters.forges.result_comment import MARKER
from tipstaff.adapters.forges.shapes import User

_SYSTEM_USERS = ("gitea-actions", "forgejo-actions")
_NAMED_AS_BOT = re.compile(
    r"(?i).*\[bot\]|(.*[-_.])?(ro)?bot|(?-i:.*[a-z]Bot)"
    r"|renovate(bot)?|stalebot|dependabot|codecov-(commenter|io)"
)
"""Gitea has no apps, so its bots are plain accounts, as some old ones on GitHub are."""
_LAG = timedelta(seconds=10)
"""A forge stamps the pull request or the issue a moment after the event."""


class Touch(NamedTuple):
    """Something that happened to a pull request or an issue."""

    at: datetime
    by: User | None
    kind: Literal["progress", "remark", "edit", "echo"]
    """`progress`, such as a push, is life whoever makes it. A `remark` or an `edit`, such as a label, is
    life from a person. An `echo`, such as being mentioned, is never."""


def is_bot(user: User | None) -> bool:
    """Tells whether the forge marks the account as a bot, or its name says that it is one."""
    if user is None:
        return False
    return user.type == "Bot" or user.login in _SYSTEM_USERS or bool(_NAMED_AS_BOT.fullmatch(user.login))


def comment_touches(
    by: User | None, body: str | None, made_at: datetime, edited_at: datetime | None
) -> list[Touch]:
    """Gives the making of a comment, and its last edit. Our own results may go under a person's name."""
    kind: Literal["echo", "remark"] = "echo" if (body or "").startswith(MARKER) else "remark"
    return [Touch(at, by, kind) for at in (made_at, edited_at) if at]


def last_activity(
    touches: Iterable[Touch],
    made_at: datetime,
    updated_at: datetime,
    services: Container[str],
    holder: str = "",
) -> datetime:
    """Gives the time of the last sign of life. `services` and `holder` are logins in lower case.

    A timeline does not show everything, such as an edited description. So the forge's `updated_at` stands,
    unless something that is no life accounts for it. The remarks of a claim's `holder` are its only way to
    show life before it pushes, so they count even from a bot.
    """
    life, is_accounted_for = [made_at], False
    for touch in touches:
        login = touch.by.login.lower() if touch.by else ""
        is_person = not (is_bot(touch.by) or login in services)
        is_holders = touch.kind == "remark" and bool(holder) and login == holder
        if touch.kind == "progress" or is_holders or (is_person and touch.kind != "echo"):
            life.append(touch.at)
        elif abs(touch.at - updated_at) <= _LAG:
            is_accounted_for = True
    return max(life) if is_accounted_for else updated_at
