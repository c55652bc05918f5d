"""The targets of actions, as the cycle read them and as they are this moment."""

import copy
import os
from collections.abc import Callable
from functools import cache, cached_property
from typing import Protocol

from tipstaff.act.tracker_copies import TrackerCopies
from tipstaff.adapters.source import (
    FleetControl,
    PullRequestControl,
    TaskControl,
)
from tipstaff.errors import Unavailable
from tipstaff.formats.text import comparable
from tipstaff.git.repo import Repo
from tipstaff.model.audit import AuditEntry
from tipstaff.model.work import LEDGER, Agent, Project, PullRequest, Task
from tipstaff.records.sources import detect_source, read_sources
from tipstaff.records.tasks import joined_tasks
from tipstaff.records.work import work_or_empty
from tipstaff.store.audit import was_done_here
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import load_trunk


class View(Protocol):
    """The targets, either as the cycle read them or as they are this moment."""

    def task(self, task_id: str, source: str) -> Task | None: ...

    def agent(self, agent_id: str, source: str) -> Agent | None: ...

    def project(self, project_id: str, source: str) -> Project | None: ...

    def pull(self, subject: str, source: str) -> PullRequest | None: ...


class Snapshot:
    """The targets as the cycle read them, with its own changes laid over."""

    def __init__(self, context: Context) -> None:
        self.work = work_or_empty(context)
        """As the rules saw it. It is never changed."""
        self.agents = dict(self.work.agents)
        self.projects = dict(self.work.projects)
        self.pulls = {pull.subject: pull for pull in self.work.pull_requests}
        self._readings = joined_tasks(context).readings
        self._trunk = load_trunk(context).name
        self._tasks: dict[str, dict[str, Task]] = {}

    def tasks_of(self, source: str) -> dict[str, Task]:
        if source not in self._tasks:
            reading = self._readings.get(source)
            self._tasks[source] = {task.id: task for task in reading.tasks} if reading else {}
        return self._tasks[source]

    def task(self, task_id: str, source: str) -> Task | None:
        """Gives it as its own source did, so that it can be compared with a fresh read."""
        return self.tasks_of(source).get(task_id)

    def agent(self, agent_id: str, source: str) -> Agent | None:
        unregistered = Agent(agent_id, LEDGER, registered=False) if source == LEDGER else None
        return self.agents.get(agent_id, unregistered)

    def project(self, project_id: str, source: str) -> Project | None:
        return self.projects.get(project_id)

    def pull(self, subject: str, source: str) -> PullRequest | None:
        return self.pulls.get(subject)

    def tasks_named(self, *names: str) -> list[Task]:
        """Gives the tasks that have these ids, or that own these pull requests, as the rules saw them."""
        ids = [self.pulls[name].task if name in self.pulls else name for name in names]
        return [self.work.tasks[name] for name in dict.fromkeys(ids) if name and name in self.work.tasks]

    @cached_property
    def pulls_by_task(self) -> dict[str | None, list[PullRequest]]:
        owned: dict[str | None, list[PullRequest]] = {}
        for pull in self.work.pull_requests:
            owned.setdefault(pull.task, []).append(pull)
        return owned

    def branches_of(self, task: Task) -> list[str]:
        """Names the branches of its open pull requests, apart from those that other work goes through."""
        open_pulls = [pull for pull in self.work.pull_requests if pull.state == "open"]
        shared = {it.base for it in open_pulls if it.task != task.id} | {
            it.branch for it in open_pulls if it.task != task.id and not it.fork
        }
        own = {pull.branch for pull in open_pulls if pull.task == task.id and not pull.fork}
        return sorted(own - shared - {self._trunk})

    @cached_property
    def registered_workers(self) -> set[str]:
        """Those that a source registers. The policy's list is of logins, which workers may share."""
        return {it.id for reading in self._readings.values() for it in reading.agents if it.registered}

    @cached_property
    def spenders(self) -> set[str | None]:
        return {entry.agent for task in self.work.live for entry in task.spend}


class Targets:
    """The targets as they are this moment, in the sources that can be asked."""

    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self.sources = {state.name: state.source for state in read_sources(context) if state.source}
        self.copies = TrackerCopies(context)
        self._read_pull: Callable[[str, str], PullRequest | None] = self._fetch_pull

    def where_it_was_done(self, entry: AuditEntry) -> "Targets":
        """Gives the targets in the worktree whose own copy of a tracker the action changed."""
        context, name = self._context, entry.source
        is_shared = name in self.sources and self._snapshot.work.vouched(name).shared_by_worktrees
        if is_shared or entry.facts.unseen or entry.facts.checkout in ("", comparable(context.repo.root)):
            return self
        # Only a worktree of this clone will do: an imported entry might name any folder.
        root = next((it for it in context.repo.worktrees if was_done_here(entry, [it])), None)
        if root is None or not os.path.isdir(root):
            return self
        there = Context(
            Repo.discover(root),
            lambda: context.registry,
            context.reach,
            configuration=context.configuration,
            policy=context.policy,
        )
        if (source := detect_source(there, name)) is None:
            return self
        targets = copy.copy(self)
        targets.sources = self.sources | {name: source}
        return targets

    def for_one_decision(self) -> "Targets":
        """Gives a view that reads each pull request once, since a read costs a forge six requests."""
        view = copy.copy(self)
        view._read_pull = cache(self._fetch_pull)
        return view

    def source(self, name: str) -> object:
        if name not in self.sources:
            raise Unavailable(f"the source {name} is not there to be asked", fix="tipstaff sources")
        return self.sources[name]

    def task(self, task_id: str, source: str) -> Task | None:
        if isinstance(control := self.source(source), TaskControl):
            return control.fetch_task(task_id)
        return self._snapshot.task(task_id, source)

    def agent(self, agent_id: str, source: str) -> Agent | None:
        if isinstance(control := self.source(source), FleetControl):
            return control.fetch_agent(agent_id)
        return self._snapshot.agent(agent_id, source)

    def project(self, project_id: str, source: str) -> Project | None:
        if isinstance(control := self.source(source), FleetControl):
            return control.fetch_project(project_id)
        return self._snapshot.project(project_id, source)

    def pull(self, subject: str, source: str) -> PullRequest | None:
        return self._read_pull(subject, source)

    def _fetch_pull(self, subject: str, source: str) -> PullRequest | None:
        if isinstance(control := self.source(source), PullRequestControl):
            return control.fetch_pull_request(int(subject[1:]))
        return self._snapshot.pull(subject, source)
