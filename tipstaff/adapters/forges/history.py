"""What happened to one pull request, in either forge's terms, turned into attempts and reviews."""

from collections.abc import Callable, Iterable
from datetime import datetime

from msgspec import Struct

from tipstaff.adapters.forges.activity import Touch
from tipstaff.model.work import Attempt, PullRequest, Review

Checks = Callable[[str], list[str] | None]
"""Gives the result of each of a commit's checks, or None if they were not read."""
NO_VERDICT = ("neutral", "skipped")


class ReviewDecision(Struct):
    id: str
    reviewer: str
    outcome: str
    commit: str
    at: datetime
    standing: bool = True


class PullHistory(Struct, kw_only=True):
    decisions: list[ReviewDecision] = []
    requests: list[tuple[str, datetime]] = []
    """Every request for a review: of whom, and when."""
    pending: dict[str, datetime] = {}
    """The reviewers who are still awaited, and since when."""
    pushes: dict[str, datetime] = {}
    """When each commit arrived."""
    reopened_at: datetime | None = None
    ready_at: datetime | None = None
    """When it last stopped being a draft."""
    auto_merge: bool = False
    former_bases: list[str] = []
    touches: list[Touch] | None = None
    """None if the timeline was not read."""

    def last_request(self, reviewer: str, until: datetime | None = None) -> datetime | None:
        times = [at for name, at in self.requests if name == reviewer and (until is None or at <= until)]
        return max(times, default=None)


def checks_passed(results: Iterable[str]) -> bool | None:
    """Sums up results. It gives None if there are none, or some have not finished and none has failed."""
    counted = set(results) - {"", *NO_VERDICT}
    if counted - {"success", "pending"}:
        return False
    return True if counted == {"success"} else None


def fill_in(pull: PullRequest, history: PullHistory, checks: Checks) -> None:
    """Gives the pull request its attempts, reviews and checks."""
    head = pull.head
    decisions = sorted(history.decisions, key=lambda decision: decision.at)
    pull.pushed_at = max(history.pushes.values(), default=None)
    pull.reopened_at = history.reopened_at
    pull.auto_merge |= history.auto_merge
    pull.former_bases = tuple(history.former_bases)
    last_words = {decision.reviewer: decision for decision in decisions}
    pull.approved = any(last.outcome == "approved" and last.standing for last in last_words.values())
    pull.changes_requested_by = tuple(
        name for name, last in last_words.items() if last.outcome == "rejected" and last.standing
    )

    first_seen: dict[str, datetime] = {}
    for decision in decisions:
        first_seen.setdefault(decision.commit, decision.at)
    first_seen.setdefault(head, max(pull.pushed_at or pull.opened_at, pull.opened_at, *first_seen.values()))
    results = {commit: checks(commit) if commit else [] for commit in first_seen}
    passed = {commit: checks_passed(of_commit or ()) for commit, of_commit in results.items()}
    attempts = {
        commit: Attempt(
            number, min(history.pushes.get(commit, seen), seen), bool(passed[commit]), True, commit
        )
        for number, (commit, seen) in enumerate(first_seen.items(), 1)
    }
    pull.checks_passed = passed[head]
    pull.checks_running = passed[head] is None and "pending" in (results[head] or ())
    pull.checks_unread = results[head] is None
    pull.attempts = tuple(attempts.values())

    decided = [
        Review(
            f"{pull.subject}/{decision.id}",
            decision.reviewer,
            decision.reviewer,
            attempts[decision.commit].number,
            history.last_request(decision.reviewer, decision.at) or decision.at,
            decision.outcome,
            decision.at,
        )
        for decision in decisions
    ]
    # Nobody is waited for while the pull request is closed, or a draft.
    reviewable = max(at for at in (pull.opened_at, history.reopened_at, history.ready_at) if at)
    pending = [
        Review(f"{pull.subject}/{reviewer}", reviewer, reviewer, attempts[head].number, max(at, reviewable))
        for reviewer, at in history.pending.items()
    ]
    pull.reviews = (*decided, *pending)
