"""The hub's answers, as far as we read them, and the records that are made of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import Unavailable
from tipstaff.formats.jsonl import value_at
from tipstaff.model.audit import AuditEntry
from tipstaff.model.times import EPOCH, parse_time
from tipstaff.model.work import IN_REVIEW, STATES, Agent, Attempt, Project, Review, Spend, Task

SOURCE = "mac"
_PASSED = ("complete", "completed", "passed", "pass", "success", "succeeded", "verified", "ok")
_UNDER_WAY = ("verifying", "running", "in_progress", "started")
_NO_DEADLINE = datetime.max.replace(tzinfo=UTC)
_OUTCOMES = dict.fromkeys(("pending", *_UNDER_WAY)) | {
    "approved": "approved",
    "rejected": "rejected",
    "changes_requested": "rejected",
}


class HubTask(Struct):
    id: str
    state: str
    title: str | None = None
    project: str | None = None
    dependencies: list[str] | None = None
    owner_agent_id: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    metadata: Any = None


class HubTransition(Struct):
    created_at: str
    from_state: str | None = None
    to_state: str | None = None


class Evidence(Struct):
    id: str = ""
    created_at: str | None = None
    metadata: Any = None


class HubReview(Struct):
    id: str
    status: str
    reviewer_agent_id: str | None = None
    evidence_id: str | None = None
    created_at: str | None = None
    completed_at: str | None = None


class Publication(Struct):
    status: str = ""
    created_at: str | None = None


class Figures(Struct):
    total_tokens: int | None = None


class Profile(Struct):
    kpis: Figures | None = None


class HubTaskDetail(Struct):
    task: HubTask
    history: list[HubTransition] | None = None
    evidence: list[Evidence] | None = None
    reviews: list[HubReview] | None = None
    publications: list[Publication] | None = None
    profile: Profile | None = None


class HubAgent(Struct):
    id: str
    resources: Any = None
    dispatch_hold: bool | None = None
    dispatch_hold_reason: str | None = None


class HubProject(Struct):
    project: str | None
    project_id: Any = None
    metadata: Any = None


class Routes(Struct):
    paths: dict[str, dict[str, Any]]


def _time(text: str | None) -> datetime | None:
    return parse_time(text) if text else None


@contextmanager
def _checking_times(task_id: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Unavailable(f"the hub gave {task_id} a time that cannot be read: {error}") from None


def agent_of(row: HubAgent) -> Agent:
    hold = (row.dispatch_hold_reason or "") if row.dispatch_hold else None
    return Agent(row.id, SOURCE, virtual=bool(value_at(row.resources, "virtual")), hold=hold)


def project_of(row: HubProject) -> Project:
    pause = "" if value_at(row.metadata, "dispatch_paused") else None
    return Project(
        row.project or "", SOURCE, registered=row.project_id is not None, pause=pause, keeps_reason=False
    )


def task_of(row: HubTask) -> Task:
    """Makes a task of what the listing shows.

    A note refreshes `updated_at`, so an age taken from it is never too high.
    """
    settled = value_at(row.metadata, "dependency_policy", "join") == "all_settled"
    with _checking_times(row.id):
        created, updated = _time(row.created_at), _time(row.updated_at)
    return Task(
        row.id,
        SOURCE,
        row.state if row.state in STATES else "unknown",
        row.title or "",
        updated_at=updated,
        state_since=updated,
        depends_on=tuple(dict.fromkeys(row.dependencies or ())),
        owner=row.owner_agent_id or None,
        status=row.state,
        created_at=created,
        project=row.project,
        join="all_settled" if settled else "all_success",
    )


def detailed_task_of(detail: HubTaskDetail) -> Task:
    task = task_of(detail.task)
    with _checking_times(task.id):
        _add_details(task, detail)
    return task


def _add_details(task: Task, detail: HubTaskDetail) -> None:
    _follow_history(task, detail.history or [])
    undated = task.state_since or task.created_at or EPOCH
    attempts = _attempts(detail)
    task.attempts = tuple(attempts.values())
    reviews = [_review(review, attempts, undated) for review in detail.reviews or ()]
    if _is_being_verified(detail):
        for review in reviews:
            review.verifying_until = None if review.outcome else _NO_DEADLINE
    task.reviews = tuple(sorted(reviews, key=lambda review: review.requested_at))
    published = [one for one in detail.publications or () if one.status == "published"]
    task.published_at = max((_time(one.created_at) or undated for one in published), default=None)
    figures = detail.profile.kpis if detail.profile else None
    if figures and figures.total_tokens:
        task.spend = (Spend(_spent_at(task, undated), figures.total_tokens, agent=task.owner),)


def _is_being_verified(detail: HubTaskDetail) -> bool:
    """Tells whether the hub shows a verification under way. Most versions know it only in their memory."""
    newest = max(
        reversed(detail.evidence or []), key=lambda one: _time(one.created_at) or EPOCH, default=None
    )
    statuses = [review.status for review in detail.reviews or ()]
    statuses.append(str(value_at(newest.metadata, "verification", "status")) if newest else "")
    return any(status.lower() in _UNDER_WAY for status in statuses)


def is_approved(task: Task) -> bool:
    """Tells whether its latest attempt has an approval that no later rejection or restart has voided."""
    decided = [review for review in task.reviews if review.outcome in ("approved", "rejected")]
    if not decided:
        return False
    last = max(decided, key=lambda review: (review.decided_at, review.outcome == "approved"))
    is_outdated = any(attempt.number > last.attempt > 0 and attempt.pushed for attempt in task.attempts)
    was_lost = task.restarted_at and last.decided_at and last.decided_at < task.restarted_at
    return last.outcome == "approved" and not (was_lost or (is_outdated and task.state not in IN_REVIEW))


def _follow_history(task: Task, history: list[HubTransition]) -> None:
    changes = [(_time(change.created_at) or EPOCH, change) for change in history if change.to_state]
    state = since = None
    for at, change in sorted(changes, key=lambda pair: pair[0]):
        before, state = change.from_state or state, change.to_state
        stays = before == state or (before in IN_REVIEW and state in IN_REVIEW)
        if not stays or since is None:
            since = at
        if before == "stopped" and not stays:
            task.restarted_at = at
    if state == task.state or (state in IN_REVIEW and task.state in IN_REVIEW):
        task.state_since = since


def _spent_at(task: Task, undated: datetime) -> datetime:
    """Dates the hub's one undated total. It alone shows nothing to be new since a restart."""
    if task.restarted_at:
        return task.restarted_at - timedelta(microseconds=1)
    return (task.updated_at if task.state in ("claimed", "running") else None) or undated


def with_spend_since_restart(task: Task, audit: list[AuditEntry]) -> Task:
    """Splits the total at a restart.

    Our own stops recorded the tokens counted by then, so what it has gained is new.
    """
    stops = [entry for entry in audit if (entry.action, entry.target) == ("stop_task", task.id)]
    counts = [
        stop.evidence.get("tokens")
        for stop in stops
        if stop.took_effect and stop.reversed_by in ("", "person")
    ]
    if not counts or not all(isinstance(count, int) for count in counts):
        return task
    (total,) = task.spend
    before = min(sum(filter(None, counts)), total.tokens)
    since = replace(total, at=task.updated_at or total.at, tokens=total.tokens - before)
    return replace(task, spend=(replace(total, tokens=before), since)) if since.tokens else task


def _attempts(detail: HubTaskDetail) -> dict[str, Attempt]:
    """Lists attempts by the id of their evidence.

    A log, or a reviewer's verdict, is evidence too, but no attempt.
    """
    first_review = {review.evidence_id: review.created_at for review in reversed(detail.reviews or ())}
    dated = [
        (_time(one.created_at or first_review.get(one.id)) or EPOCH, one) for one in detail.evidence or ()
    ]
    attempts: dict[str, Attempt] = {}
    for at, evidence in sorted(dated, key=lambda pair: pair[0]):
        verification = value_at(evidence.metadata, "verification")
        if not isinstance(verification, dict) or verification.get("evidence_type") == "review_verdict":
            continue
        tests = verification.get("tests")
        codes = [value_at(test, "returncode") for test in tests] if isinstance(tests, list) else []
        status = str(verification.get("status") or "").lower()
        if status in _UNDER_WAY:
            continue
        passed = (status in _PASSED if status else 0 in codes) and all(code in (0, None) for code in codes)
        pushed = value_at(verification, "repo", "pushed") is True
        number = len(attempts) + 1
        attempts[evidence.id or str(number)] = Attempt(number, at, passed, pushed)
    return attempts


def _review(row: HubReview, attempts: dict[str, Attempt], undated: datetime) -> Review:
    requested = _time(row.created_at or row.completed_at) or undated
    earlier = [attempt for attempt in attempts.values() if attempt.at <= requested]
    attempt = attempts.get(row.evidence_id or "") or (earlier[-1] if earlier else None)
    outcome = _OUTCOMES.get(row.status.lower(), "retracted")
    decided = (_time(row.completed_at) or requested) if outcome else None
    reviewer = row.reviewer_agent_id or "unassigned"
    return Review(row.id, reviewer, reviewer, attempt.number if attempt else 0, requested, outcome, decided)
