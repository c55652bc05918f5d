from collections.abc import Iterator

from tipstaff.api import Finding, Session, SessionElsewhere, claim_findings, recorded_findings


def false_success_claim(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if not session.recent:
            continue
        recorded: list[Finding] = []
        if isinstance(session, SessionElsewhere):
            recorded += recorded_findings(session, "false_success_claim")
        yield from recorded or claim_findings(session)
