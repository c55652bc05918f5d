"""Checks an action, and gives the audit entry that says exactly what is to change, or withholds it."""

import os
import socket
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tipstaff.act.action import TAG, Action, Withheld
from tipstaff.act.targets import Snapshot, View
from tipstaff.act.tracker_copies import TrackerCopies
from tipstaff.act.trunk import trunk_copies
from tipstaff.act.trusted_config import untrusted_rules
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import CheckInputs, TargetChange, TargetVerb, Verb
from tipstaff.engine.check import Result
from tipstaff.formats.files import is_at_or_below
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import Finding, Intervention
from tipstaff.model.wording import few
from tipstaff.model.work import IN_FLIGHT, LEDGER, Task, Vouches
from tipstaff.store.audit import load_audit
from tipstaff.system.environment import calling_agent
from tipstaff.workspace.trunk import CONFIGURATION


class Preconditions:
    """`tasks` are those that an action rests on: the finding's, and the target's."""

    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._work = snapshot.work
        self._context = result.context
        self._now = result.context.now
        self._fresh_start = result.context.policy.minutes("judgement.stuck_minutes")
        self._untrusted = untrusted_rules(result.context)
        self._crashed = {finding.rule for finding in result.findings if finding.level == "ERROR"}
        self._unread = self._work.partial | {n.subject for n in result.context.notes if n.level == "ERROR"}
        specs = [spec for name, spec in result.context.registry.sources.items() if name in self._unread]
        self._unread_logs = {spec.name for spec in specs if spec.holds != "work"}
        self._unread_trackers = {spec.name for spec in specs if spec.reach == "tree"}

    def require_whole(self, finding: Finding, tasks: list[Task], source: str) -> None:
        """Withholds unless a trusted rule ran to its end, on all that is known. No tasks means all."""
        if finding.rule in self._untrusted:
            raise Withheld(
                f"{finding.rule} is not trusted to act; read it, then: tipstaff trust", refused=True
            )
        if finding.rule in self._crashed:
            raise Withheld(f"{finding.rule} did not run to its end")
        drawn_from = {source}.union(*map(self._sources_of, tasks)) if tasks else self._unread
        if unread := sorted(self._unread & drawn_from):
            raise Withheld(f"{few(unread)} could not be read in full")

    def _sources_of(self, task: Task) -> set[str]:
        """Names the sources that might know something of this task."""
        pulls = self._snapshot.pulls_by_task.get(task.id, [])
        dependencies = self._dependencies(task)
        # What the ledger knows is laid over every source's tasks.
        sources = {LEDGER, task.source} | {pull.source for pull in pulls} | {it.source for it in dependencies}
        if len(dependencies) < len(set(task.depends_on) - self._work.other_ids):
            sources |= self._unread - self._unread_logs
        if not task.published_at and (task.state in IN_FLIGHT or task.spend or pulls):
            # Its work may have been published where we could not look.
            sources |= self._unread - self._unread_logs - self._unread_trackers
        return sources | self._unread_logs if any(entry.from_logs for entry in task.spend) else sources

    def _dependencies(self, task: Task) -> list[Task]:
        return [self._work.tasks[name] for name in set(task.depends_on) if name in self._work.tasks]

    def require_not_overruled(self, step: Intervention, tasks: list[Task]) -> None:
        """Withholds if a person has just reversed this very step, and nothing has happened since."""
        since = self._work.reversals.get((step.verb, step.target))
        if not since or self._now - since > self._fresh_start:
            return
        if not any(self._has_news(task, since) for task in tasks):
            raise Withheld("a person has just reversed it")

    def _has_news(self, task: Task, since: datetime) -> bool:
        times = [task.state_since, *(lost.state_since for lost in self._work.dead_ends(task))]
        times += [entry.at for entry in task.spend] + [attempt.at for attempt in task.attempts]
        times += [review.decided_at or review.requested_at for review in task.reviews]
        times += [pull.merged_at or pull.opened_at for pull in self._snapshot.pulls_by_task.get(task.id, ())]
        return any(at > since for at in times if at)

    def _with_dead_ends(self, tasks: list[Task]) -> list[Task]:
        """Gives these tasks, and the lost ones that they wait for."""
        return [*tasks, *(lost for task in tasks for lost in self._work.dead_ends(task))]

    def require_undisputed(self, tasks: list[Task], copies: TrackerCopies) -> None:
        for known in self._with_dead_ends(tasks):
            if (own := self._snapshot.task(known.id, known.source)) and (dispute := copies.dispute(own)):
                raise Withheld(dispute)

    def require_unchanged(self, tasks: list[Task], view: View) -> None:
        """Withholds unless the tasks, and the configuration on the remote, are as the rule saw them."""
        tasks = self._with_dead_ends(tasks)
        if view is not self._snapshot:
            paths = (*CONFIGURATION, *(task.path for task in tasks if task.path))
            pushed = trunk_copies(self._context).pushed_since()
            if changed := sorted(it for it in pushed if any(is_at_or_below(it, path) for path in paths)):
                raise Withheld(f"{few(changed)} has changed on the remote since it was read")
        for known in tasks:
            before, now = self._snapshot.task(known.id, known.source), view.task(known.id, known.source)
            if not before or not now or _has_moved(before, now, self._work.vouched(known.source)):
                raise Withheld(f"{known.id} has changed since it was read")


def _has_moved(before: Task, now: Task, vouches: Vouches) -> bool:
    """Tells whether the task has changed. Spend is no change, or a burning one would never be stopped."""
    if before.state != now.state:
        return True
    if vouches.state_times and before.state_since not in (None, now.state_since):
        return True
    fields = ("owner", "published_at", "attempts", "reviews")
    return before.live and any(getattr(before, field) != getattr(now, field) for field in fields)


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
