"""Reads a mac hub, and carries out verbs through its routes."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from tipstaff.adapters.hub.records import (
    SOURCE,
    HubAgent,
    HubProject,
    HubTask,
    HubTaskDetail,
    Routes,
    agent_of,
    detailed_task_of,
    is_approved,
    project_of,
    task_of,
    with_spend_since_restart,
)
from tipstaff.adapters.source import Reading, unknown_status_note
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.formats.jsonl import value_at
from tipstaff.model.work import IN_REVIEW, Agent, Project, Task
from tipstaff.store.audit import load_audit
from tipstaff.system.http.address import Address, Token
from tipstaff.system.http.client import Client
from tipstaff.system.http.listing import for_each, pages, summarise_failures
from tipstaff.workspace.context import Context

_ACTOR = "tipstaff"
# Not `start`: on the hub that is a worker beginning a task that it has claimed.
_RESTART_ROUTES = ("restart", "reopen")


class _CachedTask(Struct):
    """A task with its details, and how the listing showed it when they were read."""

    listed: Task
    detailed: Task
    shows_reviews: bool


class Hub:
    name = SOURCE

    def __init__(self, context: Context, address: Address, token: Token | None, token_advice: str) -> None:
        self.context = context
        self.settings = context.policy["sources.mac"]
        self.client = Client(
            address,
            token,
            timeout_seconds=self.settings["timeout_seconds"],
            max_wait_seconds=self.settings["max_wait_seconds"],
            access="access (act needs an admin's)",
            token_advice=token_advice,
        )
        self._restart_route = ""
        self._virtual = set(context.policy["agents.virtual"])
        self._shows_reviews: dict[str, bool] = {}
        """By task, when its details were last read."""

    def _list(self, path: str, shape: Any) -> Iterator[Any]:
        return pages(self.client, path, shape, self.settings["max_pages"])

    def _agents(self) -> list[Agent]:
        return [agent_of(row) for row in self._list("/agents", list[HubAgent])]

    def _projects(self) -> list[Project]:
        return [project_of(row) for row in self._list("/projects", list[HubProject]) if row.project]

    def read(self) -> Reading:
        # Finished tasks too: they block others, and own pull requests.
        listed = {row.id: task_of(row) for row in self._list("/tasks", list[HubTask])}
        # Without the agents every reviewer would pass for a person, so nothing is judged.
        reading = Reading(agents=self._agents(), location=self.client.api.url, as_of=datetime.now(UTC))
        self._virtual.update(agent.id for agent in reading.agents if agent.virtual)
        # Only its details tell whether a cancelled dependency had published its work.
        awaited = {name for task in listed.values() if task.live for name in task.depends_on}
        known, failures = self._details(
            [
                task
                for task in listed.values()
                if task.live or (task.state == "cancelled" and task.id in awaited)
            ]
        )
        self._shows_reviews = {name: it.shows_reviews for name, it in known.items()}
        reading.tasks = [
            self._split_spend(known[task.id].detailed) if task.id in known else _without_review_times(task)
            for task in listed.values()
        ]
        self._report_unknown_states(reading.tasks)
        try:
            reading.projects = self._projects()
        except Unavailable as failure:
            failures.append(failure)
        if failures:
            reading.complete = False
            self.context.note_failure(self.name, summarise_failures(failures))
        return reading

    def _split_spend(self, task: Task) -> Task:
        if not (task.restarted_at and task.spend):
            return task
        try:
            return with_spend_since_restart(task, load_audit(self.context))
        except TipstaffError:
            # The ledger's own source reports a store that cannot be read.
            return task

    def _report_unknown_states(self, tasks: list[Task]) -> None:
        groups: dict[str, list[str]] = {}
        for task in tasks:
            if task.state == "unknown":
                groups.setdefault(task.status, []).append(task.id)
        for status, ids in groups.items():
            cause = f"the state {status!r} is unknown"
            self.context.note(unknown_status_note(self.name, status, ids, cause, "look at them on the hub"))

    def _details(self, tasks: list[Task]) -> tuple[dict[str, _CachedTask], list[Unavailable]]:
        cache, key = self.context.cache, self.client.api.url
        before = cache.load(self.name, dict[str, _CachedTask], key) or {}
        known = {
            task.id: before[task.id]
            for task in tasks
            if task.updated_at
            and task.id in before
            and before[task.id].listed == task
            # A verification can begin and end with no change to the task's row.
            and not before[task.id].detailed.pending_reviews
        }

        def fetch(task: Task) -> None:
            detail = self.client.get(_path("tasks", task.id), HubTaskDetail)
            known[task.id] = _CachedTask(task, detailed_task_of(detail), detail.reviews is not None)

        changed = [task for task in tasks if task.id not in known]
        failures = for_each("tasks on the hub", changed, fetch, self.settings["parallel_requests"])
        if known != before:
            cache.save(self.name, known, key)
        return known, failures

    def fetch_task(self, task_id: str) -> Task | None:
        detail = self.client.find(_path("tasks", task_id), HubTaskDetail)
        self._shows_reviews[task_id] = detail is not None and detail.reviews is not None
        return detailed_task_of(detail) if detail else None

    def why_not_stop(self, task: Task) -> str:
        """Says what a stop would lose. The hub starts a reopened task from the top, without its review."""
        if is_approved(task):
            return "it is approved, and the hub would lose the approval when it is reopened"
        if task.state in IN_REVIEW and not self._shows_reviews.get(task.id):
            return "the hub does not show its reviews, so it may be approved"
        if any(review.verifying_until for review in task.pending_reviews):
            return "its review is being verified"
        if any(review.reviewer in self._virtual for review in task.pending_reviews):
            return "the hub does not show whether its review is being verified"
        return ""

    def stop_task(self, task: Task, reason: str) -> bool:
        current = self.fetch_task(task.id)
        if current is None or not current.live or current.state != task.state or self.why_not_stop(current):
            return False
        self.client.write("POST", f"{_path('tasks', task.id)}/stop", {"actor": _ACTOR, "reason": reason})
        return True

    def start_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        """Restarts a stopped task. The hub chooses the state that it comes back in."""
        route = self._restart_route = self._restart_route or self._find_restart_route()
        current = self.fetch_task(task.id)
        # `reopen` would also revive a task that has failed or been cancelled since.
        if current is None or current.state != "stopped":
            return False
        self.client.write("POST", f"{_path('tasks', task.id)}/{route}", {"actor": _ACTOR, "reason": reason})
        return True

    def _find_restart_route(self) -> str:
        paths = self.client.get("/openapi.json", Routes).paths
        for route in _RESTART_ROUTES:
            pattern = r"/tasks/\{[^}/]+\}/" + route
            if any(re.fullmatch(pattern, path) and "post" in methods for path, methods in paths.items()):
                return route
        raise Unavailable(
            f"{self.client.api.url}/openapi.json lists no route that restarts a task",
            fix="restart it on the hub, or name a command under act.commands.start_task",
        )

    def fetch_agent(self, agent_id: str) -> Agent | None:
        return next((agent for agent in self._agents() if agent.id == agent_id), None)

    def fetch_project(self, project_id: str) -> Project | None:
        return next((project for project in self._projects() if project.id == project_id), None)

    def hold_agent(self, agent_id: str, reason: str) -> bool:
        return self._change_hold(
            agent_id, "acquire", {"reason": reason, "expected_dispatch_hold": False}, "changed"
        )

    def resume_agent(self, agent_id: str, reason: str) -> bool:
        return self._change_hold(agent_id, "release", {"reason": reason}, "released")

    def _change_hold(self, agent_id: str, route: str, content: dict[str, Any], flag: str) -> bool:
        """Takes or releases a hold. A mismatch is answered with 200 too, so only the flag tells."""
        path = f"{_path('agents', agent_id)}/dispatch-hold/{route}"
        done = value_at(self.client.write("POST", path, content), flag)
        if not isinstance(done, bool):
            raise Unavailable(f"the hub's answer to {path} has no `{flag}`, so the result is not known")
        return done

    def pause_project(self, project_id: str, reason: str) -> bool:
        return self._set_paused(project_id, True)

    def activate_project(self, project_id: str, reason: str) -> bool:
        """Activates it.

        The hub keeps no reason for a pause, so the caller must know that this one is its own.
        """
        return self._set_paused(project_id, False)

    def _set_paused(self, project_id: str, paused: bool) -> bool:
        project = self.fetch_project(project_id)
        if project is None or not project.registered or (project.pause is not None) == paused:
            return False
        content = {"paused": paused, "actor": _ACTOR}
        self.client.write("POST", f"{_path('projects', project_id)}/dispatch", content)
        return True


def _without_review_times(task: Task) -> Task:
    """Drops the times of a task in review.

    Without its details, nothing shows whether it is stalled, published or waiting for a person.
    """
    return replace(task, state_since=None, updated_at=None) if task.state in IN_REVIEW else task


def _path(collection: str, name: str) -> str:
    segment = quote(name, safe="")
    return f"/{collection}/{segment if segment.strip('.') else segment.replace('.', '%2E')}"
