from collections.abc import Iterator

from tipstaff.api import FLEET, Finding, Intervention, Policy, Work, few, fleet_reviews, towards_redeploy

_REDEPLOY = tuple(Intervention(verb, FLEET) for verb in ("pause_fleet", "redeploy", "resume_fleet"))


def semantic_reviewer_still_assigned(work: Work, policy: Policy) -> Iterator[Finding]:
    assigned = [(task, reviews) for task in work.reviewed_tasks() if (reviews := fleet_reviews(work, task))]
    recent = {task.id: towards_redeploy(work, task) for task, _ in assigned}
    total, threshold = sum(recent.values()), policy["judgement.semantic_reviews_for_redeploy"]
    for task, reviews in assigned:
        reviewers = sorted({review.reviewer for review in reviews})
        overruled = all(work.restarted_since(task, review.requested_at) for review in reviews)
        stop = () if overruled else (Intervention("stop_task", task.id),)
        systemic = total >= threshold and recent[task.id] > 0
        yield Finding(
            kind="semantic_reviewer_still_assigned",
            subject=task.id,
            title=task.title,
            message=f"its review is assigned to {few(reviewers)}, of the fleet"
            + (f"; {total:,} such reviews point to the deployment" if systemic else ""),
            fix="retract the review, and deploy a version that assigns none to the fleet",
            evidence={
                "title": task.title,
                "state": task.state,
                "reviews": [review.id for review in reviews],
                "reviewers": reviewers,
                "towards_redeploy": recent[task.id],
                "needed_for_redeploy": threshold,
            },
            licenses=stop + (_REDEPLOY if systemic else ()),
            cost=task.tokens,
        )
