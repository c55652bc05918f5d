"""What a cycle came to."""

from datetime import datetime

from msgspec import Struct

from tipstaff.act.action import Action
from tipstaff.engine.check import Result
from tipstaff.errors import worst_exit
from tipstaff.model.finding import Finding


class CycleResult(Struct):
    """It is filled in as the cycle goes, so that it is there even after an error."""

    cycle: str = ""
    actions: list[Action] = []
    checked: Result | None = None
    """None if the cycle ended before the rules had run."""
    problems: list[tuple[int, str]] = []
    """An exit code and a message each."""
    switched_off: str = ""
    """For a plan: why `--apply` would refuse."""
    recoveries: list[str] = []
    """What became of the actions that an earlier run was killed in."""
    actions_left: int | None = None
    redeploys_left: int | None = None
    last_good_cycle: datetime | None = None

    def exit_code(self, applied: bool = True) -> int:
        of_actions = [action.exit_code for action in self.actions] if applied else []
        codes = [code for code, _ in self.problems] + of_actions
        return worst_exit(codes) or max(codes, default=0)

    @property
    def findings(self) -> list[Finding]:
        return self.checked.findings if self.checked else []

    @property
    def acted(self) -> bool:
        """Whether this cycle has something to undo. What it finished for an earlier one is that one's."""
        return any(it.status == "done" and it.entry and it.entry.cycle == self.cycle for it in self.actions)

    @property
    def failed(self) -> bool:
        return bool(self.problems) or any(action.status in ("failed", "unknown") for action in self.actions)

    @property
    def limits_of_reach(self) -> list[str]:
        """Says, once each, how far those stops and holds go that do not reach every machine."""
        return list(dict.fromkeys(it.reach for it in self.actions if it.went_ahead and it.reach))
