"""Decides the answer to one event of an agent's hooks. Nothing here reads or writes anything."""

from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tipstaff.adapters.agents.hooks import AgentHooks, HookAnswer, HookEvent
from tipstaff.guard import words
from tipstaff.guard.loop_tracker import REPEATS_TO_END, LoopTracker
from tipstaff.guard.refusals import REPLIES_TO_END, Refusals
from tipstaff.guard.reply import TestedTurn
from tipstaff.guard.spending import Meter
from tipstaff.guard.stops import GuardAnswer
from tipstaff.model.budgets import Budget
from tipstaff.model.session import OK, Step
from tipstaff.model.troubles import ENDED, FALSE_CLAIM, LOOP, Trouble
from tipstaff.sessions import marks
from tipstaff.sessions.false_claims import false_claim
from tipstaff.sessions.steps import answer_step
from tipstaff.store.guard_records import TESTS_LEFT_FAILING, TESTS_SENT_BACK, GuardIntervention


class SessionState(Struct):
    """What the guard remembers of a session between two events."""

    worktree: bytes = b""
    """Where the main agent last worked."""
    meter: Meter = field(default_factory=Meter)
    refusals: dict[str, Refusals] = {}
    """By agent or subagent. Each has its own chances to save."""
    hears_of_batches: bool = False
    """Whether the program is known to say when all the calls of a reply are over."""
    was_told_way_on: bool = False
    """Whether the person has heard how to go on, since the last call."""
    warned: tuple[str, ...] = ()
    """The budgets that the agent was told are nearly spent."""
    waiting_note: str = ""
    """It waits for a moment at which the agent hears it."""
    loop_notes: int = 0
    loop_trackers: dict[str, LoopTracker] = {}
    """By the key of a `RecentTurn`."""
    ended: dict[str, str] = {}
    """By agent or subagent: the loop for which it was ended. A person's next message clears it."""
    sent_back: str = ""
    """The turn that was last sent back."""
    troubles: tuple[tuple[str, str], ...] = ()
    """The kind and the subagent of each that is not over."""
    unrecorded_interventions: tuple[GuardIntervention, ...] = ()
    unrecorded_troubles: tuple[Trouble, ...] = ()


class RecentTurn(Struct, frozen=True):
    """The prompt and the latest steps of the agent or subagent that the event is about."""

    key: str
    """Tells its log from the session's others."""
    steps: list[Step]


class Inputs(Struct, frozen=True, kw_only=True):
    hooks: AgentHooks
    event: HookEvent
    now: datetime
    state: SessionState
    is_remembered: bool = True
    """False if the event names no session, or another call is busy with it. The state is then not saved."""
    branch: str = ""
    ends_loops: bool = False
    standing: GuardAnswer = field(default_factory=GuardAnswer)
    """Whether the work is stopped, held or over budget. It is not looked up after a call."""
    is_stopped_elsewhere: bool = False
    """Whether that stop is another repository's, of which the session's own must learn nothing."""
    way_on: str = ""
    """What a person does to let such work go on."""
    budgets: tuple[Budget, ...] = ()
    only_saves_or_reports: bool = False
    """Whether a stopped agent may make this call. It is worked out only if the call could be refused."""
    turn: RecentTurn | None = None
    """None unless `needs_turn` says so, and if the log could not be read."""
    awaits_tests: bool = False
    """Whether the turn is about to be tested, after which the guard is asked again."""
    tested: TestedTurn = field(default_factory=TestedTurn)

    @property
    def checks_claims(self) -> bool:
        return not (self.awaits_tests or self.tested.settles_claims)


class GuardDecision(Struct, frozen=True):
    answer: HookAnswer
    state: SessionState
    """The next state, which also lists what is to be recorded in the ledger."""


def decide(inputs: Inputs) -> GuardDecision:
    """Give the answer and the session's next state. The inputs stay as they are."""
    draft = _Draft(inputs)
    match inputs.event.moment:
        case "start" if inputs.standing.blocked:
            draft.answer.note = inputs.standing.instruction
        case "before_call":
            draft.before_call()
            if inputs.event.stands_for_after_call and not (inputs.standing.blocked or draft.answer.refusal):
                draft.after_call()
        case "after_call":
            draft.after_call()
        case "turn_end":
            draft.record_tests()
            draft.check_claim()
            draft.tell_way_on()
    if not (draft.state.refusals or draft.state.ended):
        draft.end_trouble(ENDED)
    return GuardDecision(draft.answer, draft.state)


def needs_turn(inputs: Inputs) -> bool:
    """Say whether the decision depends on the agent's steps."""
    event, state = inputs.event, inputs.state
    if event.moment == "before_call":
        if inputs.standing.blocked:
            return inputs.is_remembered and not inputs.only_saves_or_reports
        return event.subagent in state.ended or (event.stands_for_after_call and inputs.is_remembered)
    if event.moment == "turn_end" and inputs.is_remembered:
        may_send_back = _claims_green(event) and not event.sent_back and inputs.checks_claims
        return may_send_back or (FALSE_CLAIM, event.subagent) in state.troubles
    return event.moment == "after_call" and inputs.is_remembered


def sends_back(inputs: Inputs) -> bool:
    """Say whether a turn that is ending will be sent back. That does not depend on stops or budgets."""
    return inputs.turn is not None and bool(decide(inputs).answer.send_back)


class _Draft:
    """The answer and the next state, while they are worked out."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.event, self.actor = inputs, inputs.event, inputs.event.subagent
        self.answer = HookAnswer()
        self.state = replace(
            inputs.state, ended=dict(inputs.state.ended), refusals=dict(inputs.state.refusals)
        )
        self.ends_batch = self.event.name == inputs.hooks.batch_event != ""
        if self.ends_batch or (inputs.hooks.batch_event and self.event.moment == "start"):
            self.state.hears_of_batches = True
        self.turn, self.tracker = inputs.turn, LoopTracker()
        if self.turn:
            self.tracker = replace(self.state.loop_trackers.get(self.turn.key, self.tracker))
            self.tracker.follow(self.turn.steps)
            self.state.loop_trackers = self.state.loop_trackers | {self.turn.key: self.tracker}

    def before_call(self) -> None:
        inputs = self.inputs
        self.state.was_told_way_on = False
        if inputs.standing.blocked:
            self.state.waiting_note = ""
            if not inputs.only_saves_or_reports:
                self._refuse()
            return
        self.state.refusals = {}
        self._warn_of_budgets()
        if (reason := self._ended_loop()) and not inputs.only_saves_or_reports:
            self.answer.refusal = words.refusal(reason, self.event.command)
            self.answer.ending = words.ending(reason)
        elif inputs.hooks.hears_before_call:
            self._give_waiting_note()

    def _refuse(self) -> None:
        inputs, earlier = self.inputs, self.state.refusals.get(self.actor, Refusals())
        self.answer.refusal = words.refusal(inputs.standing.reason, self.event.command)
        steps = self.turn.steps if self.turn else []
        count = earlier.with_call(self.event, steps, is_in_batch=self.state.hears_of_batches)
        self.state.refusals[self.actor] = count
        if count.replies >= REPLIES_TO_END:
            refused = words.refused_in(count.replies)
            reason = f"{inputs.standing.reason}, and {refused}"
            # A subagent's last words go to its parent, which must not learn how to lift the stop.
            self.answer.ending = words.ending(reason, "" if self.actor else inputs.way_on)
            is_first = earlier.replies < REPLIES_TO_END
            if is_first or (inputs.hooks.can_end_session and count.replies > earlier.replies):
                self.tell_way_on()  # `claude -p` prints a notice, and not why a session was ended.
                self._record_ending(
                    f"{refused} in another repository" if inputs.is_stopped_elsewhere else reason
                )

    def _warn_of_budgets(self) -> None:
        nearly = {
            f"{it.scope} {it.subject} {it.limit}": it for it in self.inputs.budgets if it.is_nearly_spent
        }
        new = [name for name in nearly if name not in self.state.warned]
        # If the state is not saved, the warning would be given again.
        if new and self.inputs.is_remembered:
            self.state.warned += tuple(new)
            self.state.waiting_note = words.nearly_spent(nearly[new[0]])
            self.answer.notice = words.nearly_spent_for_person([nearly[name] for name in new])

    def tell_way_on(self) -> None:
        """Tell the person why the agent has stopped, and how to go on."""
        standing = self.inputs.standing
        if standing.blocked and not (self.actor or self.state.was_told_way_on):
            self.state.was_told_way_on = True
            self.answer.notice = words.halted(standing.reason, self.inputs.way_on)

    def _ended_loop(self) -> str:
        """Give the loop for which this agent was ended, unless a person has since told it to go on."""
        if not (self.tracker.noted and self.inputs.ends_loops):
            self.state.ended.pop(self.actor, None)
        return self.state.ended.get(self.actor, "")

    def after_call(self) -> None:
        if self.actor in self.state.refusals and self.ends_batch:
            self.state.refusals[self.actor] = replace(self.state.refusals[self.actor], is_in_batch=False)
        self._give_waiting_note()
        if self._ended_loop() or not self.turn:
            return
        state, steps, tracker = self.state, self.turn.steps, self.tracker
        loop = tracker.new_loop(steps, state.loop_notes)
        self._follow_loop(tracker.pattern)
        if tracker.has_gone_on_too_long and self.inputs.ends_loops:
            reason = state.ended[self.actor] = words.long_loop(tracker.noted, REPEATS_TO_END)
            self.answer.ending = words.ending(reason)
            self._record_ending(reason)
        # Calls that we refused fail alike, and "try another way" is the last thing to say of those.
        elif loop and (not state.refusals or steps[loop.last].outcome == OK):
            state.loop_notes += 1
            self._note(words.loop_note(loop.pattern, loop.what))
            tracker.note(loop)

    def _follow_loop(self, pattern: str) -> None:
        """Record that a loop has begun or is over. A subagent's is over once its parent goes on."""
        if not self.actor:
            for kind, subagent in self.state.troubles:
                if kind == LOOP and subagent:
                    self.end_trouble(LOOP, subagent)
        if not pattern:
            self.end_trouble(LOOP, self.actor)
        elif (LOOP, self.actor) not in self.state.troubles:
            self._begin_trouble(LOOP, self.actor, pattern)

    def record_tests(self) -> None:
        if self.inputs.tested.is_sent_back and not self.inputs.standing.blocked:
            self._record(TESTS_SENT_BACK, "the tests fail on the files that this turn changed")
        elif self.inputs.tested.is_left_failing:
            self._record(TESTS_LEFT_FAILING, "the tests still fail, and the turn is sent back no more")

    def check_claim(self) -> None:
        """Send a turn back, once, if it ends with a false claim that the tests pass."""
        if not self.turn:
            return
        event, claims_green = self.event, _claims_green(self.event)
        claim = false_claim(self.turn.steps, event.final_text)
        turn = f"{self.actor} {self.tracker.prompt_at}"
        was_sent_back = event.sent_back or self.state.sent_back == turn
        if claim and claims_green and not was_sent_back and self.inputs.checks_claims:
            self.state.sent_back, text = turn, words.false_claim(claim.what)
            self.answer.send_back = words.from_tipstaff(text)
            self._record("sent_back", text)
            self._begin_trouble(FALSE_CLAIM, self.actor)
        elif (was_sent_back and not claims_green) or _last_test_run_passed(self.turn.steps):
            self.end_trouble(FALSE_CLAIM, self.actor)

    def _give_waiting_note(self) -> None:
        # If the state is not saved, the note would be given again.
        if self.state.waiting_note and self.inputs.is_remembered:
            self._note(self.state.waiting_note)
            self.state.waiting_note = ""

    def _note(self, text: str) -> None:
        self.answer.note = f"{self.answer.note}\n{words.from_tipstaff(text)}".lstrip()
        self._record("note", text)

    def _record_ending(self, reason: str) -> None:
        self._record("ended" if self.inputs.hooks.can_end_session else "refused", reason)
        self._begin_trouble(ENDED)

    def _record(self, kind: str, reason: str) -> None:
        intervention = GuardIntervention(
            at=self.inputs.now,
            session=self.event.session,
            agent=self.event.agent,
            kind=kind,
            reason=reason,
            subagent=self.actor,
        )
        self.state.unrecorded_interventions += (intervention,)

    def _begin_trouble(self, kind: str, subagent: str = "", pattern: str = "") -> None:
        """Let every machine know of a loop, a false claim or the session's end."""
        if (kind, subagent) not in self.state.troubles:
            self.state.troubles += ((kind, subagent),)
        self._record_trouble(kind, subagent, pattern, ongoing=True)

    def end_trouble(self, kind: str, subagent: str = "") -> None:
        if (kind, subagent) in self.state.troubles:
            self.state.troubles = tuple(it for it in self.state.troubles if it != (kind, subagent))
            self._record_trouble(kind, subagent, "", ongoing=False)

    def _record_trouble(self, kind: str, subagent: str, pattern: str, *, ongoing: bool) -> None:
        branch, meter = self.inputs.branch, self.state.meter
        trouble = Trouble(
            at=self.inputs.now,
            session=self.event.session,
            agent=self.event.agent,
            kind=kind,
            ongoing=ongoing,
            pattern=pattern,
            subagent=subagent,
            branch=branch,
            task_id=meter.target.task if meter.target and meter.target.branch == branch else "",
            worker=meter.worker,
        )
        self.state.unrecorded_troubles += (trouble,)


def _claims_green(event: HookEvent) -> bool:
    return marks.CLAIMS_GREEN in answer_step(event.final_text).marks


def _last_test_run_passed(steps: list[Step]) -> bool:
    runs = [step for step in steps if {marks.TESTS, marks.RED, marks.GREEN} & set(step.marks)]
    return bool(runs) and runs[-1].outcome == OK and marks.RED not in runs[-1].marks
