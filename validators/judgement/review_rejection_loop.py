from collections.abc import Iterator

from tipstaff.api import Finding, Intervention, Policy, Review, Task, Work, command, counted, few


def review_rejection_loop(work: Work, policy: Policy) -> Iterator[Finding]:
    threshold = policy["judgement.rejection_loop_attempts"]
    for task in work.reviewed_tasks():
        rejections = _rejections_of_good_work(work, task)
        attempts = sorted({review.attempt for review in rejections})
        if len(attempts) < threshold:
            continue
        reviewers = sorted({review.reviewer for review in rejections})
        licenses = [Intervention("stop_task", task.id)]
        if task.owner and _still_spending(work, task, threshold):
            licenses.append(Intervention("hold_agent", task.owner))
        yield Finding(
            kind="review_rejection_loop",
            subject=task.id,
            title=task.title,
            message=f"{counted(len(attempts), 'attempt')} passed, were pushed, and were then rejected"
            f" by {few(reviewers)}" + (f"; {task.tokens:,} tokens so far" if task.tokens else ""),
            fix=f"land the work or mend the review; see {command('tipstaff tasks show', task.id)}",
            evidence={
                "title": task.title,
                "state": task.state,
                "owner": task.owner,
                "attempts": attempts,
                "reviews": [review.id for review in rejections],
                "rejected_by": reviewers,
                "tokens": task.tokens,
                "threshold": threshold,
            },
            licenses=tuple(licenses),
            cost=task.tokens,
        )


def _rejections_of_good_work(work: Work, task: Task) -> list[Review]:
    return [
        review
        for review in task.reviews
        if review.outcome == "rejected"
        and not work.is_person(review.reviewer)
        and (evidence := task.evidence_before(review))
        and evidence.passed
        and evidence.pushed
    ]


def _still_spending(work: Work, task: Task, threshold: int) -> bool:
    """Tells whether the owner has spent since the last rejection, with no new evidence to show for it."""
    owners_part = work.counted_for(task.owner, task)
    rejections = _rejections_of_good_work(work, owners_part) if owners_part else []
    if len({review.attempt for review in rejections}) < threshold:
        return False
    last = max(review.decided_at or review.requested_at for review in rejections)
    spent = any(entry.at >= last and entry.agent in (None, task.owner) for entry in task.spend)
    return spent and all(attempt.at <= last for attempt in task.attempts)
