"""The rolling limits, counted from the audit record."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from tipstaff.act.verbs import VERBS
from tipstaff.model.audit import AuditEntry
from tipstaff.model.policy import Policy
from tipstaff.store.rows import FAR_AHEAD

HOUR = timedelta(minutes=60)
DAY = timedelta(hours=24)
_INSTANT = timedelta(milliseconds=1)


class RollingLimit:
    def __init__(self, limit: int, length: timedelta, times: Iterable[datetime]) -> None:
        self.limit = limit
        self.length = length
        self.times = sorted(times)

    def used(self, now: datetime) -> int:
        return sum(at >= now - self.length for at in self._known_by(now))

    def _known_by(self, now: datetime) -> list[datetime]:
        # A time in the future counts too: a clock that was set back must not hand out budget.
        # But one wild clock must not end the budget until its date comes.
        return [at for at in self.times if at <= now + FAR_AHEAD]

    def left(self, now: datetime) -> int:
        return max(0, self.limit - self.used(now))

    def has_room_at(self, count: int, now: datetime) -> datetime | None:
        """Gives the time at which this many will fit. None if they never do."""
        if count > self.limit:
            return None
        times = self._known_by(now)
        surplus = len(times) - (self.limit - count)
        return now if surplus <= 0 else max(now, times[surplus - 1] + self.length + _INSTANT)


def _spends(entry: AuditEntry) -> bool:
    # An undo is wanted most when a cycle has just spent everything.
    if entry.undo or entry.part_of or entry.misdated:
        return False
    # Or anyone who can import a result could give budget back.
    return entry.status != "noop" or entry.imported


class ActionBudget:
    def __init__(self, policy: Policy, entries: Iterable[AuditEntry]) -> None:
        spent = list(filter(_spends, entries))
        self.actions = RollingLimit(policy["act.max_actions_per_hour"], HOUR, (entry.at for entry in spent))
        redeploys = (entry.at for entry in spent if VERBS[entry.action].counts_as_redeploy)
        self.redeploys = RollingLimit(policy["act.max_redeploys_per_day"], DAY, redeploys)
