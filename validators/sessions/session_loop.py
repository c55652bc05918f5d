from collections.abc import Iterator, Sequence

from tipstaff.api import (
    Finding,
    Incident,
    Session,
    SessionElsewhere,
    Step,
    Trouble,
    last_turns,
    loops_in,
    session_finding,
)

_KIND = "session_loop"


def session_loop(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.is_over or not session.recent:
            continue
        if isinstance(session, SessionElsewhere):
            loops = [_recorded(trouble) for trouble in session.troubles if trouble.kind == _KIND]
        else:
            loops = [loop for loop in _loops(last_turns(session.steps)) if loop.evidence["ongoing"]]
        yield from _findings(session, loops)


def review(session: Session) -> Iterator[Finding]:
    """Reports every loop in a session of any age, those that were mended included."""
    return _findings(session, _loops(session.steps))


def _loops(steps: Sequence[Step]) -> list[Incident]:
    """Puts those that still go on last, so that the finding is about one of them."""
    return [
        Incident(it.what, (steps[it.first], steps[it.last]), {"pattern": it.pattern, "ongoing": it.ongoing})
        for it in sorted(loops_in(steps), key=lambda loop: loop.ongoing)
    ]


def _recorded(trouble: Trouble) -> Incident:
    pattern = f" ({trouble.pattern.replace('_', ' ')})" if trouble.pattern else ""
    return Incident(f"is in a loop{pattern}", trouble, {"pattern": trouble.pattern or None, "ongoing": True})


def _findings(session: Session, loops: list[Incident]) -> Iterator[Finding]:
    if not loops:
        return
    if not loops[-1].evidence["ongoing"]:
        fix = "none, as the agent got out of it"
    elif session.is_over:
        fix = "none, as the session is over"
    elif loops[-1].evidence["pattern"] == "busy_polling":
        fix = "tell the agent to sleep between its looks, or to use a command that waits"
    else:
        fix = "stop the agent, or tell it to try another way"
    yield session_finding(session, _KIND, loops, fix)
