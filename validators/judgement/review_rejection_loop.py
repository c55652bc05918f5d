from collections.abc import Iterator

from tipstaff.api import (
    EPOCH,
    Finding,
    Intervention,
    Policy,
    RejectedWork,
    Rejection,
    Rejections,
    Work,
    counted,
    few,
)


def review_rejection_loop(rejections: Rejections, policy: Policy) -> Iterator[Finding]:
    threshold = policy["judgement.rejection_loop_attempts"]
    for rejected in rejections.rejected:
        by_machines = [it for it in rejected.rejections if it.pushed and not it.by_person]
        attempts = _attempts(by_machines)
        if len(attempts) < threshold:
            continue
        task, reviewers = rejected.task, sorted({it.reviewer for it in by_machines})
        title, tokens = (task.title, task.tokens) if task else ("", 0)
        passed = "passed, were pushed," if all(it.recorded for it in by_machines) else "passed their tests,"
        firm = [it for it in by_machines if it.may_license]
        yield Finding(
            kind="review_rejection_loop",
            subject=rejected.subject,
            title=title,
            message=f"{counted(len(attempts), 'attempt')} {passed} and were then rejected"
            f" by {few(reviewers)}" + (f"; {tokens:,} tokens so far" if tokens else ""),
            fix=f"land the work or mend the review; {rejected.where_to_look}",
            evidence={
                "title": title,
                "state": task and task.state,
                "owner": task and task.owner,
                "attempts": attempts,
                "reviews": [it.review for it in by_machines],
                "rejected_by": reviewers,
                "tokens": tokens,
                "threshold": threshold,
            },
            licenses=tuple(_licenses(rejections.work, rejected, firm, threshold)),
            cost=tokens,
        )


def _attempts(rejections: list[Rejection]) -> list[int]:
    return sorted({it.attempt for it in rejections})


def _licenses(
    work: Work, rejected: RejectedWork, firm: list[Rejection], threshold: int
) -> Iterator[Intervention]:
    """Yields a stop, and a hold if the owner has spent since the last rejection with no new evidence."""
    task = rejected.task
    if not task or len(_attempts(firm)) < threshold:
        return
    yield Intervention("stop_task", task.id)
    if not task.owner or not work.counted_for(task.owner, task):
        return
    released_at = work.reversals.get(("hold_agent", task.owner), EPOCH)
    if len(_attempts([it for it in firm if it.at >= released_at])) < threshold:
        return
    last = max(it.at for it in firm)
    spent = any(entry.at >= last and entry.agent in (None, task.owner) for entry in task.spend)
    if spent and (rejected.last_evidence_at or last) <= last:
        yield Intervention("hold_agent", task.owner)
