"""Finished work that only waits for someone to land it."""

from datetime import datetime

from msgspec import Struct

from tipstaff.model.branches import Branch
from tipstaff.model.tested import Tested
from tipstaff.model.work import PullRequest, Task


class ReadyWork(Struct, kw_only=True):
    """The record `ready_work` lists these, the longest waiting first. Each merges cleanly into its base."""

    since: datetime
    """When it was last worked on or discussed."""
    command: str
    """Takes its next step. Empty where no program is known that would."""
    obstacle: str = ""
    """Why `command` must do something else before it can land, if it must."""
    pull: PullRequest | None = None
    branch: Branch | None = None
    """None for a pull request whose branch this clone lacks."""
    task: Task | None = None
    """As the branch has it, if only that marks it as done."""
    tested: Tested | None = None
    """What is known here of the tests of this very content."""
    pull_requests_read: bool = True
    """If false, the branch may have a pull request that was not seen."""
    lands_after: list[str] = []
    """The other ready branches that it collides with, and that should land first."""
    lands_before: list[str] = []
    """Those that will need a rebase once it has landed."""
    is_only_collision: bool = False
    """Whether its branch collides with those, and with no other."""
    is_orchestrated: bool = False
    """Whether its task is a ledger's or a hub's, which runs the reviews itself."""

    @property
    def subject(self) -> str:
        return self.pull.subject if self.pull else self.branch.name if self.branch else ""

    @property
    def is_verified(self) -> bool:
        """Tells whether `verify` passed it. An agent's own run may have left out any of the tests."""
        return self.tested is not None and (self.tested.state, self.tested.by) == ("passed", "verify")
