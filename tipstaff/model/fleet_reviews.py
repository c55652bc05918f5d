"""Reviews that were given to the fleet's own workers. The rule and `act` must agree on them."""

from tipstaff.model.finding import FLEET
from tipstaff.model.times import EPOCH
from tipstaff.model.work import Review, Task, Work


def fleet_reviews(work: Work, task: Task) -> list[Review]:
    return [review for review in task.pending_reviews if work.is_fleet_agent(review.reviewer)]


def towards_redeploy(work: Work, task: Task) -> int:
    """What was assigned before a redeploy, or before a person stepped in, says nothing of today's fleet."""
    since = max(work.redeployed_at or EPOCH, work.reversals.get(("pause_fleet", FLEET), EPOCH))
    return sum(
        review.requested_at > since and not work.restarted_since(task, review.requested_at)
        for review in fleet_reviews(work, task)
    )
