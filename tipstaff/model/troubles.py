"""Trouble in a session, as its steps show it or as its guard has recorded it."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tipstaff.model.finding import Finding
from tipstaff.model.session import Session, Step
from tipstaff.model.times import EPOCH, format_time
from tipstaff.model.wording import command

LOOP = "session_loop"
FALSE_CLAIM = "false_success_claim"
ENDED = "session_ended"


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


class Incident(Struct):
    """One case of a trouble, in the words of the rule that found it."""

    what: str
    seen_in: tuple[Step, Step] | Trouble
    """Its first and last call, or what a guard recorded."""
    evidence: dict[str, Any] = {}
    """What the rule adds to the fields that every case has."""


def describe_agent(trouble: Trouble, session: Session) -> str:
    """Names the agent, its worker and its branch."""
    return _describe(session.agent, trouble.subagent, trouble.worker, trouble.branch or session.branch)


def session_finding(session: Session, kind: str, incidents: list[Incident], fix: str) -> Finding:
    """Makes one finding of a session's incidents. It says who and where for the last, and lists them all."""
    latest = incidents[-1]
    evidence: dict[str, Any] = {"agent": session.agent, "branch": session.branch, "task": session.task}
    if isinstance(latest.seen_in, Trouble):
        trouble = latest.seen_in
        message = f"{describe_agent(trouble, session)}: {latest.what}, as its guard recorded"
        evidence["branch"] = trouble.branch or session.branch
        evidence["task"] = trouble.task_id or session.task
        evidence["worker"] = trouble.worker or None
    else:
        first, last = latest.seen_in
        calls = (
            f"call {last.number}" if first.number == last.number else f"calls {first.number} to {last.number}"
        )
        others = f", and {len(incidents) - 1:,} more like it" if len(incidents) > 1 else ""
        who = _describe(session.agent, last.actor, "", session.branch)
        message = f"{who}: {latest.what} ({calls}{others})"
    return Finding(
        kind=kind,
        subject=session.id,
        message=message,
        fix=f"{fix}; see {command('tipstaff sessions show', session.id)}" if session.recent else fix,
        evidence=evidence | {"cases": [_case(it) for it in incidents]},
        cost=session.tokens,
    )


def _describe(agent: str, subagent: str, worker: str, branch: str | None) -> str:
    who = f"a subagent of {agent}" if subagent else agent
    return who + (f" ({worker})" if worker else "") + (f" on {branch}" if branch else "")


def _case(incident: Incident) -> dict[str, Any]:
    seen_in = incident.seen_in
    if isinstance(seen_in, Trouble):
        subagent, at, first_call, last_call = seen_in.subagent, seen_in.at, None, None
    else:
        first, last = seen_in
        subagent, at, first_call, last_call = last.actor, last.at, first.number, last.number
    return {
        "what": incident.what,
        "subagent": subagent or None,
        "first_call": first_call,
        "last_call": last_call,
        "at": None if at == EPOCH else format_time(at),
    } | incident.evidence
