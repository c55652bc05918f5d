"""Reads the details of many pull requests in a few GraphQL queries, and gives them as REST would.

GraphQL has an hourly limit of its own, and each of these queries costs one point of it.
Whatever it does not give whole is left out, for REST to read.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from tipstaff.adapters.forges.activity import Touch
from tipstaff.adapters.forges.github_queries import CHECKS_QUERY, PULLS_QUERY
from tipstaff.adapters.forges.github_rows import (
    PULL_PROGRESS,
    CheckRun,
    ObjectId,
    Signature,
    TimelineEvent,
    needs_workflows,
    newest_results,
    touches_of,
)
from tipstaff.adapters.forges.shapes import Pull, PullReview, Time, User, name_of
from tipstaff.errors import Unavailable
from tipstaff.model.posts import as_check
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import OutOfReach
from tipstaff.system.progress import progress

T = TypeVar("T")

_BATCH_SIZE = 25
"""GitHub cuts off a query after ten seconds."""

_EVENTS = {
    "PullRequestCommit": "committed",
    "HeadRefForcePushedEvent": "head_ref_force_pushed",
    "ReviewRequestedEvent": "review_requested",
    "ReopenedEvent": "reopened",
    "ReadyForReviewEvent": "ready_for_review",
    "AddedToMergeQueueEvent": "added_to_merge_queue",
    "RemovedFromMergeQueueEvent": "removed_from_merge_queue",
    "IssueComment": "commented",
}


class _Node(Struct, rename="camel"):
    """An object of a reply."""


class _PageInfo(_Node):
    has_next_page: bool


class _Page(_Node, Generic[T]):
    page_info: _PageInfo
    nodes: list[T | None]

    def whole(self) -> list[T] | None:
        rows = [row for row in self.nodes if row is not None]
        return None if self.page_info.has_next_page or len(rows) < len(self.nodes) else rows


class _Actor(_Node):
    kind: str = field(name="__typename")
    login: str = ""


class _Commit(_Node):
    id: str
    oid: str
    committed_date: Time | None = None


class _Review(_Node):
    full_database_id: int
    state: str
    submitted_at: Time | None
    author: _Actor | None
    commit: _Commit | None


class _Item(_Node):
    kind: str = field(name="__typename")
    created_at: Time | None = None
    commit: _Commit | None = None
    after_commit: _Commit | None = None
    requested_reviewer: _Actor | None = None
    actor: _Actor | None = None
    body: str | None = None
    updated_at: Time | None = None
    submitted_at: Time | None = None


class _EarlierPages(_Node):
    has_previous_page: bool


class _LastPage(_Node):
    page_info: _EarlierPages
    nodes: list[_Item | None]


class _Pull(_Node):
    reviews: _Page[_Review] | None
    timeline_items: _Page[_Item]
    recent: _LastPage | None = None


class _Suite(_Node):
    database_id: int | None = None


class _Check(_Node):
    """A check run, or else a commit status, which has a `state`."""

    database_id: int | None = None
    name: str = ""
    started_at: Time | None = None
    conclusion: str | None = None
    check_suite: _Suite | None = None
    context: str = ""
    state: str = ""


class _Rollup(_Node):
    contexts: _Page[_Check]


class _CheckedCommit(_Node):
    status_check_rollup: _Rollup | None


class _Data(Struct, Generic[T]):
    nodes: list[T | None]


class _Error(Struct):
    path: list[str | int] = []


class _Reply(Struct, Generic[T]):
    data: _Data[T]
    errors: list[_Error] = []


class Batched(Struct):
    """What was read whole: timelines and reviews by pull request, and the results of checks by commit."""

    timelines: dict[int, list[TimelineEvent]] = {}
    reviews: dict[int, list[PullReview]] = {}
    checks: dict[str, list[str]] = {}
    touches: dict[int, list[Touch]] = {}


def read_in_batches(client: Client, pulls: list[Pull]) -> Batched:
    found = Batched()
    by_id = {pull.node_id: pull for pull in pulls if pull.node_id}
    commits: dict[str, str] = {}
    for node_id, node in _nodes(client, "reviews", PULLS_QUERY, list(by_id), _Reply[_Pull]):
        pull = by_id[node_id]
        reviews = node.reviews and node.reviews.whole()
        # REST still names a reviewed commit that has been deleted.
        if reviews is not None and all(review.commit for review in reviews):
            found.reviews[pull.number] = [_review(review) for review in reviews]
        items = node.timeline_items.whole()
        if items is not None and (events := _timeline(pull, items)) is not None:
            found.timelines[pull.number] = events
        if node.recent and None not in node.recent.nodes:
            found.touches[pull.number] = _touches(node.recent)
        heads = (item.commit for item in items or () if item.commit and item.commit.oid == pull.head.sha)
        reviewed = (review.commit for review in reviews or () if review.commit)
        commits |= {commit.id: commit.oid for commit in (*heads, *reviewed)}
    for node_id, node in _nodes(client, "checks", CHECKS_QUERY, list(commits), _Reply[_CheckedCommit]):
        checks = node.status_check_rollup.contexts.whole() if node.status_check_rollup else []
        if checks is not None and (results := _results(checks)) is not None:
            found.checks[commits[node_id]] = results
    return found


def _nodes(
    client: Client, label: str, query: str, ids: list[str], shape: type[_Reply[Any]]
) -> Iterator[tuple[str, Any]]:
    """Yields each id with its node, unless that could not be read or an error touches it."""
    with progress(label, len(ids)) as advance:
        for start in range(0, len(ids), _BATCH_SIZE):
            batch = ids[start : start + _BATCH_SIZE]
            advance(len(batch))
            try:
                reply = client.query("/graphql", {"query": query, "variables": {"ids": batch}}, shape)
            except Unavailable as failure:
                # A server that fails the first query is taken to have no GraphQL.
                if start == 0 or isinstance(failure, OutOfReach):
                    return
                continue
            if len(reply.data.nodes) == len(batch):
                for index, node in enumerate(reply.data.nodes):
                    if node and not any(_touches_node(error, index) for error in reply.errors):
                        yield batch[index], node


def _touches_node(error: _Error, index: int) -> bool:
    """Tells whether an error touches this node. A field that was refused is null, as if there were none."""
    is_hidden_team = error.path[-1:] == ["requestedReviewer"]
    return not is_hidden_team and error.path[1:2] in ([], [index])


def _review(review: _Review) -> PullReview:
    return PullReview(
        review.state,
        review.full_database_id,
        _user(review.author),
        commit_id=review.commit.oid if review.commit else None,
        submitted_at=review.submitted_at,
    )


def _timeline(pull: Pull, items: list[_Item]) -> list[TimelineEvent] | None:
    """Gives the events, or None if they do not show since when each awaited reviewer has been."""
    events = [_event(item) for item in items]
    requests = [event for event in events if event.event == "review_requested"]
    # Copilot, for one, has another login here than in the listing.
    asked = {name_of(event.requested_reviewer) for event in requests}
    if any(name_of(user) not in asked for user in pull.requested_reviewers or ()):
        return None
    if pull.requested_teams:
        # Teams have no names here. If all were asked at once, as code owners are, that does not matter.
        times = {event.created_at for event in requests if not event.requested_reviewer}
        if len(times) != 1:
            return None
        at = times.pop()
        events += [
            TimelineEvent("review_requested", at, requested_team=team) for team in pull.requested_teams
        ]
    return events


def _touches(page: _LastPage) -> list[Touch]:
    touches = [touch for item in page.nodes if item for touch in touches_of(_event(item), PULL_PROGRESS)]
    if page.page_info.has_previous_page and touches:
        # Whatever came before these may have been a person's doing.
        touches.append(Touch(min(touch.at for touch in touches), None, "progress"))
    return touches


def _event(item: _Item) -> TimelineEvent:
    event = TimelineEvent(
        _EVENTS.get(item.kind, ""),
        item.created_at or item.submitted_at,
        _user(item.requested_reviewer),
        actor=_user(item.actor),
        body=item.body,
        updated_at=item.updated_at,
    )
    if item.commit:
        event.sha, event.committer = item.commit.oid, Signature(item.commit.committed_date)
    if item.after_commit:
        event.commit_id = item.after_commit.oid
    return event


def _user(actor: _Actor | None) -> User | None:
    """Spells a login as REST and the policy do, where an app's ends in `[bot]`."""
    if not (actor and actor.login):
        return None
    return User(actor.login.removesuffix("[bot]") + "[bot]" if actor.kind == "Bot" else actor.login)


def _results(checks: Iterable[_Check]) -> list[str] | None:
    """Gives those that count, or None if that depends on workflows, which a job's token may not see here."""
    runs, states = [], []
    for check in checks:
        if check.state:
            state = "pending" if check.state == "EXPECTED" else check.state.lower()
            states.append(as_check(check.context, state))
        else:
            conclusion = check.conclusion.lower() if check.conclusion else None
            suite = ObjectId(check.check_suite.database_id) if check.check_suite else None
            runs.append(CheckRun(check.database_id or 0, check.name, check.started_at, conclusion, suite))
    return None if needs_workflows(runs) else [*newest_results(runs), *states]
