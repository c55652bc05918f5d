"""Finds out what became of actions that have an intent and no result."""

from collections.abc import Iterator

from tipstaff.act.changes import Change, changes_of, progress, with_members
from tipstaff.act.snapshot import Snapshot
from tipstaff.act.targets import Targets
from tipstaff.errors import TipstaffError
from tipstaff.model.audit import AuditEntry
from tipstaff.store.audit import load_audit, write_result
from tipstaff.store.engine import StoreFailure
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context


def recover(context: Context, store: Store) -> Iterator[str]:
    """Under the cycle's lock, so whoever wrote those intents is dead. Gives a note for each."""
    pending = [entry for entry in load_audit(context) if entry.status == "pending"]
    if not pending:
        return
    targets = Targets(context, Snapshot(context))
    for entry in pending:
        name = f"{entry.action} {entry.target} (action {entry.id})"
        try:
            status, note = _outcome(entry, targets)
        except StoreFailure:
            raise
        except TipstaffError as error:
            yield f"{name} was cut off, and what it did is not known yet: {error.message}"
        else:
            write_result(store, entry, status, note)
            yield f"{name} {note}"


def _outcome(entry: AuditEntry, targets: Targets) -> tuple[str, str]:
    if entry.action == "redeploy":
        return "failed", "was cut off"
    changes = changes_of(entry)
    if entry.facts.by_command:
        # Nothing shows whether a command ran, and it must not run twice. So the record is made to agree.
        for change in changes:
            if not targets.is_read_only(change) and _is_due(change, entry, targets):
                targets.tell_source(change, entry)
        return "done", "was cut off; its command may not have finished, and is not run again"
    made = [change for change in changes if _was_made(change, entry, targets)]
    is_whole = not any(_is_due(change, entry, targets) for change in changes)
    if not entry.source:
        entry.facts = with_members(entry.facts, made)
    if is_whole and (made or not entry.source):
        return "done", "was cut off after it had taken effect"
    return "failed", "was cut off part of the way" if made else "was cut off before it took effect"


def _is_due(change: Change, entry: AuditEntry, targets: Targets) -> bool:
    return progress(targets, change, entry) == "due" and not _was_reversed(change, entry, targets)


def _was_made(change: Change, entry: AuditEntry, targets: Targets) -> bool:
    return progress(targets, change, entry) == "done" or _was_reversed(change, entry, targets)


def _was_reversed(change: Change, entry: AuditEntry, targets: Targets) -> bool:
    if change.verb == "stop_task" and (task := targets.task(change.target, change.source)):
        return (task.restarted_at or entry.at) > entry.at
    if change.verb == "close_pr" and (pull := targets.pull(change.target, change.source)):
        return pull.reopened_at is not None
    return False
