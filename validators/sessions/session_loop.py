from collections.abc import Iterator

from tipstaff.api import Finding, Session, loop_findings


def session_loop(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.recent:
            yield from loop_findings(session, only_ongoing=True)
