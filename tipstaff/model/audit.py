"""What `act` has done, as the store's `judgement.*` events tell it."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Struct

PARTS = ("agents", "projects", "tasks")
"""What a pause of the fleet is made of."""


Member = Annotated[list[str], msgspec.Meta(min_length=2, max_length=4)]
"""`[id, source]` of an agent or a project. A task has its state and status too."""


class Facts(Struct, kw_only=True, omit_defaults=True):
    """What `act` noted from the records as it took an action, in order to release or undo it."""

    tag: str = ""
    """The reason that its holds and pauses carry."""
    read: list[str] = []
    """The sources that the cycle read."""
    state: str = ""
    status: str = ""
    """A task's state before the action, and its source's word for that."""
    checkout: str = ""
    """The worktree whose copy of a tracker was changed, as `comparable` spells it."""
    state_since: datetime | None = None
    awaited: list[str] = []
    """The lost dependencies that a stopped task was waiting for."""
    unseen: bool = False
    """The source does not show the change, so only this record does."""
    branches: list[str] = []
    """Those of a stopped task's pull requests, whose names need not declare the task."""
    by_command: bool = False
    commands_logged: bool = False
    """Each command is noted before it begins. The first release did not do so."""
    left_undone: bool = False
    """Its command may have run, but the source was not changed."""
    for_stalls: bool = False
    for_redeploy: bool = False
    culprits: list[str] = []
    """The agents that stay held after the redeploy."""
    agents: list[Member] | None = None
    projects: list[Member] | None = None
    tasks: list[Member] | None = None
    kept: list[Member] | None = None
    """The agents that a resumption left held."""


class AuditEntry(Struct, kw_only=True):
    """One action: its intent, and its result once there is one. The record `audit` lists them in order."""

    id: str
    at: datetime
    cycle: str
    action: str
    target: str
    kind: str
    """Of the finding that licensed it, or that licensed what it reverses."""
    subject: str = ""
    rule: str = ""
    reason: str = ""
    actor: str = ""
    source: str = ""
    evidence: dict[str, Any] = {}
    details: dict[str, Any] = {}
    """`facts`, as they are stored."""
    reverses: str = ""
    """The id of the action that this one releases or undoes."""
    reversed_entry_at: datetime | None = None
    """When that one was taken."""
    by_person: bool = False
    """Whether it came from a person's `act undo`."""
    undo: bool = False
    """Whether it came from anyone's `act undo`."""
    by_agent: str = ""
    """The coding agent inside which the command ran."""
    imported: bool = False
    """It came through `ledger import` or `ledger record`. It is history, and is never carried out."""
    misdated: bool = False
    """Its own time lay in the future, so `at` is when it was first seen. It spends no budget."""
    rehearsed: bool = False
    """It was only planned. The record `audit` has no such entries."""
    part_of: str = ""
    """For a hold that outlives the pause that made it: the id of that pause."""

    status: str = "pending"
    """`done`, `failed`, `noop`, `unknown` if its command was cut off, or `pending` while it has no result."""
    error: str = ""
    finished_at: datetime | None = None
    awaits_redeploy: bool = False
    """For a pause: the redeploy that it was made for has no result yet, and may be running."""
    reversed_at: datetime | None = None
    reversed_by: str = ""
    """`act`, `person` or `agent`."""
    lapsed: bool = False
    """For a stop: its task has since been finished, so that there is nothing left to stop."""

    @property
    def facts(self) -> Facts:
        """Gives a copy of what `act` noted. Assign it back to keep a change."""
        return msgspec.convert(self.details, Facts)

    @facts.setter
    def facts(self, facts: Facts) -> None:
        self.details = msgspec.to_builtins(facts)

    @property
    def is_whole(self) -> bool:
        """Tells whether every target was changed, whatever became of a command."""
        return self.status == "done" or (self.status == "unknown" and not self.facts.left_undone)

    @property
    def took_effect(self) -> bool:
        """Tells whether it changed anything. A pause that failed halfway has still held what it lists."""
        in_part = self.status == "failed" and self.action == "pause_fleet" and any(map(self.members, PARTS))
        return self.is_whole or in_part

    @property
    def in_force(self) -> bool:
        """Tells whether it is an intervention of `act` that nothing has reversed."""
        # When a restart is undone, the stop is a person's. But only this record keeps an unseen one.
        stands_alone = not self.reverses or (self.action == "stop_task" and bool(self.details.get("unseen")))
        return self.took_effect and stands_alone and self.reversed_at is None and not self.lapsed

    @property
    def host(self) -> str:
        """Names the machine on which it was taken."""
        return self.actor.rpartition("@")[2]

    def members(self, part: str) -> list[list[str]]:
        """Lists a pause's agents, projects or tasks, each as a `Member`."""
        members: list[list[str]] = self.details.get(part) or []
        return members
