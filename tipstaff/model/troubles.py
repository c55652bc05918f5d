"""What a session's guard has recorded about its loops, its false claims and its end."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from tipstaff.model.finding import Finding
from tipstaff.model.session import Session
from tipstaff.model.times import format_time
from tipstaff.model.wording import command

LOOP = "session_loop"
FALSE_CLAIM = "false_success_claim"
ENDED = "session_ended"

_FIXES = {
    LOOP: "stop the agent, or tell it to try another way",
    FALSE_CLAIM: "run the tests yourself before you merge its work",
}


class Trouble(Struct, kw_only=True):
    """One `session.trouble` event: a trouble has begun, or is over. It holds none of the agent's words."""

    at: datetime
    session: str
    agent: str
    kind: str
    ongoing: bool = True
    pattern: str = ""
    """Which kind of loop it is."""
    subagent: str = ""
    branch: str = ""
    task_id: str = ""
    worker: str = ""


class SessionElsewhere(Session, kw_only=True):
    """A session whose latest work is in no log here. Only its guard can tell how it stands."""

    troubles: tuple[Trouble, ...] = ()
    """Those that are not over, oldest first."""


def describe_agent(trouble: Trouble, session: Session) -> str:
    """Name the agent, its worker and its branch."""
    agent = f"a subagent of {session.agent}" if trouble.subagent else session.agent
    branch = trouble.branch or session.branch
    return agent + (f" ({trouble.worker})" if trouble.worker else "") + (f" on {branch}" if branch else "")


def recorded_findings(session: SessionElsewhere, kind: str) -> Iterator[Finding]:
    """Give one finding for the session's troubles of this kind, about the latest."""
    if not (troubles := [it for it in session.troubles if it.kind == kind]):
        return
    latest = troubles[-1]
    cases = [
        {"what": _what(it), "subagent": it.subagent or None, "at": format_time(it.at)}
        | {"first_call": None, "last_call": None}
        | ({"pattern": it.pattern or None, "ongoing": True} if kind == LOOP else {})
        for it in troubles
    ]
    yield Finding(
        kind=kind,
        subject=session.id,
        message=f"{describe_agent(latest, session)}: {_what(latest)}, as its guard recorded",
        fix=f"{_FIXES[kind]}; see {command('tipstaff sessions show', session.id)}",
        evidence={
            "agent": session.agent,
            "branch": latest.branch or session.branch,
            "task": latest.task_id or session.task,
            "worker": latest.worker or None,
            "cases": cases,
        },
        cost=session.tokens,
    )


def _what(trouble: Trouble) -> str:
    if trouble.kind == FALSE_CLAIM:
        return "said that the tests pass, but their last run failed"
    return "is in a loop" + (f" ({trouble.pattern.replace('_', ' ')})" if trouble.pattern else "")
