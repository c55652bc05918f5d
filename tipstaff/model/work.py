"""Tasks, reviews, agents and pull requests, whichever source they were read from.

The store keeps `Task` and its parts as arrays: add fields at the end, and raise `SUMMARY_VERSION`.
"""

from collections.abc import Container
from datetime import datetime
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.errors import Skip
from tipstaff.model.audit import AuditEntry

IN_REVIEW = frozenset({"needs_review", "reviewing"})
IN_FLIGHT = frozenset({"claimed", "running"}) | IN_REVIEW
LOST = frozenset({"cancelled", "failed"})
TERMINAL = LOST | {"completed"}
LIVE = frozenset({"open", "waiting", "blocked", "needs_input"}) | IN_FLIGHT
STATES = (*sorted(LIVE), "stopped", *sorted(TERMINAL))

LEDGER = "ledger"
UNDECLARED = "undeclared"
"""The status of a task that has evidence in the ledger, but neither a creation nor a state."""


class Vouches(Struct, frozen=True, kw_only=True):
    """How far a source's word goes."""

    reviews: bool = True
    """It keeps its tasks' attempts, reviews and spend itself."""
    done_means_landed: bool = True
    shared_by_worktrees: bool = True
    """False where each worktree has a copy of its own."""
    state_times: bool = False
    """A task's `state_since` changes only with its state."""
    first_hand: bool = True
    """False if it only reports on agents and pull requests that live elsewhere."""
    statuses: bool = True
    """False where a task's state only sums up check boxes, so that nobody claims or closes it."""
    dependencies: bool = True
    """False if its tasks may have dependencies that were not read."""
    children_wait: bool = False
    """A task cannot start while its parent is blocked."""


FILE_TRACKER = Vouches(reviews=False, done_means_landed=False, shared_by_worktrees=False)
ORCHESTRATOR = Vouches()


class Attempt(Struct, array_like=True, omit_defaults=True, gc=False):
    """Evidence for one try at a task, which may have several. On a forge: a head commit and its checks."""

    number: int
    at: datetime
    passed: bool
    pushed: bool
    commit: str = ""
    """Empty unless it is from a forge."""


class Review(Struct, array_like=True, omit_defaults=True, gc=False):
    id: str
    reviewer: str
    gate: str
    attempt: int
    requested_at: datetime
    outcome: str | None = None
    """`approved`, `rejected` or `retracted`; None while it is pending."""
    decided_at: datetime | None = None
    verifying_until: datetime | None = None
    """When the verification that is under way expires."""


class Spend(Struct, array_like=True, omit_defaults=True, gc=False):
    at: datetime
    tokens: int
    """Uncached input, cache writes and output."""
    cache_read_tokens: int = 0
    agent: str | None = None
    from_logs: bool = False


class Task(Struct, array_like=True, omit_defaults=True, gc=False):
    id: str
    source: str
    state: str
    """One of `STATES`, or `unknown` for a status that the policy does not map."""
    title: str = ""
    updated_at: datetime | None = None
    """The last sign of life that the source itself shows."""
    state_since: datetime | None = None
    """When it took this state. For the two review states: when it entered review."""
    depends_on: tuple[str, ...] = ()
    """Blocking links only, each spelt as that task's own id where there is such a task."""
    parent: str | None = None
    owner: str | None = None
    status: str = ""
    """The source's own word for the state."""
    path: str = ""
    line: int | None = None
    created_at: datetime | None = None
    project: str | None = None
    join: str = "all_success"
    published_at: datetime | None = None
    attempts: tuple[Attempt, ...] = ()
    reviews: tuple[Review, ...] = ()
    spend: tuple[Spend, ...] = ()
    """Oldest first."""
    restarted_at: datetime | None = None
    """When it last left `stopped`, where the source keeps history."""
    time_source: str = ""
    """`git` if the source keeps no time, and `updated_at` comes from history."""
    touched_at: datetime | None = None
    """Its last change of any kind, where that was a bot's and so later than `updated_at`."""

    @property
    def live(self) -> bool:
        return self.state in LIVE

    @property
    def tokens(self) -> int:
        return sum([entry.tokens for entry in self.spend])

    @property
    def cache_read_tokens(self) -> int:
        return sum([entry.cache_read_tokens for entry in self.spend])

    @property
    def pending_reviews(self) -> list[Review]:
        return [review for review in self.reviews if review.outcome is None]

    def evidence_before(self, review: Review) -> Attempt | None:
        """Gives the last evidence that the reviewed attempt had when the review was decided."""
        known = [
            attempt
            for attempt in self.attempts
            if attempt.number == review.attempt and attempt.at <= (review.decided_at or attempt.at)
        ]
        return known[-1] if known else None

    def counted_from(self, since: datetime) -> "Task":
        """Gives the task as if its counts and ages had begun at this time."""
        return replace(
            self,
            restarted_at=since,
            state_since=max(self.state_since or since, since),
            updated_at=max(self.updated_at or since, since),
            reviews=tuple(review for review in self.reviews if (review.decided_at or since) >= since),
            spend=tuple(entry for entry in self.spend if entry.at > since),
        )


class Agent(Struct):
    id: str
    source: str
    virtual: bool = False
    human: bool = False
    registered: bool = True
    hold: str | None = None
    """The reason for its hold, which may be empty. None if it is not held."""


class Project(Struct):
    id: str
    source: str
    registered: bool = True
    pause: str | None = None
    """The reason for its pause, which may be empty. None if it is not paused."""
    keeps_reason: bool = True

    def is_paused_as(self, reason: str | None) -> bool:
        return self.pause is not None and (self.pause == reason or not self.keeps_reason)


class PullHost(Struct, frozen=True, kw_only=True):
    """How a command names the repository of a pull request on a forge."""

    program: str
    """`gh` or `tea`."""
    repository: str
    """As that program's `--repo` takes it."""
    remote: str = ""
    """The git remote that leads there, if one does."""
    merge_method: str = "merge"
    """One that the repository allows, in that program's word."""


class OffTrunk(Struct, kw_only=True):
    """Where the work of a pull request is, if that was merged into a work branch and has got no further."""

    trunk: str
    branch: str
    """The last one that it was merged into."""
    carried_by: int | None = None
    """The open pull request that takes it further."""
    left_by: int | None = None
    """That branch's own pull request, if it was closed, or merged before this work came."""
    is_sure: bool = True
    """False if nothing shows where it went."""

    @property
    def advice(self) -> str:
        if self.carried_by:
            return f"land #{self.carried_by}, which has this work; see tipstaff branches"
        return f"land that work from {self.branch} on {self.trunk}; see tipstaff branches"


class PullRequest(Struct, kw_only=True):
    number: int
    source: str
    title: str
    branch: str
    opened_at: datetime
    state: str = "open"
    """`open`, `merged` or `closed`."""
    body: str = ""
    base: str = ""
    fork: bool = False
    draft: bool = False
    approved: bool = False
    checks_passed: bool | None = None
    author: str | None = None
    """None in the ledger, which keeps no authors."""
    url: str = ""
    pushed_at: datetime | None = None
    """The last push, where the source shows one."""
    merged_at: datetime | None = None
    reopened_at: datetime | None = None
    attempts: tuple[Attempt, ...] = ()
    reviews: tuple[Review, ...] = ()
    head: str = ""
    base_commit: str = ""
    """The ids of its last commit and of its base's, where the source shows them."""
    former_bases: tuple[str, ...] = ()
    """The branches that it was for before it was retargeted."""
    auto_merge: bool = False
    updated_at: datetime | None = None
    """Its last activity of any kind, where the source shows that."""
    active_at: datetime | None = None
    """Its last activity other than a bot's, where its timeline was read."""
    checks_running: bool = False
    changes_requested_by: tuple[str, ...] = ()
    """The reviewers whose last word, on any of its commits, is to ask for changes."""
    checks_unread: bool = False
    """Whether its forge was not asked, so that `checks_passed` does not show that it has none."""
    mergeable: bool | None = None
    """Whether it merges cleanly, where its forge has given a sure answer."""
    may_conflict: bool = False
    """Whether its forge would not merge it, either for a conflict or because it has yet to look for one."""
    labels: tuple[str, ...] = ()
    by_bot: bool = False
    """Whether its author is an app or a known bot, and not listed under `agents.fleet`."""
    host: PullHost | None = None
    """None unless it was read from a forge."""

    # Filled in when the sources are joined.
    task: str | None = None
    """The task that owns it."""
    full_id: bool = False
    """Whether the owner was declared by its whole id, and not only by a prefix."""
    conflict: tuple[str, ...] = ()
    """The tasks that it might belong to, when that is why it has no owner."""
    off_trunk: OffTrunk | None = None
    """Set if a task owns it and it was merged, but its work has not landed."""

    @property
    def subject(self) -> str:
        return f"#{self.number}"

    @property
    def whereabouts(self) -> str:
        """Says where its work is, if that is off the trunk."""
        if not (off := self.off_trunk):
            return ""
        onward = f", and with that into {off.branch}" if off.branch != self.base else ""
        where = f"is not {'on' if off.is_sure else 'known to be on'} {off.trunk}"
        return f"was merged into {self.base}{onward}, and {where}"

    @property
    def last_sign_at(self) -> datetime:
        """Gives the time of its last sign of life. What a bot does is none, apart from a push."""
        times = (self.opened_at, self.pushed_at, self.reopened_at, self.active_at or self.updated_at)
        return max(filter(None, times))


class BrokenTask(Struct):
    """A file or a line that should hold a task, and could not be read."""

    source: str
    path: str
    line: int
    cause: str
    reported: bool = False
    """Whether its source's own ERROR already tells of it, because no task could be read."""


class _TaskLists(Struct):
    not_completed: list[Task] = []
    neither_open_nor_completed: list[Task] = []
    subtasks: dict[str, list[Task]] = {}


class Work(Struct, kw_only=True, dict=True):
    """The record `work`: every source, joined. Under `watch`, only the trackers in the tree."""

    tasks: dict[str, Task] = {}
    live: list[Task] = []
    pull_requests: list[PullRequest] = []
    closed_pulls: list[PullRequest] = []
    """A forge's that were closed without a merge. They are not in `pull_requests`, and have no task."""
    agents: dict[str, Agent] = {}
    """Those that are registered, and those that the policy lists."""
    projects: dict[str, Project] = {}
    other_ids: set[str] = set()
    """Ids that exist without being tasks, such as ephemeral beads. A link to one is not missing."""
    duplicates: list[list[Task]] = []
    """Tasks of one source that share an id. The first of each is the one in `tasks`."""
    broken: list[BrokenTask] = []
    trackers: set[str] = set()
    """The sources that are trackers. Their evidence is weaker than a ledger's."""
    partial: set[str] = set()
    """The sources that were read only in part."""
    has_pull_request_source: bool = False
    has_review_source: bool = False
    has_spend_source: bool = False
    unread_spend: list[str] = []
    """The agents with recent logs whose spend is in a format that is not known."""
    last_commits: dict[str, datetime] = {}
    """For each live task whose logged spend is high: the time of the last commit on its branches."""
    stops: dict[str, AuditEntry] = {}
    """By task: the action of `act` that keeps it stopped."""
    pauses: list[AuditEntry] = []
    """The actions of `act` that keep the fleet paused."""
    redeployed_at: datetime | None = None
    reversals: dict[tuple[str, str], datetime] = {}
    """By verb and target: when a person last reversed it. A task's evidence already starts from there."""
    previously_stalled: frozenset[str] = frozenset()
    """The tasks whose review was stalled in the previous `act` cycle."""
    vouches: dict[str, Vouches] = {}
    """By source."""
    tracker_paths: dict[str, str] = {}
    """By source: the file or folder that holds a tracker's tasks."""

    def vouched(self, source: str) -> Vouches:
        return self.vouches.get(source) or (FILE_TRACKER if source in self.trackers else ORCHESTRATOR)

    @cached_property
    def _lists(self) -> _TaskLists:
        """Sorts the tasks into lists once for all rules. Going through 100,000 is most of a rule's time."""
        lists = _TaskLists()
        for task in self.tasks.values():
            if task.state != "completed":
                lists.not_completed.append(task)
                if task.state != "open":
                    lists.neither_open_nor_completed.append(task)
            if task.parent:
                lists.subtasks.setdefault(task.parent, []).append(task)
        return lists

    @property
    def not_completed(self) -> list[Task]:
        return self._lists.not_completed

    @property
    def subtasks(self) -> dict[str, list[Task]]:
        """Gives the subtasks by their parent's id."""
        return self._lists.subtasks

    @property
    def in_review(self) -> list[Task]:
        return self.in_states(IN_REVIEW)

    @cached_property
    def off_trunk(self) -> dict[str, list[PullRequest]]:
        """Gives, by task, the merged pull requests whose work has not landed."""
        found: dict[str, list[PullRequest]] = {}
        for pull in self.pull_requests:
            if pull.task and pull.off_trunk:
                found.setdefault(pull.task, []).append(pull)
        return found

    def delivered_at(self, task: Task) -> datetime | None:
        """Gives when its work was last published, or merged into a work branch. Either is progress."""
        merges = (pull.merged_at for pull in self.off_trunk.get(task.id, ()))
        return max(filter(None, (task.published_at, *merges)), default=None)

    def in_states(self, states: Container[str]) -> list[Task]:
        is_common = "open" in states or "completed" in states
        tasks = self.tasks.values() if is_common else self._lists.neither_open_nor_completed
        return [task for task in tasks if task.state in states]

    def is_virtual(self, name: str) -> bool:
        return name in self.agents and self.agents[name].virtual

    def is_fleet_agent(self, name: str | None) -> bool:
        agent = self.agents.get(name or "")
        return agent is not None and agent.registered and not agent.virtual and not agent.human

    def is_person(self, name: str) -> bool:
        return not self.is_virtual(name) and not self.is_fleet_agent(name)

    def counted_for(self, agent: str | None, task: Task) -> Task | None:
        """Gives the part of the task that counts towards holding this agent, if it is one of the fleet."""
        known = self.agents.get(agent or "")
        if known and known.registered:
            is_worker = self.is_fleet_agent(agent)
        else:
            is_worker = agent is not None and any(entry.agent == agent for entry in task.spend)
        since = self.reversals.get(("hold_agent", agent or ""))
        return None if not is_worker else task.counted_from(since) if since else task

    def restarted_since(self, task: Task, moment: datetime | None) -> bool:
        """Tells whether a person has restarted the task, against `act`, since then."""
        restart = self.reversals.get(("stop_task", task.id))
        return restart is not None and (moment is None or moment <= restart)

    def require_dependencies(self) -> None:
        """Skips the rule if a live task's dependencies were not read, since it has not passed then."""
        unread = sorted(name for name, vouches in self.vouches.items() if not vouches.dependencies)
        if unread and any(task.source in unread for task in self.live):
            raise Skip(f"the dependencies of the tasks from {', '.join(unread)} are not read")

    def dead_ends(self, task: Task) -> list[Task]:
        """Lists the dependencies that the task needs to succeed, and that never will."""
        parents = map(self.tasks.get, task.depends_on if task.join == "all_success" else ())
        return [parent for parent in parents if parent and parent.state in LOST]

    def pull_requests_that_are(self, state: str) -> list[PullRequest]:
        if not self.has_pull_request_source:
            raise Skip("no pull requests to read: set a token for the forge, or record pr.* events")
        return [pull for pull in self.pull_requests if pull.state == state]

    def reviewed_tasks(self) -> list[Task]:
        """Lists the live tasks that have reviews."""
        if not self.has_review_source:
            raise Skip("no reviews to read: set a token for the forge, or record review.* events")
        return [task for task in self.live if task.reviews]
