"""Answers one event of an agent's hooks."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress

from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent
from tipstaff.engine.opening import new_context
from tipstaff.errors import BadInput
from tipstaff.git.repo import Discovery, Repo
from tipstaff.guard import words
from tipstaff.guard.metering import meter
from tipstaff.guard.outcome import TOO_SLOW, Outcome, Send
from tipstaff.guard.session import Session
from tipstaff.guard.stops import Checkout, GuardAnswer
from tipstaff.model.budgets import limited_scopes
from tipstaff.model.work import LEDGER
from tipstaff.workspace.policy import POLICY_FILES


def answer_hook(hooks: AgentHooks, event: HookEvent, agent: str | None, send: Send) -> None:
    """The answer is sent before anything is recorded, and again in case recording failed."""
    outcome, opened = Outcome(), ExitStack()
    with outcome.surviving("guard"):
        discoveries = _discoveries(event)

        if repos := _repos(discoveries):
            hook = Hook(hooks, event, agent, repos, outcome)
            opened.callback(hook.here.context.close)
            hook.run(send)
    send(outcome, True)
    # The last to close SQLite folds its log away. Left, the log would be read whole by every later call.
    opened.close()


def trace_store_fault(event: HookEvent, outcome: Outcome) -> None:
    """Leaves the trace that `doctor` reports, in each repository that the event concerns."""
    discoveries = _discoveries(event)
    from tipstaff.store.outages import record_outage, record_silence

    went_ahead = event.moment == "before_call" and not outcome.answer.refusal
    for repo in {repo.common_dir: repo for repo in _repos(discoveries)}.values():
        if LEDGER in outcome.faults:
            record_outage(repo, outcome.faults[LEDGER], unchecked_call=went_ahead)
        else:
            record_silence(repo, outcome.faults[TOO_SLOW])


def _discoveries(event: HookEvent) -> list[Discovery]:
    """Starts to look for the checkout that the call is made in, and the one that the session began in."""
    folders = dict.fromkeys(map(os.path.abspath, filter(None, (event.folder or ".", event.home_folder))))
    return [Discovery(folder) for folder in folders if os.path.isdir(folder)]


def _repos(discoveries: list[Discovery]) -> list[Repo]:
    repos: dict[str, Repo] = {}
    for discovery in discoveries:
        # Hooks that were installed for the user also run outside any repository.
        with suppress(BadInput):
            repo = discovery.repo()
            repos.setdefault(repo.root, repo)
    return list(repos.values())


REFUSALS_TO_END = 3
_REMEMBERED_CALLS = 20


class Hook:
    def __init__(
        self, hooks: AgentHooks, event: HookEvent, agent: str | None, repos: list[Repo], outcome: Outcome
    ) -> None:
        self.hooks, self.event, self.agent, self.repos, self.outcome = hooks, event, agent, repos, outcome
        self.here = Checkout(new_context(repos[0]))
        # A session is counted in one repository, even if it strays into another.
        self.strayed = repos[0].common_dir != repos[-1].common_dir
        self.home = Checkout(new_context(repos[-1])) if self.strayed else self.here
        self.session = Session(self.home.context, hooks, event, outcome)

    def run(self, send: Send) -> None:
        session, is_call = self.session, self.event.moment == "before_call"
        # Where the answer cannot matter, it is not looked for.
        if is_call and not limited_scopes(session.context.policy) and self._is_allowed(lambda: False):
            return
        session.context.cache.writes_late = True
        # Outside the lock, so that a slow read of a transcript cannot hold up a stop.
        found = self._find_standing() if self.event.moment != "after_call" else None
        with session.locked():
            if found:
                self._with_standing(*found)
            else:
                self._after_call()
            for failure in (*self.here.failures, *self.home.failures):
                self.outcome.add_fault(failure.subject, failure.message)
            # No call waits for its spend to be written. The end of a turn does, and tells of a failure.
            is_all = self.event.moment in ("before_call", "after_call") and not session.state.unrecorded
            is_heard = send(self.outcome, is_all)
            session.context.cache.flush()
            if not is_heard and self.outcome.answer != HookAnswer():
                return  # It came too late, so the next call says it again.
            session.save()
            with self.outcome.surviving(LEDGER):
                session.record()

    def _find_standing(self) -> tuple[Checkout, GuardAnswer]:
        """The checkout that answers for this call. In its own worktree, a subagent does its parent's work."""
        own = self.here.answer(self.agent)
        if own.blocked or not (parent := self._parent()):
            return self.here, own
        parents = parent.answer(self.agent)
        has_own_task = own.task and not self.strayed
        return (self.here, own) if has_own_task and not parents.blocked else (parent, parents)

    def _parent(self) -> Checkout | None:
        if self.strayed:
            return self.home
        if not self.event.subagent:
            return None
        folder = os.fsdecode(self.session.peek().checkout)
        if folder == self.repos[0].root:
            return None
        repo = Repo.discover(folder) if os.path.isdir(folder) else self.repos[-1]
        return Checkout(new_context(repo)) if repo.root != self.repos[0].root else None

    def _with_standing(self, checkout: Checkout, standing: GuardAnswer) -> None:
        session, moment = self.session, self.event.moment
        if not self.event.subagent and not self.strayed:
            session.state.checkout = os.fsencode(self.repos[0].root)
        # The session's own repository must not learn another's branch or task.
        is_foreign = self.strayed and checkout is self.here
        if not standing.blocked or moment in ("turn_end", "end"):
            meter(
                session, *((self.home, self.home.answer(self.agent)) if is_foreign else (checkout, standing))
            )
        if moment == "before_call":
            self._before_call(standing, is_foreign)
        elif moment == "start" and standing.blocked:
            self.outcome.answer.note = standing.instruction
        elif moment == "turn_end" and session.is_kept:
            from tipstaff.guard.notes import check_claim

            with self.outcome.surviving("steps"):
                check_claim(session)

    def _before_call(self, standing: GuardAnswer, is_foreign: bool) -> None:
        state, answer = self.session.state, self.outcome.answer
        if standing.blocked:
            state.unspoken = ""
            if not self._is_allowed(self._stash_is_harmless):
                self._refuse(standing, is_foreign)
            return
        state.refusals = 0
        if (reason := self._ended_loop()) and not self._is_allowed(self._stash_is_harmless):
            answer.refusal = words.from_tipstaff(GuardAnswer(reason=reason).instruction)
            answer.ending = words.ending(reason)
        elif self.hooks.hears_before_call:
            self.session.speak()

    def _refuse(self, standing: GuardAnswer, is_foreign: bool) -> None:
        state, identity = self.session.state, self.event.identity
        self.outcome.answer.refusal = words.from_tipstaff(standing.instruction)
        if is_new := identity not in state.refused:
            state.refusals += 1
            state.refused = [*state.refused[-_REMEMBERED_CALLS:], *filter(None, [identity])]
        if state.refusals >= REFUSALS_TO_END:
            is_news = is_new and (self.hooks.can_end_session or state.refusals == REFUSALS_TO_END)
            refused = f"{state.refusals} calls were refused"
            logged_as = f"{refused} in another repository" if is_foreign else ""
            self.session.end(f"{standing.reason}, and {refused}", log=is_news, logged_as=logged_as)

    def _after_call(self) -> None:
        from tipstaff.guard.notes import watch_for_loops

        self.session.speak()
        if self.session.is_kept and not self._ended_loop():
            with self.outcome.surviving("steps"):
                watch_for_loops(self.session)

    def _ended_loop(self) -> str:
        ended, actor = self.session.state.ended, self.event.subagent
        if actor in ended:
            from tipstaff.guard.notes import is_still_ended

            reason = ended.pop(actor)
            with self.outcome.surviving("steps"):
                if is_still_ended(self.session):
                    ended[actor] = reason
        return ended.get(actor, "")

    def _is_allowed(self, stash_is_harmless: Callable[[], bool]) -> bool:
        if self.event.command is None:
            return self.event.harmless
        from tipstaff.guard.allowed_commands import Surroundings, is_allowed

        return is_allowed(self.event.command, Surroundings(self.here.trunk.name, stash_is_harmless))

    def _stash_is_harmless(self) -> bool:
        trackers = [it for it in self.here.tracker_folders if it and not it.startswith(("/", ".."))]
        kept = (*POLICY_FILES, self.hooks.shared_name, *trackers)
        return self.repos[0].ask("status", "--porcelain", "--", *kept) == ""
