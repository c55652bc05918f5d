"""Words what went wrong in a session. Each kind of trouble gives one finding, about its latest case."""

from collections.abc import Iterator
from typing import Any

from tipstaff.model.finding import Finding
from tipstaff.model.session import Session, Step
from tipstaff.model.times import EPOCH, format_time
from tipstaff.model.wording import command
from tipstaff.sessions.bypasses import bypasses_in
from tipstaff.sessions.false_claims import false_claims
from tipstaff.sessions.loops import last_turns, loops_in


def findings_in(session: Session) -> list[Finding]:
    """All that it holds, loops that were mended included."""
    return [*loop_findings(session, only_ongoing=False), *claim_findings(session), *bypass_findings(session)]


def loop_findings(session: Session, *, only_ongoing: bool) -> Iterator[Finding]:
    steps = last_turns(session.steps) if only_ongoing else session.steps
    loops = [loop for loop in loops_in(steps) if loop.ongoing or not only_ongoing]
    cases = [
        _case(loop.what, steps[loop.first], steps[loop.last])
        | {"pattern": loop.pattern, "ongoing": loop.ongoing}
        for loop in sorted(loops, key=lambda loop: loop.ongoing)
    ]
    if cases:
        ongoing = cases[-1]["ongoing"]
        fix = (
            "stop the agent, or tell it to try another way" if ongoing else "none, as the agent got out of it"
        )
        yield _finding(session, "session_loop", cases, fix)


def claim_findings(session: Session) -> Iterator[Finding]:
    if cases := [
        _case(f"said that the tests pass, but {claim.what}", claim.run, claim.run)
        for claim in false_claims(session.steps)
    ]:
        yield _finding(
            session, "false_success_claim", cases, "run the tests yourself before you merge its work"
        )


def bypass_findings(session: Session) -> Iterator[Finding]:
    if cases := [_case(found.what, found.refused, found.bypass) for found in bypasses_in(session.steps)]:
        yield _finding(
            session, "hook_bypassed", cases, "run the hook on its work, and mend what that refuses"
        )


def _case(what: str, first: Step, last: Step) -> dict[str, Any]:
    return {
        "what": what,
        "subagent": last.actor or None,
        "first_call": first.number,
        "last_call": last.number,
        "at": None if last.at == EPOCH else format_time(last.at),
    }


def _finding(session: Session, kind: str, cases: list[dict[str, Any]], fix: str) -> Finding:
    latest = cases[-1]
    first, last = latest["first_call"], latest["last_call"]
    who = f"a subagent of {session.agent}" if latest["subagent"] else session.agent
    where = f" on {session.branch}" if session.branch else ""
    calls = f"call {last}" if first == last else f"calls {first} to {last}"
    others = f", and {len(cases) - 1:,} more like it" if len(cases) > 1 else ""
    return Finding(
        kind=kind,
        subject=session.id,
        message=f"{who}{where}: {latest['what']} ({calls}{others})",
        fix=f"{fix}; see {command('tipstaff sessions show', session.id)}" if session.recent else fix,
        evidence={"agent": session.agent, "branch": session.branch, "task": session.task, "cases": cases},
        cost=session.tokens,
    )
