"""The protocol that every source follows. Its `SourceSpec` says how it is found.

`detect` and `read` may raise `Skip` (there, but not to be read now) or a `TipstaffError` (failed).
A read that got only part sets `complete` to false, and says why with `context.note_failure`.
A source that `act` can change also follows one or more of the `...Control` protocols.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from msgspec import Struct

from tipstaff.model.finding import Finding
from tipstaff.model.wording import counted, few
from tipstaff.model.work import (
    FILE_TRACKER,
    ORCHESTRATOR,
    Agent,
    BrokenTask,
    Project,
    PullRequest,
    Task,
    Vouches,
)

if TYPE_CHECKING:
    from tipstaff.git.fetching import Origin
    from tipstaff.model.branches import Branch
    from tipstaff.model.judge import Verdict
    from tipstaff.model.session import Session

TextKind = Literal["title", "branch", "body"]
Spelling = Callable[[str, TextKind], Iterable[str]]
"""Gives the ids that a text declares in a source's own way, such as `Fixes #12` in a body."""


class Reading(Struct, kw_only=True):
    tasks: list[Task] = []
    """Tasks that share an id are all listed; the join reports them."""
    pull_requests: list[PullRequest] | None = None
    """None if this source holds no pull requests at all."""
    agents: list[Agent] = []
    projects: list[Project] = []
    other_ids: set[str] = set()
    broken: list[BrokenTask] = []
    spelling: Spelling | None = None
    """With one, ids are still matched as whole words, unless `plain_ids` is false."""
    plain_ids: bool = True
    """False where a bare id, such as `12` or `#12`, declares nothing."""
    tracker: bool = False
    """Whether its tasks are a tracker's, where `completed` does not mean that the work landed."""
    vouches: Vouches | None = None
    """Left out, it is what a tracker, or else an orchestrator, usually vouches for."""
    verdicts: "list[Verdict]" = []
    sessions: "list[Session]" = []
    branches: "list[Branch]" = []
    """Those that it knows of itself. One that the clone has too is taken from git."""
    closed_pulls: list[PullRequest] = []
    """Those that were closed without a merge, where `pull_requests` leaves them out."""
    fallback_tasks: bool = False
    """Whether its tasks count only where no other source has any."""
    add_details: Callable[[list[PullRequest]], None] | None = None
    """Fills in reviews and checks, for the pull requests that turn out to matter. It may clear `complete`."""
    complete: bool = True
    location: str = ""
    """For `tipstaff sources`: the path, command or URL that was read."""
    path: str = ""
    """The file or folder that holds a tracker's tasks. Findings about the whole tracker are named by it."""
    as_of: datetime | None = None
    """For `tipstaff sources`: how fresh the data is."""

    @property
    def vouched(self) -> Vouches:
        return self.vouches or (FILE_TRACKER if self.tracker else ORCHESTRATOR)


class Source(Protocol):
    name: str

    def read(self) -> Reading: ...


def unknown_status_note(source: str, status: str, ids: list[str], cause: str, fix: str) -> Finding:
    """Words the warning that no rule judges these tasks, since their status means none of our states."""
    return Finding(
        level="WARN",
        category="sources",
        kind="unknown_status",
        subject=f"{source}:{status}",
        message=f"{cause}, so the rules pass over {counted(len(ids), 'task')} ({few(ids)})",
        fix=fix,
        reproduce="tipstaff tasks --all",
        evidence={"source": source, "status": status, "tasks": ids},
    )


# A verb raises a `TipstaffError` if it fails. One that returns a bool is a compare-and-set:
# false means that the target was no longer as expected, and nothing was changed.


@runtime_checkable
class TaskControl(Protocol):
    def fetch_task(self, task_id: str) -> Task | None:
        """Reads the task as it is this moment, past any cache."""

    def stop_task(self, task: Task, reason: str) -> bool: ...

    def start_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        """Bring a stopped task back to the state, and the source's own status, that it was stopped in."""


@runtime_checkable
class TaskCompletion(Protocol):
    def complete_task(self, task: Task, reason: str) -> bool: ...

    def reopen_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        """Bring a completed task back to the state, and the source's own status, that it had."""


@runtime_checkable
class LimitsStops(Protocol):
    def why_not_stop(self, task: Task) -> str:
        """Says what a stop would lose, or nothing. It looks only at the task that it is given."""


@runtime_checkable
class OwnStatuses(Protocol):
    def status_for(self, state: str) -> str:
        """Gives the source's word for a state. It raises if there is none, so `act` knows before it tries."""


@runtime_checkable
class FleetControl(Protocol):
    def fetch_agent(self, agent_id: str) -> Agent | None: ...

    def fetch_project(self, project_id: str) -> Project | None: ...

    def hold_agent(self, agent_id: str, reason: str) -> bool:
        """Hold it, unless it is held."""

    def resume_agent(self, agent_id: str, reason: str) -> bool:
        """Release it, if it is held for exactly this reason."""

    def pause_project(self, project_id: str, reason: str) -> bool:
        """Pause it, unless it is paused."""

    def activate_project(self, project_id: str, reason: str) -> bool:
        """Activate it, if it is paused for exactly this reason."""


@runtime_checkable
class PullRequestControl(Protocol):
    def fetch_pull_request(self, number: int) -> PullRequest | None:
        """Reads the pull request afresh, with its approval, checks, last push and reopening."""

    def close_pr(self, number: int, comment: str) -> bool:
        """Closes it, if it is open. `comment` is plain text, which the source must show as such."""

    def reopen_pr(self, number: int, comment: str) -> bool: ...


@runtime_checkable
class TriesMerges(Protocol):
    def try_merges(self, pulls: list[PullRequest]) -> dict[int, bool]:
        """Tells, by number, whether each head merges cleanly into its base, as far as the source knows."""


@runtime_checkable
class HostsCommits(Protocol):
    """A source of pull requests that git can fetch their commits from."""

    def origin(self) -> "Origin": ...

    def head_reference(self, number: int) -> str: ...
