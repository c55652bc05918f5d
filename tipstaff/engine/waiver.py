"""One finding that the repository lives with."""

from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.model.times import parse_time


class Waiver(Struct):
    fingerprint: str
    reason: str
    until: str
    rule: str = ""
    kind: str = ""
    subject: str = ""
    paths: tuple[str, ...] = ()
    line: int = 1


def expiry(until: str) -> datetime:
    """A date alone holds for the whole of that day, in UTC."""
    return parse_time(until) + timedelta(days=0 if ":" in until else 1)
