"""Turns an action into the audit entry that says exactly what is to change, or withholds it."""

import os
import socket
from typing import Any

from msgspec.structs import replace

from tipstaff.act.action import FLEET_VERBS, TAG, Action, Withheld
from tipstaff.act.changes import STATE_AFTER, Change, View, changes_of, progress, with_members
from tipstaff.act.closing import Closing
from tipstaff.act.completing import require_completable
from tipstaff.act.licence import Licences
from tipstaff.act.snapshot import Snapshot
from tipstaff.act.targets import Targets
from tipstaff.engine.check import Result
from tipstaff.formats.text import comparable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import FLEET, Finding, Intervention
from tipstaff.model.work import IN_FLIGHT, LEDGER, Task
from tipstaff.store.audit import load_audit
from tipstaff.system.environment import calling_agent

SO_ALREADY = "it is so already"
_LONGEST_LIST = 100


class Drafter:
    def __init__(self, result: Result, cycle: str, undo: bool = False) -> None:
        self.result = result
        self.context = context = result.context
        self.cycle = cycle
        self.undo = undo
        self._agent = calling_agent() or ""
        self._by_person = undo and not self._agent
        self.snapshot = Snapshot(context)
        self.targets = Targets(context, self.snapshot)
        self._work = self.snapshot.work
        self._licences = Licences(result, self.snapshot)
        self._closing = Closing(context, self.snapshot)
        self._unsettled = {
            (e.action, e.target) for e in load_audit(context) if e.status == "pending" and not e.imported
        }

    def draft(self, action: Action, view: View) -> AuditEntry:
        if action.verb not in self.context.policy["act.allow"] and not self._by_person:
            # A verb that nobody has turned on is not worth a line in every cycle.
            is_news = self.undo or action.verb in self.context.shipped_policy["act.allow"]
            raise Withheld(f"{action.verb} is not under act.allow" if is_news else "", refused=self.undo)
        if (action.verb, action.target) in self._unsettled and not self._by_person:
            raise Withheld("an earlier try was cut off, and what it did is not known yet")
        entry = self._entry_for(action)
        entry.facts = replace(action.facts, tag=TAG + action.kind, read=self.targets.names)
        if action.reverses:
            self._reverse(entry, action.reverses, view)
        elif action.finding:
            self._intervene(entry, action.finding, view)
        else:
            raise Withheld("it has neither a finding nor an audit record to go by")
        verbs = {entry.action, *(change.verb for change in changes_of(entry))}
        if entry.action == "redeploy" or any(map(self.targets.has_command, verbs)):
            entry.facts = replace(entry.facts, by_command=True, commands_logged=True)
        return entry

    def as_plan(self, action: Action) -> AuditEntry:
        """Gives the entry by which `act log` shows an action that was only rehearsed."""
        entry = self._entry_for(action)
        entry.status, entry.error = action.status, action.obstacle
        if finding := action.finding:
            entry.subject, entry.rule, entry.evidence = (
                finding.subject,
                finding.rule,
                _shortened(finding.evidence),
            )
        return entry

    def _entry_for(self, action: Action) -> AuditEntry:
        return AuditEntry(
            id=os.urandom(6).hex(),
            at=self.context.now,
            cycle=self.cycle,
            action=action.verb,
            target=action.target,
            kind=action.kind,
            reason=action.cause,
            actor=self._actor(),
            by_person=self._by_person,
            undo=self.undo,
            by_agent=self._agent,
        )

    def _actor(self) -> str:
        name = (os.environ.get("USER") or "operator") if self._by_person else self._agent or "tipstaff"
        return f"{name}@{socket.gethostname()}"

    def _intervene(self, entry: AuditEntry, finding: Finding, view: View) -> None:
        step = Intervention(entry.action, entry.target)
        if step not in finding.licenses:
            raise Withheld(f"{finding.rule} does not license it", refused=True)
        entry.subject, entry.rule, entry.evidence = (
            finding.subject,
            finding.rule,
            _shortened(finding.evidence),
        )
        entry.source = self._source_of(entry)
        self._licences.require_whole(finding, step, entry.source)
        self._licences.require_not_overruled(finding, step)
        if entry.action == "pause_fleet":
            entry.facts = with_members(entry.facts, self._fleet(entry))
        elif entry.action != "redeploy":
            self._require_due(entry, view)
            self._licences.require_undisputed(finding, step, self.targets.copies)
            self._licences.require_unchanged(finding, step, view)
        if entry.action == "hold_agent":
            self._licences.require_one_worker(finding, step)
        if entry.action in STATE_AFTER and (task := view.task(entry.target, entry.source)):
            self._change_of_task(entry, task)
        if entry.action == "close_pr" and (pull := view.pull(entry.target, entry.source)):
            self._closing.require_closable(pull, view)

    def _change_of_task(self, entry: AuditEntry, task: Task) -> None:
        known = self._work.tasks[task.id]
        checkout = comparable(self.context.repo.root)
        facts = replace(entry.facts, state=task.state, status=task.status, checkout=checkout)
        if entry.action == "complete_task":
            require_completable(self.context, self.snapshot, known)
        elif loss := self.targets.why_not_stop(task):
            raise Withheld(loss)
        else:
            facts.state_since = known.state_since
            facts.branches = self.snapshot.branches_of(known)
            facts.awaited = [] if task.state in IN_FLIGHT else [it.id for it in self._work.dead_ends(known)]
        entry.facts = facts

    def _source_of(self, entry: AuditEntry) -> str:
        if entry.action in FLEET_VERBS and entry.target != FLEET:
            raise Withheld(f"its target must be {FLEET}")
        if entry.action in ("pause_fleet", "redeploy"):
            return ""
        if entry.action == "hold_agent":
            agent = self._work.agents.get(entry.target)
            is_registered = agent is not None and agent.registered
            if not (
                self._work.is_fleet_agent(entry.target)
                if is_registered
                else entry.target in self.snapshot.spenders
            ):
                raise Withheld("it is a person or a virtual agent")
            return agent.source if agent else LEDGER
        if entry.action in STATE_AFTER and (task := self._work.tasks.get(entry.target)):
            return task.source
        if entry.action == "close_pr" and (pull := self.snapshot.pulls.get(entry.target)):
            return pull.source
        is_release = entry.action not in (*STATE_AFTER, "close_pr")
        raise Withheld(
            "a release needs the audit record of what it reverses" if is_release else "it is not known"
        )

    def _require_due(self, entry: AuditEntry, view: View) -> None:
        (change,) = changes_of(entry)
        if self.targets.is_read_only(change) or (
            self.targets.would_block_a_pull(change) and not entry.reverses
        ):
            entry.facts = replace(entry.facts, unseen=True)
        self.targets.require_a_way(change, entry)
        if entry.facts.unseen and entry.reverses:
            return
        if change.verb == "stop_task" and change.target in self._work.stops:
            raise Withheld()
        if (holder := self.targets.holding(change, entry)) is not self.targets:
            view = holder
        state = progress(view, change, entry)
        if change.verb == "hold_agent" and (agent := view.agent(change.target, change.source)):
            if agent.virtual or agent.human:
                raise Withheld("it is a person or a virtual agent")
            if agent.hold is not None:
                raise Withheld("" if agent.hold.startswith(TAG) else "an operator holds it already")
        if state != "due":
            is_news = self.undo or view is not self.snapshot
            reason = SO_ALREADY if state == "done" else "someone else has changed it since"
            raise Withheld(reason if is_news else "")

    def _fleet(self, entry: AuditEntry) -> list[Change]:
        """What a pause would change. A member that a person has taken out of our pause stays out."""
        work, snapshot, for_redeploy = self._work, self.snapshot, entry.facts.for_redeploy
        ours = [pause for pause in work.pauses if pause.kind == entry.kind]
        had = {(change.verb, change.target) for pause in ours for change in changes_of(pause)}
        changes = [Change("pause_project", p.id, p.source) for p in work.projects.values() if p.registered]
        changes += [
            Change("hold_agent", a.id, a.source) for a in work.agents.values() if work.is_fleet_agent(a.id)
        ]
        for task in work.live if for_redeploy else ():
            if (
                (own := snapshot.task(task.id, task.source))
                and own.state in IN_FLIGHT
                and work.vouched(task.source).shared_by_worktrees
                and not self.targets.why_not_stop(own)
            ):
                changes.append(Change("stop_task", task.id, task.source, own.state, own.status))
        due = [
            change
            for change in changes
            if (change.verb, change.target) not in had
            and not self.targets.is_read_only(change)
            and progress(snapshot, change, entry) == "due"
        ]
        if not due and not for_redeploy and (ours or not self.targets.has_command("pause_fleet")):
            raise Withheld("" if ours else "there is no worker to hold and no project to pause")
        return due

    def _reverse(self, entry: AuditEntry, earlier: AuditEntry, view: View) -> None:
        if earlier.action == "reopen_pr":
            raise Withheld("a reopened pull request is never closed again", refused=True)
        entry.reverses, entry.reversed_entry_at = earlier.id, earlier.at
        entry.subject, entry.rule, entry.source = earlier.subject, earlier.rule, earlier.source
        entry.evidence = earlier.evidence
        before = earlier.facts
        # Once an operator has undone a release, the hold is theirs, and no cycle may lift it.
        is_hold = entry.action in ("stop_task", "hold_agent", "pause_fleet")
        facts = replace(
            entry.facts,
            tag=f"{self._agent or 'operator'}: undo of {earlier.id}"
            if is_hold
            else before.tag or entry.facts.tag,
            state=before.state,
            status=before.status,
            checkout=before.checkout,
            unseen=before.unseen,
            branches=before.branches,
            agents=before.agents,
            projects=before.projects,
            tasks=before.tasks,
        )
        if entry.action == "resume_fleet" and not self.undo:
            agents = earlier.members("agents")
            facts.kept = [member for member in agents if member[0] in before.culprits]
            facts.agents = [member for member in agents if member[0] not in before.culprits]
        entry.facts = facts
        if entry.action not in FLEET_VERBS:
            self._require_due(entry, view)


def _shortened(evidence: dict[str, Any]) -> dict[str, Any]:
    return {name: it[:_LONGEST_LIST] if isinstance(it, list) else it for name, it in evidence.items()}
