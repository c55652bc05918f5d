"""What an action changes: one target, or for the fleet's verbs many."""

from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.act.action import INVERSES
from tipstaff.model.audit import AuditEntry, Facts, Member
from tipstaff.model.work import Agent, Project, PullRequest, Task

# Dispatch stops before the work does, and resumes after it.
_PAUSING = {"projects": "pause_project", "agents": "hold_agent", "tasks": "stop_task"}
_RESUMING = {part: INVERSES[verb] for part, verb in reversed(_PAUSING.items())}
_PART_OF = {verb: part for verbs in (_PAUSING, _RESUMING) for part, verb in verbs.items()}
STATE_AFTER = {"stop_task": "stopped", "complete_task": "completed"}


class Change(Struct, frozen=True):
    verb: str
    target: str
    source: str
    state: str = ""
    status: str = ""
    """What a task was in before it was stopped or completed."""


class View(Protocol):
    """The targets, either as the cycle read them or as they are this moment."""

    def task(self, task_id: str, source: str) -> Task | None: ...

    def agent(self, agent_id: str, source: str) -> Agent | None: ...

    def project(self, project_id: str, source: str) -> Project | None: ...

    def pull(self, subject: str, source: str) -> PullRequest | None: ...


def changes_of(entry: AuditEntry) -> list[Change]:
    if entry.action in ("pause_fleet", "resume_fleet"):
        verbs = _PAUSING if entry.action == "pause_fleet" else _RESUMING
        return [Change(verb, *member) for part, verb in verbs.items() for member in entry.members(part)]
    if entry.action == "redeploy":
        return []
    facts = entry.facts
    return [Change(entry.action, entry.target, entry.source, facts.state, facts.status)]


def with_members(facts: Facts, changes: list[Change]) -> Facts:
    """The facts of a pause or a resumption that is made of these changes."""
    members: dict[str, list[Member]] = {part: [] for part in _PAUSING}
    for change in changes:
        before = [change.state, change.status] if change.state else []
        members[_PART_OF[change.verb]].append([change.target, change.source, *before])
    return replace(facts, **members)


Progress = Literal["due", "done", "foreign"]
"""`foreign`: the target is gone, or someone else has put it in a state that is not ours to change."""


def progress(view: View, change: Change, entry: AuditEntry) -> Progress:
    verb, tag = change.verb, entry.facts.tag
    if verb in ("stop_task", "start_task"):
        task = view.task(change.target, change.source)
        before, after = bool(task and task.live), bool(task and _is_our_stop(task, entry))
    elif verb in ("complete_task", "reopen_task"):
        task = view.task(change.target, change.source)
        before, after = bool(task and task.live), bool(task and task.state == "completed")
    elif verb in ("hold_agent", "resume_agent"):
        agent = view.agent(change.target, change.source)
        before, after = bool(agent and agent.hold is None), bool(agent and agent.hold == tag)
    elif verb in ("pause_project", "activate_project"):
        project = view.project(change.target, change.source)
        before, after = bool(project and project.pause is None), bool(project and project.is_paused_as(tag))
    else:
        pull = view.pull(change.target, change.source)
        before, after = bool(pull and pull.state == "open"), bool(pull and pull.state == "closed")
    if verb in ("start_task", "reopen_task", "resume_agent", "activate_project", "reopen_pr"):
        before, after = after, before
    return "due" if before else "done" if after else "foreign"


def _is_our_stop(task: Task, entry: AuditEntry) -> bool:
    """Restarted and stopped again, it is the person's stop."""
    stopped_at: datetime = entry.reversed_entry_at or entry.at
    return task.state == "stopped" and (task.restarted_at or stopped_at) <= stopped_at
