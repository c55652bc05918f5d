"""GitHub's own rows about a pull request, as its REST API gives them, and which of its check runs count."""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from tipstaff.adapters.forges.activity import Touch, comment_touches
from tipstaff.adapters.forges.history import NO_VERDICT
from tipstaff.adapters.forges.shapes import Team, Time, User

_CUT_SHORT = ("cancelled", "stale")
PULL_PROGRESS = ("head_ref_force_pushed", "reopened", "ready_for_review")
ISSUE_PROGRESS = ("assigned", "reopened")
_ECHOES = ("mentioned", "subscribed", "unsubscribed")
"""Their actor is the person whom a comment named, so a bot's reminder would pass for that person's doing."""
_ELSEWHERE = ("cross-referenced", "referenced", "deployed")
"""These change nothing of the pull request or the issue, not even its `updated_at`."""


class Signature(Struct):
    date: Time | None = None


class TimelineEvent(Struct):
    """A row of the timeline. A `committed` one is a git commit."""

    event: str = ""
    created_at: Time | None = None
    requested_reviewer: User | None = None
    requested_team: Team | None = None
    sha: str | None = None
    commit_id: str | None = None
    committer: Signature | None = None
    actor: User | None = None
    body: str | None = None
    updated_at: Time | None = None


class GitCommit(Struct):
    committer: Signature | None = None


class CommitRow(Struct):
    commit: GitCommit | None = None


class Activity(Struct):
    timestamp: Time


class ObjectId(Struct, frozen=True):
    id: int | None = None


class CheckRun(Struct):
    id: int = 0
    name: str = ""
    started_at: Time | None = None
    conclusion: str | None = None
    check_suite: ObjectId | None = None
    app: ObjectId | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun] = []


class WorkflowRun(Struct):
    check_suite_id: int | None = None
    workflow_id: int = 0
    event: str = ""


class WorkflowRuns(Struct):
    workflow_runs: list[WorkflowRun] = []


class CommitStatus(Struct):
    state: str = ""
    context: str = ""
    description: str | None = None


class CombinedStatus(Struct):
    state: str = "pending"
    statuses: list[CommitStatus] | None = None

    def rows(self) -> list[CommitStatus]:
        """Gives its statuses, or else its own state. That is `pending` for a commit that has none."""
        return self.statuses or ([] if self.state == "pending" else [CommitStatus(self.state)])


def touches_of(event: TimelineEvent, progress: Sequence[str]) -> list[Touch]:
    """Gives what a row of the timeline shows of life. `progress` lists the events that count from a bot."""
    if event.created_at is None or event.event in _ELSEWHERE:
        return []
    if event.event == "commented":
        return comment_touches(event.actor, event.body, event.created_at, event.updated_at)
    if event.event in _ECHOES:
        return [Touch(event.created_at, event.actor, "echo")]
    return [Touch(event.created_at, event.actor, "progress" if event.event in progress else "edit")]


def newest_results(runs: Sequence[CheckRun], workflows: Sequence[WorkflowRun] = ()) -> list[str]:
    """Gives the result of each check's newest run that was not skipped or neutral.

    A check is a name within one app's suite, or within the suites that one event started for one workflow.
    """
    origins = {it.check_suite_id: (it.workflow_id, it.event) for it in workflows}
    is_dated = all(run.started_at for run in runs)
    ordered = sorted(runs, key=lambda run: (run.started_at if is_dated else None, run.id))
    counted = [run for run in ordered if run.conclusion not in NO_VERDICT]
    last = {(run.app, run.name): run for run in counted}
    results: dict[Hashable, str] = {}
    for index, run in enumerate(counted):
        suite = run.check_suite.id if run.check_suite else None
        # With no workflow to go by, the usual cause is taken: a later run of the same job displaced it.
        if run.conclusion in _CUT_SHORT and suite not in origins and last[run.app, run.name] is not run:
            continue
        results[run.app, origins.get(suite, suite), run.name or index] = run.conclusion or "pending"
    return list(results.values())


def needs_workflows(runs: Sequence[CheckRun]) -> bool:
    """Tells whether runs of one name differ in both suite and result. They may be one check, or two."""
    by_name: dict[str, list[CheckRun]] = {}
    for run in runs:
        if run.conclusion not in NO_VERDICT:
            by_name.setdefault(run.name, []).append(run)
    return any(
        len({run.check_suite for run in named}) > 1 and len({run.conclusion for run in named}) > 1
        for named in by_name.values()
    )
