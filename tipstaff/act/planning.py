"""What a cycle wants to do: the releases that are due, and the actions that findings license, in order."""

from collections.abc import Iterator
from datetime import datetime

from tipstaff.act.action import Action, Withheld
from tipstaff.act.commands import still_running
from tipstaff.act.targets import Snapshot
from tipstaff.act.verbs import VERBS
from tipstaff.act.verbs.base import Verb
from tipstaff.act.verbs.fleet import Redeploy
from tipstaff.engine.check import Result
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import FLEET, Finding, Intervention
from tipstaff.model.reviews import stalled_tasks
from tipstaff.model.times import EPOCH
from tipstaff.model.wording import counted
from tipstaff.records.past_actions import noticed_reversal
from tipstaff.records.sources import read_sources
from tipstaff.store.audit import cycle_gap, load_audit
from tipstaff.workspace.context import Context


def reversal_of(entry: AuditEntry, cause: str) -> Action:
    verb = VERBS[entry.action].reverse or entry.action
    return Action(verb=verb, target=entry.target, kind=entry.kind, cause=cause, reverses=entry)


class Releases:
    """Finds which of our own holds, pauses and stops have lost their cause."""

    def __init__(self, result: Result, snapshot: Snapshot) -> None:
        self._result = result
        self._context = context = result.context
        self._snapshot = snapshot
        self._work = snapshot.work
        self._entries = load_audit(context)
        self._skipped = {state.name for state in read_sources(context) if state.skipped}
        self._cycle_began: dict[str, datetime] = {}
        for entry in self._entries:
            self._cycle_began.setdefault(entry.cycle, entry.at)

    def due(self) -> list[Action]:
        lifts = [action for pause in self._work.pauses if (action := self._lift(pause))]
        stays_paused = len([action for action in lifts if action.went_ahead]) < len(self._work.pauses)
        # A worker that was let go now would be the only one running in a paused fleet.
        return [*lifts, *([] if stays_paused else self._resumptions()), *self._restarts()]

    def _was_checked(self, entry: AuditEntry) -> bool:
        """Tells whether the rule behind it has run, on all that it read then."""
        unread = self._skipped.intersection(entry.facts.read)
        return entry.rule.partition("@")[0] in self._result.complete and not unread

    def _is_later_cycle(self, entry: AuditEntry) -> bool:
        return self._context.now - self._cycle_began[entry.cycle] >= cycle_gap(self._context.policy)

    def _lift(self, pause: AuditEntry) -> Action | None:
        if pause.facts.for_redeploy:
            return after_redeploy(self._context, pause, Redeploy.entry_after(pause, self._entries))
        if not (self._was_checked(pause) and self._is_later_cycle(pause)):
            return None
        if not pause.facts.for_stalls:
            return None if self._is_still_found(pause) else reversal_of(pause, f"{pause.kind} is gone")
        policy = self._context.policy
        stalls = len(stalled_tasks(self._work, policy, self._context.now))
        threshold = policy["judgement.stalled_reviews"]
        cause = f"{counted(stalls, 'review')} stalled, which is below half of {threshold:,}"
        return reversal_of(pause, cause) if stalls < threshold / 2 else None

    def _resumptions(self) -> Iterator[Action]:
        for entry in self._entries:
            if (
                VERBS[entry.action].ends_with_its_cause
                and entry.in_force
                and self._was_checked(entry)
                and self._is_later_cycle(entry)
                and not noticed_reversal(entry, self._work, self._context)
                and not self._is_still_found(entry)
            ):
                yield reversal_of(entry, f"the {entry.kind} that it was held for is gone")

    def _is_still_found(self, entry: AuditEntry) -> bool:
        """Tells whether its cause is still there. A waived finding licenses nothing, but is not gone."""
        return any(
            finding.subject == entry.subject
            or entry.target in self._reviewers_behind(finding)
            or any(step.target == entry.target for step in finding.licenses)
            for finding in self._result.findings
            if finding.kind == entry.kind
        )

    def _reviewers_behind(self, finding: Finding) -> set[str]:
        tasks = self._snapshot.tasks_named(finding.subject)
        return {review.reviewer for task in tasks for review in task.pending_reviews}

    def _restarts(self) -> Iterator[Action]:
        for task_id, stop in self._work.stops.items():
            task = self._work.tasks[task_id]
            if not stop.facts.awaited or not self._was_checked(stop):
                continue
            # A parent that has merely vanished has not recovered.
            awaited = set(task.depends_on).intersection(stop.facts.awaited)
            if awaited <= self._work.tasks.keys() and not self._work.dead_ends(task):
                yield reversal_of(stop, "what it depends on has recovered")


def after_redeploy(context: Context, pause: AuditEntry, redeploy: AuditEntry | None) -> Action:
    if redeploy is None or redeploy.status == "noop":
        return reversal_of(pause, "the redeploy was not begun")
    action = reversal_of(pause, "the redeploy is over")
    if running := still_running(context, redeploy):
        action.withhold(Withheld(f"the fleet stays held for the redeploy: {running}", refused=True))
    elif redeploy.status != "done":
        reason = (
            "the redeploy failed or was cut off, so the fleet stays held;"
            f" check the deployment, then release it with: tipstaff act undo {pause.id}"
        )
        action.withhold(Withheld(reason, refused=True))
    return action


def interventions(findings: list[Finding]) -> list[list[Action]]:
    """Groups the actions that the findings license, the costliest first. Those on the fleet are left out."""
    groups: dict[Intervention, dict[Intervention, Action]] = {}
    for finding in sorted(findings, key=lambda finding: (-finding.cost, finding.symptom)):
        steps = [step for step in finding.licenses if step.verb in VERBS and not _is_on_fleet(step)]
        for step in steps:
            last = next((it for it in steps if it.verb == VERBS[step.verb].goes_before), step)
            groups.setdefault(last, {}).setdefault(step, Action.licensed(step.verb, step.target, finding))
    return [
        sorted(group.values(), key=lambda action: not VERBS[action.verb].goes_before)
        for group in groups.values()
    ]


def _is_on_fleet(step: Intervention) -> bool:
    # A task or an agent may be called `fleet` too.
    return VERBS[step.verb].on_fleet and step.target == FLEET


def failing_last(groups: list[list[Action]], entries: list[AuditEntry]) -> list[list[Action]]:
    """Puts what failed at its last try behind the rest, so that such targets take turns."""
    failed_at: dict[tuple[str, str], datetime] = {}
    for entry in entries:
        failed_at[entry.action, entry.target] = entry.at if entry.status == "failed" else EPOCH
    return sorted(groups, key=lambda group: max(failed_at.get((a.verb, a.target), EPOCH) for a in group))


def licensing(findings: list[Finding], verb: type[Verb]) -> list[Finding]:
    return [finding for finding in findings if Intervention(verb.name, FLEET) in finding.licenses]
