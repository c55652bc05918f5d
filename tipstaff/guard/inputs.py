"""Reads what the decision on one event depends on. A part that cannot be read is left out, as a fault."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.adapters.agents.hooks import AgentHooks, HookEvent
from tipstaff.adapters.agents.incremental import stamp_of
from tipstaff.adapters.agents.index import log_index
from tipstaff.adapters.agents.registry import AGENTS
from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.guard import words
from tipstaff.guard.allowed_commands import Surroundings, is_allowed
from tipstaff.guard.decision import Inputs, RecentTurn, SessionState, needs_turn
from tipstaff.guard.ledger_view import guard_store
from tipstaff.guard.reply import Faults, add_fault, surviving
from tipstaff.guard.spending import SpendTarget, count_new_spend, spent_without_hooks
from tipstaff.guard.stops import GuardedWorktree
from tipstaff.model.budgets import Budget, has_shared_budget, limited_scopes
from tipstaff.model.session import ANSWER, LEFT_OUT, PROMPT, Step
from tipstaff.sessions import marks
from tipstaff.sessions.loops import loops_in
from tipstaff.store import guard_records
from tipstaff.store.opening import store_exists
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy import POLICY_FILES
from tipstaff.workspace.stamps import cache_name

_KEPT_STEPS = 150
_FLUSH_SECONDS = 0.6


def read_turn(context: Context, event: HookEvent) -> RecentTurn:
    path = _log_of(event)
    steps, first_folder = _read(context, event, path)
    if event.moment == "turn_end":
        # An agent writes its log a moment late, and a run of the tests that is missing would change all.
        deadline = time.monotonic() + _FLUSH_SECONDS
        while not (steps and steps[-1].kind == ANSWER) and time.monotonic() < deadline:
            time.sleep(0.03)
            steps, first_folder = _read(context, event, path)
        may_be_quoted = any(marks.RED in step.marks for step in steps)
    else:
        may_be_quoted = any(loop.ongoing for loop in loops_in(steps))
    if may_be_quoted and not _is_in(context.repo, first_folder):
        steps = _without_other_projects(steps, context.repo)
    # The path may name another project, so the session's state holds only its digest.
    return RecentTurn(quick_digest(ascii((event.subagent, path)).encode()), steps)


def last_steps(steps: list[Step]) -> list[Step]:
    """Give the end of the current turn, after the prompt that began it."""
    prompt = next((place for place in reversed(range(len(steps))) if steps[place].kind == PROMPT), None)
    if prompt is None:
        return steps[-_KEPT_STEPS:]
    return [steps[prompt], *steps[prompt + 1 :][-_KEPT_STEPS:]]


def _read(context: Context, event: HookEvent, path: str) -> tuple[list[Step], str]:
    """Give the latest steps, and the folder in which their log began."""
    if not os.path.exists(path):
        return [], ""
    log = log_index(context).follow(AGENTS[event.agent], os.fsencode(path), stamp_of(os.stat(path)))
    # Some versions copy a subagent's steps into its parent's log.
    is_subagents = bool(event.subagent) and event.subagent in os.path.basename(path)
    own: list[Step] = []
    for chunk in reversed(log.step_chunks or ()):
        if len(own) < _KEPT_STEPS or chunk.has_prompt:
            own[:0] = [step for step in chunk.steps() if is_subagents or step.actor == event.subagent]
            if any(step.kind == PROMPT for step in own):
                break
    return last_steps(own), log.first_folder


def _without_other_projects(steps: list[Step], repo: Repo) -> list[Step]:
    """Take another project's paths out of the steps, before a note that is recorded here quotes them."""
    paths = RepositoryPaths(repo.root)
    return [
        replace(
            step,
            command=step.command and harmless_command(step.command, paths),
            paths=tuple(path if paths.holds(path) else LEFT_OUT for path in step.paths),
        )
        for step in steps
    ]


def _is_in(repo: Repo, folder: str) -> bool:
    with suppress(BadInput):
        return os.path.isdir(folder) and Repo.discover(folder).common_dir == repo.common_dir
    return False


def _log_of(event: HookEvent) -> str:
    """Find a subagent's own log. A hook may name the parent's, even for a subagent's call."""
    if event.subagent and os.path.exists(event.transcript):
        for top in AGENTS[event.agent].companions(event.transcript):
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.endswith(f"{event.subagent}.jsonl"):
                        return os.path.join(folder, name)
    return event.transcript


class InputReader:
    def __init__(self, hooks: AgentHooks, event: HookEvent, agent: str | None, repos: list[Repo]) -> None:
        """`repos` are the worktree of the call and, if that is another, the one that the session began in."""
        self._hooks, self.event, self._agent, self._repos = hooks, event, agent, repos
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
        with suppress(Exception):  # `read` tells of the fault, if it matters.
            return self._only_saves_or_reports(stash_is_harmless=lambda: False)
        return False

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

    def read(self, worktree: GuardedWorktree | None, *, is_remembered: bool) -> tuple[Inputs, Faults]:
        """Read the session's state, and all else that matters at this moment."""
        faults: Faults = {}
        event = self.event
        inputs = Inputs(
            hooks=self._hooks,
            event=event,
            now=self.context.now,
            state=self._saved_state(),
            is_remembered=is_remembered,
            branch=comparable(self._home.branch or ""),
            ends_loops=self.context.policy["guard.end_loops"],
        )
        if worktree:
            inputs = self._with_standing(inputs, worktree, faults)
        if needs_turn(inputs):
            with surviving(faults, "steps"):
                inputs = replace(inputs, turn=read_turn(self.context, event))
        may_refuse = inputs.standing.blocked or event.subagent in inputs.state.ended
        if event.moment == "before_call" and may_refuse:
            with surviving(faults, "guard"):
                inputs = replace(
                    inputs, only_saves_or_reports=self._only_saves_or_reports(self._stash_is_harmless)
                )
        for failure in (*self._here.failures, *self._home.failures):
            add_fault(faults, failure.subject, failure.message)
        return inputs, faults

    def _with_standing(self, inputs: Inputs, worktree: GuardedWorktree, faults: Faults) -> Inputs:
        state, moment = inputs.state, self.event.moment
        if not self.event.subagent and not self._has_strayed:
            state.worktree = os.fsencode(self._repos[0].root)
        budgets: list[Budget] = []
        if not worktree.answer.blocked or moment in ("turn_end", "end"):
            # The session's own repository must not learn another's branch or task.
            metered = self._home if self._has_strayed else worktree
            if inputs.is_remembered:
                self._advance_meter(state, metered, faults)
            with surviving(faults, "spend"):
                budgets = metered.budgets(state.meter.known_totals(), self.event.session)
        standing = worktree.answer.held_to(budgets)
        unchecked = next((budget for budget in budgets if budget.unpriced_tokens), None)
        if unchecked and moment == "before_call" and not standing.blocked:
            add_fault(faults, "prices", words.unpriced(unchecked))
        is_elsewhere = self._has_strayed and worktree is self._here
        return replace(inputs, standing=standing, is_stopped_elsewhere=is_elsewhere, budgets=tuple(budgets))

    def _advance_meter(self, state: SessionState, worktree: GuardedWorktree, faults: Faults) -> None:
        """Count what the session has spent since the last event, if a budget or the ledger needs it now."""
        policy, target, previous = self.context.policy, worktree.target, state.meter.target
        is_limited, is_shared = bool(limited_scopes(policy)), has_shared_budget(policy)
        is_due = is_shared or self.event.moment in ("turn_end", "end") or state.meter.is_overdue
        state.meter.worker, state.meter.target = comparable(self._agent or ""), target
        with surviving(faults, "spend"):
            # Without a budget the log is seldom read, so what is new was spent before the work moved.
            if not is_limited and previous and previous != target:
                self._count(state, previous, worktree)
            elif is_limited or is_due:
                self._count(state, target, worktree)
        if is_shared and worktree.ledger and not state.meter.has_counted_others:
            state.meter.has_counted_others = True
            with surviving(faults, "spend"):
                state.meter.add_reports(spent_without_hooks(self.context, target, self.event.session))
        if is_due:
            state.meter.mark_due()

    def _count(self, state: SessionState, target: SpendTarget, worktree: GuardedWorktree) -> None:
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
        state.meter = count_new_spend(self.context, self.event, state.meter, target, recorded)

    def _only_saves_or_reports(self, stash_is_harmless: Callable[[], bool]) -> bool:
        if self.event.command is None:
            return self.event.harmless
        return is_allowed(self.event.command, Surroundings(self._here.trunk.name, stash_is_harmless))

    def _stash_is_harmless(self) -> bool:
        trackers = [it for it in self._here.tracked.folders if it and not it.startswith(("/", ".."))]
        kept = (*POLICY_FILES, self._hooks.shared_name, *trackers)
        return self._repos[0].ask("status", "--porcelain", "--", *kept) == ""
