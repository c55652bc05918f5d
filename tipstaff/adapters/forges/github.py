"""GitHub, and GitHub Enterprise."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.forges.activity import Touch
from tipstaff.adapters.forges.catalogue import while_newer_than
from tipstaff.adapters.forges.github_batches import Batched, read_in_batches
from tipstaff.adapters.forges.github_rows import (
    ISSUE_PROGRESS,
    PULL_PROGRESS,
    Activity,
    CheckRuns,
    CombinedStatus,
    CommitRow,
    CommitStatus,
    TimelineEvent,
    WorkflowRun,
    WorkflowRuns,
    needs_workflows,
    newest_results,
    touches_of,
)
from tipstaff.adapters.forges.github_sparing import NeededDetails
from tipstaff.adapters.forges.history import Checks, PullHistory, ReviewDecision, checks_passed
from tipstaff.adapters.forges.protocol import Failures
from tipstaff.adapters.forges.rest import NO_SUCH_COMMIT, DetailsReader, RestForge
from tipstaff.adapters.forges.shapes import Comment, Issue, MergeMethods, Number, Pull, PullReview, name_of
from tipstaff.adapters.forges.site import Site
from tipstaff.errors import Unavailable
from tipstaff.model.posts import as_check
from tipstaff.model.work import PullRequest, Task
from tipstaff.system.http.address import Address
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import Rejected
from tipstaff.system.http.listing import for_each, pages, unless_absent
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_VALIDATORS

BATCH_ABOVE = 40
"""Pull requests. Fewer cost little through REST, and nothing once their ETags are known."""
SPARE_ABOVE = 100
"""Pull requests that are left to REST. In full they take four requests each, and a job has 1,000."""

_MOST_PUSHES_DATED = 100
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_PAGE_SIZE = 100
_WRITE_GAP_SECONDS = 1
_OLDEST_FIRST = "sort=created&direction=asc&"
_OUTCOMES = {"APPROVED": "approved", "CHANGES_REQUESTED": "rejected", "DISMISSED": "retracted"}
_CHECKS_ADVICE = (
    "give a workflow `checks: read`; in place of a fine-grained token, use a classic token or gh auth login"
)


def _has_only_shipped_validators(context: Context) -> bool:
    """Tells whether the details that rules use are known. Anyone else's validator may use them all."""
    return not (context.registry.packs or context.configuration.files(OWN_VALIDATORS))


class GitHub(RestForge):
    def __init__(self, context: Context, site: Site) -> None:
        super().__init__(context, site)
        self.client = self._connect(site.api)

    def _connect(self, api: Address) -> Client:
        return Client(
            api,
            self.site.token,
            timeout_seconds=self.settings["timeout_seconds"],
            max_wait_seconds=self.settings["max_wait_seconds"],
            write_gap_seconds=_WRITE_GAP_SECONDS,
            headers=_HEADERS,
            access="access to pull requests, issues, contents, checks and commit statuses",
        )

    def _list(self, path: str, shape: Any, query: str = "", **options: Any) -> Iterator[Any]:
        path = f"{self.root}{path}?{query}per_page={_PAGE_SIZE}"
        return pages(self.client, path, shape, self.settings["max_pages"], page_size=_PAGE_SIZE, **options)

    def pulls(self, state: str) -> Iterator[Pull]:
        return self._list("/pulls", list[Pull], f"state={state}&{_OLDEST_FIRST}")

    def pulls_since(self, since: datetime) -> Iterator[Pull]:
        return while_newer_than(
            self._list("/pulls", list[Pull], "state=all&sort=updated&direction=desc&"), since
        )

    def issues(self, state: str, query: str = "") -> Iterator[Issue]:
        return self._list("/issues", list[Issue], f"state={state}{query}&{_OLDEST_FIRST}")

    def add_dependencies(self, issues: list[Issue], tasks: list[Task]) -> Failures:
        def blockers(number: int) -> Iterator[_Blocker]:
            return self._list(f"/issues/{number}/dependencies/blocked_by", list[_Blocker])

        # An older Enterprise Server has no dependencies, and so no summary of them.
        self.read_dependencies = any(issue.issue_dependencies_summary for issue in issues)
        return _add_blockers(
            issues, tasks, self.site.repository, blockers, self.settings["parallel_requests"]
        )

    def comment_rows(self, number: int) -> Iterator[Comment]:
        return self._list(f"/issues/{number}/comments", list[Comment])

    @cached_property
    def _merge_method(self) -> str:
        """Picks the first that the repository allows. Outside a terminal, `gh` must be told one."""
        allowed = MergeMethods()
        with suppress(Unavailable):
            allowed = self.client.get(self.root, MergeMethods)
        return "merge" if allowed.allow_merge_commit else "squash" if allowed.allow_squash_merge else "rebase"

    def check_results(self, commit: str) -> list[str] | None:
        path = f"/commits/{quote(commit, safe='')}"
        # By default a skipped run would hide the one before it.
        rows = self._list(
            f"{path}/check-runs", CheckRuns, "filter=all&", rows_of=lambda page: page.check_runs
        )
        try:
            runs = list(unless_absent(rows, NO_SUCH_COMMIT))
        except Rejected as rejection:
            if rejection.status == 403:
                rejection.fix = _CHECKS_ADVICE
            raise
        results = newest_results(runs, self._workflow_runs(commit) if needs_workflows(runs) else ())
        if checks_passed(results) is False:
            return results
        if (statuses := self._statuses(commit)) is None:
            return results or None
        # The combined state would count the judge's status, and call a commit with none pending.
        return [*results, *(as_check(it.context, it.state) for it in statuses)]

    def _statuses(self, commit: str) -> list[CommitStatus] | None:
        """Lists the commit's newest status in each context, or gives None if the server does not say."""
        path = f"/commits/{quote(commit, safe='')}/status"
        try:
            return list(self._list(path, CombinedStatus, rows_of=CombinedStatus.rows))
        except Rejected as rejection:
            if rejection.status in NO_SUCH_COMMIT:
                return None
            raise

    def status_description(self, commit: str, context: str) -> str:
        return {it.context: it.description for it in self._statuses(commit) or ()}.get(context) or ""

    def _workflow_runs(self, commit: str) -> list[WorkflowRun]:
        """Lists them, or none if the token may not read Actions."""
        query = f"head_sha={quote(commit, safe='')}&"
        rows = self._list("/actions/runs", WorkflowRuns, query, rows_of=lambda page: page.workflow_runs)
        return list(unless_absent(rows, (403, 404)))

    def details_reader(self, records: list[PullRequest], pulls: list[Pull]) -> DetailsReader:
        for record in records:
            if record.host and record.state == "open":
                record.host = replace(record.host, merge_method=self._merge_method)
        batched = Batched()
        if len(pulls) > BATCH_ABOVE:
            # A client of its own, so that GraphQL's rate limit holds up no REST request.
            graphql = self._connect(replace(self.site.api, path=self.site.api.path.removesuffix("/v3")))
            batched = read_in_batches(graphql, pulls)
        left_to_rest = sum(pull.head.sha not in batched.checks for pull in pulls)
        is_sparing = left_to_rest > SPARE_ABOVE and _has_only_shipped_validators(self.context)
        needed = NeededDetails(records, self.context.policy, self.context.now) if is_sparing else None
        return partial(self._details, batched, needed)

    def _details(
        self, batched: Batched, needed: NeededDetails | None, record: PullRequest, pull: Pull
    ) -> tuple[PullHistory, Checks]:
        """Takes what the batches gave, and asks for the rest, or for as much of it as is needed."""
        history = self._review_history(pull, batched.reviews.get(pull.number))
        if needed is None or pull.number in batched.timelines or needed.timeline(record, history):
            self._add_timeline(history, pull, batched.timelines.get(pull.number))
        else:
            # No push is later than the last change of any kind.
            history.pushes[pull.head.sha] = pull.updated_at or pull.created_at
            history.touches = None
        if pull.number in batched.reviews or pull.number in batched.timelines:
            # The batches' reviews and timelines leave out what only comments.
            history.touches = batched.touches.get(pull.number)
        wanted = needed.checked_commits(record, history) if needed else None

        def checks(commit: str) -> list[str] | None:
            if commit in batched.checks:
                return batched.checks[commit]
            return self.check_results(commit) if wanted is None or commit in wanted else None

        return history, checks

    def history(self, pull: Pull, exact: bool) -> PullHistory:
        history = self._review_history(pull)
        self._add_timeline(history, pull)
        if exact and (pushed := self._last_push(pull)):
            history.pushes[pull.head.sha] = max(pushed, history.pushes.get(pull.head.sha, pushed))
        return history

    def _review_history(self, pull: Pull, reviews: list[PullReview] | None = None) -> PullHistory:
        """Gives the decisions, and who is awaited. It asks for the reviews unless they are given."""
        if reviews is None:
            reviews = list(unless_absent(self._list(f"/pulls/{pull.number}/reviews", list[PullReview])))
        history = PullHistory(
            touches=[Touch(it.submitted_at, it.user, "remark") for it in reviews if it.submitted_at]
        )
        for review in reviews:
            if review.state in _OUTCOMES and review.submitted_at:
                outcome, commit = _OUTCOMES[review.state], review.commit_id or ""
                reviewer = name_of(review.user)
                history.decisions.append(
                    ReviewDecision(str(review.id), reviewer, outcome, commit, review.submitted_at)
                )
        awaited = [name_of(user) for user in pull.requested_reviewers or ()]
        awaited += [name_of(None, team) for team in pull.requested_teams or ()]
        # A request that the timeline does not show is at least as old as the last change.
        history.pending = dict.fromkeys(awaited, pull.updated_at or pull.created_at)
        return history

    def _timeline(self, number: int) -> list[TimelineEvent]:
        return list(unless_absent(self._list(f"/issues/{number}/timeline", list[TimelineEvent])))

    def issue_touches(self, number: int) -> list[Touch]:
        return [touch for event in self._timeline(number) for touch in touches_of(event, ISSUE_PROGRESS)]

    def _add_timeline(
        self, history: PullHistory, pull: Pull, events: list[TimelineEvent] | None = None
    ) -> None:
        if events is None:
            events = self._timeline(pull.number)
        touches = [touch for event in events for touch in touches_of(event, PULL_PROGRESS)]
        history.touches = [*(history.touches or ()), *touches] if events else None
        for event in events:
            _add_event(history, event)
        history.pending = {name: history.last_request(name) or at for name, at in history.pending.items()}
        if (
            pull.head.sha
            and pull.head.sha not in history.pushes
            and (made := self._committed_at(pull.head.sha))
        ):
            history.pushes[pull.head.sha] = made

    def _committed_at(self, commit: str) -> datetime | None:
        found = self.client.find(f"{self.root}/commits/{quote(commit, safe='')}", CommitRow, NO_SUCH_COMMIT)
        return found.commit.committer.date if found and found.commit and found.commit.committer else None

    def date_pushes(self, pulls: list[PullRequest]) -> None:
        """Asks for the last push of those that look idle once a bot is left out.

        A bot's comment hides the push before it, which the timeline dates by its commits.
        """
        limits = ("judgement.human_review_minutes", "judgement.abandoned_minutes")
        idle_since = self.context.now - min(map(self.context.policy.minutes, limits))
        doubted = [
            pull
            for pull in pulls
            if pull.state == "open"
            and not pull.fork
            and pull.last_sign_at < min(idle_since, pull.updated_at or pull.opened_at)
        ]
        doubted.sort(key=lambda pull: pull.updated_at or pull.opened_at, reverse=True)
        for pull in doubted[_MOST_PUSHES_DATED:]:
            pull.active_at = None

        def date(pull: PullRequest) -> None:
            if pushed_at := self._last_push(self._listed[pull.number]):
                pull.active_at = max(pull.last_sign_at, pushed_at)

        if doubted:
            # Where the server or the token gives no activity, the timeline's date stands.
            for_each("pushes", doubted[:_MOST_PUSHES_DATED], date, self.settings["parallel_requests"])

    def _last_push(self, pull: Pull) -> datetime | None:
        """Finds when the branch was last pushed.

        The timeline dates a commit by when it was made, which may be long before.
        """
        branch = quote(f"refs/heads/{pull.head.ref}", safe="")
        newest = self.client.find(f"{self.root}/activity?ref={branch}&per_page=1", list[Activity])
        return newest[0].timestamp if newest else None


def _add_event(history: PullHistory, event: TimelineEvent) -> None:
    if event.event == "committed" and event.sha and event.committer and event.committer.date:
        history.pushes.setdefault(event.sha, event.committer.date)
    if event.created_at is None:
        return
    match event.event:
        case "head_ref_force_pushed":
            history.pushes[event.commit_id or "forced"] = event.created_at
        case "review_requested":
            history.requests.append(
                (name_of(event.requested_reviewer, event.requested_team), event.created_at)
            )
        case "added_to_merge_queue" | "removed_from_merge_queue":
            history.auto_merge = event.event == "added_to_merge_queue"
        case "reopened":
            history.reopened_at = event.created_at
        case "ready_for_review":
            history.ready_at = event.created_at


class _Blocker(Struct):
    number: Number
    id: int | None = None
    repository_url: str = ""


def _add_blockers(
    issues: list[Issue],
    tasks: list[Task],
    repository: str,
    blockers_of: Callable[[int], Iterator[_Blocker]],
    at_once: int,
) -> Failures:
    """Fills in what blocks each task.

    `tasks` are those of the issues, in order. Only an issue that counts a blocker costs a request.
    """
    own_ids = {issue.id for issue in issues} - {None}

    def is_here(blocker: _Blocker) -> bool:
        """Tells whether it is in this repository. The id tells even once that was renamed."""
        home = blocker.repository_url.lower()
        return blocker.id in own_ids or not home or home.endswith(f"/repos/{repository.lower()}")

    def add(pair: tuple[Issue, Task]) -> None:
        issue, task = pair
        task.depends_on = tuple(
            f"#{blocker.number}" for blocker in blockers_of(issue.number) if is_here(blocker)
        )

    blocked = [pair for pair in zip(issues, tasks, strict=True) if _is_blocked(pair[0])]
    return for_each("issue dependencies", blocked, add, at_once) if blocked else []


def _is_blocked(issue: Issue) -> bool:
    """Tells whether it counts a blocker.

    Only the total counts one that was closed, perhaps as not planned.
    """
    summary = issue.issue_dependencies_summary
    return (
        issue.state == "open" and summary is not None and bool(summary.total_blocked_by or summary.blocked_by)
    )
