"""Reads and changes targets, through the source that owns each and the policy's commands."""

from tipstaff.act.action import Withheld
from tipstaff.act.changes import Change, progress
from tipstaff.act.commands import run_command
from tipstaff.act.snapshot import Snapshot
from tipstaff.adapters.source import FleetControl, OwnStatuses, PullRequestControl, TaskControl
from tipstaff.errors import TipstaffError, Unavailable
from tipstaff.model.audit import AuditEntry
from tipstaff.model.wording import with_fix
from tipstaff.model.work import Agent, Project, PullRequest, Task
from tipstaff.records.sources import read_sources
from tipstaff.workspace.context import Context


class Targets:
    def __init__(self, context: Context, snapshot: Snapshot) -> None:
        self._context = context
        self._snapshot = snapshot
        self._sources = {state.name: state.source for state in read_sources(context) if state.source}
        self.names = sorted(self._sources)

    def _source(self, name: str) -> object:
        if name not in self._sources:
            raise Unavailable(f"the source {name} is not there to be asked", fix="tipstaff sources")
        return self._sources[name]

    def is_read_only(self, change: Change) -> bool:
        """Whether the source cannot make this change itself, as with a forge's issues."""
        source = self._sources.get(change.source)
        if source is None:
            return False
        if change.verb.endswith("_task"):
            return not isinstance(source, TaskControl)
        return not isinstance(source, PullRequestControl if change.verb.endswith("_pr") else FleetControl)

    def require_a_way(self, change: Change) -> None:
        if self.is_read_only(change) and not self.has_command(change.verb):
            raise Withheld(f"{change.source} cannot do it; name a command under act.commands.{change.verb}")
        source = self._sources.get(change.source)
        if (
            change.verb == "stop_task"
            and isinstance(source, OwnStatuses)
            and not self.has_command(change.verb)
        ):
            try:
                source.status_for("stopped")
            except TipstaffError as error:
                raise Withheld(with_fix(error.message, error.fix), refused=True) from None

    def has_command(self, verb: str) -> bool:
        return bool(self._context.policy["act.commands"].get(verb))

    def task(self, task_id: str, source: str) -> Task | None:
        if isinstance(control := self._source(source), TaskControl):
            return control.fetch_task(task_id)
        return self._snapshot.task(task_id, source)

    def agent(self, agent_id: str, source: str) -> Agent | None:
        if isinstance(control := self._source(source), FleetControl):
            return control.fetch_agent(agent_id)
        return self._snapshot.agent(agent_id, source)

    def project(self, project_id: str, source: str) -> Project | None:
        if isinstance(control := self._source(source), FleetControl):
            return control.fetch_project(project_id)
        return self._snapshot.project(project_id, source)

    def pull(self, subject: str, source: str) -> PullRequest | None:
        if isinstance(control := self._source(source), PullRequestControl):
            return control.fetch_pull_request(int(subject[1:]))
        return self._snapshot.pull(subject, source)

    def carry_out(self, change: Change, entry: AuditEntry) -> bool:
        """False if the target was no longer as expected, and nothing was changed."""
        read_only = self.is_read_only(change)
        if not read_only and progress(self, change, entry) != "due":
            return False
        if not self.has_command(change.verb):
            return self.tell_source(change, entry)
        run_command(self._context, change.verb, change.target, entry)
        if not read_only and progress(self, change, entry) == "due":
            self.tell_source(change, entry)
        return True

    def tell_source(self, change: Change, entry: AuditEntry) -> bool:
        source, verb, target = self._source(change.source), change.verb, change.target
        tag = entry.facts.tag
        if verb.endswith("_task") and isinstance(source, TaskControl):
            task, reason = source.fetch_task(target), f"{tag}: {entry.reason}"
            if verb == "stop_task":
                return task is not None and task.live and source.stop_task(task, reason)
            is_stopped = task is not None and task.state == "stopped"
            return (
                task is not None
                and is_stopped
                and source.start_task(task, change.state, change.status, reason)
            )
        if verb.endswith("_pr") and isinstance(source, PullRequestControl):
            change_pull = source.close_pr if verb == "close_pr" else source.reopen_pr
            return change_pull(int(target[1:]), _comment(entry))
        if verb.endswith(("_agent", "_project")) and isinstance(source, FleetControl):
            return bool(getattr(source, verb)(target, tag))
        raise Unavailable(f"{change.source} cannot {verb}", fix=f"name a command under act.commands.{verb}")


def _comment(entry: AuditEntry) -> str:
    if entry.action == "reopen_pr":
        return f"Reopened by tipstaff: {entry.reason}."
    return (
        f"Closed by tipstaff ({entry.kind}): this pull request {entry.reason}.\n\n"
        f"Its branch is untouched. If it is reopened, here or with: tipstaff act undo {entry.id}\n"
        "it will not be closed again."
    )
