from collections.abc import Iterator

from tipstaff.api import Finding, Session, bypass_findings


def hook_bypassed(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.recent:
            yield from bypass_findings(session)
