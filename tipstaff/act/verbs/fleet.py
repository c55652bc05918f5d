"""The verbs whose target is the whole fleet."""

from datetime import timedelta
from typing import Any, ClassVar

from msgspec.structs import replace

from tipstaff.act.action import Withheld
from tipstaff.act.targets import View
from tipstaff.act.verbs.agents import ActivateProject, HoldAgent, PauseProject, ResumeAgent
from tipstaff.act.verbs.base import CheckInputs, TargetChange, TargetVerb, Verb
from tipstaff.act.verbs.tasks import StartTask, StopTask, why_not_stop
from tipstaff.model.audit import AuditEntry, Member
from tipstaff.model.finding import FLEET, Finding
from tipstaff.model.policy import Policy
from tipstaff.model.work import IN_FLIGHT


class _FleetVerb(Verb):
    on_fleet = True
    follows_a_finding: ClassVar[bool] = True

    def source_of(self, inputs: CheckInputs, target: str) -> str:
        if target != FLEET:
            raise Withheld(f"its target must be {FLEET}")
        return "" if self.follows_a_finding else super().source_of(inputs, target)


class _MembersVerb(_FleetVerb):
    """Changes many projects, agents and tasks as one action. Its entry lists them."""

    parts: ClassVar[dict[str, TargetVerb[Any]]]
    """The verb for each kind of member, in the order in which they are changed."""

    def changes(self, entry: AuditEntry) -> list[TargetChange]:
        return [TargetChange(verb, *it) for part, verb in self.parts.items() for it in entry.members(part)]

    def keep_only(self, entry: AuditEntry, changes: list[TargetChange]) -> None:
        members = {
            part: [_member(change) for change in changes if change.verb is verb]
            for part, verb in self.parts.items()
        }
        entry.facts = replace(entry.facts, **members)


def _member(change: TargetChange) -> Member:
    before = [change.state, change.status] if change.state else []
    return [change.target, change.source, *before]


class PauseFleet(_MembersVerb):
    name = "pause_fleet"
    reverse = "resume_fleet"
    is_hold = True
    # Dispatch stops before the work does.
    parts: ClassVar = {"projects": PauseProject(), "agents": HoldAgent(), "tasks": StopTask()}

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        """Chooses the members. One that a person has taken out of our pause stays out."""
        ours = [pause for pause in inputs.work.pauses if pause.kind == entry.kind]
        had = {(change.verb, change.target) for pause in ours for change in self.changes(pause)}
        for_redeploy = entry.facts.for_redeploy
        due = [
            change
            for change in self._holds(inputs) + (self._stops(inputs) if for_redeploy else [])
            if (change.verb, change.target) not in had
            and not change.is_read_only(inputs.targets)
            and change.progress(inputs.snapshot, entry) == "due"
        ]
        if not due and not for_redeploy and (ours or not self.has_command(inputs.context.policy)):
            raise Withheld("" if ours else "there is no worker to hold and no project to pause")
        self.keep_only(entry, due)

    def _holds(self, inputs: CheckInputs) -> list[TargetChange]:
        work, pause, hold = inputs.work, self.parts["projects"], self.parts["agents"]
        pauses = [TargetChange(pause, it.id, it.source) for it in work.projects.values() if it.registered]
        workers = [it for it in work.agents.values() if work.is_fleet_agent(it.id)]
        return pauses + [TargetChange(hold, it.id, it.source) for it in workers]

    def _stops(self, inputs: CheckInputs) -> list[TargetChange]:
        return [
            TargetChange(self.parts["tasks"], task.id, task.source, own.state, own.status)
            for task in inputs.work.live
            if (own := inputs.snapshot.task(task.id, task.source))
            and own.state in IN_FLIGHT
            and inputs.work.vouched(task.source).shared_by_worktrees
            and not why_not_stop(inputs.targets, own)
        ]


class ResumeFleet(_MembersVerb):
    name = "resume_fleet"
    reverse = "pause_fleet"
    follows_a_finding = False
    # Dispatch resumes after the work has.
    parts: ClassVar = {"tasks": StartTask(), "agents": ResumeAgent(), "projects": ActivateProject()}

    def check_reversal(self, entry: AuditEntry, earlier: AuditEntry) -> None:
        """Keeps the culprits of a redeploy held, unless this is an undo."""
        if entry.undo:
            return
        agents, culprits = earlier.members("agents"), earlier.facts.culprits
        entry.facts = replace(
            entry.facts,
            kept=[member for member in agents if member[0] in culprits],
            agents=[member for member in agents if member[0] not in culprits],
        )


class Redeploy(_FleetVerb):
    name = "redeploy"
    reverse = ""
    is_only_a_command = True
    counts_as_redeploy = True

    def changes(self, entry: AuditEntry) -> list[TargetChange]:
        return []

    def command(self, policy: Policy) -> list[str]:
        return list(policy["act.redeploy_command"])

    def has_command(self, policy: Policy) -> bool:
        return True

    def command_timeout(self, policy: Policy) -> timedelta:
        return policy.minutes("act.redeploy_timeout_minutes")

    @classmethod
    def entry_after(cls, pause: AuditEntry, entries: list[AuditEntry]) -> AuditEntry | None:
        """Finds the redeploy that a pause was made for."""
        wanted = (pause.cycle, cls.name, pause.imported)
        return next((it for it in entries if (it.cycle, it.action, it.imported) == wanted), None)
