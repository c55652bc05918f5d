"""The REST API that GitHub and Gitea share, as a `Forge`. The two kinds fill in what differs."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote

from tipstaff.adapters.forges.activity import Touch, is_bot, last_activity
from tipstaff.adapters.forges.catalogue import keeping_etags, read_catalogue
from tipstaff.adapters.forges.history import Checks, PullHistory, checks_passed, fill_in
from tipstaff.adapters.forges.hosts import host_of
from tipstaff.adapters.forges.issues import task_of
from tipstaff.adapters.forges.protocol import Failures
from tipstaff.adapters.forges.shapes import Comment, Features, Issue, Present, Pull, User, name_of
from tipstaff.adapters.forges.site import SOURCE, Site
from tipstaff.errors import Unavailable
from tipstaff.model.times import EPOCH, format_time
from tipstaff.model.work import PullHost, PullRequest, Task
from tipstaff.system.http.client import Client
from tipstaff.system.http.failures import Rejected
from tipstaff.system.http.listing import for_each, unless_absent
from tipstaff.workspace.context import Context

DetailsReader = Callable[[PullRequest, Pull], tuple[PullHistory, Checks]]
NO_SUCH_COMMIT = (404, 422)
_MOST_CLAIMS_DATED = 50
"""The oldest issues come first. Each costs a request."""
_MERGE_SECONDS = 3
"""How long a forge is given to try the merges that it was asked about."""


class RestForge(ABC):
    client: Client
    read_dependencies = False

    def __init__(self, context: Context, site: Site) -> None:
        self.context = context
        self.site = site
        self.settings = context.policy["sources.forge"]
        self.root = f"/repos/{site.repository}"
        listed = [*context.policy["agents.virtual"], *context.policy["agents.fleet"]]
        self._agents: dict[str, str] = {name.lower(): name for name in listed}
        self._services = {name.lower() for name in context.policy["agents.virtual"]}
        self._host = host_of(context, site)
        self._listed: dict[int, Pull] = {}

    @abstractmethod
    def pulls(self, state: str) -> Iterator[Pull]:
        """Lists them oldest first: in that order a change moves none to a page that was already read."""

    @abstractmethod
    def pulls_since(self, since: datetime) -> Iterator[Pull]: ...

    @abstractmethod
    def issues(self, state: str, query: str = "") -> Iterator[Issue]: ...

    @abstractmethod
    def comment_rows(self, number: int) -> Iterator[Comment]: ...

    @abstractmethod
    def history(self, pull: Pull, exact: bool) -> PullHistory:
        """Reads what happened to it.

        `exact` is for the look just before acting, when the last push must not be missed.
        """

    @abstractmethod
    def issue_touches(self, number: int) -> list[Touch]: ...

    @abstractmethod
    def check_results(self, commit: str) -> list[str] | None:
        """Gives the result of each check, or None if the server does not tell of the commit's checks."""

    @abstractmethod
    def status_description(self, commit: str, context: str) -> str: ...

    def checks(self, commit: str) -> bool | None:
        return checks_passed(self.check_results(commit) or ())

    def host(self, pull: Pull) -> PullHost:
        return self._host

    def branch(self, pull: Pull) -> str:
        return pull.head.ref

    def may_be_merging(self, pull: Pull) -> bool:
        """Tells whether the forge may not have finished looking for a conflict."""
        return pull.mergeable_state == "unknown"

    def try_merges(self, pulls: list[PullRequest]) -> dict[int, bool]:
        """Asks twice where need be: a forge tries the merge of an old pull request only once it is asked."""
        rows = self._with_same_head(pulls)
        if busy := [it for it in pulls if it.number in rows and self.may_be_merging(rows[it.number])]:
            time.sleep(min(_MERGE_SECONDS, self.settings["max_wait_seconds"]))
            rows = {number: it for number, it in rows.items() if not self.may_be_merging(it)}
            rows |= self._with_same_head(busy)
        return {number: it.mergeable for number, it in rows.items() if it.mergeable is not None}

    def _with_same_head(self, pulls: list[PullRequest]) -> dict[int, Pull]:
        """Reads each again, and leaves out those that have changed or cannot be read."""
        rows = {}
        with suppress(Unavailable):
            for pull in pulls:
                row = self.client.find(f"{self.root}/pulls/{pull.number}", Pull)
                if row and row.head.sha == pull.head:
                    rows[pull.number] = row
        return rows

    def is_draft(self, pull: Pull) -> bool:
        return bool(pull.draft)

    def listing(self, with_issues: bool) -> tuple[list[PullRequest], list[Task], Failures]:
        cache, key = self.context.cache, self.site.api.url + self.root
        failures: Failures = []
        tasks = []
        with keeping_etags(self.client, cache, "forge-listings", failures):
            pulls, failed = read_catalogue(
                cache, "pull requests", key, list[Pull], self.pulls, self.pulls_since
            )
            if pulls:
                failures += failed
            elif failed and not self._takes_no_pulls(failed[0]):
                raise failed[0]
            if with_issues:
                issues, failed = read_catalogue(
                    cache, "issues", key, list[Issue], self._issues, self._issues_since
                )
                failures += failed
                issues = [issue for issue in issues if issue.pull_request is None]
                tasks = [self._task(issue) for issue in issues]
                failures += self.add_dependencies(issues, tasks)
                self._date_claims(tasks)
        self._listed = {pull.number: pull for pull in pulls}
        return [self._record(pull) for pull in pulls if _state(pull) != "closed"], tasks, failures

    def _date_claims(self, tasks: list[Task]) -> None:
        """Dates by their timelines the claims that only a bot may be keeping from looking abandoned."""
        idle_since = self.context.now - self.context.policy.minutes("judgement.abandoned_minutes")

        def date(task: Task) -> None:
            made_at, updated_at = task.created_at or EPOCH, task.updated_at or EPOCH
            touches, holder = self.issue_touches(int(task.id[1:])), (task.owner or "").lower()
            if (at := last_activity(touches, made_at, updated_at, self._services, holder)) < updated_at:
                task.updated_at, task.touched_at = at, updated_at

        doubted = [
            task
            for task in tasks
            if task.state == "claimed"
            and (task.created_at or EPOCH) < idle_since < (task.updated_at or EPOCH)
        ]
        if doubted:
            # One whose timeline cannot be read keeps the forge's time, which raises no alarm.
            for_each("claims", doubted[:_MOST_CLAIMS_DATED], date, self.settings["parallel_requests"])

    def closed_pulls(self) -> list[PullRequest]:
        return [self._record(pull) for pull in self._listed.values() if _state(pull) == "closed"]

    def add_dependencies(self, issues: list[Issue], tasks: list[Task]) -> Failures:
        """Fills in what blocks each task. A forge that does so sets `read_dependencies`."""
        return []

    def _takes_no_pulls(self, failure: Unavailable) -> bool:
        """Tells whether a 404 means that pull requests are off.

        A repository that is missing, or hidden from the token, answers the same.
        """
        if not (isinstance(failure, Rejected) and failure.status == 404):
            return False
        features = self.client.find(self.root, Features)
        return features is not None and (features.mirror or features.empty or not features.has_pull_requests)

    def _issues(self, state: str, query: str = "") -> Iterator[Issue]:
        """Lists the issues, or none if the repository has them turned off."""
        rows = self.issues(state, query)
        return rows if self.settings["issues"] is True else unless_absent(rows)

    def _issues_since(self, since: datetime) -> Iterator[Issue]:
        return self._issues("all", f"&since={format_time(since)}")

    def add_details(self, pulls: list[PullRequest]) -> Failures:
        failures: Failures = []
        # Those with no task are asked for apart, and must not push the others out of the cache.
        name = "forge-details" if all(pull.task for pull in pulls) else "forge-details-without-task"
        with keeping_etags(self.client, self.context.cache, name, failures):
            details_of = self.details_reader(pulls, [self._listed[record.number] for record in pulls])
            failures += for_each(
                "reviews and checks",
                pulls,
                lambda record: self._fill_in(record, *details_of(record, self._listed[record.number])),
                self.settings["parallel_requests"],
            )
            self.date_pushes(pulls)
        return failures

    def date_pushes(self, pulls: list[PullRequest]) -> None:  # noqa: B027
        """Corrects their last signs of life, for a forge whose timeline does not show when a push came."""

    def details_reader(self, records: list[PullRequest], pulls: list[Pull]) -> DetailsReader:
        """Gives the function that reads the details of one of these. A forge may have a cheaper way."""
        return lambda _, pull: (self.history(pull, exact=False), self.check_results)

    def _as_listed(self, login: str) -> str:
        """Spells an agent's login as the policy does, since logins ignore letter case."""
        return self._agents.get(login.lower(), login)

    def _is_fleet(self, user: User | None) -> bool:
        return self._as_listed(name_of(user)) in self.context.policy["agents.fleet"]

    def _task(self, issue: Issue) -> Task:
        assigned = [
            self._as_listed(user.login) for user in (issue.assignee, *(issue.assignees or ())) if user
        ]
        return task_of(issue, SOURCE, assigned, self.context.policy["agents.fleet"])

    def _record(self, pull: Pull) -> PullRequest:
        return PullRequest(
            number=pull.number,
            source=SOURCE,
            title=pull.title,
            branch=self.branch(pull),
            opened_at=pull.created_at,
            state=_state(pull),
            body=pull.body or "",
            base=pull.base.ref if pull.base else "",
            fork=self.is_fork(pull),
            draft=self.is_draft(pull),
            author=self._as_listed(name_of(pull.user)),
            url=pull.html_url,
            merged_at=pull.merged_at,
            head=pull.head.sha,
            base_commit=pull.base.sha if pull.base else "",
            auto_merge=pull.auto_merge is not None,
            updated_at=pull.updated_at,
            labels=tuple(label.name for label in pull.labels or ()),
            by_bot=is_bot(pull.user) and not self._is_fleet(pull.user),
            checks_unread=True,
            mergeable=None if self.may_be_merging(pull) else pull.mergeable,
            may_conflict=self.may_be_merging(pull),
            host=self.host(pull),
        )

    def is_fork(self, pull: Pull) -> bool:
        head, base = pull.head.repo, pull.base.repo if pull.base else None
        if head is None:  # a deleted fork
            return True
        if base and None not in (head.id, base.id) and head.id != base.id:
            return True
        home = base.full_name if base and base.full_name else self.site.repository
        return (head.full_name or home).lower() != home.lower()

    def _fill_in(self, record: PullRequest, history: PullHistory, checks: Checks) -> None:
        fill_in(record, history, checks)
        if history.touches is not None and record.updated_at:
            decided = [Touch(decision.at, None, "progress") for decision in history.decisions]
            record.active_at = last_activity(
                history.touches + decided, record.opened_at, record.updated_at, self._services
            )
        record.changes_requested_by = tuple(map(self._as_listed, record.changes_requested_by))
        for review in record.reviews:
            review.reviewer = review.gate = self._as_listed(review.reviewer)

    def pull_request(self, number: int) -> PullRequest | None:
        pull = self.client.find(f"{self.root}/pulls/{number}", Pull)
        if pull is None:
            return None
        record = self._record(pull)
        self._fill_in(record, self.history(pull, exact=True), self.check_results)
        return record

    def head_reference(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def issue_text(self, task: Task) -> str:
        return self.client.get(f"{self.root}/issues/{int(task.id[1:])}", Comment).body or ""

    def state(self, number: int) -> str:
        return _state(self.client.get(f"{self.root}/pulls/{number}", Pull))

    def set_state(self, number: int, state: str) -> None:
        changed = self.client.write("PATCH", f"{self.root}/pulls/{number}", {"state": state})
        before = "open" if state == "closed" else "closed"
        if isinstance(changed, dict) and changed.get("state") == before:
            raise Unavailable(
                f"{self.site.web.authority} accepted the change, but #{number} is still {before}"
            )

    def comments(self, number: int) -> list[str]:
        return [comment.body or "" for comment in unless_absent(self.comment_rows(number))]

    def comment(self, number: int, body: str) -> str:
        made = self.client.write("POST", f"{self.root}/issues/{number}/comments", {"body": body})
        return _login_in(made, "user")

    def edit_comment(self, comment_id: int, body: str) -> None:
        self.client.write("PATCH", f"{self.root}/issues/comments/{comment_id}", {"body": body})

    def delete_comment(self, comment_id: int) -> None:
        self.client.write("DELETE", f"{self.root}/issues/comments/{comment_id}")

    def wait_to_write(self) -> None:
        self.client.wait_to_write()

    def own_login(self) -> str:
        user = self.client.find("/user", User, (403, 404))
        return user.login if user else ""

    def require_writable(self, is_user: bool) -> None:
        features = self.client.get(self.root, Features)
        if features.archived:
            raise Unavailable(f"{self.site.repository} is archived")
        # For an app's token or a job's, `permissions` says nothing of statuses.
        if is_user and features.permissions and not features.permissions.push:
            raise Unavailable(
                f"the token's user may not write to {self.site.repository}, and so cannot set a status",
                fix="use the token of someone who may",
            )

    def has_commit(self, commit: str) -> bool:
        path = f"{self.root}/git/commits/{quote(commit, safe='')}"
        # GitHub answers 409 for a repository that is empty.
        return self.client.find(path, Present, (*NO_SUCH_COMMIT, 409)) is not None

    def pull_summary(self, number: int) -> PullRequest | None:
        pull = self.client.find(f"{self.root}/pulls/{number}", Pull)
        return self._record(pull) if pull else None

    def open_pulls(self) -> list[PullRequest]:
        return [self._record(pull) for pull in unless_absent(self.pulls("open"))]

    def set_status(self, commit: str, context: str, state: str, description: str) -> str:
        status = {"state": state, "context": context, "description": description}
        made = self.client.write("POST", f"{self.root}/statuses/{quote(commit, safe='')}", status)
        return _login_in(made, "creator")


def _login_in(answer: Any, key: str) -> str:
    user = answer.get(key) if isinstance(answer, dict) else None
    return str(user.get("login") or "") if isinstance(user, dict) else ""


def _state(pull: Pull) -> str:
    return "merged" if pull.merged_at else pull.state
