from collections.abc import Iterator
from datetime import datetime, timedelta

from tipstaff.api import (
    EPOCH,
    AbandonedClaim,
    Finding,
    Intervention,
    Policy,
    PullStep,
    counted,
    few,
    format_age,
    format_time,
    without_copies,
)


def abandoned_claim(
    abandoned_claims: list[AbandonedClaim], policy: Policy, now: datetime
) -> Iterator[Finding]:
    yield from without_copies(_findings(abandoned_claims, policy["judgement.abandoned_minutes"], now))
    if left := [claim.task.id for claim in abandoned_claims if claim.repeats == "tracker"]:
        yield Finding(
            level="SKIP",
            kind="claims_left_behind",
            subject=left[0],
            message=f"{counted(len(left), 'stale claim')} not listed, because the whole tracker was left "
            f"behind: {few(left)}",
            evidence={"tasks": left},
        )
    if undated := [claim.task.id for claim in abandoned_claims if claim.last_sign is None]:
        yield Finding(
            level="SKIP",
            kind="claim_undated",
            subject=undated[0],
            message=f"{counted(len(undated), 'claim')} cannot be judged, for lack of a time: {few(undated)}",
            fix="update each in its tracker",
            evidence={"tasks": undated},
        )


def _findings(claims: list[AbandonedClaim], limit: float, now: datetime) -> Iterator[Finding]:
    for claim in claims:
        task, sign = claim.task, claim.last_sign
        if sign is None or claim.repeats:
            continue
        idle, last_at = now - sign.at, format_time(sign.at)
        state = f"{task.state} on {claim.made_on}" if claim.made_on else task.state
        held = f"{state}, held by {task.owner}," if task.owner else state
        last = sign.what if sign.task == task.id else f"{sign.what}, in its subtask {sign.task}"
        # In this checkout a claim that was made elsewhere is an open task, with nothing to stop.
        # A bot's comment is no sign of life, but it may be the agent's own, so it holds `act` back.
        may_stop = not claim.made_on and now - (task.touched_at or EPOCH) >= timedelta(minutes=limit)
        finding = Finding(
            kind="abandoned_claim",
            subject=task.id,
            title=task.title,
            message=f"{held} with no sign of life for {format_age(idle)}; the last, on {last_at[:10]}, "
            f"was {last}",
            fix=_advice(claim),
            evidence={
                "task": task.id,
                "state": task.state,
                "owner": task.owner,
                "last_sign": last,
                "last_sign_at": last_at,
                "idle_minutes": int(idle.total_seconds() // 60),
                "abandoned_minutes": limit,
                "time_source": task.time_source or task.source,
            },
            paths=(task.path,) if task.path else (),
            line=task.line,
            licenses=(Intervention("stop_task", task.id),) if may_stop else (),
            cost=task.tokens if task.spend else 0,
        )
        if steps := claim.pull_steps:
            finding.message += "".join(f"; {step.summary}" for step in steps)
            finding.evidence["pull_requests"] = {step.pull.subject: step.next for step in steps}
            if (step := _most_pressing(steps)).cause == "conflict":
                finding.stands_for = (("idle_pull_request", step.pull.subject),)
                if not step.pull.fork:
                    finding.stands_for += (("conflicts_with_base", step.pull.branch),)
        elif claim.off_trunk:
            finding.message += "".join(f"; {it.subject} {it.whereabouts}" for it in claim.off_trunk)
            finding.evidence["off_trunk"] = [pull.number for pull in claim.off_trunk]
        elif claim.may_be_in_review:
            finding.message += f"; {claim.may_be_in_review} is pushed, and pull requests were not read"
            finding.evidence["may_be_in_review"] = claim.may_be_in_review
        if claim.landed and not steps:
            finding.message += f"; {claim.landed}"
            finding.evidence["landed"] = claim.landed
        if claim.made_on:
            finding.evidence["made_on"] = claim.made_on
        yield finding


def _most_pressing(steps: list[PullStep]) -> PullStep:
    return min(steps, key=lambda step: step.next == "wait")


def _advice(claim: AbandonedClaim) -> str:
    """Gives the fix. A second command stands in a comment, so that the whole can be pasted."""
    if claim.pull_steps:
        return _most_pressing(claim.pull_steps).fix
    if claim.off_trunk and (off := claim.off_trunk[0].off_trunk):
        return off.advice
    if claim.may_be_in_review:
        return f"finish {claim.may_be_in_review}, which may have an open pull request; see tipstaff branches"
    release, close = claim.release_command, claim.close_command
    if claim.made_on and not claim.landed:
        return f"resume the work on {claim.made_on}, land it and close the task, or discard that claim"
    if claim.landed:
        if close and release:
            return f"{close}  # or, if work remains: {release}"
        return close or "close it; or, if work remains, resume it or hand it back"
    if close and release:
        return f"{release}  # or, if it is finished: {close}"
    return release or "resume it, hand it back so that another can take it, or close it if it is finished"
