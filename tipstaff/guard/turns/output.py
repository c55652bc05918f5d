"""The end of what the tests print. It is held in memory only."""

import os

from tipstaff.judge.withholding.withholder import without_secrets
from tipstaff.model.masking import HIDDEN, masked, names_a_secret
from tipstaff.model.wording import printable, shortened
from tipstaff.sessions.tool_output import plain
from tipstaff.verify.run import Listener

_KEPT_BYTES = 2**20
_SEARCHED_LENGTH = 24_000
"""More than is shown, so that a key which begins above the cut is still known for one."""
_SHOWN_LENGTH = 4000
_SHOWN_LINES = 60
_LONGEST_LINE = 400
_SHORTEST_SECRET = 8


class OutputEnd:
    """Collects that of the last try."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.listener = Listener(self._add, lambda _: self._kept.clear())

    def _add(self, more: bytes) -> None:
        self._kept += more
        del self._kept[:-_KEPT_BYTES]

    @property
    def text(self) -> str:
        return plain(self._kept.decode(errors="replace"))


def quoted_end(output: str) -> str:
    """Gives the last lines without their secrets, each behind a mark that no line can escape."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and names_a_secret(name) and not os.path.exists(value):
            output = output.replace(value, HIDDEN)
    lines = masked(without_secrets(output.rstrip()[-_SEARCHED_LENGTH:])).split("\n")[-_SHOWN_LINES:]
    quoted = [f"| {shortened(printable(line.expandtabs(4)), _LONGEST_LINE)}" for line in lines]
    while sum(map(len, quoted)) > _SHOWN_LENGTH:
        del quoted[0]
    return "\n".join(quoted) if output.strip() else ""
