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


def newest_results(runs: list[CheckRun]) -> list[str]:
    """Gives the result of each check's newest run. A repeated one is still listed, in its old suite."""
    is_dated = all(run.started_at for run in runs)
    runs = sorted(runs, key=lambda run: (run.started_at if is_dated else None, run.id))
    return list({run.name or index: run.conclusion or "pending" for index, run in enumerate(runs)}.values())
