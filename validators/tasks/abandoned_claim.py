from collections.abc import Iterator
from datetime import datetime

from tipstaff.api import AbandonedClaim, Finding, Intervention, Policy, counted, few, format_age, format_time


def abandoned_claim(
    abandoned_claims: list[AbandonedClaim], policy: Policy, now: datetime
) -> Iterator[Finding]:
    limit = policy["judgement.abandoned_minutes"]
    for claim in abandoned_claims:
        task, sign = claim.task, claim.last_sign
        if sign is None:
            continue
        idle, last_at = now - sign.at, format_time(sign.at)
        held = f"{task.state}, held by {task.owner}," if task.owner else task.state
        last = sign.what if sign.task == task.id else f"{sign.what}, in its subtask {sign.task}"
        yield Finding(
            kind="abandoned_claim",
            subject=task.id,
            title=task.title,
            message=f"{held} with no sign of life for {format_age(idle)}; the last, on {last_at[:10]}, "
            f"was {last}",
            fix=claim.release_command or "resume it, or hand it back so that another can take it",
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
            licenses=(Intervention("stop_task", task.id),),
            cost=task.tokens if task.spend else 0,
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
