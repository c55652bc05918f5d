"""The work ledger, as a source and as the target of verbs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tipstaff.adapters.source import Reading
from tipstaff.model.events import OWN_ACTOR
from tipstaff.model.work import LEDGER, Agent, Project, PullRequest, Task, Vouches
from tipstaff.store.opening import run_store, skip_if_offline, store_exists, store_url
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.store.store import Store


def detect(context: Context) -> "Ledger | None":
    if not store_exists(context):
        return None
    skip_if_offline(context)
    store = run_store(context)
    if store_url():
        # Only now: it brings in the shared store's code, which `watch` and the guard seldom need.
        from tipstaff.store.repositories import notes_on_namespaces

        for note in notes_on_namespaces(context, store.database):
            context.note(note)
    return Ledger(store)


class Ledger:
    name = LEDGER

    def __init__(self, store: "Store") -> None:
        self._store = store

    def read(self) -> Reading:
        store = self._store
        store.database.verify()
        return Reading(
            tasks=store.tasks(),
            pull_requests=store.pull_requests() or None,
            agents=list(store.agents().values()),
            projects=list(store.projects().values()),
            location=store.database.location,
            as_of=store.latest(),
            vouches=Vouches(state_times=True, first_hand=False),
        )

    def fetch_task(self, task_id: str) -> Task | None:
        return self._store.task(task_id)

    def fetch_agent(self, agent_id: str) -> Agent:
        return self._store.agents().get(agent_id) or Agent(agent_id, LEDGER, registered=False)

    def fetch_project(self, project_id: str) -> Project | None:
        return self._store.projects().get(project_id)

    def fetch_pull_request(self, number: int) -> PullRequest | None:
        return self._store.pull_request(number)

    def stop_task(self, task: Task, reason: str) -> bool:
        return self._move(task, "stopped", reason)

    def start_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        return self._move(task, state or "open", reason)

    def complete_task(self, task: Task, reason: str) -> bool:
        return self._move(task, "completed", reason)

    def reopen_task(self, task: Task, state: str, status: str, reason: str) -> bool:
        return self._move(task, state or "open", reason)

    def hold_agent(self, agent_id: str, reason: str) -> bool:
        return self._record_if(
            lambda: self.fetch_agent(agent_id).hold is None, "agent.held", agent=agent_id, reason=reason
        )

    def resume_agent(self, agent_id: str, reason: str) -> bool:
        return self._record_if(
            lambda: self.fetch_agent(agent_id).hold == reason, "agent.resumed", agent=agent_id
        )

    def pause_project(self, project_id: str, reason: str) -> bool:
        return self._record_if(
            lambda: self._paused_for(project_id, None), "project.paused", project=project_id, reason=reason
        )

    def activate_project(self, project_id: str, reason: str) -> bool:
        return self._record_if(
            lambda: self._paused_for(project_id, reason), "project.activated", project=project_id
        )

    def close_pr(self, number: int, comment: str) -> bool:
        def closable() -> bool:
            pull = self.fetch_pull_request(number)
            if pull is None or pull.state != "open":
                return False
            return not (pull.reopened_at or pull.approved or pull.auto_merge)

        return self._record_if(closable, "pr.closed", number=number, comment=comment)

    def reopen_pr(self, number: int, comment: str) -> bool:
        def is_closed() -> bool:
            pull = self.fetch_pull_request(number)
            return pull is not None and pull.state == "closed"

        return self._record_if(is_closed, "pr.reopened", number=number, comment=comment)

    def _move(self, task: Task, state: str, reason: str) -> bool:
        def unmoved() -> bool:
            current = self.fetch_task(task.id)
            return current is not None and (current.state, current.state_since) == (
                task.state,
                task.state_since,
            )

        return self._record_if(unmoved, "task.state", task=task.id, state=state, reason=reason)

    def _paused_for(self, project_id: str, reason: str | None) -> bool:
        project = self.fetch_project(project_id)
        return project is not None and project.pause == reason

    def _record_if(self, expected: Callable[[], bool], event: str, /, **fields: Any) -> bool:
        with self._store.database.writing():
            if not expected():
                return False
            self._store.record(event, **fields, actor=OWN_ACTOR)
            return True
