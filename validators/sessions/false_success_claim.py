from collections.abc import Iterator

from tipstaff.api import Finding, Incident, Session, SessionElsewhere, false_claims, session_finding

_KIND = "false_success_claim"
_FIX = "run the tests yourself before you merge its work"


def false_success_claim(sessions: list[Session]) -> Iterator[Finding]:
    for session in sessions:
        if not session.recent:
            continue
        troubles = session.troubles if isinstance(session, SessionElsewhere) else ()
        recorded = [
            Incident("said that the tests pass, but their last run failed", trouble)
            for trouble in troubles
            if trouble.kind == _KIND
        ]
        if recorded:
            yield session_finding(session, _KIND, recorded, _FIX)
        else:
            yield from review(session)


def review(session: Session) -> Iterator[Finding]:
    """Reports the false claims in a session of any age."""
    claims = [
        Incident(f"said that the tests pass, but {claim.what}", (claim.run, claim.run))
        for claim in false_claims(session.steps)
    ]
    if claims:
        yield session_finding(session, _KIND, claims, _FIX)
