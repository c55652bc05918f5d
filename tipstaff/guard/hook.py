"""Answers one event of an agent's hooks."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct, field

from tipstaff.adapters.agents.hooks import AgentHooks, Answer, HookEvent
from tipstaff.engine.plugins import new_context
from tipstaff.errors import BadInput, TipstaffError, describe_crash
from tipstaff.git.repo import Repo
from tipstaff.guard import words
from tipstaff.guard.decision import Checkout, GuardAnswer
from tipstaff.guard.session import Session
from tipstaff.guard.spending import Place
from tipstaff.model.budgets import Budget, limited_scopes
from tipstaff.model.work import LEDGER
from tipstaff.store.engine import StoreFailure
from tipstaff.workspace.trunk import POLICY_FILES

REFUSALS_TO_END = 3
_COUNT_EVERY_SECONDS = 60
"""Where no budget needs it at every call."""


class Outcome(Struct):
    answer: Answer = field(default_factory=Answer)
    faults: dict[str, str] = {}
    """For the person, who hears of each subject once a session."""


def answer_hook(
    hooks: AgentHooks, event: HookEvent, agent: str | None, send: Callable[[Outcome], bool]
) -> None:
    """The answer is sent before anything is recorded, and again if recording fails."""
    repos = _repos(event)
    if repos:
        _Hook(hooks, event, agent, repos).run(send)
    else:
        send(Outcome())


def _repos(event: HookEvent) -> list[Repo]:
    """The one that the call is made in, and the one that the session began in if that is another checkout."""
    repos: dict[str, Repo] = {}
    for folder in (event.folder or ".", event.home_folder):
        # Hooks that were installed for the user also run outside any repository.
        with suppress(BadInput):
            if folder and os.path.realpath(folder) not in repos:
                repo = Repo.discover(folder)
                repos.setdefault(repo.root, repo)
    return list(repos.values())


class _Hook:
    def __init__(self, hooks: AgentHooks, event: HookEvent, agent: str | None, repos: list[Repo]) -> None:
        self.hooks, self.event, self.agent, self.repos = hooks, event, agent, repos
        self.outcome = Outcome()
        self.answer = self.outcome.answer
        self.here = Checkout(new_context(repos[0]))
        # A session is counted in one repository, even if it strays into another.
        self.strayed = repos[0].common_dir != repos[-1].common_dir
        self.home = Checkout(new_context(repos[-1])) if self.strayed else self.here
        self.policy = self.home.context.policy
        self.session = Session(self.home.context, event)
        self.scopes = limited_scopes(self.policy)
        self.if_heard: Callable[[], None] = lambda: None

    def run(self, send: Callable[[Outcome], bool]) -> None:
        event, session = self.event, self.session
        is_call = event.moment == "before_call"
        if is_call and not self.scopes and self._is_plainly_allowed():
            send(self.outcome)
            return
        # Outside the lock, so that a slow read of a transcript cannot hold up a stop.
        found = self._find_standing() if event.moment != "after_call" else None
        with session.locked():
            if found:
                self._meter(*found)
            if found and is_call:
                self._before_call(found[1])
            elif found and event.moment == "start" and found[1].blocked:
                self.answer.note = found[1].instruction
            elif event.moment == "after_call":
                self._after_call()
            elif event.moment == "turn_end":
                self._at_turn_end()
            self._gather_faults()
            # A note that came too late was never heard, so the next call gives it again.
            if send(self.outcome):
                self.if_heard()
            elif self.answer != Answer():
                return
            session.save()
            if session.state.unrecorded or session.state.unrecorded_spend:
                with self._surviving(LEDGER):
                    session.record()
                    session.save()
                send(self.outcome)

    @contextmanager
    def _surviving(self, subject: str) -> Iterator[None]:
        """One part that fails must not take a stop with it."""
        try:
            yield
        except Exception as error:
            self.outcome.faults.setdefault(
                LEDGER if isinstance(error, StoreFailure) else subject, cause_of(error)
            )

    def _gather_faults(self) -> None:
        for failure in (*self.here.failures, *self.home.failures):
            self.outcome.faults.setdefault(failure.subject, failure.message)

    def _find_standing(self) -> tuple[Checkout, GuardAnswer]:
        """The checkout that answers for this call. In its own worktree, a subagent does its parent's work."""
        answers = [(self.here, self.here.answer(self.agent))]
        if parent := self._parent():
            answers.append((parent, parent.answer(self.agent)))
        blocked = [pair for pair in answers if pair[1].blocked]
        return (
            blocked[0] if blocked else answers[0] if answers[0][1].task and not self.strayed else answers[-1]
        )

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

    def _meter(self, checkout: Checkout, standing: GuardAnswer) -> None:
        """Count the session's spend, and hold it against the budgets."""
        session, state, place = self.session, self.session.state, checkout.place(standing)
        readable = checkout.ledger_is_readable
        if not self.event.subagent and not self.strayed:
            state.checkout = os.fsencode(self.repos[0].root)
        with self._surviving("spend"):
            if readable and session.is_kept and not state.has_caught_up and set(self.scopes) - {"session"}:
                session.count_others(place)
        with self._surviving("spend"):
            state.counted_at = state.counted_at or time.time()
            is_due = time.time() - state.counted_at > _COUNT_EVERY_SECONDS or self.event.moment in (
                "turn_end",
                "end",
            )
            if self.scopes or is_due:
                session.count_spend(place, with_ledger=readable)
            elif state.place not in (None, place):
                session.count_spend(state.place or Place(), with_ledger=readable)
        state.place = place
        with self._surviving("spend"):
            budgets = checkout.budgets(standing, list((state.spend or {}).values()), self.event.session)
            standing.hold_to(budgets)
            if self.event.moment == "before_call" and not standing.blocked:
                self._warn_of(budgets)

    def _warn_of(self, budgets: list[Budget]) -> None:
        state = self.session.state
        for budget in budgets:
            if budget.unpriced_tokens:
                self.outcome.faults.setdefault("prices", words.unpriced(budget))
        nearly = {f"{it.scope} {it.subject} {it.limit}": it for it in budgets if it.is_nearly_spent}
        new = [name for name in nearly if name not in state.warned]
        if new and self.session.is_kept:
            state.warned += new
            state.unspoken = words.nearly_spent(nearly[new[0]])

    def _before_call(self, standing: GuardAnswer) -> None:
        state = self.session.state
        if standing.blocked:
            state.unspoken = ""
        else:
            state.refusals = 0
        looping = "" if standing.blocked else self._ended_loop()
        if (standing.blocked or looping) and not self._is_allowed():
            self._refuse(standing if standing.blocked else GuardAnswer(reason=looping), at_once=bool(looping))
        elif self.hooks.hears_before_call:
            self._speak()

    def _refuse(self, standing: GuardAnswer, *, at_once: bool) -> None:
        state = self.session.state
        self.answer.refusal = words.from_tipstaff(standing.instruction)
        if at_once:
            self.answer.ending = words.ending(standing.reason)
            return
        is_new = self.event.identity not in state.refused
        if is_new:
            state.refusals += 1
            state.refused = (
                [*state.refused[-20:], self.event.identity] if self.event.identity else state.refused
            )
        if state.refusals >= REFUSALS_TO_END:
            self.answer.ending = words.ending(standing.reason)
            if is_new and (self.hooks.can_end_session or state.refusals == REFUSALS_TO_END):
                self._log_ending(f"{standing.reason}; {state.refusals} calls were refused")

    def _log_ending(self, reason: str) -> None:
        self.session.log("ended" if self.hooks.can_end_session else "refused", reason)

    def _ended_loop(self) -> str:
        """Why this agent was ended for a loop, unless a person has spoken since."""
        state, actor = self.session.state, self.event.subagent
        if actor in state.ended:
            from tipstaff.guard.recent_steps import RecentSteps

            with self._surviving("steps"):
                recent = RecentSteps(self.home.context.cache, self.event)
                recent.save()
                if not (recent.watch.noted and self.policy["guard.end_loops"]):
                    del state.ended[actor]
        return state.ended.get(actor, "")

    def _speak(self) -> None:
        state = self.session.state
        if state.unspoken and self.session.is_kept:
            self._note(state.unspoken)
            state.unspoken = ""

    def _note(self, text: str) -> None:
        self.answer.note = f"{self.answer.note}\n{words.from_tipstaff(text)}".lstrip()
        self.session.log("note", text)

    def _after_call(self) -> None:
        from tipstaff.guard.recent_steps import RecentSteps
        from tipstaff.guard.repeats import REPEATS_TO_END

        state, actor = self.session.state, self.event.subagent
        self._speak()
        if not self.session.is_kept or self._ended_loop():
            return
        with self._surviving("steps"):
            recent = RecentSteps(self.home.context.cache, self.event)
            loop = recent.watch.new_loop(recent.steps, state.loop_notes)
            recent.save()
            if recent.watch.has_gone_on_too_long and self.policy["guard.end_loops"]:
                state.ended[actor] = words.long_loop(recent.watch.noted, REPEATS_TO_END)
                self.answer.ending = words.ending(state.ended[actor])
                self._log_ending(state.ended[actor])
            # Calls that we refused fail alike, and "try another way" is the last thing to say of those.
            elif loop and (not state.refusals or recent.steps[loop.last].outcome == "ok"):
                state.loop_notes += 1
                self._note(words.loop_note(loop.pattern, loop.what))
                recent.watch.note(loop)
                self.if_heard = recent.save

    def _at_turn_end(self) -> None:
        from tipstaff.model import marks
        from tipstaff.model.steps import answer_step

        event, state = self.event, self.session.state
        if (
            event.sent_back
            or not self.session.is_kept
            or marks.CLAIMS_GREEN not in answer_step(event.final_text).marks
        ):
            return
        from tipstaff.guard.recent_steps import RecentSteps
        from tipstaff.model.claims import false_claim

        with self._surviving("steps"):
            recent = RecentSteps(self.home.context.cache, event)
            recent.wait_for_answer()
            recent.save()
            claim = false_claim(recent.steps, event.final_text)
            if claim and state.sent_back != (turn := f"{event.subagent} {recent.watch.prompt_at}"):
                state.sent_back = turn
                self.answer.send_back = words.from_tipstaff(words.false_claim(claim.what))
                self.session.log("sent_back", words.false_claim(claim.what))

    def _is_plainly_allowed(self) -> bool:
        """Whatever the answer would be, so there is no need to find it."""
        return self.event.harmless or (self.event.command is not None and self._is_allowed(lambda: False))

    def _is_allowed(self, stash_is_harmless: Callable[[], bool] | None = None) -> bool:
        if self.event.command is None:
            return self.event.harmless
        from tipstaff.guard.allowed_commands import Surroundings, is_allowed

        surroundings = Surroundings(self.here.trunk.name, stash_is_harmless or self._stash_is_harmless)
        return is_allowed(self.event.command, surroundings)

    def _stash_is_harmless(self) -> bool:
        settings = [f".{self.hooks.name}/{name}" for name in ("settings.json", "hooks.json")]
        inside = [it for it in self.here.tracker_folders if it and not it.startswith(("/", ".."))]
        changes = ("status", "--porcelain", "--", *POLICY_FILES, *settings, *inside)
        return self.repos[0].ask(*changes) == ""


def cause_of(error: Exception) -> str:
    if isinstance(error, TipstaffError):
        return error.message
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"crashed: {describe_crash(error)}"
