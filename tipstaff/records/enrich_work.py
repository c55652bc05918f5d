"""Adds to the work what services, history, logs and `act` know of it. `watch` looks at none of those."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from tipstaff.errors import TipstaffError
from tipstaff.model.events import time_of
from tipstaff.model.finding import Finding
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import few
from tipstaff.model.work import IN_REVIEW, LEDGER, Agent, Attempt, PullRequest, Review, Task, Work
from tipstaff.records.history import trunk_publications
from tipstaff.records.merged_pulls import mark_off_trunk
from tipstaff.records.past_actions import add_past_actions
from tipstaff.records.pull_ownership import assign_owner
from tipstaff.records.sources import has_ledger
from tipstaff.records.task_spend import add_logged_spend
from tipstaff.records.tasks import JoinedTasks
from tipstaff.store.opening import run_store
from tipstaff.store.rows import CLOCKS_DIFFER_BY, FAR_AHEAD, can_be_redated
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk

_HALF_A_MINUTE = timedelta(seconds=30)
_MAY_ENTER_REVIEW = IN_REVIEW | {"open", "claimed", "running"}


def enrich_work(context: Context, joined: JoinedTasks, work: Work) -> None:
    # Where two sources know an agent or a pull request, the one at first hand has the last word.
    readings = sorted(joined.readings.items(), key=lambda entry: entry[1].vouched.first_hand)
    pulls: dict[int, PullRequest] = {}
    for _, reading in readings:
        work.agents |= {agent.id: agent for agent in reading.agents}
        work.projects |= {project.id: project for project in reading.projects}
        pulls |= {pull.number: replace(pull) for pull in reading.pull_requests or ()}
        work.closed_pulls += reading.closed_pulls
        keeps_evidence = bool(reading.tasks) and reading.vouched.reviews
        work.has_pull_request_source |= reading.pull_requests is not None
        work.has_review_source |= keeps_evidence or reading.pull_requests is not None
        work.has_spend_source |= keeps_evidence
    _note_future_times(context, joined)
    _add_listed_agents(context, work)
    work.pull_requests = [pulls[number] for number in sorted(pulls)]
    if work.pull_requests:
        _assign_owners(context, joined, work.pull_requests)
        _add_pull_details(joined, work)
        mark_off_trunk(context, work)
        _add_pull_evidence(work)
    if work.tasks:
        _add_publications(context, work)
        add_logged_spend(context, work)
    if has_ledger(context):
        add_past_actions(context, work)


def _add_listed_agents(context: Context, work: Work) -> None:
    for key in ("fleet", "virtual"):
        for name in context.policy[f"agents.{key}"]:
            agent = work.agents.get(name) or Agent(name, LEDGER)
            work.agents[name] = replace(agent, registered=True, virtual=agent.virtual or key == "virtual")


def _assign_owners(context: Context, joined: JoinedTasks, pulls: list[PullRequest]) -> None:
    bases = {pull.base for pull in pulls}
    trunk = (load_trunk(context).name or "main") if "" in bases else ""
    for pull in pulls:
        pull.base = pull.base or trunk
        if pull.state != "closed":
            assign_owner(pull, joined.index)


def _add_pull_details(joined: JoinedTasks, work: Work) -> None:
    for name, reading in joined.readings.items():
        if reading.add_details:
            own = [pull for pull in work.pull_requests if pull.source == name]
            reading.add_details([p for p in own if p.task and (p.state == "open" or work.tasks[p.task].live)])
            if not reading.complete:
                work.partial.add(name)


def _add_pull_evidence(work: Work) -> None:
    owned: dict[str, list[PullRequest]] = {}
    for pull in work.pull_requests:
        if pull.task and pull.state != "closed":
            owned.setdefault(pull.task, []).append(pull)
    for task_id, pulls in owned.items():
        for pull in pulls:
            if pull.state == "merged" and not pull.off_trunk:
                _publish(work, task_id, pull.merged_at or pull.opened_at)
        task = work.tasks[task_id]
        # A source that keeps reviews itself would have them counted twice.
        if task.live and not task.reviews and any(pull.reviews for pull in pulls):
            work.tasks[task_id] = with_pull_reviews(task, pulls, not work.vouched(task.source).reviews)


def with_pull_reviews(task: Task, pulls: list[PullRequest], from_tracker: bool) -> Task:
    """Gives the task with the attempts and reviews of these pull requests, numbered one after another."""
    attempts: list[Attempt] = []
    reviews: list[Review] = []
    for pull in pulls:
        offset = max((attempt.number for attempt in attempts), default=0)
        # A commit passed or failed whenever its checks happened to finish.
        attempts += [
            replace(attempt, number=attempt.number + offset, at=_time_before_reviews(attempt, pull))
            for attempt in pull.attempts
        ]
        awaited = pull.state == "open" and not pull.draft
        reviews += [replace(r, attempt=r.attempt + offset) for r in pull.reviews if r.outcome or awaited]
    task = replace(task, attempts=tuple(attempts), reviews=tuple(reviews))
    if from_tracker and task.pending_reviews and task.state in _MAY_ENTER_REVIEW:
        task.state = "reviewing"
        task.state_since = min(review.requested_at for review in task.pending_reviews)
    return task


def _time_before_reviews(attempt: Attempt, pull: PullRequest) -> datetime:
    decisions = (review.decided_at for review in pull.reviews if review.attempt == attempt.number)
    return min([attempt.at, *filter(None, decisions)])


def _add_publications(context: Context, work: Work) -> None:
    try:
        for task_id, at in trunk_publications(context).items():
            _publish(work, task_id, at)
    except TipstaffError as error:
        context.note_failure("git", error)


def _publish(work: Work, task_id: str, at: datetime) -> None:
    task = work.tasks.get(task_id)
    if task and (task.published_at is None or task.published_at < at):
        work.tasks[task_id] = replace(task, published_at=at)


def _note_future_times(context: Context, joined: JoinedTasks) -> None:
    soon = context.now + CLOCKS_DIFFER_BY
    for source, reading in joined.readings.items():
        if reading.tracker:
            continue
        ahead = {it.id: it.updated_at for it in reading.tasks if it.updated_at and it.updated_at > soon}
        if source == LEDGER:
            ahead |= _arrived_ahead(context, soon)
        if ahead:
            context.note(_future_times_warning(source, ahead, context.now))


def _arrived_ahead(context: Context, soon: datetime) -> dict[str, datetime]:
    """Gives the time of each of the ledger's streams that got an event dated after `soon`."""
    store = run_store(context)

    def is_still_ahead(stream: str) -> bool:
        return can_be_redated(stream) and any(time_of(event) > soon for event in store.events(stream)[-1:])

    # A wrong zone is still there to be mended. A wild date that has been dealt with is not.
    arrived = store.arrived_dated_after(soon).items()
    return {_stream_name(it): at for it, at in arrived if at <= soon + FAR_AHEAD or is_still_ahead(it)}


def _stream_name(stream: str) -> str:
    kind, _, name = stream.partition("/")
    return f"#{name}" if kind == "pr" else name or f"{kind}s"


def _future_times_warning(source: str, ahead: dict[str, datetime], now: datetime) -> Finding:
    latest, names = max(ahead.values()), sorted(ahead)
    lead = format_age(latest - now + _HALF_A_MINUTE)
    return Finding(
        level="WARN",
        category="sources",
        kind="future_times",
        subject=source,
        message=f"holds times in the future, by up to {lead} ({few(names)})",
        fix="check the clock of what writes them, and give each time its zone; one without is read as UTC",
        reproduce="tipstaff doctor",
        evidence={"latest": format_time(latest), "about": names},
    )
