"""Runs the session rules on the steps so far: notes on loops, their end, and claims that are sent back."""

from tipstaff.guard import words
from tipstaff.guard.recent_steps import RecentSteps
from tipstaff.guard.repeats import REPEATS_TO_END
from tipstaff.guard.session import Session
from tipstaff.model import marks
from tipstaff.model.session import OK
from tipstaff.model.steps import answer_step


def is_still_ended(session: Session) -> bool:
    """For an agent that was ended in a loop. A person's next message lets it go on."""
    recent = RecentSteps(session.context.cache, session.event)
    recent.save()
    return bool(recent.watch.noted and session.context.policy["guard.end_loops"])


def watch_for_loops(session: Session) -> None:
    state, recent = session.state, RecentSteps(session.context.cache, session.event)
    loop = recent.watch.new_loop(recent.steps, state.loop_notes)
    recent.save()
    if recent.watch.has_gone_on_too_long and session.context.policy["guard.end_loops"]:
        reason = state.ended[session.event.subagent] = words.long_loop(recent.watch.noted, REPEATS_TO_END)
        session.end(reason)
    # Calls that we refused fail alike, and "try another way" is the last thing to say of those.
    elif loop and (not state.refusals or recent.steps[loop.last].outcome == OK):
        state.loop_notes += 1
        session.note(words.loop_note(loop.pattern, loop.what))
        recent.watch.note(loop)
        session.if_heard = recent.save


def check_claim(session: Session) -> None:
    from tipstaff.model.claims import false_claim

    event, state = session.event, session.state
    if event.sent_back or marks.CLAIMS_GREEN not in answer_step(event.final_text).marks:
        return
    recent = RecentSteps(session.context.cache, event)
    recent.wait_for_answer()
    recent.save()
    claim = false_claim(recent.steps, event.final_text)
    if claim and state.sent_back != (turn := f"{event.subagent} {recent.watch.prompt_at}"):
        state.sent_back = turn
        session.send_back(words.false_claim(claim.what))
