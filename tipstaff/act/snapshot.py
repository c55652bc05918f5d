"""The targets as the cycle read them, with its own changes laid over."""

from functools import cached_property

from msgspec.structs import replace

from tipstaff.act.changes import STATE_AFTER, Change
from tipstaff.model.finding import Finding, Intervention
from tipstaff.model.work import LEDGER, Agent, Project, PullRequest, Task
from tipstaff.records.history import trunk_tips
from tipstaff.records.tasks import joined_tasks
from tipstaff.records.work import work_or_empty
from tipstaff.workspace.context import Context


class Snapshot:
    def __init__(self, context: Context) -> None:
        self.work = work_or_empty(context)
        """As the rules saw it. It is never changed."""
        self.agents = dict(self.work.agents)
        self.projects = dict(self.work.projects)
        self.pulls = {pull.subject: pull for pull in self.work.pull_requests}
        self._readings = joined_tasks(context).readings
        self._trunk = trunk_tips(context)[0]
        self._tasks: dict[str, dict[str, Task]] = {}

    def _tasks_of(self, source: str) -> dict[str, Task]:
        if source not in self._tasks:
            reading = self._readings.get(source)
            self._tasks[source] = {task.id: task for task in reading.tasks} if reading else {}
        return self._tasks[source]

    def task(self, task_id: str, source: str) -> Task | None:
        """As its own source gave it, so that it can be compared with a fresh read."""
        return self._tasks_of(source).get(task_id)

    def agent(self, agent_id: str, source: str) -> Agent | None:
        unregistered = Agent(agent_id, LEDGER, registered=False) if source == LEDGER else None
        return self.agents.get(agent_id, unregistered)

    def project(self, project_id: str, source: str) -> Project | None:
        return self.projects.get(project_id)

    def pull(self, subject: str, source: str) -> PullRequest | None:
        return self.pulls.get(subject)

    def tasks_behind(self, finding: Finding, step: Intervention | None = None) -> list[Task]:
        """The task that a finding is about, and the one that a step would change. Either may be named by a
        pull request of its own."""
        names = [finding.subject]
        if step and step.verb.endswith(("_task", "_pr")):
            names.append(step.target)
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

    def note(self, change: Change, tag: str | None) -> None:
        verb, target, source = change.verb, change.target, change.source
        if verb.endswith("_task") and (task := self.task(target, source)):
            state = STATE_AFTER.get(verb, change.state)
            self._tasks_of(source)[target] = replace(task, state=state, state_since=None)
        elif verb in ("hold_agent", "resume_agent") and (agent := self.agent(target, source)):
            self.agents[target] = replace(agent, hold=tag if verb == "hold_agent" else None)
        elif verb in ("pause_project", "activate_project") and (project := self.project(target, source)):
            self.projects[target] = replace(project, pause=tag if verb == "pause_project" else None)
        elif verb in ("close_pr", "reopen_pr") and (pull := self.pull(target, source)):
            self.pulls[target] = replace(pull, state="closed" if verb == "close_pr" else "open")
