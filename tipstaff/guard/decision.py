"""Whether an agent may go on working here. It runs before every tool call, so it reads little."""

import os

from msgspec import Struct

from tipstaff.adapters.source import FleetControl, TaskControl
from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.model.audit import AuditEntry
from tipstaff.model.work import LEDGER, TERMINAL, Task
from tipstaff.records.join import joined_tasks
from tipstaff.records.sources import detect_source, has_ledger
from tipstaff.records.task_index import TaskIndex
from tipstaff.store.audit import load_audit
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context

WIND_DOWN = "Do no more work on it. Save your work with git, report where it stands, and end your turn."


class GuardAnswer(Struct):
    task: str | None = None
    agent: str | None = None
    stopped: bool = False
    held: bool = False
    reason: str = ""
    action_id: str | None = None

    @property
    def blocked(self) -> bool:
        return self.stopped or self.held

    @property
    def instruction(self) -> str:
        """All that a blocked agent is told. It names no way round."""
        return f"{self.reason.rstrip('.')}. {WIND_DOWN}"


def guard(context: Context, agent: str | None) -> GuardAnswer:
    """Reads the trackers and the ledger. A hub or a forge is asked only about what `act` did there."""
    joined = joined_tasks(context)
    entries = [e for e in load_audit(context) if e.in_force] if has_ledger(context) else []
    stops = {target: (source, entry) for target, source, entry in _changed(entries, "stop_task", "tasks")}
    holds = {target: source for target, source, _ in _changed(entries, "hold_agent", "agents")}
    repo = context.repo
    elsewhere = {
        name: Task(name, source, "stopped")
        for name, (source, _) in stops.items()
        if source not in joined.readings
    }
    task = joined.index.tasks.get(joined.index.of_checkout(repo.root, repo.branch) or "")
    task = task or elsewhere.get(TaskIndex(elsewhere).of_checkout(repo.root, repo.branch) or "")
    source, stop = stops.get(task.id if task else "", ("", None))
    if task and stop and task.state not in TERMINAL:
        task = _as_it_stands(context, task, source, stop)
    answer = GuardAnswer(task.id if task else None, agent or (task.owner if task and task.live else None))
    if task and task.state == "stopped":
        answer.stopped, answer.reason = True, f"the task {task.id} is stopped"
        if stop and (task.restarted_at or stop.at) <= stop.at:
            answer.reason += f" for {stop.kind}: {stop.reason}"
            answer.action_id = stop.id
    elif answer.agent and (hold := _hold(context, answer.agent, holds.get(answer.agent))) is not None:
        answer.held, answer.reason = (
            True,
            f"the agent {answer.agent} is held" + (f": {hold}" if hold else ""),
        )
    return answer


def _changed(entries: list[AuditEntry], verb: str, part: str) -> list[tuple[str, str, AuditEntry]]:
    return [
        (member[0], member[1], entry)
        for entry in entries
        for member in ([[entry.target, entry.source]] if entry.action == verb else entry.members(part))
    ]


def _as_it_stands(context: Context, task: Task, source: str, stop: AuditEntry) -> Task:
    """Each work tree has its own copy of a tracker, and only the one that `act` ran in shows the stop."""
    if stop.details.get("unseen"):
        return Task(task.id, source, "stopped")
    checkout = stop.details.get("checkout", context.repo.root)
    readings = joined_tasks(context).readings
    if source in readings and (
        readings[source].vouched.shared_by_worktrees or checkout == context.repo.root or not task.live
    ):
        return task
    if source in readings and os.path.isdir(checkout):
        context = Context(Repo.discover(checkout), context.registry)
    control = detect_source(context, source)
    return (control.fetch_task(task.id) if isinstance(control, TaskControl) else None) or task


def _hold(context: Context, agent: str, held_in: str | None) -> str | None:
    if held_in not in (None, LEDGER):
        control = detect_source(context, str(held_in))
        if not isinstance(control, FleetControl):
            raise Unavailable(f"{held_in} is not there to be asked whether {agent} is still held")
        known = control.fetch_agent(agent)
    else:
        known = run_store(context).agents().get(agent) if has_ledger(context) else None
    return known.hold if known else None
