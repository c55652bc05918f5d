"""The verbs that keep new work from an agent or a project. The reason that they give is the tag."""

from msgspec.structs import replace

from tipstaff.act.action import TAG, Withheld
from tipstaff.act.targets import Snapshot, View
from tipstaff.act.verbs.base import CheckInputs, Progress, TargetChange, TargetVerb, progress_of
from tipstaff.act.verbs.tasks import StopTask
from tipstaff.adapters.source import FleetControl
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import Finding
from tipstaff.model.idle import CLAIMED
from tipstaff.model.wording import few
from tipstaff.model.work import LEDGER, Agent, Project, Task

_NO_WORKER = "it is a person or a virtual agent"


class _AgentVerb(TargetVerb[Agent]):
    control = FleetControl

    def read(self, view: View, change: TargetChange) -> Agent | None:
        return view.agent(change.target, change.source)


class HoldAgent(_AgentVerb):
    name = "hold_agent"
    reverse = "resume_agent"
    # Once the task is stopped, the finding that called for the hold is gone.
    goes_before = StopTask.name
    is_hold = True
    ends_with_its_cause = True
    needs_the_guard = True

    def source_of(self, inputs: CheckInputs, target: str) -> str:
        agent = inputs.work.agents.get(target)
        if agent and agent.registered:
            is_worker = inputs.work.is_fleet_agent(target)
        else:
            is_worker = target in inputs.snapshot.spenders
        if not is_worker:
            raise Withheld(_NO_WORKER)
        return agent.source if agent else LEDGER

    def check_target(self, view: View, change: TargetChange) -> None:
        agent = self.read(view, change)
        if agent and (agent.virtual or agent.human):
            raise Withheld(_NO_WORKER)
        if agent and agent.hold is not None:
            raise Withheld("" if agent.hold.startswith(TAG) else "an operator holds it already")

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        """Withholds unless the name is one worker's, since a hold halts everyone who goes by it."""
        at_fault = {task.id for task in inputs.snapshot.tasks_named(finding.subject)}
        others = [
            task.id
            for task in inputs.work.live
            if task.id not in at_fault and _may_be_anothers(inputs.snapshot, entry.target, task)
        ]
        if others:
            raise Withheld(f"{entry.target} also has {few(others)}, so several workers may share that name")

    def progress(self, target: Agent, entry: AuditEntry) -> Progress:
        return progress_of(due=target.hold is None, done=target.hold == entry.facts.tag)

    def change(self, source: FleetControl, change: TargetChange, entry: AuditEntry) -> bool:
        return bool(source.hold_agent(change.target, entry.facts.tag))

    def note(self, snapshot: Snapshot, target: Agent, change: TargetChange, tag: str) -> None:
        snapshot.agents[change.target] = replace(target, hold=tag)


def _may_be_anothers(snapshot: Snapshot, name: str, task: Task) -> bool:
    """Tells whether another worker of this name may have the task.

    An orchestrator registers each worker by itself. A tracker's assignee may be a team's login.
    """
    is_its = task.owner == name or (task.state in CLAIMED and any(it.agent == name for it in task.spend))
    if task.source in snapshot.work.trackers:
        return is_its
    return is_its and task.state in CLAIMED and name not in snapshot.registered_workers


class ResumeAgent(_AgentVerb):
    name = "resume_agent"
    reverse = "hold_agent"

    def progress(self, target: Agent, entry: AuditEntry) -> Progress:
        return progress_of(due=target.hold == entry.facts.tag, done=target.hold is None)

    def change(self, source: FleetControl, change: TargetChange, entry: AuditEntry) -> bool:
        return bool(source.resume_agent(change.target, entry.facts.tag))

    def note(self, snapshot: Snapshot, target: Agent, change: TargetChange, tag: str) -> None:
        snapshot.agents[change.target] = replace(target, hold=None)


class _ProjectVerb(TargetVerb[Project]):
    """It is only ever a part of the fleet's pause or resumption."""

    control = FleetControl

    def read(self, view: View, change: TargetChange) -> Project | None:
        return view.project(change.target, change.source)


class PauseProject(_ProjectVerb):
    name = "pause_project"
    reverse = "activate_project"

    def progress(self, target: Project, entry: AuditEntry) -> Progress:
        return progress_of(due=target.pause is None, done=target.is_paused_as(entry.facts.tag))

    def change(self, source: FleetControl, change: TargetChange, entry: AuditEntry) -> bool:
        return bool(source.pause_project(change.target, entry.facts.tag))

    def note(self, snapshot: Snapshot, target: Project, change: TargetChange, tag: str) -> None:
        snapshot.projects[change.target] = replace(target, pause=tag)


class ActivateProject(_ProjectVerb):
    name = "activate_project"
    reverse = "pause_project"

    def progress(self, target: Project, entry: AuditEntry) -> Progress:
        return progress_of(due=target.is_paused_as(entry.facts.tag), done=target.pause is None)

    def change(self, source: FleetControl, change: TargetChange, entry: AuditEntry) -> bool:
        return bool(source.activate_project(change.target, entry.facts.tag))

    def note(self, snapshot: Snapshot, target: Project, change: TargetChange, tag: str) -> None:
        snapshot.projects[change.target] = replace(target, pause=None)
