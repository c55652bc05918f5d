"""Finds whether work in a worktree is stopped, or its agent held. It is asked before every tool call."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.source import FleetControl, TaskControl
from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.formats.text import comparable
from tipstaff.guard import words
from tipstaff.guard.budgets import budgets_at, spent_without_hooks
from tipstaff.guard.ledger_view import LedgerView, Stop, current_view, saved_view
from tipstaff.guard.spend_owners import SpendTarget
from tipstaff.guard.trackers import TrackedTask, Trackers
from tipstaff.model.budgets import Budget, SpendTotal, has_shared_budget
from tipstaff.model.finding import Finding
from tipstaff.model.work import LEDGER, Task
from tipstaff.records.sources import detect_source
from tipstaff.records.task_index import TaskIndex
from tipstaff.records.tasks import merge_tasks
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk_policy import branch_of, trunk_policy

_NAMED_ISSUE = r"(?ai)(?:(?<![a-z])(?:issues?|gh)[-_/]?|#)([0-9]+)(?![0-9a-z])"


class GuardAnswer(Struct, frozen=True):
    """Whether the work in a worktree may go on. `guard --json` prints it."""

    task: str | None = None
    agent: str | None = None
    stopped: bool = False
    held: bool = False
    reason: str = ""
    action_id: str | None = None
    over_budget: bool = False
    worker: str | None = None
    """The name that the guard was given. Unlike `agent`, it is never the task's owner."""

    @property
    def blocked(self) -> bool:
        return self.stopped or self.held or self.over_budget

    @property
    def instruction(self) -> str:
        """All that a blocked agent is told."""
        return words.wind_down(self.reason)

    def held_to(self, budgets: Sequence[Budget]) -> "GuardAnswer":
        """Give this answer, or one that is over budget if nothing else blocks the work and one is spent."""
        if not self.blocked and (spent := next((it for it in budgets if it.is_spent), None)):
            return replace(self, over_budget=True, reason=f"{spent.holder} has spent {spent.standing}")
        return self


def guard(context: Context, agent: str | None) -> GuardAnswer:
    """Answer a command that asks once. What could not be read is added to the context's notes."""
    worktree = GuardedWorktree(context, agent, afresh=True)
    answer = worktree.answer
    if has_shared_budget(worktree.context.policy) and worktree.ledger and not answer.blocked:
        answer = answer.held_to(worktree.budgets(spent_without_hooks(worktree.context, worktree.target)))
    known = {note.subject for note in context.notes if note.level == "ERROR"}
    for failure in worktree.failures:
        if failure.subject not in known:
            context.note(failure)
    return answer


class GuardedWorktree:
    """A worktree under the trunk's policy. Its trackers and the ledger are read when first needed."""

    def __init__(self, context: Context, agent: str | None, *, afresh: bool = False) -> None:
        """With `afresh`, a tracker's program is asked again though none of its files has changed."""
        own = context.variant(configuration=context.tree, cache=context.cache)
        self.trunk = trunk_policy(own)
        self.context = own if own.policy_file else own.variant(policy=self.trunk.policy, cache=own.cache)
        if self.trunk.fault:
            fault = TipstaffError(self.trunk.fault)
            fault.exit_code = self.trunk.fault_exit_code
            self.context.note_failure("policy", fault)
        self.branch = branch_of(context.repo)
        self._names = [comparable(it) for it in (self.branch, os.path.basename(context.repo.root)) if it]
        self._agent, self._afresh = agent, afresh

    @property
    def failures(self) -> list[Finding]:
        return [note for note in self.context.source_notes if note.level == "ERROR"]

    @property
    def tracked(self) -> TrackedTask:
        return self._sources[0]

    @property
    def ledger(self) -> LedgerView | None:
        """None if it cannot be read."""
        return self._sources[1]

    @property
    def target(self) -> SpendTarget:
        return SpendTarget(comparable(self.branch or ""), self.answer.task or "")

    @property
    def way_on(self) -> str:
        """What a person does to lift the stop or the hold. The agent is never told."""
        answer, ledger = self.answer, self.ledger or LedgerView()
        if answer.action_id:
            return f"run `tipstaff act undo {quote(answer.action_id)}`"
        if answer.held and answer.agent in ledger.held_in:
            return "find the hold in `tipstaff act log`, and reverse it with `tipstaff act undo`"
        if answer.held:
            return f"run `tipstaff ledger record agent.resumed {quote(f'agent={answer.agent}')}`"
        if (task := ledger.tasks.get(answer.task or "")) and task.state == "stopped":
            return f"run `tipstaff ledger record task.state {quote(f'task={task.id}')} state=open`"
        return f"reopen {answer.task} in its tracker"

    def budgets(self, unrecorded: Sequence[SpendTotal], session: str = "") -> list[Budget]:
        """Give the budgets that apply here, with the ledger's spend and any that it may not have yet."""
        budgets = budgets_at(self.context, self.ledger, self.target, self.trunk.name, session, unrecorded)
        return budgets if self.context.policy_file else list(map(self.trunk.located, budgets))

    @cached_property
    def answer(self) -> GuardAnswer:
        """A hub or a forge is not listed for it, and is asked only about what `act` did there."""
        ledger = self.ledger or LedgerView()
        task, stop = self._apply_stops(self._own_task(ledger), ledger)
        agent = self._agent or (task.owner if task and task.live else None)
        answer = GuardAnswer(task.id if task else None, agent, worker=self._agent)
        if task and task.state == "stopped":
            answer = replace(answer, stopped=True, reason=f"the task {task.id} is stopped")
            if stop and (task.restarted_at or stop.at) <= stop.at:
                reason = f"{answer.reason} for {stop.kind}: {stop.reason}"
                answer = replace(answer, reason=reason, action_id=stop.id)
        elif not self._agent and self.tracked.task and agent in ledger.held_singly:
            pass  # A tracker's assignee may be a name that this worker only shares with the one at fault.
        elif agent and (hold := self._hold_on(agent, ledger)) is not None:
            reason = f"the agent {agent} is held" + (f": {hold}" if hold else "")
            answer = replace(answer, held=True, reason=reason)
        return answer

    @cached_property
    def _sources(self) -> tuple[TrackedTask, LedgerView | None]:
        """The trackers name the task, and the ledger says whether and where `act` has changed it since."""
        context, trackers = self.context, Trackers(self.context, self.trunk, self._names)
        tracked, saved, ledger = trackers.find_task(afresh=self._afresh), saved_view(context), None
        task_id = tracked.task.id if tracked.task else ""
        try:
            ledger = current_view(context, saved, self.branch or "", [*self._names, task_id, *self._issues])
        except TipstaffError as error:
            context.note_failure(LEDGER, error)
        except Skip:
            pass
        # A ledger that has broken must not hide the copy in which a stop was made.
        newest = ledger or saved
        acted_in = stop.checkout if (stop := newest.stops.get(task_id)) else ""
        has_acted = newest.last_actions.get(task_id) != saved.last_actions.get(task_id)
        if acted_in or has_acted:
            tracked = trackers.find_task(acted_in, afresh=has_acted)
        for failure in tracked.failures:
            context.note(failure)
        return tracked, ledger

    @cached_property
    def _issues(self) -> list[str]:
        """The forge's issues that the branch is named after."""
        pattern = self.context.policy["sources.forge.branch_pattern"] or _NAMED_ISSUE
        found = (it for it in re.finditer(pattern, self.branch or "") if it.re.groups)
        return [f"#{(it[1] or '').lstrip('#0')}" for it in found]

    def _own_task(self, ledger: LedgerView) -> Task | None:
        """Find the task that the worktree is named after, among the trackers' and the ledger's."""
        own = self.tracked.task
        # This clone may never have heard of a task that was stopped.
        tasks = {name: Task(name, stop.source, "stopped") for name, stop in ledger.stops.items()}
        tasks |= ledger.tasks
        if own:
            own = merge_tasks(own, ledger.tasks[own.id]) if own.id in ledger.tasks else own
            tasks[own.id] = own
        if tasks.keys() <= {own.id if own else ""}:
            return own
        spelt = [own.id] if own else []
        index = TaskIndex(tasks, [lambda text, _: spelt if text == self.tracked.name else ()])
        return next((index.tasks[it] for it in map(index.of_branch, self._names) if it), None)

    def _apply_stops(self, own: Task | None, ledger: LedgerView) -> tuple[Task | None, Stop | None]:
        """Give the worktree's task as it stands, and the stop of `act` that it is under, if any."""
        for name, stop in ledger.stops.items():
            is_own = own is not None and own.id == name
            if is_own or stop.names_branch or name in self._issues:
                seen = self._task_where_stopped(name, stop, ledger)
                if seen is None or seen.state == "stopped":
                    return seen or Task(name, stop.source, "stopped"), stop
                if own and is_own and (own.live or own.source == stop.source):
                    own = seen
        return own, None

    def _task_where_stopped(self, name: str, stop: Stop, ledger: LedgerView) -> Task | None:
        """Read a stopped task where the stop was made. No other copy can show that it was lifted."""
        if stop.unseen:
            return None
        if stop.source == LEDGER:
            return ledger.tasks.get(name)
        spec = self.context.registry.sources.get(stop.source)
        if not (spec and spec.reach == "network"):
            task = self.tracked.task
            return task if stop.is_here and task and task.id == name else None
        try:
            control = detect_source(self.context, stop.source)
            return control.fetch_task(name) if isinstance(control, TaskControl) else None
        except TipstaffError as error:
            self.context.note_failure(stop.source, error)
            return None

    def _hold_on(self, agent: str, ledger: LedgerView) -> str | None:
        """Give the reason for which an agent is held, which may be empty, or None if it is not."""
        if (source := ledger.held_in.get(agent, LEDGER)) == LEDGER:
            return ledger.holds.get(agent)
        control = detect_source(self.context, source)
        if not isinstance(control, FleetControl):
            raise Unavailable(f"{source} is not there to be asked whether {agent} is still held")
        known = control.fetch_agent(agent)
        return known.hold if known else None
