"""Runs the session rules on the steps so far: notes on loops, their end, and claims that are sent back."""

from tipstaff.guard import words
from tipstaff.guard.loop_tracker import REPEATS_TO_END
from tipstaff.guard.recent_steps import RecentSteps
from tipstaff.guard.session import Session
from tipstaff.model.session import OK, Step
from tipstaff.model.troubles import FALSE_CLAIM, LOOP
from tipstaff.sessions import marks
from tipstaff.sessions.steps import answer_step


def is_still_ended(session: Session) -> bool:
    """For an agent that was ended in a loop. A person's next message lets it go on."""
    recent = RecentSteps(session)
    recent.save()
    return bool(recent.watch.noted and session.context.policy["guard.end_loops"])


def watch_for_loops(session: Session) -> None:
    state, recent = session.state, RecentSteps(session)
    loop = recent.watch.new_loop(recent.steps, state.loop_notes)
    _follow_loop(session, recent.watch.pattern)
    if recent.watch.has_gone_on_too_long and session.context.policy["guard.end_loops"]:
        reason = state.ended[session.event.subagent] = words.long_loop(recent.watch.noted, REPEATS_TO_END)
        session.end(reason)
    # Calls that we refused fail alike, and "try another way" is the last thing to say of those.
    elif loop and (not state.refusals or recent.steps[loop.last].outcome == OK):
        state.loop_notes += 1
        session.note(words.loop_note(loop.pattern, loop.what))
        recent.watch.note(loop)
    recent.save()


def _follow_loop(session: Session, pattern: str) -> None:
    """Record that a loop has begun or is over. A subagent's is over once its parent goes on."""
    actor, troubles = session.event.subagent, session.state.troubles
    if not actor:
        for subagent in [name for kind, name in troubles if kind == LOOP and name]:
            session.end_trouble(LOOP, subagent)
    if not pattern:
        session.end_trouble(LOOP, actor)
    elif (LOOP, actor) not in troubles:
        session.begin_trouble(LOOP, actor, pattern)


def check_claim(session: Session) -> None:
    from tipstaff.sessions.false_claims import false_claim

    event, state = session.event, session.state
    claims_green = marks.CLAIMS_GREEN in answer_step(event.final_text).marks
    may_send_back = claims_green and not event.sent_back
    if not (may_send_back or (FALSE_CLAIM, event.subagent) in state.troubles):
        return
    recent = RecentSteps(session)
    recent.wait_for_answer()
    recent.save()
    claim = false_claim(recent.steps, event.final_text)
    turn = f"{event.subagent} {recent.watch.prompt_at}"
    is_taken_back = not claims_green and (event.sent_back or state.sent_back == turn)
    if claim and may_send_back and state.sent_back != turn:
        state.sent_back = turn
        session.send_back(words.false_claim(claim.what))
        session.begin_trouble(FALSE_CLAIM, event.subagent)
    elif is_taken_back or _last_test_run_passed(recent.steps):
        session.end_trouble(FALSE_CLAIM, event.subagent)


def _last_test_run_passed(steps: list[Step]) -> bool:
    runs = [step for step in steps if {marks.TESTS, marks.RED, marks.GREEN} & set(step.marks)]
    return bool(runs) and runs[-1].outcome == OK and marks.RED not in runs[-1].marks
