"""Turns events, in order of time and arrival, into records.

Each fold gathers first and links afterwards, so that a decision may precede its request.
"""

from collections.abc import Iterable
from datetime import datetime

from tipstaff.model.events import Event, time_of
from tipstaff.model.work import (
    IN_REVIEW,
    LEDGER,
    UNDECLARED,
    Agent,
    Attempt,
    Project,
    PullRequest,
    Review,
    Spend,
    Task,
)

SUMMARY_VERSION = 3
"""Raise it when a fold, a field that it reads or its record's layout changes: summaries are then rebuilt."""


def fold_task(task_id: str, events: Iterable[Event]) -> Task | None:
    """Gives the task, or None if no event is one that we know."""
    task = Task(task_id, LEDGER, "open", status=UNDECLARED)
    attempts: list[Attempt] = []
    reviews: dict[str, Review] = {}
    review_updates: list[tuple[datetime, Event]] = []
    spend: list[Spend] = []
    known = False
    for event in events:
        at = task.updated_at = time_of(event)
        match event["event"]:
            case "task.created":
                _create(task, at, event)
            case "task.state":
                _change_state(task, at, event)
            case "evidence.recorded":
                attempts.append(Attempt(event["attempt"], at, event["passed"], event["pushed"]))
            case "review.requested":
                reviewer = event["reviewer"]
                gate = event.get("gate") or reviewer
                reviews[event["review"]] = Review(event["review"], reviewer, gate, event["attempt"], at)
            case "review.decided" | "verification.started" | "verification.ended":
                review_updates.append((at, event))
            case "usage.recorded":
                tokens = event["input_tokens"] + event["output_tokens"]
                spend.append(
                    Spend(at, tokens, event.get("cache_read_tokens") or 0, event.get("agent") or None)
                )
            case "publication.recorded":
                task.published_at = at
            case _:
                continue
        known = True
    for at, event in review_updates:
        if review := reviews.get(event["review"]):
            _update_review(review, at, event)
    task.attempts = tuple(attempts)
    task.reviews = tuple(reviews.values())
    task.spend = tuple(spend)
    return task if known else None


def _create(task: Task, at: datetime, event: Event) -> None:
    task.status = ""
    task.created_at = task.created_at or at
    task.state_since = task.state_since or at
    task.title = event.get("title") or task.title
    task.project = event.get("project") or task.project
    task.join = event.get("join") or task.join
    if event.get("depends_on") is not None:
        task.depends_on = tuple(dict.fromkeys(event["depends_on"]))


def _change_state(task: Task, at: datetime, event: Event) -> None:
    state = event["state"]
    stays = state == task.state or (state in IN_REVIEW and task.state in IN_REVIEW)
    if not stays or task.state_since is None:
        task.state_since = at
    if task.state == "stopped" and not stays:
        task.restarted_at = at
    task.state, task.status = state, ""
    task.owner = event.get("agent") or task.owner


def _update_review(review: Review, at: datetime, event: Event) -> None:
    if event["event"] == "review.decided":
        review.outcome, review.decided_at = event["outcome"], at
    elif event["event"] == "verification.started":
        review.verifying_until = time_of({"ts": event["expires_at"]})
    else:
        review.verifying_until = None


def fold_agents(events: Iterable[Event]) -> dict[str, Agent]:
    agents: dict[str, Agent] = {}
    for event in events:
        agent = agents.setdefault(event["agent"], Agent(event["agent"], LEDGER, registered=False))
        if event["event"] == "agent.registered":
            agent.registered = True
            agent.virtual, agent.human = bool(event.get("virtual")), bool(event.get("human"))
        else:
            agent.hold = event["reason"] if event["event"] == "agent.held" else None
    return agents


def fold_projects(events: Iterable[Event]) -> dict[str, Project]:
    projects: dict[str, Project] = {}
    for event in events:
        project = projects.setdefault(event["project"], Project(event["project"], LEDGER, registered=False))
        if event["event"] == "project.registered":
            project.registered = True
        else:
            project.pause = (event.get("reason") or "") if event["event"] == "project.paused" else None
    return projects


def fold_pull_request(number: int, events: Iterable[Event]) -> PullRequest | None:
    """Gives the pull request, or None until it is opened. A second `pr.opened` updates it."""
    pull: PullRequest | None = None
    changes = []
    for event in events:
        if event["event"] != "pr.opened":
            changes.append(event)
            continue
        pull = pull or PullRequest(
            number=number, source=LEDGER, title="", branch="", opened_at=time_of(event)
        )
        if pull.base and event.get("base") not in (None, "", pull.base):
            pull.former_bases += (pull.base,)
        for field in ("title", "branch", "body", "base", "fork", "approved", "auto_merge", "head"):
            if event.get(field) not in (None, ""):
                setattr(pull, field, event[field])
    if pull is None:
        return None
    for event in changes:
        if event["event"] == "pr.checked":
            pull.checks_passed = event["passed"]
        elif event["event"] == "pr.merged":
            pull.state, pull.merged_at = "merged", time_of(event)
        elif pull.state != "merged" and event["event"] == "pr.closed":
            pull.state = "closed"
        elif pull.state != "merged" and event["event"] == "pr.reopened":
            pull.state, pull.reopened_at = "open", time_of(event)
    return pull
