"""The verdicts that pair-programmer has recorded."""

import os

from tipstaff.adapters.source import Reading
from tipstaff.errors import Unavailable
from tipstaff.workspace.context import Context
from tipstaff.workspace.registry import Setting, SourceSpec


def detect(context: Context) -> "PairProgrammer | None":
    named = context.policy["sources.pair_programmer.path"]
    path = os.path.expanduser(named or os.environ.get("PP_DB_PATH") or "~/.pair-programmer/state.db")
    path = context.repo.path(path) if named else os.path.abspath(path)
    wanted = (
        context.policy["sources.pair_programmer.enabled"] is True or named or os.environ.get("PP_DB_PATH")
    )
    return PairProgrammer(context, path) if wanted or os.path.lexists(path) else None


class PairProgrammer:
    name = "pair_programmer"

    def __init__(self, context: Context, location: str) -> None:
        self._repo = context.repo
        self.location = location

    def read(self) -> Reading:
        # Only now: SQLite would slow `watch`, and every run on a machine without this database.
        from tipstaff.adapters.pair_programmer.database import read_verdicts

        if not os.path.isfile(self.location):
            raise Unavailable(f"pair-programmer's database {self.location} is missing, or not a file")
        return Reading(verdicts=read_verdicts(self.location, self._repo), location=self.location)


_SETTINGS = {"path": Setting("", "empty is $PP_DB_PATH, else ~/.pair-programmer/state.db")}
SOURCES = [SourceSpec(PairProgrammer.name, "local", detect, _SETTINGS, "verdicts")]
