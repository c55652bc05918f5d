"""Whether work in a checkout is stopped, or its agent held. It is asked before every tool call."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import Skip, TipstaffError, Unavailable
from tipstaff.formats.text import comparable
from tipstaff.guard.ledger_view import LedgerView, Stop, ledger_view
from tipstaff.guard.spending import Place, budgets_at, spent_without_hooks
from tipstaff.guard.tracked_task import TrackedTask
from tipstaff.model.budgets import Budget, SpendTotal, limited_scopes
from tipstaff.model.finding import Finding
from tipstaff.model.times import EPOCH
from tipstaff.model.work import LEDGER, UNDECLARED, Task
from tipstaff.workspace.context import Context
from tipstaff.workspace.stamps import cache_name
from tipstaff.workspace.trunk_policy import TrunkPolicy, branch_of, trunk_policy

WIND_DOWN = "Do no more work on it. Save your work with git, report where it stands, and end your turn."
_NAMED_ISSUE = r"(?i)(?:(?<![a-z])(?:issues?|gh)[-_/]?|#)([0-9]+)(?![0-9a-z])"


class GuardAnswer(Struct):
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
        """All that a blocked agent is told. It names no way round."""
        return f"{self.reason.rstrip('.')}. {WIND_DOWN}"

    def hold_to(self, budgets: Sequence[Budget]) -> None:
        if not self.blocked and (spent := next((it for it in budgets if it.is_spent), None)):
            self.over_budget, self.reason = True, f"{spent.holder} has spent {spent.standing}"


def guard(context: Context, agent: str | None) -> GuardAnswer:
    """For a command that asks once. What could not be read is added to the context's notes."""
    checkout = Checkout(context)
    answer = checkout.answer(agent, afresh=True)
    is_limited = set(limited_scopes(checkout.context.policy)) - {"session"}
    if is_limited and checkout.ledger_is_readable and not answer.blocked:
        answer.hold_to(
            checkout.budgets(answer, spent_without_hooks(checkout.context, checkout.place(answer)))
        )
    known = {note.subject for note in context.notes if note.level == "ERROR"}
    context.notes += [failure for failure in checkout.failures if failure.subject not in known]
    return answer


class Checkout:
    """A worktree, under the trunk's policy."""

    def __init__(self, context: Context) -> None:
        self.context = context.variant(context.reach, context.tree, context.tree)
        self.context.notes = []
        self.trunk: TrunkPolicy = trunk_policy(self.context)
        if not context.policy_file:
            self.context.policy = self.trunk.policy
        if self.trunk.fault:
            fault = TipstaffError(self.trunk.fault)
            fault.exit_code = self.trunk.fault_exit_code
            self.context.note_failure("policy", fault)
        self.branch = branch_of(context.repo)
        self.names = [comparable(it) for it in (self.branch, os.path.basename(context.repo.root)) if it]
        self.tracker_folders: list[str] = []
        self.ledger_is_readable = True

    @property
    def failures(self) -> list[Finding]:
        return [note for note in self.context.notes if note.level == "ERROR"]

    def place(self, answer: GuardAnswer) -> Place:
        return Place(comparable(self.branch or ""), answer.task or "")

    def budgets(self, answer: GuardAnswer, own: Sequence[SpendTotal] = (), session: str = "") -> list[Budget]:
        """The budgets that apply here. `own` is a session's spend, which may be ahead of the ledger."""
        return budgets_at(self.context, self.place(answer), session, own, self.ledger_is_readable)

    def answer(self, agent: str | None, *, afresh: bool = False) -> GuardAnswer:
        """A hub or a forge is not listed, and is asked only about what `act` did there."""
        tracked, ledger = self._read(afresh)
        task, stop = self._under_stops(self._task(tracked, ledger), tracked, ledger)
        answer = GuardAnswer(task.id if task else None, agent or (task.owner if task and task.live else None))
        answer.worker = agent
        if task and task.state == "stopped":
            answer.stopped, answer.reason = True, f"the task {task.id} is stopped"
            if stop and (task.restarted_at or stop.at) <= stop.at:
                answer.reason += f" for {stop.kind}: {stop.reason}"
                answer.action_id = stop.id
        elif not agent and tracked.task and answer.agent in ledger.held_singly:
            pass  # A tracker's assignee may be a name that this worker only shares with the one at fault.
        elif answer.agent and (hold := self._hold(answer.agent, ledger)) is not None:
            answer.held = True
            answer.reason = f"the agent {answer.agent} is held" + (f": {hold}" if hold else "")
        return answer

    def _read(self, afresh: bool) -> tuple[TrackedTask, LedgerView]:
        context = self.context
        tracked = self._tracked(afresh=afresh)
        task_id = tracked.task.id if tracked.task else ""
        try:
            ledger = ledger_view(context, self.branch or "", [*self.names, task_id, *self._issues])
        except (TipstaffError, Skip) as error:
            ledger = LedgerView()
            self.ledger_is_readable = False
            if isinstance(error, TipstaffError):
                context.note_failure(LEDGER, error)
        else:
            if (action := ledger.last_actions.get(task_id, "")) != tracked.action:
                acted_in = stop.checkout if (stop := ledger.stops.get(task_id)) else ""
                tracked = self._tracked((action, acted_in), afresh=True)
        context.notes += tracked.failures
        self.tracker_folders = tracked.folders
        return tracked, ledger

    def _tracked(self, action: tuple[str, str] | None = None, *, afresh: bool) -> TrackedTask:
        """`action` is what `act` last did to the task, and where. `afresh` asks a program again."""
        context, name = self.context, cache_name("task", self.context.repo.root)
        known = context.cache.load(name, TrackedTask)
        key = ascii((self.names, self.trunk.commit, self.trunk.folder, context.policy["sources"]))
        if known and not afresh and known.key == key and known.stamps.hold:
            return known
        from tipstaff.guard.tracker_copies import Copies

        action = action or ((known.action, known.acted_in) if known else ("", ""))
        tracked = Copies(context, self.trunk, self.names, afresh).compare(action[1])
        tracked.key, (tracked.action, tracked.acted_in) = key, action
        context.cache.save(name, tracked)
        return tracked

    def _task(self, tracked: TrackedTask, ledger: LedgerView) -> Task | None:
        own = tracked.task
        # This clone may never have heard of a task that was stopped.
        tasks = {
            name: Task(name, stop.source, "stopped") for name, stop in ledger.stops.items()
        } | ledger.tasks
        if own and (other := ledger.tasks.get(own.id)):
            # As in `doctor`, the source that set the state last has the say.
            rest, main = sorted(
                (own, other),
                key=lambda it: (it.status != UNDECLARED, it.state_since or it.updated_at or EPOCH),
            )
            own = replace(main, owner=main.owner or rest.owner)
        if tasks.keys() <= {own.id if own else ""}:
            return own
        from tipstaff.records.task_index import TaskIndex

        spelt = [own.id] if own else []
        index = TaskIndex(
            tasks | ({own.id: own} if own else {}), [lambda text, _: spelt if text == tracked.name else ()]
        )
        return next((index.tasks[it] for it in map(index.of_branch, self.names) if it), None)

    @cached_property
    def _issues(self) -> list[str]:
        """The forge's issues that the branch is named after."""
        pattern = self.context.policy["sources.forge.branch_pattern"] or _NAMED_ISSUE
        found = (it for it in re.finditer(pattern, self.branch or "") if it.re.groups)
        return [f"#{(it[1] or '').lstrip('#0')}" for it in found]

    def _under_stops(
        self, own: Task | None, tracked: TrackedTask, ledger: LedgerView
    ) -> tuple[Task | None, Stop | None]:
        """Gives the checkout's task as it stands, and the stop of `act` that it is under, if any."""
        for name, stop in ledger.stops.items():
            is_own = own is not None and own.id == name
            if is_own or stop.names_branch or name in self._issues:
                seen = self._in_its_source(name, stop, tracked, ledger)
                if seen is None or seen.state == "stopped":
                    return seen or Task(name, stop.source, "stopped"), stop
                if own and is_own and (own.live or own.source == stop.source):
                    own = seen
        return own, None

    def _in_its_source(self, name: str, stop: Stop, tracked: TrackedTask, ledger: LedgerView) -> Task | None:
        """Reads a stopped task where the stop was made. No other copy can show that it was lifted."""
        if stop.unseen:
            return None
        if stop.source == LEDGER:
            return ledger.tasks.get(name)
        spec = self.context.registry.sources.get(stop.source)
        if not (spec and spec.reach == "network"):
            return tracked.task if stop.is_here and tracked.task and tracked.task.id == name else None
        from tipstaff.adapters.source import TaskControl
        from tipstaff.records.sources import detect_source

        try:
            control = detect_source(self.context, stop.source)
            return control.fetch_task(name) if isinstance(control, TaskControl) else None
        except TipstaffError as error:
            self.context.note_failure(stop.source, error)
            return None

    def _hold(self, agent: str, ledger: LedgerView) -> str | None:
        if (source := ledger.held_in.get(agent, LEDGER)) == LEDGER:
            return ledger.holds.get(agent)
        from tipstaff.adapters.source import FleetControl
        from tipstaff.records.sources import detect_source

        control = detect_source(self.context, source)
        if not isinstance(control, FleetControl):
            raise Unavailable(f"{source} is not there to be asked whether {agent} is still held")
        known = control.fetch_agent(agent)
        return known.hold if known else None
