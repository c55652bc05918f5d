"""Gives each task what pull requests and the trunk show of it."""

from datetime import datetime

from msgspec.structs import replace

from tipstaff.model.work import IN_REVIEW, Attempt, PullRequest, Review, Task, Work

_MAY_ENTER_REVIEW = IN_REVIEW | {"open", "claimed", "running"}


def add_publications(work: Work, publications: dict[str, datetime]) -> None:
    for task_id, at in publications.items():
        _publish(work, task_id, at)


def _publish(work: Work, task_id: str, at: datetime) -> None:
    task = work.tasks.get(task_id)
    if task and (task.published_at is None or task.published_at < at):
        work.tasks[task_id] = replace(task, published_at=at)


def add_pull_requests(work: Work) -> None:
    owned: dict[str, list[PullRequest]] = {}
    for pull in work.pull_requests:
        if pull.task and pull.state != "closed":
            owned.setdefault(pull.task, []).append(pull)
    for task_id, pulls in owned.items():
        for pull in pulls:
            if pull.state == "merged":
                _publish(work, task_id, pull.merged_at or pull.opened_at)
        task = work.tasks[task_id]
        # A source that keeps reviews itself would have them counted twice.
        if task.live and not task.reviews and any(pull.reviews for pull in pulls):
            work.tasks[task_id] = _with_reviews(task, pulls, not work.vouched(task.source).reviews)


def _with_reviews(task: Task, pulls: list[PullRequest], from_tracker: bool) -> Task:
    attempts: list[Attempt] = []
    reviews: list[Review] = []
    for pull in pulls:
        offset = max((attempt.number for attempt in attempts), default=0)
        # A commit passed or failed whenever its checks happened to finish.
        attempts += [
            replace(attempt, number=attempt.number + offset, at=_before(attempt, pull))
            for attempt in pull.attempts
        ]
        awaited = pull.state == "open" and not pull.draft
        reviews += [replace(r, attempt=r.attempt + offset) for r in pull.reviews if r.outcome or awaited]
    task = replace(task, attempts=tuple(attempts), reviews=tuple(reviews))
    if from_tracker and task.pending_reviews and task.state in _MAY_ENTER_REVIEW:
        task.state = "reviewing"
        task.state_since = min(review.requested_at for review in task.pending_reviews)
    return task


def _before(attempt: Attempt, pull: PullRequest) -> datetime:
    decisions = (review.decided_at for review in pull.reviews if review.attempt == attempt.number)
    return min([attempt.at, *filter(None, decisions)])
