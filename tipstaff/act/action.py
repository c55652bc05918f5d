"""One line of a plan, and what became of it."""

import logging

from msgspec import Struct, field

from tipstaff.errors import EXIT_REFUSED, EXIT_UNAVAILABLE
from tipstaff.model.audit import AuditEntry, Facts
from tipstaff.model.finding import Finding

TAG = "judgement:"
REMARKS = logging.getLogger("tipstaff.act")
"""What a cycle has to say beside its actions."""


class Withheld(Exception):
    """The action is not to be taken. With no reason, it is so already and not worth a line."""

    def __init__(self, reason: str = "", *, refused: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.refused = refused


class Action(Struct, kw_only=True):
    verb: str
    target: str
    kind: str
    cause: str
    """Why it is wanted."""
    finding: Finding | None = None
    reverses: AuditEntry | None = None
    facts: Facts = field(default_factory=Facts)
    """For the audit record. The checks add what the target shows."""

    status: str = "planned"
    obstacle: str = ""
    """Why it failed, was deferred or was withheld."""
    reach: str = ""
    """For a stop or a hold that does not reach every machine: how far it goes."""
    exit_code: int = 0
    entry: AuditEntry | None = None
    """Its audit record, once it has one."""

    @classmethod
    def licensed(cls, verb: str, target: str, finding: Finding) -> "Action":
        about = "" if target == finding.subject else f"{finding.subject}: "
        return cls(
            verb=verb, target=target, kind=finding.kind, cause=about + finding.message, finding=finding
        )

    @property
    def went_ahead(self) -> bool:
        return self.status in ("planned", "done")

    def withhold(self, withheld: Withheld) -> None:
        self.status, self.obstacle = "withheld", withheld.reason
        self.exit_code = EXIT_REFUSED if withheld.refused else 0

    def defer(self, obstacle: str) -> None:
        self.status, self.obstacle, self.exit_code = "deferred", obstacle, EXIT_REFUSED

    def fail(self, obstacle: str) -> None:
        self.status, self.obstacle, self.exit_code = "failed", obstacle, EXIT_UNAVAILABLE
