from collections.abc import Iterator

from tipstaff.api import Finding, Session, SessionElsewhere, loop_findings, recorded_findings


def session_loop(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.recent and isinstance(session, SessionElsewhere):
            yield from recorded_findings(session, "session_loop")
        elif session.recent:
            yield from loop_findings(session, only_ongoing=True)
