"""What earlier actions mean for the work now: what is still stopped, and what a person has reversed."""

from datetime import datetime

from msgspec.structs import replace

from tipstaff.errors import Skip
from tipstaff.git.pulled_tree import pulled_files
from tipstaff.model.audit import PARTS, AuditEntry
from tipstaff.model.events import BY_AGENT, lets_work_go_on, time_of
from tipstaff.model.finding import FLEET
from tipstaff.model.work import IN_REVIEW, LIVE, TERMINAL, Task, Work
from tipstaff.records.sources import work_readings
from tipstaff.records.trackers import recent_edits, trackers
from tipstaff.store.audit import load_audit, previous_cycle, was_done_here
from tipstaff.store.opening import run_store
from tipstaff.workspace.context import Context, Record


def add_past_actions(context: Context, work: Work) -> None:
    entries = load_audit(context)
    pulls = {pull.subject: pull for pull in work.pull_requests}
    last_stops = {entry.target: entry for entry in entries if entry.action == "stop_task" and entry.is_whole}
    for entry in entries:
        reversed_at, by = entry.reversed_at, entry.reversed_by
        if entry.in_force and (reversed_at := noticed_reversal(entry, work, context)):
            by = reverser(entry, context)
        if reversed_at and by == "person":
            key = (entry.action, entry.target)
            if last_stops.get(entry.target) is entry:
                reversed_at = _by_its_sources_clock(entry, work, reversed_at)
            work.reversals[key] = max(reversed_at, work.reversals.get(key, reversed_at))
        elif reversed_at and by == "agent":
            _keep_age(entry, work, reversed_at)
        elif entry.in_force and entry.action == "stop_task":
            _keep_stopped(entry, work)
        elif entry.in_force and entry.action == "pause_fleet":
            work.pauses.append(entry)
        elif entry.action == "redeploy" and entry.status != "noop":
            work.redeployed_at = entry.finished_at or entry.at
        if entry.action == "close_pr" and entry.is_whole and (pull := pulls.get(entry.target)):
            pull.reopened_at = pull.reopened_at or (entry.at if pull.state == "open" else None)
    for (verb, target), since in work.reversals.items():
        if verb == "stop_task" and (task := work.tasks.get(target)) and task.live:
            work.tasks[target] = task.counted_from(since)
    if previous := previous_cycle(context):
        work.previously_stalled = _still_the_same_stalls(context, work, *previous)


def noticed_reversal(entry: AuditEntry, work: Work, context: Context) -> datetime | None:
    """Finds when someone undid this action without `act undo`, if the sources show that one has."""
    if entry.source in work.partial:
        return None
    if entry.action in ("stop_task", "complete_task"):
        return _when_put_back(entry, context)
    if entry.facts.unseen:
        return None
    now = context.now
    if entry.action == "hold_agent" and (agent := work.agents.get(entry.target)):
        return now if agent.hold != entry.facts.tag else None
    if entry.action == "pause_fleet":
        return now if _fleet_was_resumed(entry, work) else None
    return None


def _when_put_back(entry: AuditEntry, context: Context) -> datetime | None:
    """Finds when someone who could see the change put the task back. Any other edit is no reversal."""
    reading = work_readings(context).get(entry.source)
    task = _changed_tasks(context).get((entry.source, entry.target))
    if reading is None or task is None:
        return None
    # Restarted and stopped again, it is the person's stop now.
    if task.restarted_at and task.restarted_at > entry.at:
        return task.restarted_at
    if not task.live:
        return None
    if not entry.facts.unseen and (
        reading.vouched.shared_by_worktrees or _is_the_changed_copy(entry, task, context)
    ):
        return max(entry.finished_at or entry.at, task.updated_at or context.now)
    return _when_put_back_in_history(entry, context)


def _is_the_changed_copy(entry: AuditEntry, task: Task, context: Context) -> bool:
    """Says whether the task was read from the very file or database that the action changed."""
    folders = [context.repo.root] if task.path else context.repo.worktrees
    return task.path not in pulled_files(context.tree) and was_done_here(entry, folders)


@Record
def _changed_tasks(context: Context) -> dict[tuple[str, str], Task]:
    """Gives the tasks that `act` has changed, by source and id, each as that source alone has it."""
    changed = {entry.target for entry in load_audit(context) if entry.in_force}
    readings = work_readings(context).items()
    return {(name, it.id): it for name, reading in readings for it in reading.tasks if it.id in changed}


def _when_put_back_in_history(entry: AuditEntry, context: Context) -> datetime | None:
    try:
        edits = recent_edits(context).get(entry.source, [])
    except Skip:
        return None
    for edit in (it for it in edits if it.after.id == entry.target):
        statuses, at = trackers(context)[entry.source].statuses, edit.at or context.now
        was_seen = statuses[edit.before.status] == ("stopped" if entry.action == "stop_task" else "completed")
        # A merge, or an older copy that is put back, is nobody's decision. Git rounds its times down.
        is_decision = not (edit.is_merge or edit.after.is_older_than(edit.before))
        is_later = at >= entry.at.replace(microsecond=0)
        if was_seen and is_decision and is_later and statuses[edit.after.status] in LIVE:
            return max(at, entry.finished_at or entry.at)
    return None


def reverser(entry: AuditEntry, context: Context) -> str:
    """Says who reversed an action without `act undo`: `agent` if the ledger says so, else `person`."""
    store, since = run_store(context), entry.finished_at or entry.at
    if entry.action == "pause_fleet":
        targets = [(part[:-1], member[0]) for part in PARTS for member in entry.members(part)]
    else:
        targets = [(entry.action.rpartition("_")[2], entry.target)]
    for kind, name in targets:
        events = store.events(f"task/{name}" if kind == "task" else kind)
        lifts = (e for e in events if e.get(kind) == name and lets_work_go_on(e) and time_of(e) >= since)
        if next(lifts, {}).get(BY_AGENT):
            return "agent"
    return "person"


def _by_its_sources_clock(stop: AuditEntry, work: Work, reversed_at: datetime) -> datetime:
    """Dates a restart as its source does. A hub whose clock is ahead puts it after our undo."""
    task = work.tasks.get(stop.target)
    if task and task.restarted_at and not work.vouched(task.source).state_times:
        return max(reversed_at, task.restarted_at)
    return reversed_at


def _keep_age(entry: AuditEntry, work: Work, restarted_at: datetime) -> None:
    """Gives a task that an agent has put back the age that it had."""
    task, facts = work.tasks.get(entry.target), entry.facts
    if entry.action != "stop_task" or not (task and task.state_since and facts.state_since):
        return
    is_as_before = task.state == facts.state or {task.state, facts.state} <= IN_REVIEW
    if is_as_before and task.state_since <= restarted_at:
        work.tasks[task.id] = replace(task, state_since=facts.state_since)


def _fleet_was_resumed(entry: AuditEntry, work: Work) -> bool:
    agents = [work.agents.get(member[0]) for member in entry.members("agents")]
    projects = [work.projects.get(member[0]) for member in entry.members("projects")]
    tasks = [work.tasks.get(member[0]) for member in entry.members("tasks")]
    return bool(agents or projects) and not (
        any(agent is None or agent.hold == entry.facts.tag for agent in agents)
        or any(project is None or project.is_paused_as(entry.facts.tag) for project in projects)
        or any(task is None or task.state == "stopped" for task in tasks)
    )


def _keep_stopped(entry: AuditEntry, work: Work) -> None:
    task = work.tasks.get(entry.target)
    if task and task.state not in TERMINAL:
        work.stops[task.id] = entry
        # The source cannot show the stop, or this copy of it has not heard.
        if task.live:
            work.tasks[task.id] = replace(task, state="stopped", state_since=entry.at)


def _still_the_same_stalls(
    context: Context, work: Work, cycle_at: datetime, stalled: list[str]
) -> frozenset[str]:
    resumed = work.reversals.get(("pause_fleet", FLEET))
    if resumed and cycle_at < resumed + context.policy.minutes("judgement.stuck_minutes"):
        return frozenset()
    tasks = (work.tasks.get(task_id) for task_id in stalled)
    return frozenset(task.id for task in tasks if task and (task.state_since or cycle_at) <= cycle_at)
