"""Checks an action, and gives the audit entry that says exactly what is to change, or withholds it."""

import os
import socket
from typing import Any

from msgspec.structs import replace

from tipstaff.act.action import TAG, Action, Withheld
from tipstaff.act.preconditions import Preconditions
from tipstaff.act.targets import View
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import CheckInputs, TargetChange, TargetVerb, Verb
from tipstaff.engine.check import Result
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import Finding, Intervention
from tipstaff.store.audit import load_audit
from tipstaff.system.environment import calling_agent

SO_ALREADY = "it is so already"
_LONGEST_LIST = 100


class ActionChecker:
    def __init__(self, result: Result, cycle: str, undo: bool = False) -> None:
        self.result = result
        self.context = context = result.context
        self.cycle = cycle
        self.undo = undo
        self._agent = calling_agent() or ""
        self._by_person = undo and not self._agent
        self.inputs = CheckInputs(context)
        self.snapshot, self.targets = self.inputs.snapshot, self.inputs.targets
        self._preconditions = Preconditions(result, self.snapshot)
        self._unsettled = {
            (e.action, e.target) for e in load_audit(context) if e.status == "pending" and not e.imported
        }

    def check(self, action: Action, view: View) -> AuditEntry:
        """Gives the action's audit entry, or raises `Withheld`."""
        policy = self.context.policy
        if action.verb not in policy["act.allow"] and not self._by_person:
            # A verb that nobody has turned on is not worth a line in every cycle.
            is_news = self.undo or action.verb in self.context.shipped_policy["act.allow"]
            raise Withheld(f"{action.verb} is not under act.allow" if is_news else "", refused=self.undo)
        if (action.verb, action.target) in self._unsettled and not self._by_person:
            raise Withheld("an earlier try was cut off, and what it did is not known yet")
        verb, entry = VERBS[action.verb], self._entry_for(action)
        entry.facts = replace(action.facts, tag=TAG + action.kind, read=sorted(self.targets.sources))
        if action.reverses:
            self._check_reversal(verb, entry, action.reverses, view)
        elif action.finding:
            self._check_intervention(verb, entry, action.finding, view)
        else:
            raise Withheld("it has neither a finding nor an audit record to go by")
        if verb.has_command(policy) or any(it.verb.has_command(policy) for it in verb.changes(entry)):
            entry.facts = replace(entry.facts, by_command=True, commands_logged=True)
        return entry

    def as_plan(self, action: Action) -> AuditEntry:
        """Gives the entry by which `act log` shows an action that was only rehearsed."""
        entry = self._entry_for(action)
        entry.status, entry.error = action.status, action.obstacle
        if action.finding:
            _cite(entry, action.finding)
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

    def _check_intervention(self, verb: Verb, entry: AuditEntry, finding: Finding, view: View) -> None:
        step = Intervention(entry.action, entry.target)
        if step not in finding.licenses:
            raise Withheld(f"{finding.rule} does not license it", refused=True)
        _cite(entry, finding)
        entry.source = verb.source_of(self.inputs, entry.target)
        tasks = self.snapshot.tasks_named(finding.subject, *verb.work_named_by(entry.target))
        self._preconditions.require_whole(finding, [] if verb.on_fleet else tasks, entry.source)
        self._preconditions.require_not_overruled(step, tasks)
        if isinstance(verb, TargetVerb):
            self._require_due(verb, entry, view)
            self._preconditions.require_undisputed(tasks, self.targets.copies)
            self._preconditions.require_unchanged(tasks, view)
        verb.check(self.inputs, entry, finding, view)

    def _check_reversal(self, verb: Verb, entry: AuditEntry, earlier: AuditEntry, view: View) -> None:
        entry.reverses, entry.reversed_entry_at = earlier.id, earlier.at
        entry.subject, entry.rule, entry.source = earlier.subject, earlier.rule, earlier.source
        entry.evidence = earlier.evidence
        before = earlier.facts
        # Once an operator has undone a release, the hold is theirs, and no cycle may lift it.
        own_tag = f"{self._agent or 'operator'}: undo of {earlier.id}"
        entry.facts = replace(
            entry.facts,
            tag=own_tag if verb.is_hold else before.tag or entry.facts.tag,
            state=before.state,
            status=before.status,
            checkout=before.checkout,
            unseen=before.unseen,
            branches=before.branches,
            agents=before.agents,
            projects=before.projects,
            tasks=before.tasks,
        )
        verb.check_reversal(entry, earlier)
        if isinstance(verb, TargetVerb):
            self._require_due(verb, entry, view)

    def _require_due(self, verb: TargetVerb[Any], entry: AuditEntry, view: View) -> None:
        """Withholds unless the change can be made, and is still to be made."""
        targets, (change,) = self.targets, verb.changes(entry)
        if change.is_read_only(targets) or (
            verb.would_block_a_pull(targets, change.source) and not entry.reverses
        ):
            entry.facts = replace(entry.facts, unseen=True)
        self._require_a_way(change, entry)
        if entry.facts.unseen and entry.reverses:
            return
        if verb.is_recorded(self.snapshot.work, change.target):
            raise Withheld()
        if (there := change.where_to_make(targets, entry)) is not targets:
            view = there
        progress = change.progress(view, entry)
        verb.check_target(view, change)
        if progress != "due":
            is_news = self.undo or view is not self.snapshot
            reason = SO_ALREADY if progress == "done" else "someone else has changed it since"
            raise Withheld(reason if is_news else "")

    def _require_a_way(self, change: TargetChange, entry: AuditEntry) -> None:
        """Withholds unless a command, the source or the audit record alone can make the change."""
        verb, is_unseen = change.verb, change.is_unseen(self.targets, entry)
        if verb.has_command(self.context.policy) or (is_unseen and verb.audit_record_suffices):
            return
        if verb.would_block_a_pull(self.targets, change.source) and not entry.undo:
            raise Withheld(
                f"an edit to {change.source} here would reach nobody, and keep this checkout from pulling;"
                f" do it yourself, or name a command under act.commands.{verb.name}"
            )
        if is_unseen:
            raise Withheld(f"{change.source} cannot do it; name a command under act.commands.{verb.name}")
        verb.check_source(self.targets.sources.get(change.source))


def _cite(entry: AuditEntry, finding: Finding) -> None:
    entry.subject, entry.rule = finding.subject, finding.rule
    entry.evidence = {
        name: it[:_LONGEST_LIST] if isinstance(it, list) else it for name, it in finding.evidence.items()
    }
