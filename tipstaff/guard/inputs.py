"""Reads what the decision on one event depends on. A part that cannot be read is left out, as a fault."""

import os
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.hook_registry import HOOKED_AGENTS
from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.engine.opening import new_context
from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.guard import words
from tipstaff.guard.budgets import spent_without_hooks
from tipstaff.guard.decision import Inputs, SessionState, needs_turn, sends_back
from tipstaff.guard.ledger_view import guard_store
from tipstaff.guard.reply import Faults, TestedTurn, add_fault, surviving
from tipstaff.guard.spend_owners import SpendOwners
from tipstaff.guard.spending import count_new_spend
from tipstaff.guard.stops import GuardedWorktree
from tipstaff.model.budgets import Budget, has_shared_budget, is_shared_branch, limited_scopes
from tipstaff.sessions.reading_programs import only_reads
from tipstaff.store import guard_records
from tipstaff.store.opening import store_exists
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.policy import POLICY_FILES
from tipstaff.workspace.stamps import cache_name


def is_reading(event: HookEvent) -> bool:
    """Say whether a call is known to only read or report."""
    with suppress(Exception):  # `InputReader.read` tells of the fault, if it matters.
        return event.harmless if event.command is None else only_reads(event.command)
    return False


class InputReader:
    def __init__(self, hooks: AgentHooks, event: HookEvent, agent: str | None, repos: list[Repo]) -> None:
        """`repos` are the worktree of the call and, if that is another, the one that the session began in."""
        self.hooks, self.event, self._agent, self._repos = hooks, event, agent, repos
        # A session is counted in one repository, even if it strays into another.
        self._has_strayed = repos[0].common_dir != repos[-1].common_dir
        home = repos[-1] if self._has_strayed else repos[0]
        self._home = GuardedWorktree(new_context(home, cache=Cache.of(home, deferred=True)), agent)
        self._here = GuardedWorktree(new_context(repos[0]), agent) if self._has_strayed else self._home
        self.context = self._home.context
        """That of the session's own repository. Its cache is written only at `flush`."""
        self.state_name = cache_name("session", event.agent, event.session)

    def close(self) -> None:
        for worktree in {self._here, self._home}:
            worktree.context.close()

    def is_plainly_allowed(self) -> bool:
        """Say whether this is a call that no stop could refuse, while there is no budget to count it for."""
        if self.event.moment != "before_call" or limited_scopes(self.context.policy):
            return False
        return is_reading(self.event)

    @property
    def tests_turns(self) -> bool:
        return bool(self.event.session and self.context.policy["verify.on_stop"])

    def answering_worktree(self) -> GuardedWorktree | None:
        """Read the stops, and give the worktree that answers for the event. After a call, none does.

        In its own worktree, a subagent does its parent's work.
        """
        if self.event.moment == "after_call":
            return None
        own = self._here.answer
        if own.blocked or not (parent := self._parents_worktree()):
            return self._here
        is_free = not parent.answer.blocked
        return self._here if is_free and own.task and not self._has_strayed else parent

    def _parents_worktree(self) -> GuardedWorktree | None:
        if self._has_strayed:
            return self._home
        if not self.event.subagent:
            return None
        folder, root = os.fsdecode(self._saved_state().worktree), self._repos[0].root
        if folder == root:
            return None
        repo = Repo.discover(folder) if os.path.isdir(folder) else self._repos[-1]
        return GuardedWorktree(new_context(repo), self._agent) if repo.root != root else None

    def _saved_state(self) -> SessionState:
        saved = self.context.cache.load(self.state_name, SessionState) if self.event.session else None
        return saved or SessionState()

    def read(
        self, worktree: GuardedWorktree | None, tested: TestedTurn | None, *, is_remembered: bool
    ) -> tuple[Inputs, Faults]:
        """Read the session's state, and all else that matters at this moment."""
        faults: Faults = {}
        event = self.event
        inputs = Inputs(
            hooks=self.hooks,
            event=event,
            now=self.context.now,
            state=self._saved_state(),
            is_remembered=is_remembered,
            branch=comparable(self._home.branch or ""),
            ends_loops=self.context.policy["guard.end_loops"],
            awaits_tests=event.moment == "turn_end" and self.tests_turns and not tested,
            tested=tested or TestedTurn(),
        )
        if event.moment == "turn_end":
            inputs = self._with_turn(inputs, faults)
        if worktree:
            inputs = self._with_standing(inputs, worktree, faults)
        may_refuse = inputs.standing.blocked or event.subagent in inputs.state.ended
        if event.moment == "before_call" and may_refuse:
            with surviving(faults, "guard"):
                inputs = replace(inputs, only_saves_or_reports=self._only_saves_or_reports())
        if event.moment != "turn_end":
            inputs = self._with_turn(inputs, faults)
        for failure in (*self._here.failures, *self._home.failures):
            add_fault(faults, failure.subject, failure.message)
        return inputs, faults

    def _with_turn(self, inputs: Inputs, faults: Faults) -> Inputs:
        if needs_turn(inputs):
            with surviving(faults, "steps"):
                from tipstaff.guard.recent_steps import read_turn  # Most calls are answered without the log.

                return replace(inputs, turn=read_turn(self.context, self.event))
        return inputs

    def _with_standing(self, inputs: Inputs, worktree: GuardedWorktree, faults: Faults) -> Inputs:
        state, moment = inputs.state, self.event.moment
        if not self.event.subagent and not self._has_strayed:
            state.worktree = os.fsencode(self._repos[0].root)
        budgets: list[Budget] = []
        if not worktree.answer.blocked or moment in ("turn_end", "end"):
            # The session's own repository must not learn another's branch or task.
            metered = self._home if self._has_strayed else worktree
            # A budget holds even if the count cannot be kept. It is then made again at each call.
            if inputs.is_remembered or limited_scopes(self.context.policy):
                self._advance_meter(inputs, metered, faults)
            with surviving(faults, "spend"):
                budgets = metered.budgets(state.meter.known_totals(), self.event.session)
        standing = worktree.answer.held_to(budgets)
        unchecked = next((budget for budget in budgets if budget.unpriced_tokens), None)
        if budgets and moment == "before_call" and not standing.blocked:
            if unchecked:
                add_fault(faults, "prices", words.unpriced(unchecked))
            if state.meter.unread:
                add_fault(faults, "format", words.unread(state.meter.unread))
        is_elsewhere = self._has_strayed and worktree is self._here
        inputs = replace(inputs, standing=standing, is_stopped_elsewhere=is_elsewhere, budgets=tuple(budgets))
        if worktree.answer.blocked:
            return replace(inputs, way_on=worktree.way_on)
        return replace(inputs, way_on="; and ".join(it.way_on for it in budgets if it.is_spent))

    def _advance_meter(self, inputs: Inputs, worktree: GuardedWorktree, faults: Faults) -> None:
        """Count what the session has spent since the last event, if a budget or the ledger needs it now."""
        policy, state, target = self.context.policy, inputs.state, worktree.target
        has_moved = state.meter.target not in (None, target)
        is_limited, is_shared = bool(limited_scopes(policy)), has_shared_budget(policy)
        is_due = is_shared or self.event.moment in ("turn_end", "end") or state.meter.is_overdue
        # Finding a model's price may take longer than the agent waits, and such a turn will end again.
        with surviving(faults, "steps"):
            is_due &= is_limited or not sends_back(inputs)
        state.meter.worker, state.meter.target = comparable(self._agent or ""), target
        if is_limited or is_due or has_moved:
            with surviving(faults, "spend"):
                self._count(state, worktree, has_moved=has_moved)
        if is_shared and worktree.ledger and not state.meter.has_counted_others:
            state.meter.has_counted_others = True
            with surviving(faults, "spend"):
                state.meter.add_reports(spent_without_hooks(self.context, target, self.event.session))
        if is_due:
            state.meter.mark_due()

    def _count(self, state: SessionState, worktree: GuardedWorktree, *, has_moved: bool) -> None:
        if not os.path.exists(self.event.transcript):
            return
        recorded, session = [], self.event.session
        # The cache is disposable, and a resumed session may have gone on elsewhere meanwhile.
        is_unsure = state.meter.totals is None or self.event.moment == "start"
        if is_unsure and worktree.ledger and store_exists(self.context):
            recorded = guard_records.spend_reports(guard_store(self.context), session)
            troubles = guard_records.recorded_troubles(guard_store(self.context), session)
            ongoing = {(it.kind, it.subagent): it.ongoing for it in (*troubles, *state.unrecorded_troubles)}
            state.troubles = tuple(trouble for trouble in ongoing if ongoing[trouble])
        owners = SpendOwners(
            context=worktree.context,
            folder=self.event.folder,
            target=worktree.target,
            has_stayed=not (is_unsure or has_moved),
            tasks_by_name=state.meter.tasks_by_name,
        )
        state.meter = count_new_spend(self.context, self.event, state.meter, owners, recorded)

    def _only_saves_or_reports(self) -> bool:
        if self.event.command is None:
            return self.event.harmless
        # Few calls could be refused.
        from tipstaff.guard.allowed_commands import is_allowed
        from tipstaff.guard.allowed_git import Surroundings

        here = self._here
        trackers = [it for it in here.tracked.folders if it and not it.startswith(("/", ".."))]
        is_on_a_topic = here.branch is not None and not is_shared_branch(here.branch, here.trunk.name)
        has_own_budget = is_on_a_topic and "task" in limited_scopes(here.context.policy)
        surroundings = Surroundings(
            folder=os.path.abspath(self.event.folder),
            trunk=here.trunk.name,
            stop_files=(*POLICY_FILES, *(it.shared_name for it in HOOKED_AGENTS.values()), *trackers),
            is_tied_to_branch=bool(here.answer.task or here.answer.stopped) or has_own_budget,
        )
        return is_allowed(self.event.command, surroundings)
