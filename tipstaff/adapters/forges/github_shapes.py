"""GitHub's own rows about a pull request, as its REST API gives them."""

from msgspec import Struct

from tipstaff.adapters.forges.shapes import Mark, Team, Time, User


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


class Numbered(Struct, frozen=True):
    id: int | None = None


class CheckRun(Struct):
    id: int = 0
    name: str = ""
    started_at: Time | None = None
    conclusion: str | None = None
    check_suite: Numbered | None = None
    app: Numbered | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun] = []


class WorkflowRun(Struct):
    check_suite_id: int | None = None
    workflow_id: int = 0
    event: str = ""


class WorkflowRuns(Struct):
    workflow_runs: list[WorkflowRun] = []


class Status(Struct):
    state: str = ""
    statuses: list[Mark] = []
