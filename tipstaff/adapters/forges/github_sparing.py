"""What can be left unread where GitHub's REST API must give the details of very many pull requests."""

from collections import Counter
from datetime import datetime

from tipstaff.adapters.forges.history import PullHistory
from tipstaff.model.policy import Policy
from tipstaff.model.work import PullRequest

_MOST_WAITING = 50
"""How many of the longest open have their checks read, to say what each needs next."""


class NeededDetails:
    """Which details the shipped rules can use, for a server where each costs a request."""

    def __init__(self, pulls: list[PullRequest], policy: Policy, now: datetime) -> None:
        per_task = Counter(pull.task for pull in pulls)
        self._with_siblings = {pull.number for pull in pulls if per_task[pull.task] > 1}
        self._idle_since = now - policy.minutes("judgement.human_review_minutes")
        self._abandoned_since = now - policy.minutes("judgement.abandoned_minutes")
        stuck_since = now - policy.minutes("judgement.stuck_minutes")
        waiting = [it for it in pulls if it.state == "open" and not it.draft and it.opened_at < stuck_since]
        self._waiting = {it.number for it in sorted(waiting, key=lambda it: it.opened_at)[:_MOST_WAITING]}
        self._fewest_rejections: int = min(
            policy["judgement.rejection_loop_attempts"], policy["judgement.gates_per_attempt"]
        )

    def timeline(self, pull: PullRequest, history: PullHistory) -> bool:
        """Tells whether the timeline can change a finding. `history` need hold only the reviews."""
        is_long_idle = _last_activity(pull) < self._abandoned_since and self._may_be_idle(pull, history)
        return not is_long_idle or pull.number in self._with_siblings

    def checked_commits(self, pull: PullRequest, history: PullHistory) -> set[str]:
        """Gives the commits whose checks can change a finding, or keep a duplicate open."""
        has_siblings = pull.number in self._with_siblings
        rejected = [decision.commit for decision in history.decisions if decision.outcome == "rejected"]
        commits = set(rejected) if has_siblings or len(rejected) >= self._fewest_rejections else set()
        is_contested = has_siblings and pull.state == "open"
        if is_contested or pull.number in self._waiting or self._may_be_idle(pull, history):
            commits.add(pull.head)
        return commits

    def _may_be_idle(self, pull: PullRequest, history: PullHistory) -> bool:
        awaits_nobody = pull.state == "open" and not (pull.draft or history.decisions or history.pending)
        return awaits_nobody and _last_activity(pull) < self._idle_since


def _last_activity(pull: PullRequest) -> datetime:
    return pull.updated_at or pull.opened_at
