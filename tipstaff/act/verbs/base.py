"""What a verb is: its target, its checks, its change and its reverse.

The checks that hold for every verb are in `act/checker.py`, so that no verb can leave one out.
"""

from abc import ABC, abstractmethod
from datetime import timedelta
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Struct

from tipstaff.act.action import Withheld
from tipstaff.act.closing import CloseChecks
from tipstaff.act.targets import Snapshot, Targets, View
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import Finding
from tipstaff.model.policy import Policy
from tipstaff.model.work import Work
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

Target = TypeVar("Target")

Progress = Literal["due", "done", "foreign"]
"""`foreign`: the target is gone, or someone else has put it in a state that is not ours to change."""


def progress_of(*, due: bool, done: bool) -> Progress:
    return "due" if due else "done" if done else "foreign"


class CheckInputs:
    """What the checks of one cycle go by."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.snapshot = Snapshot(context)
        self.work = self.snapshot.work
        self.targets = Targets(context, self.snapshot)
        self.close_checks = CloseChecks(context, self.snapshot)


class Verb(ABC):
    name: ClassVar[str]
    reverse: ClassVar[str]
    """The verb that undoes it, or nothing."""
    goes_before: ClassVar[str] = ""
    """If a finding calls for that verb too, this one is taken first, and both are taken or neither."""
    on_fleet: ClassVar[bool] = False
    is_hold: ClassVar[bool] = False
    """Whether it keeps work from going on until it is released."""
    ends_with_its_cause: ClassVar[bool] = False
    """Whether a later cycle reverses it once its finding is gone."""
    is_only_a_command: ClassVar[bool] = False
    """No source shows it, so only the command's exit tells what became of it."""
    counts_as_redeploy: ClassVar[bool] = False

    def source_of(self, inputs: CheckInputs, target: str) -> str:
        """Names the source that holds a finding's target. Only a verb that says so can follow a finding."""
        raise Withheld("a release needs the audit record of what it reverses")

    def work_named_by(self, target: str) -> list[str]:
        """Gives the target if it is a task or a pull request."""
        return []

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        """Makes this verb's own checks of a finding's action, and notes in the entry what an undo needs."""
        return

    def check_reversal(self, entry: AuditEntry, earlier: AuditEntry) -> None:
        """Does as `check`, for an action that reverses an earlier one."""
        return

    @abstractmethod
    def changes(self, entry: AuditEntry) -> list["TargetChange"]:
        """Lists what the action changes, in the order in which to change it."""

    def keep_only(self, entry: AuditEntry, changes: list["TargetChange"]) -> None:
        """Narrows an entry that has many targets to these."""
        return

    def command(self, policy: Policy) -> list[str]:
        """Gives the policy's command for this verb, which may be empty."""
        return list(policy["act.commands"].get(self.name) or ())

    def has_command(self, policy: Policy) -> bool:
        return bool(self.command(policy))

    def command_timeout(self, policy: Policy) -> timedelta:
        return timedelta(seconds=policy["act.command_timeout_seconds"])

    def limit_of_reach(self, policy: Policy, entry: AuditEntry) -> str:
        """Says which workers will not hear of the action, or nothing."""
        return ""

    def has_lapsed(self, inputs: CheckInputs, entry: AuditEntry) -> bool:
        """Tells whether an action that is in force has nothing left to hold."""
        return False


class TargetVerb(Verb, Generic[Target]):
    """A verb that changes one task, agent, project or pull request in its source."""

    control: ClassVar[type]
    """The protocol of a source that can make the change."""
    needs_the_guard: ClassVar[bool] = False
    """Whether a worker hears of it through its guard, which reads the store."""
    audit_record_suffices: ClassVar[bool] = False
    """Whether it has its effect even where neither a source nor a command makes the change."""
    source_checks_state: ClassVar[bool] = False
    """Whether the source reads the target again by itself, which spares us a read."""

    @abstractmethod
    def read(self, view: View, change: "TargetChange") -> Target | None: ...

    @abstractmethod
    def progress(self, target: Target, entry: AuditEntry) -> Progress: ...

    @abstractmethod
    def change(self, source: Any, change: "TargetChange", entry: AuditEntry) -> bool:
        """Makes the change through a `control`. False if the target was no longer as expected."""

    @abstractmethod
    def note(self, snapshot: Snapshot, target: Target, change: "TargetChange", tag: str) -> None:
        """Lays the change over the snapshot, for the rest of the cycle to see."""

    def changes(self, entry: AuditEntry) -> list["TargetChange"]:
        return [TargetChange(self, entry.target, entry.source, entry.facts.state, entry.facts.status)]

    def would_block_a_pull(self, targets: Targets, source: str) -> bool:
        """Tells whether the change would be an edit to files that keeps this checkout from pulling."""
        return False

    def check_source(self, source: object) -> None:
        """Withholds if a source that has the `control` would fail all the same."""

    def is_recorded(self, work: Work, target: str) -> bool:
        """Tells whether the audit record has the change in force, whatever the source shows."""
        return False

    def check_target(self, view: View, change: "TargetChange") -> None:
        """Withholds from a target that is not ours to change, even in an undo."""

    def prepare_store(self, store: Store, target: str) -> None:
        """Runs in the transaction that records the intent."""

    def was_reversed(self, view: View, change: "TargetChange", entry: AuditEntry) -> bool:
        """Tells whether the target shows that the change was made, and then taken back."""
        return False


class TargetChange(Struct, frozen=True):
    """One verb on one target. An action is one of these, or for the fleet many."""

    verb: TargetVerb[Any]
    target: str
    source: str
    state: str = ""
    status: str = ""
    """What a task was in before it was stopped or completed."""

    def progress(self, view: View, entry: AuditEntry) -> Progress:
        target = self.verb.read(view, self)
        return "foreign" if target is None else self.verb.progress(target, entry)

    def is_due_in(self, targets: Targets, entry: AuditEntry) -> bool:
        """Tells whether this checkout has the source, and the change is still to be made in it."""
        return self.source in targets.sources and self.progress(targets, entry) == "due"

    def where_to_make(self, targets: Targets, entry: AuditEntry) -> Targets:
        """Picks the copy of the source in which the change is still to be made."""
        there = targets.where_it_was_done(entry)
        if there is not targets and self.progress(there, entry) != "due" and self.is_due_in(targets, entry):
            return targets
        return there

    def is_read_only(self, targets: Targets) -> bool:
        """Tells whether the source cannot make the change itself, as with a forge's issues."""
        source = targets.sources.get(self.source)
        return source is not None and not isinstance(source, self.verb.control)

    def is_unseen(self, targets: Targets, entry: AuditEntry) -> bool:
        """Tells whether the change is made in the audit record alone, and not in its source."""
        return entry.facts.unseen or self.is_read_only(targets)

    def note(self, snapshot: Snapshot, tag: str) -> None:
        if (target := self.verb.read(snapshot, self)) is not None:
            self.verb.note(snapshot, target, self, tag)
