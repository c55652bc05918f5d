"""The unit in which spend is counted, wherever it was read."""

from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.agents.turns import TurnBatch
from tipstaff.model.prices import Cost
from tipstaff.model.times import moment_of
from tipstaff.records.tasks import task_index
from tipstaff.workspace.context import Context


class Expense(Struct, gc=False):
    """Turns of one session and model that belong to one branch and task."""

    agent: str
    batch: TurnBatch
    branch: str | None = None
    task: str | None = None
    detached: str | None = None
    """The detached worktree that holds the work, if there is one."""
    from_logs: bool = True
    recorded: Cost | None = None
    """Its cost as the guard recorded it, where it cannot be priced here. It then has a single turn."""
    worker: str | None = None
    """The name that the session's guard was given."""
    elsewhere: bool = False
    """Whether it is known only from the guard's reports."""
    reported_task: str = ""
    """The task that those name, which this clone may not know."""
    committed_at: int = 0
    """When, by those, its branch was last committed to."""

    @property
    def session(self) -> str:
        return self.batch.origin.session

    @property
    def model(self) -> str:
        return self.batch.origin.model

    @property
    def last_at(self) -> datetime:
        return moment_of(self.batch.last_at)


def known_task(context: Context, named: str | None, branch: str | None) -> str | None:
    """The task that an event names, if there still is one of that id; else its branch's."""
    index = task_index(context)
    return named if named in index.tasks else index.of_branch(branch) if branch else None
