"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from tipstaff.adapters.forges.catalogue import until
from tipstaff.adapters.forges.github_dependencies import Blocker, add_blockers
from tipstaff.adapters.forges.history import Decision, History, checks_passed
from tipstaff.adapters.forges.port import Failures
from tipstaff.adapters.forges.rest import RestForge
from tipstaff.adapters.forges.shapes import Comment, Issue, Mark, Pull, PullReview, Team, Time, User, name_of
from tipstaff.adapters.forges.site import Site
from tipstaff.model.work import Task
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import Rejected
from tipstaff.system.http.listing import pages, unless_absent
from tipstaff.workspace.context import Context

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_PAGE_SIZE = 100
_WRITE_GAP_SECONDS = 1
_OLDEST_FIRST = "sort=created&direction=asc&"
_OUTCOMES = {"APPROVED": "approved", "CHANGES_REQUESTED": "rejected", "DISMISSED": "retracted"}
_NO_SUCH_COMMIT = (404, 422)
_CHECKS_ADVICE = (
    "give a workflow `checks: read`; in place of a fine-grained token, use a classic token or gh auth login"
)


class Signature(Struct):
    date: Time | None = None


class Event(Struct):
    """A row of the timeline. A `committed` one is a git commit."""

    event: str = ""
    created_at: Time | None = None
    requested_reviewer: User | None = None
    requested_team: Team | None = None
    sha: str | None = None
    commit_id: str | None = None
    committer: Signature | None = None


class Commit(Struct):
    commit: Event | None = None


class Activity(Struct):
    timestamp: Time


class CheckRun(Struct):
    id: int = 0
    name: str = ""
    started_at: Time | None = None
    conclusion: str | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun] = []


class Status(Struct):
    state: str = ""
    statuses: list[Mark] = []


class GitHub(RestForge):
    def __init__(self, context: Context, site: Site) -> None:
        super().__init__(context, site)
        self.client = Client(
            site.api,
            site.token,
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
        runs = self._list(f"{path}/check-runs", CheckRuns, rows_of=lambda page: page.check_runs)
        try:
            results = [
                run.conclusion or "pending" for run in _newest(list(unless_absent(runs, _NO_SUCH_COMMIT)))
            ]
        except Rejected as rejection:
            if rejection.status == 403:
                rejection.fix = _CHECKS_ADVICE
            raise
        status = self.client.find(f"{self.root}{path}/status", Status, _NO_SUCH_COMMIT)
        # A commit with no status at all is called pending.
        if status and (status.statuses or status.state != "pending"):
            results.append(status.state)
        return checks_passed(results)

    def history(self, pull: Pull, exact: bool) -> History:
        history = History()
        for event in unless_absent(self._list(f"/issues/{pull.number}/timeline", list[Event])):
            _note(history, event)
        for review in unless_absent(self._list(f"/pulls/{pull.number}/reviews", list[PullReview])):
            if review.state in _OUTCOMES and review.submitted_at:
                outcome, commit = _OUTCOMES[review.state], review.commit_id or ""
                reviewer = name_of(review.user)
                history.decisions.append(
                    Decision(str(review.id), reviewer, outcome, commit, review.submitted_at)
                )
        awaited = [name_of(user) for user in pull.requested_reviewers or ()]
        for reviewer in awaited + [name_of(None, team) for team in pull.requested_teams or ()]:
            # A request that the timeline does not show is at least as old as the last change.
            history.pending[reviewer] = history.last_request(reviewer) or pull.updated_at or pull.created_at
        if pull.head.sha and pull.head.sha not in history.pushes and (made := self._made_at(pull.head.sha)):
            history.pushes[pull.head.sha] = made
        if exact and (pushed := self._last_push(pull)):
            history.pushes[pull.head.sha] = max(pushed, history.pushes.get(pull.head.sha, pushed))
        return history

    def _made_at(self, commit: str) -> datetime | None:
        found = self.client.find(f"{self.root}/commits/{quote(commit, safe='')}", Commit, _NO_SUCH_COMMIT)
        return found.commit.committer.date if found and found.commit and found.commit.committer else None

    def _last_push(self, pull: Pull) -> datetime | None:
        """The timeline dates a commit by when it was made, which may be long before it was pushed."""
        branch = quote(f"refs/heads/{pull.head.ref}", safe="")
        newest = self.client.find(f"{self.root}/activity?ref={branch}&per_page=1", list[Activity])
        return newest[0].timestamp if newest else None


def _newest(runs: list[CheckRun]) -> list[CheckRun]:
    """A run that was repeated is still listed, in its old suite."""
    is_dated = all(run.started_at for run in runs)
    runs = sorted(runs, key=lambda run: (run.started_at if is_dated else None, run.id))
    return list({run.name or index: run for index, run in enumerate(runs)}.values())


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
