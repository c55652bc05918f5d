"""The verbs that change a task's state."""

from datetime import datetime
from typing import ClassVar, Protocol, runtime_checkable

from msgspec.structs import replace

from tipstaff.act.action import Withheld
from tipstaff.act.targets import Snapshot, Targets, View
from tipstaff.act.verbs.base import CheckInputs, Progress, TargetChange, TargetVerb, progress_of
from tipstaff.adapters.source import LimitsStops, OwnStatuses, TaskCompletion, TaskControl
from tipstaff.errors import TipstaffError
from tipstaff.formats.text import comparable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.events import time_of
from tipstaff.model.finding import Finding
from tipstaff.model.policy import Policy
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import few, with_fix
from tipstaff.model.work import IN_FLIGHT, TERMINAL, Task, Work
from tipstaff.records.sources import has_ledger
from tipstaff.store.opening import run_store
from tipstaff.store.store import Store
from tipstaff.workspace.trunk import load_trunk


@runtime_checkable
class _CompletesTasks(TaskControl, TaskCompletion, Protocol): ...


class _TaskVerb(TargetVerb[Task]):
    control: ClassVar[type] = TaskControl

    def work_named_by(self, target: str) -> list[str]:
        return [target]

    def read(self, view: View, change: TargetChange) -> Task | None:
        return view.task(change.target, change.source)

    def would_block_a_pull(self, targets: Targets, source: str) -> bool:
        return source in targets.copies.not_to_edit

    def prepare_store(self, store: Store, target: str) -> None:
        # A restart that is dated in the future must not seem to reverse this action.
        store.redate(f"task/{target}")

    def state_after(self, change: TargetChange) -> str:
        return change.state

    def note(self, snapshot: Snapshot, target: Task, change: TargetChange, tag: str) -> None:
        changed = replace(target, state=self.state_after(change), state_since=None)
        snapshot.tasks_of(change.source)[change.target] = changed


class _EndsTask(_TaskVerb):
    """Puts a live task into one state, and notes the state to bring it back to."""

    state: ClassVar[str]

    def source_of(self, inputs: CheckInputs, target: str) -> str:
        if task := inputs.work.tasks.get(target):
            return task.source
        raise Withheld("it is not known")

    def check_source(self, source: object) -> None:
        if isinstance(source, OwnStatuses):
            try:
                source.status_for(self.state)
            except TipstaffError as error:
                raise Withheld(with_fix(error.message, error.fix), refused=True) from None

    def state_after(self, change: TargetChange) -> str:
        return self.state


class StopTask(_EndsTask):
    name = "stop_task"
    reverse = "start_task"
    state = "stopped"
    is_hold = True
    needs_the_guard = True
    audit_record_suffices = True

    def is_recorded(self, work: Work, target: str) -> bool:
        return target in work.stops

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        if not (task := view.task(entry.target, entry.source)):
            return
        if loss := why_not_stop(inputs.targets, task):
            raise Withheld(loss)
        known = inputs.work.tasks[task.id]
        _note_state_before(inputs, entry, task)
        entry.facts = replace(
            entry.facts,
            state_since=known.state_since,
            branches=inputs.snapshot.branches_of(known),
            awaited=[] if task.state in IN_FLIGHT else [it.id for it in inputs.work.dead_ends(known)],
        )

    def progress(self, target: Task, entry: AuditEntry) -> Progress:
        return progress_of(due=target.live, done=_is_our_stop(target, entry))

    def change(self, source: TaskControl, change: TargetChange, entry: AuditEntry) -> bool:
        task = source.fetch_task(change.target)
        return task is not None and task.live and source.stop_task(task, _reason(entry))

    def was_reversed(self, view: View, change: TargetChange, entry: AuditEntry) -> bool:
        task = self.read(view, change)
        return task is not None and (task.restarted_at or entry.at) > entry.at

    def limit_of_reach(self, policy: Policy, entry: AuditEntry) -> str:
        if entry.source != "forge" or entry.facts.branches or policy["sources.forge.branch_pattern"]:
            return ""
        return (
            f"{entry.target} has no open pull request, so its stop reaches only a branch with a name"
            f" such as issue-{entry.target[1:]}; for other names, set sources.forge.branch_pattern"
        )

    def has_lapsed(self, inputs: CheckInputs, entry: AuditEntry) -> bool:
        task = inputs.work.tasks.get(entry.target)
        return task is not None and task.state in TERMINAL and not inputs.targets.copies.dispute(task)


class StartTask(_TaskVerb):
    name = "start_task"
    reverse = "stop_task"
    audit_record_suffices = True

    def progress(self, target: Task, entry: AuditEntry) -> Progress:
        return progress_of(due=_is_our_stop(target, entry), done=target.live)

    def change(self, source: TaskControl, change: TargetChange, entry: AuditEntry) -> bool:
        task = source.fetch_task(change.target)
        if task is None or task.state != "stopped":
            return False
        return source.start_task(task, change.state, change.status, _reason(entry))


class CompleteTask(_EndsTask):
    name = "complete_task"
    reverse = "reopen_task"
    state = "completed"
    control = _CompletesTasks

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        if task := view.task(entry.target, entry.source):
            self._require_completable(inputs, inputs.work.tasks[task.id])
            _note_state_before(inputs, entry, task)

    def _require_completable(self, inputs: CheckInputs, task: Task) -> None:
        snapshot, tasks = inputs.snapshot, inputs.work.tasks.values()
        pulls = snapshot.pulls_by_task.get(task.id, [])
        merged = [pull for pull in pulls if pull.state == "merged" and pull.full_id]
        if not merged:
            raise Withheld("no merged pull request carries its whole id")
        trunk = load_trunk(inputs.context).name or "main"
        if not (landed := [pull for pull in merged if pull.base == trunk]):
            raise Withheld(f"{merged[-1].subject} merged into {merged[-1].base}, not into {trunk}")
        if still_open := [pull.subject for pull in pulls if snapshot.pulls[pull.subject].state == "open"]:
            raise Withheld(f"it has more work in {few(still_open)}")
        if astray := inputs.work.off_trunk.get(task.id):
            raise Withheld(f"{astray[0].subject} {astray[0].whereabouts}")
        if parts := [it.id for it in tasks if it.parent == task.id and it.state not in TERMINAL]:
            raise Withheld(f"it has unfinished subtasks: {few(parts)}")
        if self._last_reopened(inputs, task) >= max(pull.merged_at or pull.opened_at for pull in landed):
            raise Withheld("it was reopened after the merge")

    def _last_reopened(self, inputs: CheckInputs, task: Task) -> datetime:
        context = inputs.context
        reopened, was_finished = inputs.work.reversals.get((self.name, task.id), EPOCH), False
        if not has_ledger(context):
            return reopened
        for event in run_store(context).events(f"task/{task.id}"):
            if event["event"] == "task.state":
                if was_finished and event["state"] not in TERMINAL:
                    reopened = max(reopened, time_of(event))
                was_finished = event["state"] in TERMINAL
        return reopened

    def progress(self, target: Task, entry: AuditEntry) -> Progress:
        return progress_of(due=target.live, done=target.state == "completed")

    def change(self, source: _CompletesTasks, change: TargetChange, entry: AuditEntry) -> bool:
        task = source.fetch_task(change.target)
        return task is not None and task.live and source.complete_task(task, _reason(entry))


class ReopenTask(_TaskVerb):
    name = "reopen_task"
    reverse = "complete_task"
    control = _CompletesTasks

    def progress(self, target: Task, entry: AuditEntry) -> Progress:
        return progress_of(due=target.state == "completed", done=target.live)

    def change(self, source: _CompletesTasks, change: TargetChange, entry: AuditEntry) -> bool:
        task = source.fetch_task(change.target)
        if task is None or task.state != "completed":
            return False
        return source.reopen_task(task, change.state, change.status, _reason(entry))


def why_not_stop(targets: Targets, task: Task) -> str:
    """Says what a stop would lose, or nothing."""
    source = targets.sources.get(task.source)
    return source.why_not_stop(task) if isinstance(source, LimitsStops) else ""


def _note_state_before(inputs: CheckInputs, entry: AuditEntry, task: Task) -> None:
    checkout = comparable(inputs.context.repo.root)
    entry.facts = replace(entry.facts, state=task.state, status=task.status, checkout=checkout)


def _is_our_stop(task: Task, entry: AuditEntry) -> bool:
    """Tells whether the task is stopped, and by us. Restarted and stopped again, it is a person's stop."""
    stopped_at = entry.reversed_entry_at or entry.at
    return task.state == "stopped" and (task.restarted_at or stopped_at) <= stopped_at


def _reason(entry: AuditEntry) -> str:
    return f"{entry.facts.tag}: {entry.reason}"
