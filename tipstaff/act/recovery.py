"""Finds out what became of our own actions that have an intent and no result."""

from collections.abc import Callable

from msgspec.structs import replace

from tipstaff.act.action import REMARKS, Action
from tipstaff.act.commands import command_stages, forget_process, still_running
from tipstaff.act.executor import change_source
from tipstaff.act.targets import Snapshot, Targets
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import TargetChange
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.audit import AuditEntry
from tipstaff.store.audit import load_audit, write_result
from tipstaff.store.database import StoreFailure
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context

_IN_DOUBT = "its command may not have finished, and is not run again"


def recover(context: Context, store: Store, report: Callable[[Action], None]) -> list[str]:
    """Reports each action that it finishes, and gives a line for each that needed no change.

    It runs under the cycle's lock, so whoever wrote those intents is dead.
    """
    pending = [entry for entry in load_audit(context) if entry.status == "pending" and not entry.imported]
    if not pending:
        return []
    targets, settled = Targets(context, Snapshot(context)), []
    for entry in pending:
        name = f"{entry.action} {entry.target} (action {entry.id})"
        try:
            recovery = _Recovery(context, targets.where_it_was_done(entry), entry)
            status, note = recovery.settle()
        except StoreFailure:
            raise
        except TipstaffError as error:
            REMARKS.warning(f"{name} was cut off, and what it did is not known yet: {error.message}")
            continue
        write_result(store, entry, status, note)
        forget_process(context, entry)
        if recovery.changed_something:
            report(
                Action(
                    verb=entry.action,
                    target=entry.target,
                    kind=entry.kind,
                    cause=entry.reason,
                    status=status,
                    obstacle=note,
                    entry=entry,
                )
            )
        else:
            settled.append(f"{name} {note}")
            REMARKS.warning(settled[-1])
    return settled


class _Recovery:
    def __init__(self, context: Context, targets: Targets, entry: AuditEntry) -> None:
        self._context = context
        self._targets = targets
        self._entry = entry
        self._verb = VERBS[entry.action]
        self._stages = command_stages(context, entry)
        self.changed_something = False

    def settle(self) -> tuple[str, str]:
        """Finishes what may be finished. Gives a status, and a note that says what is known."""
        entry, facts = self._entry, self._entry.facts
        if running := still_running(self._context, entry):
            raise Unavailable(running)
        is_unlogged = (facts.by_command or self._verb.is_only_a_command) and not facts.commands_logged
        in_doubt = is_unlogged or "begun" in self._stages.values()
        if self._verb.is_only_a_command:
            return ("unknown", f"was cut off; {_IN_DOUBT}") if in_doubt else self._of_its_command()
        if (
            facts.commands_logged
            and not self._stages
            and (entry.source or self._verb.has_command(self._context.policy))
        ):
            self._verb.keep_only(entry, [])
            return "failed", "was cut off before its command began"
        ban = self._finish()
        status, note = self._observed()
        if self.changed_something:
            note = "was cut off, and has now been finished in its source" if status == "done" else note
        if in_doubt and (entry.source or status == "done"):
            entry.facts = replace(entry.facts, left_undone=status != "done")
            status = "unknown"
        return status, "; ".join(filter(None, (note, _IN_DOUBT if in_doubt else "", ban)))

    def _of_its_command(self) -> tuple[str, str]:
        if not self._stages:
            return "noop", "was cut off before its command began"
        if "failed" in self._stages.values():
            return "failed", "was cut off after its command had failed"
        return "done", "was cut off after its command had succeeded"

    def _finish(self) -> str:
        """Makes the source agree with a command, which must not run twice. Says why, if it may not."""
        due = [
            change
            for change in self._verb.changes(self._entry)
            if self._was_commanded(change)
            and not change.is_unseen(self._targets, self._entry)
            and self._is_due(change)
        ]
        if due and (ban := self._ban()):
            return f"it was not finished, because {ban}"
        for change in due:
            self.changed_something |= change_source(self._targets, change, self._entry)
        return ""

    def _ban(self) -> str:
        entry, policy = self._entry, self._context.policy
        if entry.reversed_at:
            return "it has been undone"
        if entry.by_person:
            return ""
        if not (policy["act.enabled"] and policy["act.max_actions_per_hour"]):
            return "act is turned off"
        return "" if entry.action in policy["act.allow"] else f"{entry.action} is not under act.allow"

    def _was_commanded(self, change: TargetChange) -> bool:
        """Tells whether the orchestrator may have been told of it, by its own command or by the fleet's."""
        told_by = change.verb.name, change.target
        if told_by not in self._stages and not change.verb.has_command(self._context.policy):
            told_by = self._entry.action, self._entry.target
        return self._stages.get(told_by) in ("begun", "succeeded")

    def _observed(self) -> tuple[str, str]:
        entry, changes = self._entry, self._verb.changes(self._entry)
        made = [change for change in changes if self._was_made(change)]
        is_whole = "failed" not in self._stages.values() and not any(map(self._is_due, changes))
        self._verb.keep_only(entry, made)
        if is_whole and (made or not entry.source):
            return "done", "was cut off after it had taken effect"
        return (
            "failed",
            "was cut off part of the way" if made else "was cut off before its source was changed",
        )

    def _is_due(self, change: TargetChange) -> bool:
        if change.is_unseen(self._targets, self._entry):
            return not self._was_commanded(change)
        return change.progress(self._targets, self._entry) == "due" and not self._was_reversed(change)

    def _was_made(self, change: TargetChange) -> bool:
        if change.is_unseen(self._targets, self._entry):
            return self._was_commanded(change)
        return change.progress(self._targets, self._entry) == "done" or self._was_reversed(change)

    def _was_reversed(self, change: TargetChange) -> bool:
        return change.verb.was_reversed(self._targets, change, self._entry)
