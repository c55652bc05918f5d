"""Gitea, and Forgejo, which has the same API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.forges.activity import Touch, comment_touches
from tipstaff.adapters.forges.catalogue import while_newer_than
from tipstaff.adapters.forges.history import NO_VERDICT, PullHistory, ReviewDecision
from tipstaff.adapters.forges.rest import RestForge
from tipstaff.adapters.forges.shapes import Comment, Issue, Pull, PullReview, Team, Time, User, name_of
from tipstaff.adapters.forges.site import Site
from tipstaff.errors import Unavailable
from tipstaff.model.posts import OWN_CONTEXTS, as_check
from tipstaff.model.work import PullHost
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import Rejected
from tipstaff.system.http.listing import pages, unless_absent
from tipstaff.workspace.context import Context

_PAGE_SIZE = 50
_OUTCOMES = {"APPROVED": "approved", "REQUEST_CHANGES": "rejected"}
_PULL_PROGRESS = ("pull_push", "reopen")
_ISSUE_PROGRESS = ("assignees", "reopen", "commit_ref", "pull_ref")
_DRAFT_TITLE = re.compile(r"\s*(WIP:|\[WIP\])", re.IGNORECASE)


class _TimelineEvent(Struct):
    created_at: Time
    id: int = 0
    type: str = ""
    body: str | None = None
    user: User | None = None
    updated_at: Time | None = None
    review_id: int = 0
    assignee: User | None = None
    assignee_team: Team | None = None
    removed_assignee: bool = False
    old_title: str = ""
    new_title: str = ""
    old_ref: str = ""


class _Push(Struct):
    is_force_push: bool = False
    commit_ids: list[str] | None = None


class _CommitStatus(Struct):
    id: int = 0
    status: str = ""
    context: str = ""
    description: str | None = None
    creator: User | None = None


class _CombinedStatus(Struct):
    state: str = ""
    total_count: int | None = None
    statuses: list[_CommitStatus] | None = None


class Gitea(RestForge):
    def __init__(self, context: Context, site: Site) -> None:
        super().__init__(context, site)
        self.client = Client(
            site.api,
            site.token,
            timeout_seconds=self.settings["timeout_seconds"],
            max_wait_seconds=self.settings["max_wait_seconds"],
            scheme="token",
            access="the repository and issue scopes",
        )

    def _list(self, path: str, shape: Any) -> Iterator[Any]:
        # Its links are built from ROOT_URL, which need not be the name that we reach it by.
        path = f"{self.root}{path}&limit={_PAGE_SIZE}"
        return pages(self.client, path, shape, self.settings["max_pages"], links_name_any_host=True)

    def _unlinked(self, path: str, shape: Any) -> Iterator[Any]:
        """Reads a listing that has no `Link` and no reliable total.

        Asked for no page, some versions give everything and some the first page. So it ends only
        with a page that brings nothing new.
        """
        seen: set[int] = set()
        for number in range(1, self.settings["max_pages"] + 2):
            page = f"&page={number}" if number > 1 else ""
            rows = self.client.get(f"{self.root}{path}?limit={_PAGE_SIZE}{page}", shape | None) or []
            new = [row for row in rows if row.id not in seen]
            if not new:
                return
            seen.update(row.id for row in new)
            yield from new
        raise Unavailable(f"the listing {self.root}{path} was cut short: it has too many pages")

    def pulls(self, state: str) -> Iterator[Pull]:
        return self._list(f"/pulls?state={state}&sort=oldest", list[Pull])

    def pulls_since(self, since: datetime) -> Iterator[Pull]:
        return while_newer_than(self._list("/pulls?state=all&sort=recentupdate", list[Pull]), since)

    def issues(self, state: str, query: str = "") -> Iterator[Issue]:
        return self._list(f"/issues?state={state}{query}&type=issues", list[Issue])

    def comment_rows(self, number: int) -> Iterator[Comment]:
        return self._unlinked(f"/issues/{number}/comments", list[Comment])

    def branch(self, pull: Pull) -> str:
        # Once the branch is deleted, only the label keeps its name.
        return (pull.head.label if pull.head.ref.startswith("refs/pull/") else None) or pull.head.ref

    def is_fork(self, pull: Pull) -> bool:
        # Anyone who may read can push to `refs/for/BASE`. That makes a pull request with no branch.
        return super().is_fork(pull) or self.branch(pull).startswith("refs/pull/")

    def host(self, pull: Pull) -> PullHost:
        style = pull.base.repo.default_merge_style if pull.base and pull.base.repo else ""
        return replace(super().host(pull), merge_method=style or "merge")

    def may_be_merging(self, pull: Pull) -> bool:
        # It is false from each push to the base until Gitea has looked again, as it is for a conflict.
        return pull.mergeable is False

    def is_draft(self, pull: Pull) -> bool:
        return bool(_DRAFT_TITLE.match(pull.title)) if pull.draft is None else pull.draft

    def check_results(self, commit: str) -> list[str] | None:
        statuses = self._statuses(commit)
        return None if statuses is None else _newest_results(statuses)

    def _statuses(self, commit: str) -> list[_CommitStatus] | None:
        """Lists every status that the commit has had, oldest first, or gives None if the server will not."""
        path = f"/commits/{quote(commit, safe='')}"
        try:
            rows = self._list(f"{path}/statuses?sort=oldest", list[_CommitStatus])
            return sorted(rows, key=lambda status: status.id)
        except Rejected as rejection:
            if rejection.status not in (403, 404, 410):
                raise
        # The combined status is second best: it lets a skipped check hide the failure before it.
        combined = self.client.find(f"{self.root}{path}/status?limit={_PAGE_SIZE}", _CombinedStatus)
        if combined is None:
            return None
        given = combined.statuses or []
        # Its state speaks for the statuses that it leaves out. It may be `pending` where there are none.
        is_whole = 0 < len(given) < _PAGE_SIZE or combined.total_count == 0 or not combined.state
        return given if is_whole else [_CommitStatus(status=combined.state)]

    def status_description(self, commit: str, context: str) -> str:
        return {it.context: it.description for it in self._statuses(commit) or ()}.get(context) or ""

    def _timeline(self, number: int) -> list[_TimelineEvent]:
        return list(unless_absent(self._unlinked(f"/issues/{number}/timeline", list[_TimelineEvent])))

    def issue_touches(self, number: int) -> list[Touch]:
        return [touch for event in self._timeline(number) for touch in _touches(event, _ISSUE_PROGRESS)]

    def history(self, pull: Pull, exact: bool) -> PullHistory:
        events = self._timeline(pull.number)
        history = PullHistory(touches=[touch for it in events for touch in _touches(it, _PULL_PROGRESS)])
        for event in events:
            _add_event(history, event)
        # A reviewer's next review also marks the last one as dismissed; that is no retraction.
        retracted = {event.review_id for event in events if event.type == "dismiss_review"}
        reviews = unless_absent(self._unlinked(f"/pulls/{pull.number}/reviews", list[PullReview]))
        for review in sorted(reviews, key=lambda review: review.id):
            reviewer, at = name_of(review.user, review.team), review.submitted_at or pull.created_at
            if review.state == "REQUEST_REVIEW" and not review.dismissed:
                history.pending[reviewer] = at
            elif review.state in _OUTCOMES:
                outcome = "retracted" if review.id in retracted else _OUTCOMES[review.state]
                commit, standing = review.commit_id or "", not review.dismissed
                history.decisions.append(
                    ReviewDecision(str(review.id), reviewer, outcome, commit, at, standing)
                )
                history.pending.pop(reviewer, None)
        if exact and history.pushes and pull.head.sha not in history.pushes:
            # The timeline is written from a queue, some time after the push.
            history.pushes[pull.head.sha] = datetime.now(UTC)
        return history


def _newest_results(ordered: list[_CommitStatus]) -> list[str]:
    """Gives each creator's last verdict in each context, or `pending` where it has started again."""
    last = {status.context: status for status in ordered}
    results = {}
    for status in ordered:
        if status.status not in NO_VERDICT and (status.status != "pending" or status is last[status.context]):
            # Whoever posts ours, it is one check: a job's failure must not outlast a person's pass.
            creator = "" if status.context in OWN_CONTEXTS else name_of(status.creator)
            results[creator, status.context] = as_check(status.context, status.status)
    return list(results.values())


def _touches(event: _TimelineEvent, progress: tuple[str, ...]) -> list[Touch]:
    if event.type in ("comment", "code", "review"):
        return comment_touches(event.user, event.body, event.created_at, event.updated_at)
    is_progress = event.type in progress or _ends_draft(event)
    return [Touch(event.created_at, event.user, "progress" if is_progress else "edit")]


def _ends_draft(event: _TimelineEvent) -> bool:
    was_draft = event.type == "change_title" and _DRAFT_TITLE.match(event.old_title)
    return bool(was_draft) and not _DRAFT_TITLE.match(event.new_title)


def _add_event(history: PullHistory, event: _TimelineEvent) -> None:
    match event.type:
        case "pull_push":
            with suppress(msgspec.DecodeError):
                push = msgspec.json.decode(event.body or "", type=_Push)
                commits = push.commit_ids or []
                # A forced push lists the old head, then the new.
                new = commits[-1:] if push.is_force_push else set(commits) - set(history.pushes)
                history.pushes.update(dict.fromkeys(new, event.created_at))
        case "review_request" if not event.removed_assignee:
            history.requests.append((name_of(event.assignee, event.assignee_team), event.created_at))
        case "pull_scheduled_merge" | "pull_cancel_scheduled_merge":
            history.auto_merge = event.type == "pull_scheduled_merge"
        case "change_target_branch":
            history.former_bases.append(event.old_ref)
        case "reopen":
            history.reopened_at = event.created_at
        case "change_title" if _ends_draft(event):
            history.ready_at = event.created_at
