"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from tipstaff.adapters.forges.catalogue import until
from tipstaff.adapters.forges.github_batches import Batched, read_in_batches
from tipstaff.adapters.forges.github_checks import needs_workflows, newest_results
from tipstaff.adapters.forges.github_dependencies import Blocker, add_blockers
from tipstaff.adapters.forges.github_shapes import (
    Activity,
    CheckRuns,
    Commit,
    Event,
    Status,
    WorkflowRun,
    WorkflowRuns,
)
from tipstaff.adapters.forges.history import Checks, Decision, History, checks_passed
from tipstaff.adapters.forges.needed_details import NeededDetails, has_only_shipped_validators
from tipstaff.adapters.forges.port import Failures
from tipstaff.adapters.forges.rest import DetailsReader, RestForge
from tipstaff.adapters.forges.shapes import Comment, Issue, Pull, PullReview, name_of
from tipstaff.adapters.forges.site import Site
from tipstaff.model.work import PullRequest, Task
from tipstaff.system.http.address import Address
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import Rejected
from tipstaff.system.http.listing import pages, unless_absent
from tipstaff.workspace.context import Context

BATCH_ABOVE = 40
"""Pull requests. Fewer cost little through REST, and nothing once their ETags are known."""
SPARE_ABOVE = 100
"""Pull requests that are left to REST. In full they take four requests each, and a job has 1,000."""

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_PAGE_SIZE = 100
_WRITE_GAP_SECONDS = 1
_OLDEST_FIRST = "sort=created&direction=asc&"
_OUTCOMES = {"APPROVED": "approved", "CHANGES_REQUESTED": "rejected", "DISMISSED": "retracted"}
_NO_SUCH_COMMIT = (404, 422)
_CHECKS_ADVICE = (
    "give a workflow `checks: read`; in place of a fine-grained token, use a classic token or gh auth login"
)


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
        return until(self._list("/pulls", list[Pull], "state=all&sort=updated&direction=desc&"), since)

    def issues(self, state: str, query: str = "") -> Iterator[Issue]:
        return self._list("/issues", list[Issue], f"state={state}{query}&{_OLDEST_FIRST}")

    def add_dependencies(self, issues: list[Issue], tasks: list[Task]) -> Failures:
        def blockers(number: int) -> Iterator[Blocker]:
            return self._list(f"/issues/{number}/dependencies/blocked_by", list[Blocker])

        # An older Enterprise Server has no dependencies, and so no summary of them.
        self.read_dependencies = any(issue.issue_dependencies_summary for issue in issues)
        return add_blockers(issues, tasks, self.site.repository, blockers, self.settings["parallel_requests"])

    def comment_rows(self, number: int) -> Iterator[Comment]:
        return self._list(f"/issues/{number}/comments", list[Comment])

    def checks(self, commit: str) -> bool | None:
        path = f"/commits/{quote(commit, safe='')}"
        # By default a skipped run would hide the one before it.
        rows = self._list(
            f"{path}/check-runs", CheckRuns, "filter=all&", rows_of=lambda page: page.check_runs
        )
        try:
            runs = list(unless_absent(rows, _NO_SUCH_COMMIT))
        except Rejected as rejection:
            if rejection.status == 403:
                rejection.fix = _CHECKS_ADVICE
            raise
        results = newest_results(runs, self._workflow_runs(commit) if needs_workflows(runs) else ())
        if checks_passed(results) is False:
            return False
        status = self.client.find(f"{self.root}{path}/status", Status, _NO_SUCH_COMMIT)
        # A commit with no status at all is called pending.
        if status and (status.statuses or status.state != "pending"):
            results.append(status.state)
        return checks_passed(results)

    def _workflow_runs(self, commit: str) -> list[WorkflowRun]:
        """Lists them, or none if the token may not read Actions."""
        query = f"head_sha={quote(commit, safe='')}&"
        rows = self._list("/actions/runs", WorkflowRuns, query, rows_of=lambda page: page.workflow_runs)
        return list(unless_absent(rows, (403, 404)))

    def details_reader(self, records: list[PullRequest], pulls: list[Pull]) -> DetailsReader:
        batched = Batched()
        if len(pulls) > BATCH_ABOVE:
            # A client of its own, so that GraphQL's rate limit holds up no REST request.
            graphql = self._connect(replace(self.site.api, path=self.site.api.path.removesuffix("/v3")))
            batched = read_in_batches(graphql, pulls)
        left_to_rest = sum(pull.head.sha not in batched.checks for pull in pulls)
        is_sparing = left_to_rest > SPARE_ABOVE and has_only_shipped_validators(self.context)
        needed = NeededDetails(records, self.context.policy, self.context.now) if is_sparing else None
        return partial(self._details, batched, needed)

    def _details(
        self, batched: Batched, needed: NeededDetails | None, record: PullRequest, pull: Pull
    ) -> tuple[History, Checks]:
        """Takes what the batches gave, and asks for the rest, or for as much of it as is needed."""
        history = self._review_history(pull, batched.reviews.get(pull.number))
        if needed is None or pull.number in batched.timelines or needed.timeline(record, history):
            self._add_timeline(history, pull, batched.timelines.get(pull.number))
        else:
            # No push is later than the last change of any kind.
            history.pushes[pull.head.sha] = pull.updated_at or pull.created_at
        wanted = needed.checked_commits(record, history) if needed else None

        def checks(commit: str) -> bool | None:
            if commit in batched.checks:
                return batched.checks[commit]
            return self.checks(commit) if wanted is None or commit in wanted else None

        return history, checks

    def history(self, pull: Pull, exact: bool) -> History:
        history = self._review_history(pull)
        self._add_timeline(history, pull)
        if exact and (pushed := self._last_push(pull)):
            history.pushes[pull.head.sha] = max(pushed, history.pushes.get(pull.head.sha, pushed))
        return history

    def _review_history(self, pull: Pull, reviews: Iterable[PullReview] | None = None) -> History:
        """Gives the decisions, and who is awaited. It asks for the reviews unless they are given."""
        history = History()
        if reviews is None:
            reviews = unless_absent(self._list(f"/pulls/{pull.number}/reviews", list[PullReview]))
        for review in reviews:
            if review.state in _OUTCOMES and review.submitted_at:
                outcome, commit = _OUTCOMES[review.state], review.commit_id or ""
                reviewer = name_of(review.user)
                history.decisions.append(
                    Decision(str(review.id), reviewer, outcome, commit, review.submitted_at)
                )
        awaited = [name_of(user) for user in pull.requested_reviewers or ()]
        awaited += [name_of(None, team) for team in pull.requested_teams or ()]
        # A request that the timeline does not show is at least as old as the last change.
        history.pending = dict.fromkeys(awaited, pull.updated_at or pull.created_at)
        return history

    def _add_timeline(self, history: History, pull: Pull, events: Iterable[Event] | None = None) -> None:
        if events is None:
            events = unless_absent(self._list(f"/issues/{pull.number}/timeline", list[Event]))
        for event in events:
            _note(history, event)
        history.pending = {name: history.last_request(name) or at for name, at in history.pending.items()}
        if pull.head.sha and pull.head.sha not in history.pushes and (made := self._made_at(pull.head.sha)):
            history.pushes[pull.head.sha] = made

    def _made_at(self, commit: str) -> datetime | None:
        found = self.client.find(f"{self.root}/commits/{quote(commit, safe='')}", Commit, _NO_SUCH_COMMIT)
        return found.commit.committer.date if found and found.commit and found.commit.committer else None

    def _last_push(self, pull: Pull) -> datetime | None:
        """The timeline dates a commit by when it was made, which may be long before it was pushed."""
        branch = quote(f"refs/heads/{pull.head.ref}", safe="")
        newest = self.client.find(f"{self.root}/activity?ref={branch}&per_page=1", list[Activity])
        return newest[0].timestamp if newest else None


def _note(history: History, event: Event) -> None:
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
