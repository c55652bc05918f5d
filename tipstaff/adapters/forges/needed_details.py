"""Which details of a pull request the shipped rules can use, for a server where each costs a request."""

from collections import Counter
from datetime import datetime

from tipstaff.adapters.forges.history import History
from tipstaff.model.policy import Policy
from tipstaff.model.work import PullRequest
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_VALIDATORS


def has_only_shipped_validators(context: Context) -> bool:
    """Tells whether the details that rules use are known. Anyone else's validator may use them all."""
    return not (context.registry.packs or context.configuration.files(OWN_VALIDATORS))


class NeededDetails:
    def __init__(self, pulls: list[PullRequest], policy: Policy, now: datetime) -> None:
        per_task = Counter(pull.task for pull in pulls)
        self._with_siblings = {pull.number for pull in pulls if per_task[pull.task] > 1}
        self._idle_since = now - policy.minutes("judgement.human_review_minutes")
        self._abandoned_since = now - policy.minutes("judgement.abandoned_minutes")
        self._fewest_rejections: int = min(
            policy["judgement.rejection_loop_attempts"], policy["judgement.gates_per_attempt"]
        )

    def timeline(self, pull: PullRequest, history: History) -> bool:
        """Tells whether the timeline can change a finding. `history` need hold only the reviews."""
        is_long_idle = _last_activity(pull) < self._abandoned_since and self._may_be_idle(pull, history)
        return not is_long_idle or pull.number in self._with_siblings

    def checked_commits(self, pull: PullRequest, history: History) -> set[str]:
        """Gives the commits whose checks can change a finding, or keep a duplicate open."""
        has_siblings = pull.number in self._with_siblings
        rejected = [decision.commit for decision in history.decisions if decision.outcome == "rejected"]
        commits = set(rejected) if has_siblings or len(rejected) >= self._fewest_rejections else set()
        if (has_siblings and pull.state == "open") or self._may_be_idle(pull, history):
            commits.add(pull.head)
        return commits

    def _may_be_idle(self, pull: PullRequest, history: History) -> bool:
        awaits_nobody = pull.state == "open" and not (pull.draft or history.decisions or history.pending)
        return awaits_nobody and _last_activity(pull) < self._idle_since


def _last_activity(pull: PullRequest) -> datetime:
    return pull.updated_at or pull.opened_at
