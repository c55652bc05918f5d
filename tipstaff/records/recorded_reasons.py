"""Makes a reason from the ledger fit to show. An earlier release recorded commands with their secrets."""

import re

from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.model.masking import masked
from tipstaff.model.session import LEFT_OUT

_QUOTES_A_CALL = (
    "this looks like a loop",
    "this session repeated the same calls",
    "you say that the tests pass",
)


def harmless_reason(reason: str, root: str) -> str:
    """Reduces the command that a reason quotes, as if it had been recorded today. `root` is the checkout."""
    if not reason.startswith(_QUOTES_A_CALL):
        return reason
    # The command may hold backticks of its own.
    quoted = re.fullmatch(r"(?s)([^`]*)`(.*)`([^`]*)", reason)
    if not quoted:
        before, opened, _ = reason.partition("`")
        return masked(before) + (opened and LEFT_OUT)
    from tipstaff.adapters.agents.harmless.commands import harmless_command

    return f"{quoted[1]}`{harmless_command(quoted[2], RepositoryPaths(root))}`{quoted[3]}"
