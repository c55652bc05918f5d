from collections.abc import Iterator

from tipstaff.api import Finding, Session, claim_findings


def false_success_claim(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if session.recent:
            yield from claim_findings(session)
