"""What tipstaff tells a forge about a commit, and how that counts when it is read back."""

from typing import Literal

from msgspec import Struct

VERIFY_CONTEXT = "tipstaff/verify"
JUDGE_CONTEXT = "tipstaff/judge"
OWN_CONTEXTS = (VERIFY_CONTEXT, JUDGE_CONTEXT)

PostState = Literal["success", "failure", "error"]
"""None is `pending`, which a killed run would leave for ever."""


class Post(Struct, frozen=True, kw_only=True):
    """One command's result for one commit: its status, and its section of the comment."""

    context: str
    commit: str
    state: PostState
    summary: str
    """Only tipstaff's own words and figures, since it is shown as Markdown."""
    details: tuple[str, ...] = ()
    """Lines that anyone may have written. They are shown as plain text."""


def as_check(context: str, state: str) -> str:
    """Gives the result that a commit status has among the commit's checks.

    A verdict is a review and no check. Tests that could not run have neither passed nor failed.
    """
    if context == JUDGE_CONTEXT:
        return "neutral"
    return "pending" if (context, state) == (VERIFY_CONTEXT, "error") else state
