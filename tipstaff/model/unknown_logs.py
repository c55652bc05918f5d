"""A recent log that plainly holds work, of which tipstaff can read no turn or no command."""

from msgspec import Struct


class UnknownLog(Struct, frozen=True):
    source: str
    """The agent that wrote it."""
    path: str
    cause: str
    """What shows that its format is not known, as a clause."""
    hides_spend: bool
    """If not, only its commands are missed."""
